//go:build go1.27

package mongouuid_test

import (
	"bytes"
	"testing"
	"uuid"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/objectid/objectid/mongouuid"
)

func TestTheStandardUUIDIsReadByBothAndWrittenByOne(t *testing.T) {
	want := uuid.UUID{1, 15: 2}
	for subtype, register := range map[byte]func(*bson.Registry){0: mongouuid.Register, 4: mongouuid.RegisterStandard} {
		r := bson.NewRegistry()
		register(r)
		var buf bytes.Buffer
		enc := bson.NewEncoder(bson.NewDocumentWriter(&buf))
		enc.SetRegistry(r)
		require.NoError(t, enc.Encode(bson.M{"v": want}))
		written, _ := bson.Raw(buf.Bytes()).Lookup("v").Binary()
		require.Equal(t, subtype, written)

		for _, stored := range []byte{0, 4} {
			typ, data, err := bson.MarshalValue(bson.Binary{Subtype: stored, Data: want[:]})
			require.NoError(t, err)
			var got uuid.UUID
			require.NoError(t, bson.RawValue{Type: typ, Value: data}.UnmarshalWithRegistry(r, &got))
			require.Equal(t, want, got)
		}
	}
}
