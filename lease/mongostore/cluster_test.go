//go:build slow

package mongostore_test

import (
	"context"
	"maps"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"golang.org/x/sync/errgroup"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/internal/testenv/servertest"
	"github.com/objectid/objectid/lease"
	"github.com/objectid/objectid/lease/mongostore"
)

const (
	writers   = 4
	batches   = 50
	batchSize = 1000
)

type document struct {
	ID     objectid.ID `bson:"_id"`
	Before time.Time   `bson:"b"` // the clock just before and after Next
	After  time.Time   `bson:"a"`
}

// insert is a child. All have one process ID, so that only the lease keeps them apart.
func insert(t *testing.T) {
	ctx, db := t.Context(), servertest.Connect(t, os.Getenv("CLUSTER")).Database("shop")
	l, err := lease.Acquire(ctx, mongostore.New(db.Collection("leases")), lease.WithTTL(time.Minute))
	require.NoError(t, err)
	g, err := objectid.NewGenerator(objectid.WithLease(l), objectid.WithProcessID(1))
	require.NoError(t, err)
	docs := make([]document, batchSize)
	for range batches {
		for i := range docs {
			docs[i].Before = time.Now()
			docs[i].ID, err = g.Next(ctx)
			docs[i].After = time.Now()
			require.NoError(t, err)
		}
		_, err := db.Collection("orders").InsertMany(ctx, docs, options.InsertMany().SetOrdered(false))
		require.NoError(t, err)
	}
}

func TestSlowAFleetFillsAShardedCluster(t *testing.T) {
	if servertest.IsChild() {
		insert(t)
		return
	}
	ctx, uri := t.Context(), servertest.ClusterURI(t)
	client := servertest.Connect(t, uri)
	orders := client.Database("shop").Collection("orders")
	require.NoError(t, client.Database("admin").RunCommand(ctx,
		bson.D{{Key: "shardCollection", Value: "shop.orders"}, {Key: "key", Value: bson.M{"_id": "hashed"}}}).Err())
	t.Cleanup(func() { require.NoError(t, orders.Database().Drop(context.Background())) })

	var children errgroup.Group
	for range writers {
		cmd := servertest.Child(t, t.Name(), "CLUSTER="+uri)
		cmd.Stdout, cmd.Stderr = os.Stderr, os.Stderr
		children.Go(cmd.Run)
	}
	require.NoError(t, children.Wait())

	var all []document
	cursor, err := orders.Find(ctx, bson.M{})
	require.NoError(t, err)
	require.NoError(t, cursor.All(ctx, &all))
	slices.SortFunc(all, func(a, b document) int { return a.ID.Compare(b.ID) })
	all = slices.CompactFunc(all, func(a, b document) bool { return a.ID == b.ID })
	perMachine := map[uint32]int{}
	for _, doc := range all {
		perMachine[doc.ID.Machine()]++
	}
	require.Equal(t, slices.Repeat([]int{batches * batchSize}, writers), slices.Collect(maps.Values(perMachine)))

	var shards []struct{ Count int }
	cursor, err = orders.Aggregate(ctx, bson.A{bson.M{"$collStats": bson.M{"count": bson.M{}}}})
	require.NoError(t, err)
	require.NoError(t, cursor.All(ctx, &shards))
	require.Len(t, shards, 2)
	require.Greater(t, min(shards[0].Count, shards[1].Count), len(all)/4)

	// Within a second, IDs sort by machine and not by time.
	byTime := slices.SortedFunc(slices.Values(all), func(a, b document) int { return a.Before.Compare(b.Before) })
	for _, span := range [][2]int{{0, len(all) / 10}, {len(all) / 2, len(all) * 6 / 10}} {
		from, to := byTime[span[0]].Before, byTime[span[1]].After.Add(time.Millisecond)
		r := objectid.Between(from, to)
		var want, got []objectid.ID
		for _, doc := range all {
			if r.Contains(doc.ID) {
				want = append(want, doc.ID)
			} else if !doc.Before.Before(from) && doc.After.Before(to) {
				t.Fatalf("%v misses %v", r, doc)
			}
		}
		cursor, err := orders.Find(ctx, bson.M{"_id": r}, options.Find().SetSort(bson.M{"_id": 1}))
		require.NoError(t, err)
		for cursor.Next(ctx) {
			got = append(got, objectid.ID(cursor.Current.Lookup("_id").ObjectID()))
		}
		require.NoError(t, cursor.Err())
		require.NotEmpty(t, want)
		require.True(t, slices.Equal(want, got), "%v: found %d, want %d", r, len(got), len(want))
	}
}
