package job_test

import (
	"context"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/byid"
	"github.com/objectid/objectid/byid/job"
	"github.com/objectid/objectid/internal/testenv/servertest"
)

// An entry is a document that a job follows.
type entry struct{ N int }

type entryFunc = func(context.Context, entry) error

func sequence(from, to int) (numbers []int) {
	for n := from; n < to; n++ {
		numbers = append(numbers, n)
	}
	return numbers
}

// addEntries inserts the entries from one number up to another, with those numbers as their _ids.
func addEntries(tb testing.TB, coll *mongo.Collection, from, to int) *mongo.Collection {
	tb.Helper()
	var docs []bson.M
	for _, n := range sequence(from, to) {
		docs = append(docs, bson.M{"_id": n, "n": n})
	}
	_, err := coll.InsertMany(tb.Context(), docs)
	require.NoError(tb, err)
	return coll
}

func newEntries(tb testing.TB, n int) *mongo.Collection {
	return addEntries(tb, servertest.Database(tb).Collection("entries"), 0, n)
}

// note returns a function that appends each entry's number to a list in coll's database.
func note(coll *mongo.Collection) entryFunc {
	return func(ctx context.Context, e entry) error {
		_, err := coll.Database().Collection("notes").UpdateByID(ctx, 0, bson.M{"$push": bson.M{"all": e.N}}, options.UpdateOne().SetUpsert(true))
		return err
	}
}

// failAt is note, but fails at the entry n.
func failAt(coll *mongo.Collection, n int) entryFunc {
	return func(ctx context.Context, e entry) error {
		if e.N == n {
			return errStop
		}
		return note(coll)(ctx, e)
	}
}

func noted(tb testing.TB, coll *mongo.Collection) []int {
	for _, notes := range all[struct{ All []int }](tb, coll.Database().Collection("notes")) {
		return notes.All
	}
	return nil
}

// A following is a call of Follow in the background.
type following struct {
	wait   func() error
	cancel context.CancelFunc
}

func follow[T any](tb testing.TB, coll *mongo.Collection, spec job.Spec, do func(context.Context, T) error) following {
	ctx, cancel := context.WithTimeout(tb.Context(), time.Minute)
	f := following{sync.OnceValue(func() error { return job.Follow(ctx, coll, spec, do) }), cancel}
	go f.wait() //nolint:errcheck // A later call returns it.
	tb.Cleanup(func() { _ = f.wait() })
	return f
}

func (f following) stop(tb testing.TB) {
	tb.Helper()
	f.cancel()
	require.ErrorIs(tb, f.wait(), context.Canceled)
}

func awaitStatus(tb testing.TB, coll *mongo.Collection, condition func(job.Status) bool) (s job.Status) {
	tb.Helper()
	require.Eventually(tb, func() bool {
		s, _ = job.Get(tb.Context(), coll, job.Spec{Name: "j"})
		return condition(s)
	}, 40*time.Second, 10*time.Millisecond)
	return s
}

func awaitDone(tb testing.TB, coll *mongo.Collection, n int) job.Status {
	tb.Helper()
	return awaitStatus(tb, coll, func(s job.Status) bool { return s.Done >= int64(n) })
}

// followUntil notes entries until the job has done n in all.
func followUntil(t *testing.T, coll *mongo.Collection, spec job.Spec, n int) {
	t.Helper()
	f := follow(t, coll, spec, note(coll))
	awaitDone(t, coll, n)
	f.stop(t)
}

// logged returns a logger, and a channel that is closed once that has had a line with the given text.
func logged(text string) (*slog.Logger, <-chan struct{}) {
	seen := make(chan struct{})
	see := sync.OnceFunc(func() { close(seen) })
	return slog.New(slog.NewTextHandler(writerFunc(func(line []byte) {
		if strings.Contains(string(line), text) {
			see()
		}
	}), nil)), seen
}

func inBothModes(t *testing.T, f func(*testing.T, job.Spec)) {
	t.Parallel()
	for name, idempotent := range map[string]bool{"transactions": false, "Idempotent": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f(t, job.Spec{Name: "j", Size: 7, TTL: shortTTL, Idempotent: idempotent})
		})
	}
}

