package mongov1_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/bson"
	"go.mongodb.org/mongo-driver/bson/primitive"

	"github.com/objectid/objectid"
	_ "github.com/objectid/objectid/mongov1"
)

func TestDecodeOverExistingValues(t *testing.T) {
	type doc struct {
		V    objectid.ID
		P    *objectid.ID
		Keys map[objectid.ID]bool
	}
	id, old := objectid.New(), objectid.New()
	for _, tt := range []struct {
		in   bson.M
		want doc
		err  error
	}{
		{in: bson.M{"v": id, "p": id}, want: doc{V: id, P: &id}},
		{in: bson.M{"v": nil, "p": nil}},
		{in: bson.M{"v": primitive.Undefined{}}, want: doc{P: &old}},
		{in: bson.M{"keys": map[objectid.ID]bool{id: true}}, want: doc{old, &old, map[objectid.ID]bool{id: true}}},
		{in: bson.M{"v": "hello-world!"}, want: doc{V: old, P: &old}, err: objectid.ErrInvalid},
		{in: bson.M{"p": id[:]}, want: doc{V: old, P: &old}, err: objectid.ErrInvalid},
	} {
		data, err := bson.Marshal(tt.in)
		require.NoError(t, err)
		got := doc{V: old, P: new(old)}
		require.ErrorIs(t, bson.Unmarshal(data, &got), tt.err)
		require.Equal(t, tt.want, got)
	}
}

func TestDecodeLoneValue(t *testing.T) {
	id := objectid.New()
	typ, data, err := bson.MarshalValue(id)
	require.NoError(t, err)
	var got objectid.ID
	require.NoError(t, bson.UnmarshalValue(typ, data, &got))
	require.Equal(t, id, got)
}
