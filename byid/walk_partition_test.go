package byid_test

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"golang.org/x/sync/errgroup"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/byid"
	"github.com/objectid/objectid/internal/testenv/servertest"
)

// requireEven checks that Partition gives want parts, even to within a document.
func requireEven(tb testing.TB, coll *mongo.Collection, ids []objectid.ID, r objectid.Range, n, want int) {
	tb.Helper()
	parts, err := byid.Partition(tb.Context(), coll, r, n, byid.TrustTimes())
	require.NoError(tb, err)
	require.Len(tb, parts, want)
	requireTiles(tb, r, parts)
	if counts := sizes(parts, ids); want > 0 {
		require.LessOrEqual(tb, slices.Max(counts)-slices.Min(counts), 1, "%v", counts)
	}
}

func TestPartitionIsEven(t *testing.T) {
	// The last is far enough from the rest to put them all in one piece.
	ids := append(history(t, 12_000), objectid.All().Max())
	ids[0] = objectid.All().Min()
	for name, newCollection := range layouts {
		t.Run(name, func(t *testing.T) {
			coll := fill(t, newCollection(t), ids)
			for _, n := range []int{1, 2, 7, 40} {
				requireEven(t, coll, ids, objectid.All(), n, n)
			}
			requireEven(t, coll, ids, objectid.Span(ids[100], ids[9000]), 3, 3)
			requireEven(t, coll, ids, objectid.Span(ids[100], ids[104]), math.MaxInt, 5)
			requireEven(t, coll, ids, objectid.Span(ids[100], ids[100]), 8, 1)
			requireEven(t, coll, ids, objectid.Day(time.Unix(1e9, 0)), 8, 1)
			requireEven(t, coll, ids, objectid.Range{}, 8, 0)
		})
	}
	requireEven(t, plainCollection(t), nil, objectid.All(), 8, 1)
}

func TestPartitionReadsTheIndexAtMostTwice(t *testing.T) {
	ids := history(t, 5000)
	coll, keys := fill(t, plainCollection(t), ids), 0
	for _, query := range servertest.Profile(t, coll, func() { requireEven(t, coll, ids, objectid.All(), 8, 8) }) {
		require.Zero(t, query.Docs)
		keys += query.Keys
	}
	require.Less(t, keys, 2*len(ids))
}

func TestPartitionTilesBesideWrites(t *testing.T) {
	ids := history(t, 3000)
	coll := fill(t, plainCollection(t), ids)
	ctx, stop := context.WithCancel(t.Context())
	var writer errgroup.Group
	writer.Go(func() error {
		for rng := rand.New(rand.NewPCG(1, 0)); ctx.Err() == nil; {
			some := ids[rng.IntN(len(ids)):]
			if _, err := coll.DeleteMany(t.Context(), bson.M{"_id": objectid.Span(some[0], some[len(some)/2])}); err != nil {
				return err
			}
			var docs []order
			for _, id := range some[:len(some)/2+1] {
				docs = append(docs, order{ID: id})
			}
			if _, err := coll.InsertMany(t.Context(), docs); err != nil {
				return err
			}
		}
		return nil
	})
	for range 10 {
		parts, err := byid.Partition(t.Context(), coll, objectid.All(), 16)
		require.NoError(t, err)
		require.LessOrEqual(t, len(parts), 16)
		requireTiles(t, objectid.All(), parts)
	}
	stop()
	require.NoError(t, writer.Wait())
}