func TestFollowDoesWhatExistsAndThenEachInsertOnce(t *testing.T) {
	inBothModes(t, func(t *testing.T, spec job.Spec) {
		coll := addEntries(t, servertest.Database(t).Collection("entries"), -5, 20)
		var reported, throttled atomic.Int64
		spec.Filter = bson.M{"n": bson.M{"$gte": 0}}
		spec.Report = func(p job.Progress) { reported.Store(p.Done) }
		spec.Throttle = func(context.Context) error { throttled.Add(1); return nil }
		owner := follow(t, coll, spec, note(coll))
		awaitDone(t, coll, 20)
		other := follow(t, coll, spec, note(coll))
		_, err := coll.InsertMany(t.Context(), []bson.M{{"_id": "text", "n": 20}, {"n": -1}, {"_id": idOf(0), "n": 21}, {"_id": -100, "n": 22}})
		require.NoError(t, err)
		awaitDone(t, coll, 23)
		owner.stop(t)
		addEntries(t, coll, 23, 40)
		s := awaitDone(t, coll, 40)
		other.stop(t)
		require.Equal(t, sequence(0, 40), noted(t, coll))
		require.True(t, s.Follows && !s.Scanning && s.State == job.Running && s.Error == "", "%+v", s)
		require.EqualValues(t, 40, reported.Load())
		require.GreaterOrEqual(t, throttled.Load(), int64(40/7))
	})
}

func TestAnErrorEndsFollowOnEveryReplicaOnceTheDocumentsBeforeItAreDone(t *testing.T) {
	inBothModes(t, func(t *testing.T, spec job.Spec) {
		coll := newEntries(t, 20)
		err := follow(t, coll, spec, failAt(coll, 10)).wait()
		require.ErrorIs(t, err, errStop)
		require.ErrorContains(t, err, "_id 10:")
		require.Equal(t, sequence(0, 10), noted(t, coll))
		require.True(t, status(t, coll).Scanning)

		owner := follow(t, coll, spec, failAt(coll, 24))
		awaitDone(t, coll, 20)
		logger, waiting := logged("waiting")
		spec.Logger = logger
		other := follow(t, coll, spec, note(coll))
		<-waiting
		addEntries(t, coll, 20, 30)
		require.ErrorContains(t, owner.wait(), "_id 24: stop")
		require.ErrorContains(t, other.wait(), "_id 24: stop")
		require.Equal(t, sequence(0, 24), noted(t, coll))

		followUntil(t, coll, spec, 30)
		require.Equal(t, sequence(0, 30), noted(t, coll))
	})
}

func TestADocumentThatFollowCannotDecodeIsNamedAndNeverPassed(t *testing.T) {
	inBothModes(t, func(t *testing.T, spec job.Spec) {
		coll := newEntries(t, 5)
		setN := func(n any) {
			_, err := coll.UpdateByID(t.Context(), 3, bson.M{"$set": bson.M{"n": n}})
			require.NoError(t, err)
		}
		setN("three")
		for range 2 {
			require.Regexp(t, "_id 3: decoding it: .*mend or delete it", follow(t, coll, spec, note(coll)).wait())
			require.Equal(t, sequence(0, 3), noted(t, coll))
		}
		setN(3)
		followUntil(t, coll, spec, 5)
		require.Equal(t, sequence(0, 5), noted(t, coll))
	})
}

func TestADocumentThatIsDoneAgainIsDecodedAfresh(t *testing.T) {
	t.Parallel()
	coll := newEntries(t, 3)
	require.ErrorIs(t, follow(t, coll, job.Spec{Name: "j"}, func(ctx context.Context, doc bson.Raw) error {
		n := doc.Lookup("n")
		defer clear(n.Value)
		return failAt(coll, 2)(ctx, entry{int(n.Int32())})
	}).wait(), errStop)
	require.Equal(t, []int{0, 1}, noted(t, coll))
}

func TestFollowRidesOutAbortsAndALostClaim(t *testing.T) {
	t.Parallel()
	coll := newEntries(t, 30)
	var calls atomic.Int32
	f := follow(t, coll, job.Spec{Name: "j", TTL: shortTTL}, func(ctx context.Context, e entry) error {
		err := note(coll)(ctx, e)
		switch calls.Add(1) {
		case 5, 10, 11:
			return mongo.CommandError{Code: 112, Labels: []string{"TransientTransactionError"}}
		case 25:
			setClaim(t, coll, bson.M{"epoch": time.Now().UnixMilli() + 1000, "token": ""})
			<-ctx.Done()
		}
		return err
	})
	awaitDone(t, coll, 30)
	f.stop(t)
	require.Equal(t, sequence(0, 30), noted(t, coll))
}

func TestFollowRecordsItsProgressWhileTheFunctionIsSlow(t *testing.T) {
	inBothModes(t, func(t *testing.T, spec job.Spec) {
		coll := newEntries(t, 5)
		f := follow(t, coll, spec, func(ctx context.Context, e entry) error {
			if e.N == 2 && !spec.Idempotent {
				time.Sleep(1100 * time.Millisecond)
			} else if e.N == 3 {
				<-ctx.Done()
			}
			return nil
		})
		awaitDone(t, coll, 3)
		f.stop(t)
		require.EqualValues(t, 3, status(t, coll).Done, "the function may have given up on the next")
	})
}

