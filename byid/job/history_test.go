package job_test

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/event"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"golang.org/x/sync/errgroup"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/byid/job"
	"github.com/objectid/objectid/internal/testenv/servertest"
)

// A backup is the documents of some collections, by name.
type backup map[string][]bson.Raw

func dump(t *testing.T, db *mongo.Database) backup {
	names, err := db.ListCollectionNames(t.Context(), bson.M{})
	require.NoError(t, err)
	b := backup{}
	for _, name := range names {
		b[name] = all[bson.Raw](t, db.Collection(name))
	}
	return b
}

// restore drops each of b's collections from db, and makes it anew.
func restore(t *testing.T, db *mongo.Database, b backup) {
	for name, docs := range b {
		require.NoError(t, db.Collection(name).Drop(t.Context()))
		insertAll(t, db.Collection(name), docs)
	}
}

func insertAll(t *testing.T, coll *mongo.Collection, docs []bson.Raw) {
	if len(docs) > 0 {
		_, err := coll.InsertMany(t.Context(), docs)
		require.NoError(t, err)
	}
}

// copyTo copies coll's database, with its records, to db.
func copyTo(t *testing.T, coll *mongo.Collection, db *mongo.Database) *mongo.Collection {
	restore(t, db, dump(t, coll.Database()))
	return db.Collection(coll.Name())
}

// reload drops coll, and fills it with n new orders.
func reload(t *testing.T, coll *mongo.Collection, n int) *mongo.Collection {
	require.NoError(t, coll.Drop(t.Context()))
	return fill(t, coll, n, 1)
}

// rewrite replaces coll with another that holds the same documents.
func rewrite(t *testing.T, coll *mongo.Collection) {
	_, err := coll.Aggregate(t.Context(), bson.A{bson.M{"$out": coll.Name()}})
	require.NoError(t, err)
}

func uuidOf(t *testing.T, coll *mongo.Collection) string {
	specs, err := coll.Database().ListCollectionSpecifications(t.Context(), bson.M{"name": coll.Name()})
	require.NoError(t, err)
	return hex.EncodeToString(specs[0].UUID.Data)
}

// requireReplaced requires that the job is refused for the given cause, and does nothing.
func requireReplaced(t *testing.T, coll *mongo.Collection, cause string) {
	t.Helper()
	spec := job.Spec{Name: "j"}
	_, dry := job.Remaining(t.Context(), coll, objectid.All(), spec)
	_, err := run(t, coll, objectid.All(), spec, func(context.Context, bson.D) error { return errStop })
	for _, err := range []error{dry, err} {
		require.ErrorIs(t, err, job.ErrReplaced)
		require.Regexp(t, cause+`.* call Keep .* call Forget`, err.Error())
	}
}

// requireFinishes requires that the job ends with each of coll's n orders done once.
func requireFinishes(t *testing.T, coll *mongo.Collection, n int) {
	t.Helper()
	require.Equal(t, n, mustRun(t, coll, objectid.All(), job.Spec{Name: "j"}))
	require.Equal(t, map[int]int{1: n}, tally(t, coll))
}

// halfDone returns 20 orders, of which the job "j" has done 10.
func halfDone(t *testing.T) (*mongo.Collection, job.Spec) {
	coll, spec := newOrders(t, 20), job.Spec{Name: "j", Size: 10}
	stopAfter(t, coll, spec, 1)
	return coll, spec
}

func rename(t *testing.T, coll *mongo.Collection, name string) *mongo.Collection {
	db := coll.Database()
	command := bson.D{{Key: "renameCollection", Value: db.Name() + "." + coll.Name()}, {Key: "to", Value: db.Name() + "." + name}, {Key: "dropTarget", Value: true}}
	require.NoError(t, db.Client().Database("admin").RunCommand(t.Context(), command).Err())
	return db.Collection(name)
}

