package job_test

import (
	"context"
	"errors"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/event"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/byid/job"
)

func TestRemainingCountsWhatRunWouldDoAndWritesNothing(t *testing.T) {
	coll, spec := newOrders(t, 90), job.Spec{Name: "j", Size: 10, Filter: bson.M{"tenant": 0}}
	reader := watched(t, coll, func(e *event.CommandStartedEvent) {
		assert.Contains(t, []string{"hello", "find", "aggregate", "listCollections", "endSessions"}, e.CommandName)
	})
	require.Equal(t, 30, remaining(t, reader, objectid.All(), spec))
	stopAfter(t, coll, spec, 1)
	require.Equal(t, 20, remaining(t, reader, objectid.All(), spec))
	require.Equal(t, 5, remaining(t, reader, upTo(45), spec))
	_, err := job.Remaining(t.Context(), reader, objectid.All(), job.Spec{Name: "j"})
	require.ErrorIs(t, err, job.ErrChanged)
	require.Equal(t, 90, remaining(t, reader, objectid.All(), job.Spec{Name: "j", Repeat: true}))

	mustRun(t, coll, objectid.All(), spec)
	require.Zero(t, remaining(t, reader, objectid.All(), spec))
	spec.Repeat = true
	require.Equal(t, 30, remaining(t, reader, objectid.All(), spec))
}

func TestSuspendFreesAHungFunctionAtTheNextRenewal(t *testing.T) {
	coll, spec := newOrders(t, 10), job.Spec{Name: "j", TTL: shortTTL}
	require.ErrorIs(t, job.Suspend(t.Context(), coll, spec), job.ErrNoJob)
	require.ErrorIs(t, job.Resume(t.Context(), coll, spec), job.ErrNoJob)
	require.Empty(t, all[bson.Raw](t, stateOf(coll)))

	var renewals atomic.Int32
	owner := watched(t, coll, func(e *event.CommandStartedEvent) {
		if e.CommandName == "findAndModify" {
			renewals.Add(1)
		}
	})
	_, err := run(t, owner, objectid.All(), spec, func(ctx context.Context, batch bson.D) error {
		require.NoError(t, increment(owner)(ctx, batch))
		require.NoError(t, job.Suspend(ctx, coll, job.Spec{Name: "j"}))
		renewals.Store(0)
		<-ctx.Done()
		return nil
	})
	require.ErrorIs(t, err, job.ErrSuspended)
	require.LessOrEqual(t, renewals.Load(), int32(1))
	require.Zero(t, owner.Database().Client().NumberSessionsInProgress())

	_, err = run(t, coll, objectid.All(), spec, increment(coll))
	require.ErrorIs(t, err, job.ErrSuspended)
	require.Equal(t, job.Suspended, status(t, coll).State)
	require.Equal(t, 10, remaining(t, coll, objectid.All(), spec))
	require.NoError(t, job.Resume(t.Context(), coll, spec))
	require.Equal(t, job.Stopped, status(t, coll).State)
	mustRun(t, coll, objectid.All(), spec)
	require.Equal(t, map[int]int{1: 10}, tally(t, coll))
}

func TestStatusSaysWhyARunEnded(t *testing.T) {
	coll, spec := newOrders(t, 30), job.Spec{Name: "j", Size: 10}
	stopAfter(t, coll, spec, 1)
	got := status(t, coll)
	host, err := os.Hostname()
	require.NoError(t, err)
	require.Regexp(t, `^batch \[.*: stop$`, got.Error)
	require.WithinDuration(t, time.Now(), got.Checkpoint, time.Hour)
	require.Equal(t, job.Status{
		DB: coll.Database().Name(), Collection: "orders", Name: "j", State: job.Stopped,
		Host: host, PID: os.Getpid(), Done: 10, Checkpoint: got.Checkpoint, Error: got.Error,
	}, got)

	spec.Report = func(job.Progress) {}
	for _, pad := range []string{"", "x"} { // one of them cuts a character in two
		_, err = run(t, coll, objectid.All(), spec, func(context.Context, bson.D) error { return errors.New(pad + strings.Repeat("é", 1000)) })
		require.Error(t, err)
		got = status(t, coll)
		require.InDelta(t, 1023.5, len(got.Error), 0.5)
		require.True(t, strings.HasSuffix(got.Error, "é"))
	}

	spec.Report = nil
	require.Panics(t, func() {
		_, _ = run(t, coll, objectid.All(), spec, func(context.Context, bson.D) error { panic("$oh") })
	})
	require.Equal(t, "panic: $oh", status(t, coll).Error)

	mustRun(t, coll, objectid.All(), spec)
	got = status(t, coll)
	require.Equal(t, []any{job.Finished, int64(30), int64(30), ""}, []any{got.State, got.Done, got.Total, got.Error})

	_, err = job.List(t.Context(), nil)
	require.ErrorContains(t, err, "is nil")
}

func TestThrottleComesBeforeEachBatchAndCanEndTheRun(t *testing.T) {
	coll, calls := newOrders(t, 30), 0
	spec := job.Spec{Name: "j", Size: 10, Throttle: func(ctx context.Context) error {
		require.Nil(t, mongo.SessionFromContext(ctx))
		if calls++; calls == 3 {
			return errStop
		}
		return nil
	}}
	_, err := run(t, coll, objectid.All(), spec, increment(coll))
	require.ErrorIs(t, err, errStop)
	require.Equal(t, map[int]int{1: 20, 0: 10}, tally(t, coll))
	require.Equal(t, "Spec.Throttle: stop", status(t, coll).Error)
}

func TestGetFollowsTheCollectionAndWritesNothing(t *testing.T) {
	coll, spec := newOrders(t, 20), job.Spec{Name: "j", Size: 10}
	get := func() (job.Status, error) {
		return job.Get(t.Context(), watched(t, coll, func(e *event.CommandStartedEvent) { assert.False(t, isWrite(e)) }), spec)
	}
	_, err := get()
	require.ErrorIs(t, err, job.ErrNoJob)

	stopAfter(t, coll, spec, 1)
	coll = rename(t, coll, "renamed")
	got, err := get()
	require.NoError(t, err)
	require.Equal(t, status(t, coll), got)

	coll = fill(t, coll.Database().Collection("orders"), 1, 1)
	got, err = get()
	require.NoError(t, err)
	require.Contains(t, got.Error, `renamed to "renamed"`)

	require.NoError(t, job.Forget(t.Context(), coll, spec))
	_, err = get()
	require.ErrorIs(t, err, job.ErrNoJob)
}