func TestFollowEndsATransactionThatHoldsLargeDocuments(t *testing.T) {
	t.Parallel()
	coll := newEntries(t, 6)
	_, err := coll.UpdateMany(t.Context(), bson.M{}, bson.M{"$set": bson.M{"padding": strings.Repeat("x", 1<<20)}})
	require.NoError(t, err)
	var first atomic.Int64
	followUntil(t, coll, job.Spec{Name: "j", Report: func(p job.Progress) { first.CompareAndSwap(0, p.Done) }}, 6)
	require.LessOrEqual(t, first.Load(), int64(4))
}

func TestFollowSavesItsCursorWhileNothingMatches(t *testing.T) {
	inBothModes(t, func(t *testing.T, spec job.Spec) {
		coll := newEntries(t, 1)
		f := follow(t, coll, spec, note(coll))
		cursor := func() string { return all[struct{ Cursor string }](t, stateOf(coll))[1].Cursor }
		saved, before := awaitDone(t, coll, 1).Checkpoint, cursor()
		s := awaitStatus(t, coll, func(s job.Status) bool { return s.Checkpoint.After(saved) })
		f.stop(t)
		require.NotEqual(t, before, cursor())
		awaitStatus(t, coll, func(now job.Status) bool { return now.Behind > s.Behind })
	})
}

func TestFollowStandsByWhileItIsSuspendedOrItsCollectionIsAbsent(t *testing.T) {
	inBothModes(t, func(t *testing.T, spec job.Spec) {
		coll, impatient := servertest.Database(t).Collection("entries"), spec
		impatient.NoWait = true
		require.ErrorContains(t, follow(t, coll, impatient, note(coll)).wait(), "does not exist")
		logger, waiting := logged("waiting until")
		spec.Logger = logger
		one, other := follow(t, coll, spec, note(coll)), follow(t, coll, spec, note(coll))
		<-waiting
		awaitDone(t, addEntries(t, coll, 0, 10), 10)
		require.ErrorIs(t, follow(t, coll, impatient, note(coll)).wait(), job.ErrRunning)

		require.NoError(t, job.Suspend(t.Context(), coll, spec))
		awaitStatus(t, coll, func(s job.Status) bool { return !s.Owned })
		addEntries(t, coll, 10, 20)
		require.ErrorIs(t, follow(t, coll, impatient, note(coll)).wait(), job.ErrSuspended)
		require.Len(t, noted(t, coll), 10)
		require.NoError(t, job.Resume(t.Context(), coll, spec))
		awaitDone(t, coll, 20)
		require.Equal(t, sequence(0, 20), noted(t, coll))

		require.NoError(t, job.Suspend(t.Context(), coll, spec))
		awaitStatus(t, coll, func(s job.Status) bool { return !s.Owned })
		require.NoError(t, job.Forget(t.Context(), coll, spec))
		require.ErrorIs(t, one.wait(), job.ErrNoJob)
		require.ErrorIs(t, other.wait(), job.ErrNoJob)
		require.Len(t, noted(t, coll), 20)
	})
}

func TestAnExpiredCursorStaysSoUntilItIsAnswered(t *testing.T) {
	t.Parallel()
	spec := job.Spec{Name: "j", Size: 4}
	expired := func(t *testing.T) *mongo.Collection {
		coll := newEntries(t, 10)
		require.ErrorIs(t, follow(t, coll, spec, failAt(coll, 6)).wait(), errStop)
		coll = rename(t, addEntries(t, coll, -3, 0), "renamed")
		require.NoError(t, job.Keep(t.Context(), coll, spec), "no expiry is recorded yet, so this answers none")
		for range 2 {
			err := follow(t, coll, spec, note(coll)).wait()
			require.ErrorIs(t, err, byid.ErrExpired)
			require.Regexp(t, `renamed.*Forget.* the 6 that are done. Keep.* inserted since 2\d\d\d-`, err)
		}
		require.Contains(t, status(t, coll).Error, "expired")
		return coll
	}
	t.Run("Keep passes over the gap, and goes on with the scan", func(t *testing.T) {
		coll := expired(t)
		require.NoError(t, job.Keep(t.Context(), coll, spec))
		followUntil(t, coll, spec, 10)
		require.NoError(t, job.Keep(t.Context(), addEntries(t, coll, 10, 12), spec))
		followUntil(t, coll, spec, 12)
		require.Equal(t, sequence(0, 12), noted(t, coll))
	})
	t.Run("Forget does every document", func(t *testing.T) {
		coll := expired(t)
		require.NoError(t, job.Forget(t.Context(), coll, spec))
		followUntil(t, coll, spec, 13)
		require.Equal(t, append(sequence(0, 6), sequence(-3, 10)...), noted(t, coll))
	})
}