func TestEachReplacementIsNamedAndStaysUntilItIsAnswered(t *testing.T) {
	t.Parallel()
	for cause, replace := range map[string]func(*mongo.Collection) *mongo.Collection{
		"has since been replaced": func(coll *mongo.Collection) *mongo.Collection {
			rewrite(t, coll)
			return coll
		},
		"restored or moved without": func(coll *mongo.Collection) *mongo.Collection {
			rewrite(t, stateOf(coll))
			return coll
		},
		"copied while the job had an owner": func(coll *mongo.Collection) *mongo.Collection {
			setClaim(t, coll, bson.M{"token": "T"})
			return copyTo(t, coll, servertest.Database(t))
		},
		"under a new name": func(coll *mongo.Collection) *mongo.Collection {
			return rename(t, copyTo(t, coll, servertest.Database(t)), "other")
		},
		"copied in beside": func(coll *mongo.Collection) *mongo.Collection {
			staging := newOrders(t, 5)
			requireFinishes(t, staging, 5)
			restore(t, staging.Database(), backup{"orders": all[bson.Raw](t, coll)})
			insertAll(t, stateOf(staging), all[bson.Raw](t, stateOf(coll)))
			return staging
		},
	} {
		coll, spec := halfDone(t)
		coll = replace(coll)
		requireReplaced(t, coll, "10 documents were done.*"+cause)
		coll = rename(t, coll, "renamed")
		requireReplaced(t, coll, cause)
		coll = copyTo(t, coll, servertest.Database(t))
		requireReplaced(t, coll, cause)
		require.NoError(t, job.Keep(t.Context(), coll, spec))
		requireFinishes(t, coll, 20)
	}
}

func TestEitherAnswerLeavesAnArchiveItsProgress(t *testing.T) {
	t.Parallel()
	for _, answer := range []string{"Keep", "Forget", "Repeat"} {
		coll, spec := halfDone(t)
		archive := rename(t, coll, "archive")
		if answer == "Keep" {
			insertAll(t, coll, all[bson.Raw](t, archive))
			requireReplaced(t, coll, `renamed to "archive"`)
			require.NoError(t, job.Keep(t.Context(), coll, spec))
		} else if fill(t, coll, 20, 1); answer == "Forget" {
			require.NoError(t, job.Forget(t.Context(), coll, spec))
		} else {
			mustRun(t, coll, objectid.All(), job.Spec{Name: "j", Repeat: true})
		}
		copied := copyTo(t, archive, servertest.Database(t))
		for _, coll := range []*mongo.Collection{coll, archive, copied} {
			requireFinishes(t, coll, 20)
		}
	}
}

func TestAnOrphanedRecordWaitsForItsOwnCollection(t *testing.T) {
	t.Parallel()
	coll, spec := halfDone(t)
	stopAfter(t, fill(t, coll.Database().Collection("dropped"), 20, 1), spec, 1)
	coll = copyTo(t, coll, servertest.Database(t))
	dropped := coll.Database().Collection("dropped")
	require.NoError(t, dropped.Drop(t.Context()))
	renamed := rename(t, coll, "renamed")
	requireReplaced(t, renamed, "dropped.*; .*orders")
	require.ErrorContains(t, job.Keep(t.Context(), renamed, spec), "several")

	requireReplaced(t, fill(t, coll, 20, 1), "orders")
	require.NoError(t, job.Forget(t.Context(), coll, spec))
	requireFinishes(t, coll, 20)

	require.ErrorContains(t, job.Keep(t.Context(), dropped, spec), "there is no collection")
	require.NoError(t, job.Forget(t.Context(), dropped, spec))
	require.NoError(t, job.Keep(t.Context(), renamed, spec))
	requireFinishes(t, renamed, 20)
	requireFinishes(t, fill(t, dropped, 20, 1), 20)
}

func TestKeepIsToldWhichOfSeveralRecordsToKeep(t *testing.T) {
	for chosen, left := range []int{0, 17} {
		coll, spec := halfDone(t)
		stopAfter(t, fill(t, coll.Database().Collection("next"), 20, 1), job.Spec{Name: "j", Size: 3}, 1)
		coll = copyTo(t, coll, servertest.Database(t))
		requireFinishes(t, coll, 20)
		rename(t, coll.Database().Collection("next"), "orders")
		_, err := job.Remaining(t.Context(), coll, objectid.All(), spec) // which names them before any has moved
		names := regexp.MustCompile(`Spec.Record .*\["(.*)" "(.*)"\]`).FindStringSubmatch(err.Error())[1:]
		requireReplaced(t, coll, `20 documents .*orders.*; 3 documents .*next`)
		require.ErrorContains(t, job.Keep(t.Context(), coll, spec), "several")
		spec.Record = "ders"
		require.ErrorContains(t, job.Keep(t.Context(), coll, spec), "not among")

		spec.Record = names[chosen]
		for range 2 {
			require.NoError(t, job.Keep(t.Context(), coll, spec))
			require.Equal(t, left, remaining(t, coll, objectid.All(), spec))
		}
	}
}

