package typed_test

import (
	"bytes"
	"context"
	"encoding/gob"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	bson1 "go.mongodb.org/mongo-driver/bson"
	"go.mongodb.org/mongo-driver/bson/primitive"
	mongo1 "go.mongodb.org/mongo-driver/mongo"
	options1 "go.mongodb.org/mongo-driver/mongo/options"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/byid"
	"github.com/objectid/objectid/internal/testenv/servertest"
	_ "github.com/objectid/objectid/mongov1"
	"github.com/objectid/objectid/mongov2"
	"github.com/objectid/objectid/typed"
)

// SQL, go-redis, gin and gqlgen meet their real libraries in interop/.

type anyID interface{ ~[12]byte }

type document[T anyID] struct {
	ID      T         `bson:"_id"`
	Pointer *T        `bson:"pointer"`
	List    []T       `bson:"list"`
	Keys    map[T]int `bson:"keys"`
	Omitted T         `bson:"omitted,omitempty"`
}

func newDocument[T anyID](id objectid.ID) document[T] {
	doc := document[T]{ID: T(id), Keys: map[T]int{T(id): 1}, List: slices.Repeat([]T{T(id)}, 20)}
	doc.Pointer = &doc.List[0]
	return doc
}

// A store is one collection, as one driver sees it.
type store struct {
	insert func(doc any) (insertedID any)
	find   func(filter map[string]any, doc any) error
}

// requireShared writes a document with IDs of type W, and reads it with type R.
func requireShared[W, R anyID](t *testing.T, s store) {
	t.Helper()
	id := objectid.New()
	require.Equal(t, id, objectid.MustFrom(s.insert(newDocument[W](id))))
	var got document[R]
	require.NoError(t, s.find(map[string]any{
		"_id": R(id), "pointer": map[string]any{"$type": "objectId"}, "list": map[string]any{"$in": []R{R(id)}, "$type": "objectId"},
		"keys." + id.Hex(): 1, "omitted": map[string]any{"$exists": false},
	}, &got))
	require.Equal(t, newDocument[R](id), got)
}

func requireSharedWith[Native anyID](t *testing.T, s store) {
	t.Helper()
	requireShared[typed.ID[Order], typed.ID[Order]](t, s)
	requireShared[typed.ID[Order], objectid.ID](t, s)
	requireShared[objectid.ID, typed.ID[Order]](t, s)
	requireShared[typed.ID[Order], Native](t, s)
	requireShared[Native, typed.ID[Order]](t, s)
	requireShared[typed.ID[User], typed.ID[nilCodec]](t, s)
}

func TestDriverV2StoresPlainObjectIds(t *testing.T) {
	for _, db := range []*mongo.Database{servertest.Database(t), servertest.Database(t, mongov2.Options())} {
		coll := db.Collection("c")
		requireSharedWith[bson.ObjectID](t, store{
			insert: func(doc any) any {
				result, err := coll.InsertOne(t.Context(), doc)
				require.NoError(t, err)
				return result.InsertedID
			},
			find: func(filter map[string]any, doc any) error { return coll.FindOne(t.Context(), filter).Decode(doc) },
		})

		all, _, err := byid.List[Order](t.Context(), coll, objectid.All(), byid.Query{Limit: 10})
		require.NoError(t, err)
		rest, _, err := byid.List[Order](t.Context(), coll, objectid.All(), byid.Query{After: objectid.ID(all[1].ID), Limit: 10})
		require.NoError(t, err)
		require.Len(t, all, 6)
		require.Equal(t, all[2:], rest)
	}
}

func TestDriverV1StoresPlainObjectIds(t *testing.T) {
	client, err := mongo1.Connect(t.Context(), options1.Client().ApplyURI(servertest.MongoURI(t)))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, client.Disconnect(context.Background())) })
	coll := client.Database(servertest.Database(t).Name()).Collection("c")
	requireSharedWith[primitive.ObjectID](t, store{
		insert: func(doc any) any {
			result, err := coll.InsertOne(t.Context(), doc)
			require.NoError(t, err)
			return result.InsertedID
		},
		find: func(filter map[string]any, doc any) error { return coll.FindOne(t.Context(), filter).Decode(doc) },
	})
}

func TestAZeroIDIsNeverWrittenAsBSON(t *testing.T) {
	withOptions := func(v any) ([]byte, error) {
		var buf bytes.Buffer
		enc := bson.NewEncoder(bson.NewDocumentWriter(&buf))
		enc.SetRegistry(mongov2.Options().Registry)
		err := enc.Encode(v)
		return buf.Bytes(), err
	}
	var zero typed.ID[Order]
	type wrapper struct{ typed.ID[Order] }
	for _, marshal := range []func(any) ([]byte, error){bson.Marshal, withOptions, bson1.Marshal} {
		for _, v := range []any{
			zero, &zero, wrapper{}, struct{ ID typed.ID[Order] }{}, map[typed.ID[Order]]int{zero: 1},
			[]typed.ID[Order]{zero}, append(slices.Repeat([]typed.ID[Order]{orderID}, 50), zero), make([]wrapper, 50),
		} {
			_, err := marshal(map[string]any{"v": v})
			require.ErrorIs(t, err, objectid.ErrZero, "%T", v)
		}
		doc, err := marshal(struct {
			Omitted typed.ID[Order] `bson:",omitempty"`
			Nil     *typed.ID[Order]
			Plain   objectid.ID
		}{})
		require.NoError(t, err)
		require.JSONEq(t, `{"nil": null, "plain": {"$oid": "000000000000000000000000"}}`, bson.Raw(doc).String())

		stored := struct{ Plain typed.ID[Order] }{orderID}
		require.NoError(t, bson.Unmarshal(doc, &stored))
		require.Zero(t, stored.Plain)
	}
	value, err := zero.Value()
	require.NoError(t, err)
	require.Equal(t, objectid.ID{}.Hex(), value)
}

func TestAMapKeyStoredAsPublicTextIsRead(t *testing.T) {
	var buf bytes.Buffer
	enc := bson.NewEncoder(bson.NewDocumentWriter(&buf))
	enc.StringifyMapKeysWithFmt()
	require.NoError(t, enc.Encode(held.Keys))
	require.Contains(t, buf.String(), public)
	var got map[typed.ID[Order]]int
	require.NoError(t, bson.Unmarshal(buf.Bytes(), &got))
	require.Equal(t, held.Keys, got)
}

func TestBinaryEncodingsHoldTheTwelveBytes(t *testing.T) {
	var buf bytes.Buffer
	require.NoError(t, gob.NewEncoder(&buf).Encode(orderID))
	var got objectid.ID
	require.NoError(t, gob.NewDecoder(&buf).Decode(&got))
	require.Equal(t, raw, got)

	appended, err := orderID.AppendBinary([]byte{9})
	require.NoError(t, err)
	var id typed.ID[Order]
	require.NoError(t, id.UnmarshalBinary(appended[1:]))
	require.Equal(t, orderID, id)
}
