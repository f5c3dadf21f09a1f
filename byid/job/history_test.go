package job_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/event"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/byid/job"
	"github.com/objectid/objectid/internal/servertest"
)

// copyTo replaces db with a copy of coll and its records.
func copyTo(t *testing.T, coll *mongo.Collection, db *mongo.Database) *mongo.Collection {
	require.NoError(t, db.Drop(t.Context()))
	for _, from := range []*mongo.Collection{coll, stateOf(coll)} {
		if docs := all[bson.Raw](t, from); len(docs) > 0 {
			_, err := db.Collection(from.Name()).InsertMany(t.Context(), docs)
			require.NoError(t, err)
		}
	}
	return db.Collection(coll.Name())
}

func rename(t *testing.T, coll *mongo.Collection, name string) *mongo.Collection {
	db := coll.Database()
	command := bson.D{{Key: "renameCollection", Value: db.Name() + "." + coll.Name()}, {Key: "to", Value: db.Name() + "." + name}, {Key: "dropTarget", Value: true}}
	require.NoError(t, db.Client().Database("admin").RunCommand(t.Context(), command).Err())
	return db.Collection(name)
}

// Names come round again, so that old records are met. A copy and a rename with no run
// between them leave no trace to follow, so they are not tried.
func TestEachDocumentIsDoneOnceSinceTheLastForget(t *testing.T) {
	t.Parallel()
	const n = 200
	for seed := range uint64(5) {
		rng := rand.New(rand.NewPCG(seed, 0))
		dbs := []*mongo.Database{servertest.Database(t), servertest.Database(t), servertest.Database(t)}
		db, name := 0, 0
		coll := fill(t, dbs[0].Collection("c0"), n, 1)
		spec := job.Spec{Name: "j", Transaction: true, TTL: time.Hour}
		var exists, suspended, copied, renamed bool
		var steps []string
		for range 40 {
			step := []string{"run", "run", "run", "copy", "copy", "rename", "rename", "suspend", "forget"}[rng.IntN(9)]
			steps = append(steps, step)
			switch {
			case step == "copy" && !renamed:
				db = (db + 1 + rng.IntN(2)) % 3
				coll, copied = copyTo(t, coll, dbs[db]), exists
			case step == "rename" && !copied:
				name = (name + 1 + rng.IntN(2)) % 3
				coll, renamed = rename(t, coll, fmt.Sprint("c", name)), exists
			case step == "suspend" && exists:
				require.NoError(t, job.Suspend(t.Context(), coll, spec))
				_, err := run(t, coll, objectid.All(), spec, increment(coll))
				require.ErrorIs(t, err, job.ErrSuspended)
				suspended = true
			case step == "forget":
				require.NoError(t, job.Forget(t.Context(), coll, spec))
				require.Empty(t, all[bson.Raw](t, stateOf(coll)), "seed %d: %v", seed, steps)
				_, err := coll.UpdateMany(t.Context(), bson.M{}, bson.M{"$set": bson.M{"n": 0}})
				require.NoError(t, err)
				exists, suspended, copied, renamed = false, false, false, false
			case step == "run":
				if suspended {
					_, err := run(t, coll, objectid.All(), spec, increment(coll))
					require.ErrorIs(t, err, job.ErrSuspended)
					require.NoError(t, job.Resume(t.Context(), coll, spec))
				}
				var batches atomic.Int32
				batches.Store(rng.Int32N(5))
				spec.Size, spec.Workers = 1+rng.IntN(20), 1+rng.IntN(3)
				_, err := run(t, coll, objectid.All(), spec, func(ctx context.Context, batch bson.D) error {
					if err := increment(coll)(ctx, batch); err != nil || batches.Add(-1) >= 0 {
						return err
					}
					return errStop
				})
				require.True(t, err == nil || errors.Is(err, errStop), "%v", err)
				require.EqualValues(t, tally(t, coll)[1], status(t, coll).Done, "seed %d: %v", seed, steps)
				exists, suspended, copied, renamed = true, false, false, false
			}
			counts := tally(t, coll)
			require.Equal(t, n, counts[0]+counts[1], "seed %d: %v", seed, steps)
			require.Equal(t, counts[0], remaining(t, coll, objectid.All(), spec), "seed %d: %v", seed, steps)
		}
		if suspended {
			require.NoError(t, job.Resume(t.Context(), coll, spec))
		}
		require.Equal(t, n, mustRun(t, coll, objectid.All(), job.Spec{Name: "j"}))
		require.Equal(t, map[int]int{1: n}, tally(t, coll), "seed %d: %v", seed, steps)
	}
}