func TestAnUnknownUUIDIsNoChangeAndOverwritesNone(t *testing.T) {
	coll, spec := halfDone(t)
	behind := rename(t, coll, "behind")
	require.NoError(t, coll.Database().CreateView(t.Context(), "orders", "behind", bson.A{}))
	_, err := run(t, coll, objectid.All(), spec, increment(behind))
	require.NoError(t, err)
	require.Equal(t, map[int]int{1: 20}, tally(t, behind))
	requireReplaced(t, reload(t, coll, 20), `renamed to "behind"`)
}

func TestACollectionThatIsReplacedDuringARunEndsIt(t *testing.T) {
	t.Parallel()
	for _, spec := range []job.Spec{{}, {Idempotent: true}, {Repeat: true}} {
		coll, calls := newOrders(t, 50), 0
		spec.Name, spec.Size = "j", 10
		replacing := spec
		replacing.Throttle = func(context.Context) error {
			if calls++; calls == 2 {
				rename(t, coll, "archive")
				fill(t, coll, 50, 1)
			}
			return nil
		}
		_, err := run(t, coll, objectid.All(), replacing, increment(coll))
		require.ErrorIs(t, err, job.ErrReplaced)
		require.Zero(t, coll.Database().Client().NumberSessionsInProgress())
		requireFinishes(t, coll.Database().Collection("archive"), 50)
		requireReplaced(t, coll, `renamed to "archive"`)
	}
}

func TestRunsThatMeetAfterASwapDoEachDocumentOnce(t *testing.T) {
	t.Parallel()
	for range 5 {
		a, spec := halfDone(t)
		b := fill(t, a.Database().Collection("b"), 20, 1)
		stopAfter(t, b, job.Spec{Name: "j", Size: 3}, 1)
		between := rename(t, a, "between")
		rename(t, b, a.Name())
		rename(t, between, b.Name())
		var runs errgroup.Group
		for _, coll := range []*mongo.Collection{a, b, a, b} {
			runs.Go(func() error {
				_, err := run(t, coll, objectid.All(), spec, increment(coll))
				return err
			})
		}
		require.NoError(t, runs.Wait())
		requireFinishes(t, a, 20)
		requireFinishes(t, b, 20)
	}
}

// Suspend comes before each command in turn of the first run after a rename or a copy, and the other way about.
func TestASuspensionIsNotLostWhileRecordsMove(t *testing.T) {
	t.Parallel()
	for _, move := range []string{"rename", "copy"} {
		for _, interrupted := range []string{"run", "suspend"} {
			for nth, reached := int32(1), true; reached; nth++ {
				coll, spec := halfDone(t)
				if move == "copy" {
					coll = copyTo(t, coll, servertest.Database(t))
				} else {
					coll = rename(t, coll, "renamed")
				}
				calls := map[string]func(*mongo.Collection){
					"suspend": func(coll *mongo.Collection) { assert.NoError(t, job.Suspend(t.Context(), coll, spec)) },
					"run": func(coll *mongo.Collection) {
						_, err := run(t, coll, objectid.All(), spec, func(context.Context, bson.D) error { return errStop })
						assert.True(t, errors.Is(err, errStop) || errors.Is(err, job.ErrSuspended), "%v", err)
					},
				}
				first := calls[interrupted]
				delete(calls, interrupted)
				var writes atomic.Int32
				first(watched(t, coll, func(e *event.CommandStartedEvent) {
					if isWrite(e) && e.Command.Lookup("autocommit").IsZero() && writes.Add(1) == nth {
						for _, second := range calls {
							second(coll)
						}
					}
				}))
				if reached = writes.Load() >= nth; reached {
					got := status(t, coll)
					require.Equal(t, []any{job.Suspended, int64(10)}, []any{got.State, got.Done}, "%s, %s, write %d", move, interrupted, nth)
				}
			}
		}
	}
}

