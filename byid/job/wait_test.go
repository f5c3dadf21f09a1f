//go:build slow

package job_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/byid/job"
)

func TestSlowATransactionThatCanNeverCommitIsAnError(t *testing.T) {
	t.Parallel()
	coll := newOrders(t, 1)
	_, err := job.Run(t.Context(), coll, objectid.All(), job.Spec{Name: "j", Transaction: true}, func(ctx context.Context, _ bson.D) error {
		_, _ = coll.InsertOne(ctx, order{ID: idOf(0)}) // a duplicate, which aborts it
		return nil
	})
	require.ErrorContains(t, err, "an error that do did not return")
}

func TestSlowALiveOwnerKeepsItsJobThroughALongBatch(t *testing.T) {
	t.Parallel()
	coll, spec := newOrders(t, 10), job.Spec{Name: "j", TTL: shortTTL, Transaction: true}
	finish := hold(t, coll, spec)
	for start := time.Now(); time.Since(start) < shortTTL+time.Second; {
		_, err := job.Run(t.Context(), coll, objectid.All(), spec, increment(coll))
		require.ErrorIs(t, err, job.ErrRunning)
		require.ErrorIs(t, job.Forget(t.Context(), coll, spec), job.ErrRunning)
	}
	require.NoError(t, finish())
	require.Equal(t, map[int]int{1: 10}, tally(t, coll))
}
