//go:build slow

package job_test

import (
	"context"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/byid/job"
	"github.com/objectid/objectid/internal/testenv/servertest"
)

func TestSlowAMillionDocuments(t *testing.T) {
	const n = 1_000_000
	coll := fill(t, servertest.Database(t).Collection("orders"), n, 100)

	// cost returns the most live heap during a job, and the size of its largest record.
	cost := func(name string, documents int) (heap uint64, record int) {
		spec := job.Spec{Name: name, Workers: 4, State: coll.Database().Collection(name), Report: func(p job.Progress) {
			if p.Done%(p.Total/10) == 0 {
				var stats runtime.MemStats
				runtime.GC()
				runtime.GC() // the second empties the driver's pools
				runtime.ReadMemStats(&stats)
				heap = max(heap, stats.HeapAlloc)
			}
		}}
		progress, err := job.Run(t.Context(), coll, upTo(documents), spec, func(ctx context.Context, batch bson.D) error { return coll.FindOne(ctx, batch).Err() })
		require.NoError(t, err)
		require.EqualValues(t, documents, progress.Done)
		records := all[bson.Raw](t, spec.State)
		require.Len(t, records, 5)
		for _, r := range records {
			record = max(record, len(r))
		}
		return heap, record
	}
	smallHeap, smallRecord := cost("small", n/10)
	largeHeap, largeRecord := cost("large", n)
	t.Logf("heap %d and %d bytes; largest record %d and %d", smallHeap, largeHeap, smallRecord, largeRecord)
	require.Less(t, largeHeap, smallHeap+200<<10)
	require.Less(t, largeRecord, 640)

	_, err := coll.Indexes().CreateOne(t.Context(), mongo.IndexModel{Keys: bson.D{{Key: "tenant", Value: 1}, {Key: "_id", Value: 1}}})
	require.NoError(t, err)
	batches, keys := 0, 0
	for _, query := range servertest.Profile(t, coll, func() {
		_, err = job.Run(t.Context(), coll, objectid.All(), job.Spec{Name: "tenant", Filter: bson.M{"tenant": 7}}, func(ctx context.Context, batch bson.D) error {
			batches++
			return increment(coll)(ctx, batch)
		})
	}) {
		keys += query.Keys
	}
	require.NoError(t, err)
	t.Logf("%d batches read %d keys", batches, keys)
	require.Equal(t, 10, batches)
	require.Less(t, keys, 2*n/100+150, "once to find each batch, once to update it, and ten for a sample of its sizes")
	require.Equal(t, map[int]int{1: n / 100, 0: n - n/100}, tally(t, coll))
}