func isWrite(e *event.CommandStartedEvent) bool {
	return e.CommandName == "insert" || e.CommandName == "update" || e.CommandName == "delete"
}

func TestAFirstRunReadsFewOfTheOtherJobsRecords(t *testing.T) {
	coll := newOrders(t, 1)
	mustRun(t, coll, objectid.All(), job.Spec{Name: "first"})
	var others []bson.M
	first := all[bson.M](t, stateOf(coll))[0]
	for i := range 2000 {
		claim := maps.Clone(first)
		name, collection := fmt.Sprint(i), "orders"
		if i%2 == 0 {
			name, collection, claim["uuid"] = "j", name, name
		}
		claim["_id"] = bson.D{{Key: "db", Value: coll.Database().Name()}, {Key: "collection", Value: collection}, {Key: "name", Value: name}, {Key: "worker", Value: 0}}
		others = append(others, claim)
	}
	_, err := stateOf(coll).InsertMany(t.Context(), others)
	require.NoError(t, err)
	for _, query := range servertest.Profile(t, stateOf(coll), func() { mustRun(t, coll, objectid.All(), job.Spec{Name: "j"}) }) {
		require.Less(t, query.Keys+query.Docs, 20)
	}
}

// The run that follows a rename is stopped before each of its writes in turn, and the
// collection then gets its old name back.
func TestFollowingCanBeCutShort(t *testing.T) {
	t.Parallel()
	for stopAt := int32(1); stopAt <= 10; stopAt++ {
		coll, spec := newOrders(t, 40), job.Spec{Name: "j", Size: 10}
		stopAfter(t, coll, spec, 1)
		coll = rename(t, coll, "renamed")
		ctx, cancel := context.WithCancel(t.Context())
		var writes atomic.Int32
		stopping := watched(t, coll, func(e *event.CommandStartedEvent) {
			if isWrite(e) && writes.Add(1) == stopAt {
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
	for _, idempotent := range []bool{false, true} {
		coll, calls := newOrders(t, 50), 0
		spec := job.Spec{Name: "j", Size: 10, Idempotent: idempotent, Throttle: func(context.Context) error {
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
	_, err := run(t, coll, objectid.All(), job.Spec{Name: "j"}, func(context.Context, bson.D) error {
		command := bson.D{{Key: "renameCollection", Value: db.Name() + ".orders"}, {Key: "to", Value: db.Name() + ".renamed"}, {Key: "maxTimeMS", Value: 200}}
		require.ErrorContains(t, db.Client().Database("admin").RunCommand(t.Context(), command).Err(), "MaxTimeMSExpired")
		return errStop
	})
	require.ErrorIs(t, err, errStop)
}

func TestACopyNeitherWaitsForTheOriginalsOwnerNorDisturbsIt(t *testing.T) {
	coll, spec := newOrders(t, 30), job.Spec{Name: "j", Size: 10, TTL: time.Hour}
	stopAfter(t, coll, spec, 1)
	finish := hold(t, coll, spec)
	copied := watched(t, copyTo(t, coll, servertest.Database(t)), func(e *event.CommandStartedEvent) {
		require.NotEqual(t, "killSessions", e.CommandName)
	})
	requireReplaced(t, copied, "had an owner")
	require.NoError(t, job.Keep(t.Context(), copied, spec))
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
	spec := job.Spec{Name: "j", State: stateOf(beside), Idempotent: true}
	for _, coll := range []*mongo.Collection{first, beside, last} {
		mustRun(t, coll, objectid.All(), spec)
		require.Equal(t, map[int]int{1: 10}, tally(t, coll))
	}
	require.NoError(t, job.Forget(t.Context(), beside, spec))
	require.Zero(t, remaining(t, first, objectid.All(), spec)+remaining(t, rename(t, last, "renamed"), objectid.All(), spec))
}
