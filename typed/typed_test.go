package typed_test

import (
	"encoding/hex"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/internal/testenv/servertest"
	"github.com/objectid/objectid/opaque"
	"github.com/objectid/objectid/typed"
)

func TestMain(m *testing.M) { servertest.Main(m) }

const (
	rawHex = "66a0f1c27be4d9fa31c0ffee"
	public = "ord_6bCiwtiIsWI9iwKZstFWyO"
)

var (
	raw     = objectid.MustParse(rawHex)
	orderID = typed.ID[Order](raw)

	orderIDs = func() *opaque.Codec {
		key, _ := hex.DecodeString("000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f")
		codec, _ := opaque.New("ord", key)
		return codec
	}()
)

type Order struct {
	ID       typed.ID[Order] `bson:"_id" json:"id"`
	Customer typed.ID[User]  `bson:"by" json:"by"`
}

type User struct{}

func (Order) IDCodec() typed.Codec { return orderIDs }
func (User) IDCodec() typed.Codec  { return typed.Hex }

func TestAnIDKeepsItsTimeAndOrder(t *testing.T) {
	fresh := typed.New[Order]()
	require.WithinDuration(t, time.Now(), fresh.Timestamp(), time.Minute)
	require.Equal(t, []int{-1, 0, 1}, []int{orderID.Compare(fresh), fresh.Compare(fresh), fresh.Compare(orderID)})
	require.False(t, fresh.IsZero())
	require.True(t, typed.ID[Order]{}.IsZero())
	require.Equal(t, raw, objectid.MustFrom(orderID))
}

type (
	nilCodec     struct{}
	nilPointer   struct{}
	unmadeCodec  struct{}
	embedsNil    struct{ *Order }
	pointerKind  struct{ codec typed.Codec }
	abstractKind interface{ typed.Kind }
)

func (nilCodec) IDCodec() typed.Codec    { return nil }
func (nilPointer) IDCodec() typed.Codec  { return (*opaque.Codec)(nil) }
func (unmadeCodec) IDCodec() typed.Codec { return new(opaque.Codec) }

func (k *pointerKind) IDCodec() typed.Codec {
	k.codec = orderIDs // which would panic on a nil pointer
	return k.codec
}

func TestAPointerKindIsCalledOnANewValue(t *testing.T) {
	require.Equal(t, public, typed.ID[*pointerKind](raw).String())
	require.Equal(t, public, typed.ID[*Order](raw).String())
}

func requireNoCodec[K typed.Kind](t *testing.T) {
	t.Helper()
	id := typed.ID[K](raw)
	require.Regexp(t, `^<no codec \w+>$`, id.String())
	require.Equal(t, id.String(), fmt.Sprint(id))
	_, marshalErr := id.MarshalText()
	_, parseErr := typed.Parse[K](public)
	for _, err := range []error{marshalErr, parseErr, id.UnmarshalText([]byte(rawHex)), id.UnmarshalJSON([]byte(`"` + public + `"`))} {
		require.Error(t, err)
		require.NotErrorIs(t, err, objectid.ErrInvalid)
	}
	stored, err := id.Value()
	require.NoError(t, err)
	require.Equal(t, rawHex, stored)
}

func TestWithoutACodecTextFailsAndNothingPanics(t *testing.T) {
	requireNoCodec[nilCodec](t)
	requireNoCodec[nilPointer](t)
	requireNoCodec[unmadeCodec](t)
	requireNoCodec[embedsNil](t)
	requireNoCodec[abstractKind](t)
}

func TestMixingTwoKindsDoesNotCompile(t *testing.T) {
	file := filepath.Join(t.TempDir(), "mix.go")
	require.NoError(t, os.WriteFile(file, []byte(`package mix
import "github.com/objectid/objectid/typed"
type order struct{}
type user struct{}
func (order) IDCodec() typed.Codec { return typed.Hex }
func (user) IDCodec() typed.Codec { return typed.Hex }
var right typed.ID[order] = typed.New[order]()
var wrong typed.ID[order] = typed.New[user]()
`), 0o600))
	out, err := exec.CommandContext(t.Context(), "go", "build", file).CombinedOutput()
	require.Error(t, err)
	require.Regexp(t, `(?m)mix.go:8:\d+: cannot use typed.New\[user\]`, string(out))
	require.NotContains(t, string(out), "mix.go:7")
}

var keyless = new(opaque.Keyring).Codec("key")

type (
	noKeys        struct{}
	noKeysWrapped struct{}
	noPattern     struct{}
)

func (noKeys) IDCodec() typed.Codec        { return keyless }
func (noKeysWrapped) IDCodec() typed.Codec { return alsoHex{keyless} }
func (noPattern) IDCodec() typed.Codec     { return struct{ typed.Codec }{typed.Hex} }

func TestWithoutKeysEachIDHasATextOfItsOwnThatHidesItAndDoesNotParse(t *testing.T) {
	texts := map[string]bool{typed.ID[noKeys]{}.String(): true}
	for range 1000 {
		id := typed.New[noKeys]()
		text := id.String()
		require.False(t, texts[text], text)
		texts[text] = true
		require.NotContains(t, text, objectid.ID(id).Hex()[:8])
		_, opaqueErr := typed.Parse[Order](text)
		_, anyErr := objectid.ParseAny(text)
		require.ErrorIs(t, opaqueErr, objectid.ErrInvalid)
		require.ErrorIs(t, anyErr, objectid.ErrInvalid)
	}
}

func requireKeysNotSet[K typed.Kind](t *testing.T) {
	for _, id := range []typed.ID[K]{{}, typed.ID[K](raw)} {
		require.Regexp(t, `^<no codec( \w+)?>$`, id.String())
		_, marshalErr := id.MarshalText()
		for _, err := range []error{marshalErr, id.UnmarshalText(nil), id.UnmarshalParam(rawHex), id.UnmarshalJSON([]byte(`""`))} {
			require.ErrorContains(t, err, "the keys are not set")
			require.NotErrorIs(t, err, objectid.ErrInvalid)
		}
	}
}

func TestACodecWithoutKeysIsNoCodec(t *testing.T) {
	requireKeysNotSet[noKeys](t)
	requireKeysNotSet[noKeysWrapped](t)
}

func TestPattern(t *testing.T) {
	require.Equal(t, "^key_[0-9A-Za-z]{22}$", typed.Pattern[noKeys]())
	require.Equal(t, "^[0-9a-fA-F]{24}$", typed.Pattern[User]())
	require.Regexp(t, typed.Pattern[MovingOrder](), public)
	require.Regexp(t, typed.Pattern[MovingOrder](), rawHex)
	require.Empty(t, typed.Pattern[noPattern]()+typed.Pattern[nilCodec]()+typed.Pattern[nilPointer]()+typed.Pattern[unmadeCodec]())
}

func TestLongJSONIsRefusedUnread(t *testing.T) {
	id := orderID
	for _, data := range []string{`"` + public + `"` + strings.Repeat(" ", 1024), `"` + strings.Repeat("x", 1024) + `"`} {
		require.ErrorContains(t, id.UnmarshalJSON([]byte(data)), "the limit is 1024")
	}
}