func TestAReloadEndsFollowAndKeepThenKeepsItsCursor(t *testing.T) {
	inBothModes(t, func(t *testing.T, spec job.Spec) {
		coll := newEntries(t, 5)
		followUntil(t, coll, spec, 5)
		rewrite(t, stateOf(addEntries(t, coll, 5, 8)))
		require.ErrorIs(t, follow(t, coll, spec, note(coll)).wait(), job.ErrReplaced)
		require.NoError(t, job.Keep(t.Context(), coll, spec))
		f := follow(t, coll, spec, note(coll))
		awaitDone(t, coll, 8)

		require.NoError(t, coll.Drop(t.Context()))
		addEntries(t, coll, 0, 8)
		require.ErrorIs(t, f.wait(), job.ErrReplaced)
		require.NoError(t, job.Keep(t.Context(), coll, spec))
		require.ErrorIs(t, follow(t, coll, spec, note(coll)).wait(), byid.ErrExpired)
		require.NoError(t, job.Keep(t.Context(), coll, spec))
		followUntil(t, addEntries(t, coll, 8, 10), spec, 10)
		require.Equal(t, sequence(0, 10), noted(t, coll))
	})
}

func TestFollowRefusesWhatIsNotForIt(t *testing.T) {
	t.Parallel()
	coll := newEntries(t, 1)
	for field, spec := range map[string]job.Spec{
		"Workers": {Workers: 2}, "Repeat": {Repeat: true}, "Incremental": {Incremental: true},
		"TrustTimes": {TrustTimes: true}, "SkipOtherIDs": {SkipOtherIDs: true}, "Filter": {Filter: bson.M{"$bad": 1}},
	} {
		spec.Name = "j"
		require.ErrorContains(t, follow(t, coll, spec, note(coll)).wait(), "Spec."+field)
	}
	require.ErrorContains(t, job.Follow[entry](t.Context(), coll, job.Spec{Name: "j"}, nil), "do is nil")
	require.Empty(t, all[bson.Raw](t, stateOf(coll)))

	followUntil(t, coll, job.Spec{Name: "j"}, 1)
	require.ErrorIs(t, follow(t, coll, job.Spec{Name: "j", Filter: bson.M{"n": 1}}, note(coll)).wait(), job.ErrChanged)
	_, err := run(t, coll, objectid.All(), job.Spec{Name: "j", Repeat: true, SkipOtherIDs: true}, nothing)
	require.ErrorContains(t, err, "cannot share a name")
	mustRun(t, coll, objectid.All(), job.Spec{Name: "ran", SkipOtherIDs: true})
	require.ErrorContains(t, follow(t, coll, job.Spec{Name: "ran"}, note(coll)).wait(), "cannot share a name")
}

func TestTheLoggerHearsOfAFunctionThatNeverUsesItsTransaction(t *testing.T) {
	t.Parallel()
	for _, uses := range []bool{false, true} {
		coll := newEntries(t, 3)
		logger, warned := logged("has not used its context")
		f := follow(t, coll, job.Spec{Name: "j", Logger: logger}, func(ctx context.Context, e entry) error {
			if uses && e.N == 1 {
				return note(coll)(ctx, e)
			}
			return nil
		})
		awaitDone(t, coll, 3)
		f.stop(t)
		select {
		case <-warned:
			require.False(t, uses)
		default:
			require.True(t, uses)
		}
	}
}

func TestTheRecordsOfAJobThatFollowsAreInFormatVersion1(t *testing.T) {
	t.Parallel()
	coll, spec := newEntries(t, 2), job.Spec{Name: "j"}
	followUntil(t, coll, spec, 2)
	records := all[struct {
		V                       int
		Filter, Outline, Cursor string
		Done                    []string
	}](t, stateOf(coll))
	require.Regexp(t, `^\[\{1 follow:[0-9a-f]{64} follow:[0-9a-f]{64}  \[\]\} \{1   [\w-]+ \[empty\]\}\]$`, records)
	_, err := byid.Follow[entry](t.Context(), coll, byid.FeedQuery{Cursor: records[1].Cursor, Scope: "job", Limit: 1, Sealer: byid.Unsealed})
	require.NoError(t, err)

	_, err = stateOf(coll).UpdateOne(t.Context(), bson.M{"_id.worker": 1}, bson.M{"$set": bson.M{"cursor": records[1].Cursor[:50]}})
	require.NoError(t, err)
	require.ErrorContains(t, follow(t, coll, spec, note(coll)).wait(), "is damaged: cursor")

	// This is what a release without Follow leaves when it moves the records.
	_, err = stateOf(coll).DeleteOne(t.Context(), bson.M{"_id.worker": 1})
	require.NoError(t, err)
	setClaim(t, coll, bson.M{"inherited": bson.M{"documents": int64(2)}})
	require.ErrorContains(t, follow(t, coll, spec, note(coll)).wait(), "dropped its cursor")
	require.Len(t, noted(t, coll), 2)
}
