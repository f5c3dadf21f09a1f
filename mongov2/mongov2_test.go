package mongov2_test

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/mongov2"
)

func TestRegisterChangesNoResult(t *testing.T) {
	registered := bson.NewRegistry()
	mongov2.Register(registered)
	id, old := objectid.New(), objectid.New()

	type doc struct {
		V objectid.ID
		P *objectid.ID
		S []objectid.ID
	}
	roundTrip := func(r *bson.Registry, in bson.M) ([]byte, doc, string) {
		var buf bytes.Buffer
		enc := bson.NewEncoder(bson.NewDocumentWriter(&buf))
		enc.SetRegistry(r)
		require.NoError(t, enc.Encode(in))
		dec := bson.NewDecoder(bson.NewDocumentReader(bytes.NewReader(buf.Bytes())))
		dec.SetRegistry(r)
		out := doc{V: old, P: new(old)}
		err := dec.Decode(&out)
		return buf.Bytes(), out, fmt.Sprint(err)
	}
	for _, v := range []any{id, &id, objectid.ID{}, (*objectid.ID)(nil), id.Hex(), nil, bson.Undefined{}, "hello-world!", id[:], 7} {
		for _, in := range []bson.M{{"v": v}, {"p": v}, {"s": bson.A{v}}} {
			wantRaw, want, wantErr := roundTrip(bson.NewRegistry(), in)
			raw, got, err := roundTrip(registered, in)
			require.Equal(t, wantRaw, raw)
			require.Equal(t, want, got)
			require.Equal(t, wantErr, err)
		}
	}
}