// The run that follows a rename is stopped before each of its writes in turn, and the
// collection then gets its old name back.
func TestFollowingCanBeCutShort(t *testing.T) {
	t.Parallel()
	for stopAt := int32(1); stopAt <= 10; stopAt++ {
		coll, spec := newOrders(t, 40), job.Spec{Name: "j", Size: 10, Transaction: true}
		stopAfter(t, coll, spec, 1)
		coll = rename(t, coll, "renamed")
		ctx, cancel := context.WithCancel(t.Context())
		var writes atomic.Int32
		stopping := watched(t, coll, func(e *event.CommandStartedEvent) {
			if (e.CommandName == "update" || e.CommandName == "delete") && writes.Add(1) == stopAt {
				cancel()
			}
		})
		_, err := job.Run(ctx, stopping, objectid.All(), spec, increment(stopping))
		require.ErrorIs(t, err, context.Canceled)
		coll = rename(t, coll, "orders")
		require.Equal(t, 40, mustRun(t, coll, objectid.All(), spec))
		require.Equal(t, map[int]int{1: 40}, tally(t, coll), "stopped at write %d", stopAt)
		require.NoError(t, job.Forget(t.Context(), coll, spec))
		require.Empty(t, all[bson.Raw](t, stateOf(coll)), "stopped at write %d", stopAt)
	}
}

func TestARenameDuringARunIsNotTakenForTheEnd(t *testing.T) {
	for _, transaction := range []bool{false, true} {
		coll, calls := newOrders(t, 50), 0
		spec := job.Spec{Name: "j", Size: 10, Transaction: transaction, Throttle: func(context.Context) error {
			if calls++; calls == 2 {
				rename(t, coll, "renamed")
			}
			return nil
		}}
		_, err := run(t, coll, objectid.All(), spec, increment(coll))
		require.ErrorContains(t, err, "dropped or renamed")
		renamed := coll.Database().Collection("renamed")
		mustRun(t, renamed, objectid.All(), spec)
		require.Equal(t, map[int]int{1: 50}, tally(t, renamed))
	}
}

func TestACollectionCannotBeRenamedBetweenItsCheckAndItsBatch(t *testing.T) {
	coll := newOrders(t, 1)
	db := coll.Database()
	_, err := run(t, coll, objectid.All(), job.Spec{Name: "j", Transaction: true}, func(context.Context, bson.D) error {
		command := bson.D{{Key: "renameCollection", Value: db.Name() + ".orders"}, {Key: "to", Value: db.Name() + ".renamed"}, {Key: "maxTimeMS", Value: 200}}
		require.ErrorContains(t, db.Client().Database("admin").RunCommand(t.Context(), command).Err(), "MaxTimeMSExpired")
		return errStop
	})
	require.ErrorIs(t, err, errStop)
}

func TestACopyNeitherWaitsForTheOriginalsOwnerNorDisturbsIt(t *testing.T) {
	coll, spec := newOrders(t, 30), job.Spec{Name: "j", Size: 10, TTL: time.Hour, Transaction: true}
	stopAfter(t, coll, spec, 1)
	finish := hold(t, coll, spec)
	copied := watched(t, copyTo(t, coll, servertest.Database(t)), func(e *event.CommandStartedEvent) {
		require.NotEqual(t, "killSessions", e.CommandName)
	})
	mustRun(t, copied, objectid.All(), spec)
	require.NoError(t, finish())
	require.Equal(t, map[int]int{1: 30}, tally(t, coll))
	require.Equal(t, map[int]int{1: 30}, tally(t, copied))
}

func TestACollectionThatTakesAnothersNameKeepsItsOwnProgress(t *testing.T) {
	coll, spec := newOrders(t, 30), job.Spec{Name: "j", Size: 10}
	next := fill(t, coll.Database().Collection("next"), 30, 1)
	stopAfter(t, next, spec, 1)
	mustRun(t, coll, objectid.All(), spec)
	mustRun(t, rename(t, next, "orders"), objectid.All(), spec)
	require.Equal(t, map[int]int{1: 30}, tally(t, coll))
}

func TestARestoreUnderTheSameNameGoesOn(t *testing.T) {
	coll, spec := newOrders(t, 30), job.Spec{Name: "j", Size: 10}
	stopAfter(t, coll, spec, 1)
	mustRun(t, copyTo(t, copyTo(t, coll, servertest.Database(t)), coll.Database()), objectid.All(), spec)
	require.Equal(t, map[int]int{1: 30}, tally(t, coll))
}

func TestOneStateKeepsTheJobsOfManyDatabasesApart(t *testing.T) {
	first, beside, last := newOrders(t, 10), newOrders(t, 10), newOrders(t, 10)
	spec := job.Spec{Name: "j", State: stateOf(beside)}
	for _, coll := range []*mongo.Collection{first, beside, last} {
		mustRun(t, coll, objectid.All(), spec)
		require.Equal(t, map[int]int{1: 10}, tally(t, coll))
	}
	require.NoError(t, job.Forget(t.Context(), beside, spec))
	require.Zero(t, remaining(t, first, objectid.All(), spec)+remaining(t, rename(t, last, "renamed"), objectid.All(), spec))
}
