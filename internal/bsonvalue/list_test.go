package bsonvalue

import (
	"testing"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
)

func TestListsAreTheDriversBytesAtEveryKeyLength(t *testing.T) {
	for _, n := range []int{0, 1, 9, 10, 11, 99, 100, 101, 1000, 10_001} {
		ids := make([]bson.ObjectID, n)
		for i := range ids {
			ids[i] = bson.ObjectID{byte(i), byte(i >> 8), 11: 1}
		}
		_, want, err := bson.MarshalValue(ids)
		require.NoError(t, err)
		require.Equal(t, want, EncodeIDs(ids))
		got, ok := DecodeIDs[bson.ObjectID](want)
		require.True(t, ok)
		require.Equal(t, ids, got)
	}
}

func FuzzDecodeIDs(f *testing.F) {
	f.Add(EncodeIDs([]bson.ObjectID{{1}, {2}}))
	f.Add([]byte{5, 0, 0, 0, 0})
	f.Add([]byte{7, 0, 0, 0, ObjectID, '0', 0})
	f.Fuzz(func(t *testing.T, array []byte) {
		got, ok := DecodeIDs[bson.ObjectID](array)
		if !ok {
			return
		}
		var want []bson.ObjectID
		require.NoError(t, bson.UnmarshalValue(bson.TypeArray, array, &want))
		require.Equal(t, want, got)
	})
}
