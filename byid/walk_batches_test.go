package byid_test

import (
	"context"
	"math"
	"testing"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/byid"
	"github.com/objectid/objectid/internal/testenv/servertest"
)

func batches(ctx context.Context, coll *mongo.Collection, r objectid.Range, size int, opts ...byid.Option) (all []objectid.Range, errs []error) {
	for batch, err := range byid.Batches(ctx, coll, r, size, opts...) {
		if err != nil {
			errs = append(errs, err)
		} else {
			all = append(all, batch)
		}
	}
	return all, errs
}

func TestBatchesTileAndAreFull(t *testing.T) {
	ids := history(t, 100)
	for name, newCollection := range layouts {
		coll := fill(t, newCollection(t), ids)
		for _, tt := range []struct {
			r    objectid.Range
			size int
			want []int
		}{
			{objectid.All(), 30, []int{30, 30, 30, 10}},
			{objectid.All(), 50, []int{50, 50}},
			{objectid.All(), 1000, []int{100}},
			{objectid.All(), math.MaxInt, []int{100}},
			{objectid.Span(ids[3], ids[5]), 1, []int{1, 1, 1}},
			{objectid.All().Above(ids[99]), 5, []int{0}},
			{objectid.Range{}, 5, []int{}},
		} {
			got, errs := batches(t.Context(), coll, tt.r, tt.size)
			require.Empty(t, errs)
			requireTiles(t, tt.r, got)
			require.Equal(t, tt.want, sizes(got, ids), name)
		}
	}
}

func TestABatchReadsOnlyItsOwnKeys(t *testing.T) {
	coll := fill(t, plainCollection(t), history(t, 2000))
	for _, query := range servertest.Profile(t, coll, func() { _, _ = batches(t.Context(), coll, objectid.All(), 100) }) {
		require.LessOrEqual(t, query.Keys, 102)
		require.Zero(t, query.Docs)
	}
}

func TestIDsThatRepeatAcrossShards(t *testing.T) {
	coll, ids := servertest.Sharded(t, "c", "shop"), history(t, 10)
	var repeats int
	for _, id := range ids {
		for shop := range 8 {
			_, err := coll.InsertOne(t.Context(), order{ID: id, Shop: shop})
			if !mongo.IsDuplicateKeyError(err) {
				require.NoError(t, err)
				repeats++
			}
		}
	}
	require.Equal(t, 2*len(ids), repeats, "each ID is on both shards")

	got, errs := batches(t.Context(), coll, objectid.All(), 1)
	require.Empty(t, errs)
	requireTiles(t, objectid.All(), got)
	got, err := byid.Partition(t.Context(), coll, objectid.All(), 20)
	require.NoError(t, err)
	requireTiles(t, objectid.All(), got)
}
