package job_test

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync"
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

type outcome struct {
	job.Progress
	err error
}

// standBy starts a run that increments the orders in r, and returns once that waits for the owner.
func standBy(ctx context.Context, coll *mongo.Collection, r objectid.Range, spec job.Spec) <-chan outcome {
	result, waiting := make(chan outcome, 1), make(chan struct{})
	arrive := sync.OnceFunc(func() { close(waiting) })
	spec.Logger = onLog(arrive)
	go func() {
		defer arrive()
		ctx, cancel := context.WithTimeout(ctx, 40*time.Second)
		defer cancel()
		progress, err := job.Run(ctx, coll, r, spec, increment(coll))
		result <- outcome{progress, err}
	}()
	<-waiting
	return result
}

// readOnly returns coll on a client that fails the test if it writes.
func readOnly(t *testing.T, coll *mongo.Collection) *mongo.Collection {
	return watched(t, coll, func(e *event.CommandStartedEvent) {
		assert.Contains(t, []string{"hello", "find", "aggregate", "listCollections", "endSessions"}, e.CommandName)
	})
}

func TestReplicasTakeOverOnlyFromAnOwnerThatDiedOrWasCancelled(t *testing.T) {
	t.Parallel()
	for ending, c := range map[string]struct {
		done  int
		cause string // of the replicas' error
	}{
		"finishes": {30, ""}, "is cancelled": {30, ""}, "dies": {30, ""},
		"fails": {10, "stop"}, "times out by itself": {10, "deadline exceeded"}, "panics": {10, "panic: oh"}, "is suspended": {10, "suspended"},
	} {
		t.Run(ending, func(t *testing.T) {
			coll, spec := newOrders(t, 30), job.Spec{Name: "j", Size: 10, TTL: time.Hour}
			if ending == "is suspended" {
				spec.TTL = shortTTL
			}
			stopAfter(t, coll, spec, 1) // A failure from before they came does not stop them.
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			var replicas []<-chan outcome
			var outcomes []outcome
			collect := sync.OnceFunc(func() { outcomes = []outcome{<-replicas[0], <-replicas[1]} })
			own := func() {
				_, _ = job.Run(ctx, coll, objectid.All(), spec, func(ctx context.Context, batch bson.D) error {
					for len(replicas) < 2 {
						replica := coll
						if ending != "is cancelled" && ending != "dies" {
							replica = readOnly(t, coll)
						}
						replicas = append(replicas, standBy(t.Context(), replica, objectid.All(), spec))
					}
					require.NoError(t, increment(coll)(ctx, batch))
					switch ending {
					case "is cancelled":
						cancel()
					case "dies":
						setClaim(t, coll, bson.M{"expires": time.Unix(0, 0)})
						collect()
						return errStop
					case "fails":
						return errStop
					case "times out by itself":
						return context.DeadlineExceeded
					case "panics":
						panic("oh")
					case "is suspended":
						require.NoError(t, job.Suspend(ctx, coll, spec))
						<-ctx.Done()
					}
					return nil
				})
			}
			if ending == "panics" {
				require.Panics(t, own)
			} else {
				own()
			}
			collect()
			for _, got := range outcomes {
				if c.cause == "" {
					require.Equal(t, outcome{job.Progress{Done: 30}, nil}, got)
				} else {
					require.ErrorContains(t, got.err, c.cause)
				}
			}
			require.Equal(t, c.done, tally(t, coll)[1])
			require.Zero(t, tally(t, coll)[2])
		})
	}
}

func TestAReplicaThatStandsByDoesNotStartAForgottenJob(t *testing.T) {
	for _, begunAgain := range []bool{false, true} {
		coll, spec := newOrders(t, 20), job.Spec{Name: "j", Size: 10, TTL: time.Hour}
		stopAfter(t, coll, spec, 1)
		finish := hold(t, coll, spec)
		spec.Logger = onLog(sync.OnceFunc(func() { // All of this falls between two of its reads.
			require.NoError(t, finish())
			require.NoError(t, job.Forget(t.Context(), coll, job.Spec{Name: "j"}))
			if begunAgain {
				stopAfter(t, coll, job.Spec{Name: "j"}, 0)
			}
		}))
		_, err := run(t, readOnly(t, coll), objectid.All(), spec, increment(coll))
		require.ErrorIs(t, err, job.ErrNoJob)
		require.Equal(t, map[int]int{1: 20}, tally(t, coll))
	}
}

