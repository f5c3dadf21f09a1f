//go:build slow

package job_test

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/byid/job"
	"github.com/objectid/objectid/internal/clock"
	"github.com/objectid/objectid/internal/testenv/servertest"
)

func TestSlowATransactionThatCanNeverCommitIsAnError(t *testing.T) {
	t.Parallel()
	coll := newOrders(t, 1)
	_, err := run(t, coll, objectid.All(), job.Spec{Name: "j"}, func(ctx context.Context, _ bson.D) error {
		_, _ = coll.InsertOne(ctx, order{ID: idOf(0)}) // a duplicate, which aborts it
		return nil
	})
	require.ErrorContains(t, err, "an error that do did not return")
}

func TestSlowWorkersLeaveTheRenewalAConnection(t *testing.T) {
	t.Parallel()
	coll := servertest.Reopen(t, newOrders(t, 4), options.Client().SetMaxPoolSize(4))
	var calls atomic.Int32
	_, err := run(t, coll, objectid.All(), job.Spec{Name: "j", Size: 1, Workers: 4, TTL: shortTTL, Idempotent: true}, func(ctx context.Context, _ bson.D) error {
		calls.Add(1)
		return coll.FindOne(ctx, bson.M{"$where": "sleep(3000) || true"}).Err()
	})
	require.NoError(t, err)
	require.EqualValues(t, 4, calls.Load())
}

func TestSlowThrottleMayOutlastTheTTL(t *testing.T) {
	t.Parallel()
	coll, calls := newOrders(t, 10), 0
	spec := job.Spec{Name: "j", TTL: shortTTL, Throttle: func(ctx context.Context) error {
		calls++
		return clock.Sleep(ctx, shortTTL+time.Second)
	}}
	require.Equal(t, []int{10, 1}, []int{mustRun(t, coll, objectid.All(), spec), calls})
}

func TestSlowALiveOwnerKeepsItsJobThroughALongBatch(t *testing.T) {
	t.Parallel()
	coll, spec := newOrders(t, 10), job.Spec{Name: "j", TTL: shortTTL, NoWait: true}
	finish := hold(t, coll, spec)
	for start := time.Now(); time.Since(start) < shortTTL+time.Second; {
		_, err := run(t, coll, objectid.All(), spec, increment(coll))
		require.ErrorIs(t, err, job.ErrRunning)
		require.ErrorIs(t, job.Forget(t.Context(), coll, spec), job.ErrRunning)
	}
	require.NoError(t, finish())
	require.Equal(t, map[int]int{1: 10}, tally(t, coll))
}
