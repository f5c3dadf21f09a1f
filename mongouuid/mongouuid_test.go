package mongouuid_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/internal/testenv/servertest"
	"github.com/objectid/objectid/mongouuid"
)

func TestMain(m *testing.M) { servertest.Main(m) }

func ExampleFromObjectID() {
	u := mongouuid.FromObjectID(objectid.MustParse("65f1a2b3c4d5e6f708192a3b"))
	fmt.Println(u)
	fmt.Println(mongouuid.ToObjectID(u))
	// Output:
	// 018e37e3-8b38-7c4d-979b-dc2064a8ec00
	// 65f1a2b3c4d5e6f708192a3b <nil>
}

func TestTheBridgeKeepsTimeOrderAndEveryBit(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 0))
	var last objectid.ID
	for range 10000 {
		id := last
		for i := rng.IntN(13); i < len(id); i++ {
			id[i] = []byte{0, 0xFF, byte(rng.Uint32())}[rng.IntN(3)]
		}
		u, previous := mongouuid.FromObjectID(id), mongouuid.FromObjectID(last)
		require.EqualValues(t, 7, u.Version())
		require.Equal(t, uuid.RFC4122, u.Variant())
		require.Equal(t, id.Timestamp(), time.Unix(u.Time().UnixTime()).UTC())
		require.Equal(t, id.Compare(last), bytes.Compare(u[:], previous[:]))
		got, err := mongouuid.ToObjectID(u)
		require.NoError(t, err)
		require.Equal(t, id, got)
		last = id
	}
}

func TestToObjectIDRefusesWhatWouldLoseBits(t *testing.T) {
	for _, s := range []string{
		"00000000-0000-0000-0000-000000000000",
		"018e37e3-8b38-4c4d-979b-dc2064a8ec00", // version
		"018e37e3-8b38-7c4d-d79b-dc2064a8ec00", // variant
		"018e37e3-8b39-7c4d-979b-dc2064a8ec00", // a millisecond
		"018e37e3-8b38-7c4d-979b-dc2064a8ee00", // padding
		"03e80000-0000-7c4d-979b-dc2064a8ec00", // after 2106
	} {
		_, err := mongouuid.ToObjectID(uuid.MustParse(s))
		require.ErrorIs(t, err, objectid.ErrInvalid, s)
	}
}

func TestCodecOnTheServer(t *testing.T) {
	r := bson.NewRegistry()
	mongouuid.Register(r)
	db := servertest.Database(t)
	plain, coll := db.Collection("c"), db.Collection("c", options.Collection().SetRegistry(r))
	ctx, u, old := t.Context(), uuid.New(), uuid.New()

	type doc struct {
		V   uuid.UUID
		Ptr *uuid.UUID
		Nil *uuid.UUID
	}
	_, err := coll.InsertOne(ctx, doc{V: u, Ptr: &u})
	require.NoError(t, err)
	standard := bson.Binary{Subtype: 4, Data: u[:]}
	var got doc
	require.NoError(t, coll.FindOneAndDelete(ctx, bson.M{"v": standard, "ptr": u}).Decode(&got))
	require.Equal(t, doc{V: u, Ptr: &u}, got)

	for _, tt := range []struct {
		stored any
		want   uuid.UUID
		cause  string
	}{
		{u, u, ""}, {u.String(), u, ""}, {nil, uuid.Nil, ""},
		{bson.Binary{Subtype: 3, Data: u[:]}, old, "subtype 3"},
		{bson.Binary{Subtype: 5, Data: u[:]}, old, "subtype 5"},
		{u[:12], old, "12 bytes"},
		{"x" + u.String() + "x", old, "not a UUID"},
		{objectid.New(), old, "objectID"},
	} {
		_, err := plain.InsertOne(ctx, bson.M{"v": tt.stored})
		require.NoError(t, err)
		got := doc{V: old}
		if err := coll.FindOneAndDelete(ctx, bson.M{}).Decode(&got); tt.cause == "" {
			require.NoError(t, err)
		} else {
			require.ErrorIs(t, err, objectid.ErrInvalid)
			require.ErrorContains(t, err, tt.cause)
		}
		require.Equal(t, tt.want, got.V)
	}
}

func TestANullUUIDIsAUUIDOrNull(t *testing.T) {
	registry := bson.NewRegistry()
	mongouuid.Register(registry)
	plain := servertest.Database(t).Collection("c")
	registered := plain.Clone(options.Collection().SetRegistry(registry))
	type doc struct{ U uuid.NullUUID }
	for storedAs, want := range map[string]doc{"binData": {uuid.NullUUID{UUID: uuid.New(), Valid: true}}, "null": {}} {
		for stored, writer := range map[string]*mongo.Collection{storedAs: registered, "object": plain} {
			_, err := writer.ReplaceOne(t.Context(), bson.M{}, want, options.Replace().SetUpsert(true))
			require.NoError(t, err)
			got := doc{uuid.NullUUID{UUID: uuid.Max, Valid: true}}
			require.NoError(t, registered.FindOne(t.Context(), bson.M{"u": bson.M{"$type": stored}}).Decode(&got))
			require.Equal(t, want, got)
		}
	}
}
