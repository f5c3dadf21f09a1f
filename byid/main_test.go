package byid_test

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/internal/testenv/servertest"
)

func TestMain(m *testing.M) { servertest.Main(m) }

type order struct {
	ID   objectid.ID `bson:"_id"`
	Shop int         `bson:"shop"`
	Note string      `bson:"note"`
}

// history returns n rising IDs from the ten years before 2025. Their rate doubles
// each year, and a fifth of them are a burst inside one second.
func history(tb testing.TB, n int) []objectid.ID {
	tb.Helper()
	const year = 365 * 24 * time.Hour
	start := time.Date(2015, 1, 1, 0, 0, 0, 0, time.UTC)
	ids := make([]objectid.ID, n)
	for i := range ids {
		years := math.Log2(1 + 1023*float64(i)/float64(n))
		if i%5 == 0 {
			years = 8.5
		}
		id, err := objectid.FromParts(start.Add(time.Duration(years*float64(year))), 1, 1, uint32(i))
		require.NoError(tb, err)
		ids[i] = id
	}
	slices.SortFunc(ids, objectid.ID.Compare)
	return ids
}

// fill inserts an order for each ID. They belong to three shops in turn, and the
// oldest tenth are some twenty times the size of the rest.
func fill(tb testing.TB, coll *mongo.Collection, ids []objectid.ID) *mongo.Collection {
	tb.Helper()
	orders := make([]order, len(ids))
	for i, id := range ids {
		orders[i] = order{ID: id, Shop: i % 3}
	}
	for i, long := 0, strings.Repeat("x", 1000); i < len(ids)/10; i++ {
		orders[i].Note = long
	}
	for batch := range slices.Chunk(orders, 50_000) {
		_, err := coll.InsertMany(tb.Context(), batch, options.InsertMany().SetOrdered(false))
		require.NoError(tb, err)
	}
	return coll
}

func plainCollection(tb testing.TB) *mongo.Collection {
	tb.Helper()
	return servertest.Database(tb).Collection("c")
}

func clusteredCollection(tb testing.TB) *mongo.Collection {
	tb.Helper()
	db := servertest.Database(tb)
	if !servertest.AtLeast(tb, db.Client(), 6) {
		return db.Collection("c") // It has no clustered collections, so a plain one stands in.
	}
	index := bson.M{"key": bson.M{"_id": 1}, "unique": true}
	require.NoError(tb, db.CreateCollection(tb.Context(), "c", options.CreateCollection().SetClusteredIndex(index)))
	return db.Collection("c")
}

func hashedCollection(tb testing.TB) *mongo.Collection {
	tb.Helper()
	return servertest.Sharded(tb, "c", "_id")
}

var layouts = map[string]func(testing.TB) *mongo.Collection{
	"plain": plainCollection, "clustered": clusteredCollection, "hashed": hashedCollection,
}

func requireTiles(tb testing.TB, r objectid.Range, parts []objectid.Range) {
	tb.Helper()
	for _, part := range parts {
		require.False(tb, part.IsEmpty())
		require.Equal(tb, r.Min(), part.Min())
		require.True(tb, r.Contains(part.Max()))
		r = r.Above(part.Max())
	}
	require.Zero(tb, r, "left over")
}

// sizes returns how many of ids each part holds.
func sizes(parts []objectid.Range, ids []objectid.ID) []int {
	counts := make([]int, len(parts))
	for i, part := range parts {
		first, _ := slices.BinarySearchFunc(ids, part.Min(), objectid.ID.Compare)
		last, found := slices.BinarySearchFunc(ids, part.Max(), objectid.ID.Compare)
		if counts[i] = last - first; found {
			counts[i]++
		}
	}
	return counts
}
