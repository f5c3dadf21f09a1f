package codectest

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/typed"
)

// FuzzAgainst checks that, whatever the bytes, reading them into our types panics only
// where reading them into the driver's type does, and gives the same IDs if both succeed.
func FuzzAgainst[Driver ~[12]byte](f *testing.F, unmarshal func(data []byte, target any) error) {
	for _, doc := range []string{
		"\x14\x00\x00\x00\x07v\x00" + string(id[:]) + "\x00",
		"\x1c\x00\x00\x00\x04v\x00\x14\x00\x00\x00\x070\x00" + string(id[:]) + "\x00\x00",
		"\x25\x00\x00\x00\x02v\x00\x19\x00\x00\x00" + id.Hex() + "\x00\x00",
		"\x2d\x00\x00\x00\x04v\x00\x25\x00\x00\x00\x020\x00\x19\x00\x00\x00" + id.Hex() + "\x00\x00\x00",
	} {
		for i := range len(doc) {
			for _, b := range []string{"\x00", "\xff", doc[i : i+1]} {
				f.Add([]byte(doc[:i] + b + doc[i+1:]))
			}
		}
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		read := func(target any) (ok, panicked bool) {
			defer func() { panicked = recover() != nil }()
			return unmarshal(bytes.Clone(data), target) == nil, false
		}
		var theirs struct{ V Driver }
		var theirList struct{ V []Driver }
		var ours struct{ V objectid.ID }
		var ourList struct{ V []objectid.ID }
		for theirTarget, ourTargets := range map[any][]any{
			&theirs:    {&ours, new(struct{ V *objectid.ID }), new(struct{ V wrapper })},
			&theirList: {&ourList, new(struct{ V []wrapper }), new(struct{ V []typed.ID[Kind] })},
		} {
			theirOK, theirPanic := read(theirTarget)
			for i, target := range ourTargets {
				ok, panicked := read(target)
				require.False(t, panicked && !theirPanic, "%T", target)
				if !ok || !theirOK || i > 0 {
					continue
				} else if theirTarget == &theirs {
					require.Equal(t, objectid.ID(theirs.V), ours.V)
					continue
				}
				require.Len(t, ourList.V, len(theirList.V))
				for i, id := range theirList.V {
					require.Equal(t, objectid.ID(id), ourList.V[i])
				}
			}
		}
	})
}