func TestAnOwnerThatWasForgottenWhileItStalledDoesNotStartAgain(t *testing.T) {
	coll, spec := newOrders(t, 20), job.Spec{Name: "j", Size: 10, TTL: time.Hour}
	spec.Report = func(job.Progress) {
		setClaim(t, coll, bson.M{"expires": time.Unix(0, 0)})
		require.NoError(t, job.Forget(t.Context(), coll, spec))
	}
	_, err := run(t, coll, objectid.All(), spec, increment(coll))
	require.ErrorIs(t, err, job.ErrNoJob)
	require.Equal(t, map[int]int{1: 10, 0: 10}, tally(t, coll))
}

func TestAReplicaWaitsForItsOwnRange(t *testing.T) {
	coll, spec := newOrders(t, 30), job.Spec{Name: "j", Size: 10, TTL: time.Hour}
	stopAfter(t, coll, spec, 0)
	var narrower, wider <-chan outcome
	_, err := run(t, coll, upTo(20), spec, func(ctx context.Context, batch bson.D) error {
		if narrower == nil {
			narrower, wider = standBy(t.Context(), readOnly(t, coll), upTo(5), spec), standBy(t.Context(), coll, objectid.All(), spec)
		} else {
			require.Equal(t, outcome{job.Progress{Done: 10}, nil}, <-narrower)
		}
		return increment(coll)(ctx, batch)
	})
	require.NoError(t, err)
	require.Equal(t, outcome{job.Progress{Done: 30}, nil}, <-wider)
	require.Equal(t, 30, mustRun(t, readOnly(t, coll), objectid.All(), spec))
	require.Equal(t, map[int]int{1: 30}, tally(t, coll))
}

func TestWhatEndsAWaitForALiveOwner(t *testing.T) {
	t.Parallel()
	coll := newOrders(t, 10)
	finish := hold(t, coll, job.Spec{Name: "j", TTL: time.Hour})
	defer func() { require.NoError(t, finish()) }()
	renew := func() { setClaim(t, coll, bson.M{"expires": time.Now().Add(time.Hour)}) }

	for _, spec := range []job.Spec{{Name: "j", NoWait: true}, {Name: "j", Repeat: true}} {
		result := standBy(t.Context(), readOnly(t, coll), objectid.All(), spec)
		renew()
		require.ErrorIs(t, (<-result).err, job.ErrRunning)
	}

	_, err := run(t, readOnly(t, coll), objectid.All(), job.Spec{Name: "j", Filter: bson.M{"tenant": 1}}, nothing)
	require.ErrorIs(t, err, job.ErrChanged)

	for _, renewed := range []bool{false, true} {
		ctx, cancel := context.WithCancel(t.Context())
		var waiting atomic.Bool
		var reads int
		replica := watched(t, coll, func(e *event.CommandStartedEvent) {
			if !waiting.Load() || e.CommandName == "endSessions" {
				return
			}
			assert.Equal(t, `"objectid_jobs"`, e.Command.Lookup("aggregate").String(), "it reads only the records")
			if reads++; reads == 1 && renewed {
				renew()
			} else if reads == 3 {
				cancel()
			}
		})
		_, err := job.Run(ctx, replica, objectid.All(), job.Spec{Name: "j", Logger: onLog(func() {
			assert.Zero(t, replica.Database().Client().NumberSessionsInProgress())
			waiting.Store(true)
		})}, nothing)
		require.ErrorIs(t, err, context.Canceled)
		require.Equal(t, renewed, errors.Is(err, job.ErrRunning))
	}
}

func TestTheLoggerHearsOfEachEvent(t *testing.T) {
	coll, spec := newOrders(t, 4), job.Spec{Name: "j\nforged", TTL: time.Hour}
	stopAfter(t, coll, spec, 0)
	setClaim(t, coll, bson.M{"token": "T", "host": "web-1", "expires": time.Now().Add(time.Second)})
	var log strings.Builder
	spec.Logger = slog.New(slog.NewTextHandler(&log, nil))
	calls := 0
	_, err := run(t, coll, objectid.All(), spec, func(ctx context.Context, batch bson.D) error {
		if calls++; calls == 1 {
			return mongo.CommandError{Labels: []string{"TransientTransactionError"}}
		}
		return increment(coll)(ctx, batch)
	})
	require.NoError(t, err)
	require.Regexp(t, `(?s)taking over.*web-1.*took the job.*halving.*documents=4.*leaving.*done=4`, log.String())
	require.NotContains(t, log.String(), "\nforged")
}
