package job_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/event"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/writeconcern"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/byid/job"
	"github.com/objectid/objectid/internal/testenv/devserver"
	"github.com/objectid/objectid/internal/testenv/servertest"
)

// beside calls f while an application writes one of coll's n orders perSecond times a second,
// and others at random as often. It checks that none of those writes is lost, and
// returns how long each took, in order.
func beside(tb testing.TB, coll *mongo.Collection, n, perSecond int, f func()) (took []time.Duration) {
	touches := func() (total int) {
		for _, o := range all[struct{ Touches int }](tb, coll) {
			total += o.Touches
		}
		return total
	}
	earlier, rng := touches(), rand.New(rand.NewPCG(1, 0))
	var mu sync.Mutex
	var app sync.WaitGroup
	done := make(chan struct{})
	app.Go(func() {
		for tick := time.Tick(time.Second / time.Duration(perSecond)); ; {
			select {
			case <-done:
				return
			case <-tick:
			}
			for _, i := range []int{n / 2, rng.IntN(n)} {
				app.Go(func() { // a write that waits does not delay the next
					start := time.Now()
					_, err := coll.UpdateByID(tb.Context(), idOf(i), bson.M{"$inc": bson.M{"touches": 1}})
					assert.NoError(tb, err)
					mu.Lock()
					defer mu.Unlock()
					took = append(took, time.Since(start))
				})
			}
		}
	})
	func() {
		defer app.Wait()
		defer close(done)
		f()
	}()
	require.Equal(tb, earlier+len(took), touches())
	slices.Sort(took)
	return took
}

// One document's transaction has to fit between two writes. Under the race detector, beside other
// packages' tests, it may not fit in 10 ms, so only the slow test writes 100 times a second.
func TestAJobFinishesBesideABusyDocument(t *testing.T) {
	const n = 3000
	coll := newOrders(t, n)
	beside(t, coll, n, 22, func() { mustRun(t, coll, objectid.All(), job.Spec{Name: "j"}) })
	require.Equal(t, map[int]int{1: n}, tally(t, coll))
}

func TestAnErrorThatIsNotMongoDBsEndsATransaction(t *testing.T) {
	coll := newOrders(t, 10)
	for _, cause := range []error{io.EOF, context.DeadlineExceeded, &net.OpError{Op: "dial", Err: io.EOF}} {
		calls := 0
		_, err := run(t, coll, objectid.All(), job.Spec{Name: "j"}, func(context.Context, bson.D) error {
			calls++
			return cause
		})
		require.ErrorIs(t, err, cause)
		require.Equal(t, 1, calls)
	}
}

func TestABatchDoneOutsideItsTransactionIsRecordedAndEndsTheRun(t *testing.T) {
	for _, cancelled := range []bool{false, true} {
		coll, spec := newOrders(t, 100), job.Spec{Name: "j", Size: 10, Workers: 3}
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		progress, err := job.Run(ctx, coll, objectid.All(), spec, func(_ context.Context, batch bson.D) error {
			if cancelled {
				cancel()
			}
			return increment(coll)(t.Context(), batch)
		})
		require.Regexp(t, `batch \[.*outside the transaction.*recorded as done.*Forget`, err)
		require.Equal(t, cancelled, errors.Is(err, context.Canceled))
		require.EqualValues(t, tally(t, coll)[1], progress.Done)
		require.LessOrEqual(t, progress.Done, int64(30))
		requireFinishes(t, coll, 100)
	}

	coll := newOrders(t, 1)
	_, err := run(t, coll, objectid.All(), job.Spec{Name: "j"}, nothing)
	require.ErrorContains(t, err, "if it wrote nothing, call Forget", "even in the last batch")
}

func TestAHelperWithATransactionOfItsOwnCommitsNothing(t *testing.T) {
	coll := newOrders(t, 10)
	session, err := coll.Database().Client().StartSession()
	require.NoError(t, err)
	defer session.EndSession(t.Context())
	defer coll.Database().RunCommand(t.Context(), bson.M{"killSessions": bson.A{session.ID()}}) // A commit that was not sent keeps its locks.
	for i, helper := range []doFunc{
		func(ctx context.Context, batch bson.D) error {
			_, err := session.WithTransaction(ctx, func(ctx context.Context) (any, error) { return nil, increment(coll)(ctx, batch) })
			return err
		},
		func(ctx context.Context, batch bson.D) error {
			require.NoError(t, session.StartTransaction())
			require.NoError(t, increment(coll)(mongo.NewSessionContext(ctx, session), batch))
			_ = session.CommitTransaction(ctx)
			return nil
		},
	} {
		progress, err := run(t, coll, objectid.All(), job.Spec{Name: "j"}, func(ctx context.Context, batch bson.D) error {
			require.NoError(t, coll.FindOne(ctx, batch).Err())
			return helper(ctx, batch)
		})
		require.ErrorContains(t, err, "a transaction of its own", i)
		require.Zero(t, progress.Done)
		require.Equal(t, map[int]int{0: 10}, tally(t, coll), i)
	}
}

func TestARunInsideTheCallersTransactionIsNotTakenForAHelper(t *testing.T) {
	coll := newOrders(t, 10)
	session, err := coll.Database().Client().StartSession()
	require.NoError(t, err)
	defer session.EndSession(t.Context())
	_, err = session.WithTransaction(t.Context(), func(ctx context.Context) (any, error) {
		return job.Run(ctx, coll, objectid.All(), job.Spec{Name: "j"}, increment(coll))
	})
	require.NoError(t, err)
	require.Equal(t, map[int]int{1: 10}, tally(t, coll))
}

func TestWhatATransactionCannotDoIsToBeDoneBeforeTheJob(t *testing.T) {
	coll := newOrders(t, 1)
	for _, command := range []bson.D{
		{{Key: "createIndexes", Value: "orders"}, {Key: "indexes", Value: bson.A{bson.M{"key": bson.M{"n": 1}, "name": "n"}}}},
		{{Key: "create", Value: "other"}},
		{{Key: "drop", Value: "orders"}},
	} {
		_, err := run(t, coll, objectid.All(), job.Spec{Name: "j"}, func(ctx context.Context, _ bson.D) error {
			return coll.Database().RunCommand(ctx, command).Err()
		})
		require.ErrorContains(t, err, "before the job")
	}
}

func TestABatchIsBoundedByBytesUnlessSizeIsSet(t *testing.T) {
	t.Parallel()
	const n, large = 2100, 60
	coll := newOrders(t, n)
	_, err := coll.UpdateMany(t.Context(), bson.M{"_id": objectid.Span(idOf(1500), idOf(1500+large-1))}, bson.M{"$set": bson.M{"padding": make([]byte, 200<<10)}})
	require.NoError(t, err)
	batches := func(spec job.Spec) (sizes []int, mostBytes int) {
		_, err := run(t, coll, objectid.All(), spec, func(ctx context.Context, batch bson.D) error {
			cursor, err := coll.Find(ctx, batch)
			require.NoError(t, err)
			documents, bytes := 0, 0
			for ; cursor.Next(ctx); documents++ {
				bytes += len(cursor.Current)
			}
			sizes, mostBytes = append(sizes, documents), max(mostBytes, bytes)
			return errors.Join(cursor.Err(), increment(coll)(ctx, batch))
		})
		require.NoError(t, err)
		return sizes, mostBytes
	}
	sizes, mostBytes := batches(job.Spec{Name: "unset"})
	require.LessOrEqual(t, mostBytes, 4<<20)
	require.Equal(t, []int{1000, 100}, []int{sizes[0], sizes[len(sizes)-1]}, "small documents come in whole batches")
	require.Less(t, len(sizes), 25)
	sizes, _ = batches(job.Spec{Name: "set", Size: 1000})
	require.Equal(t, []int{1000, 1000, 100}, sizes)
	require.Equal(t, map[int]int{2: n}, tally(t, coll))
}

func TestAWriteOnAnotherClientIsExplained(t *testing.T) {
	coll := newOrders(t, 1)
	_, err := run(t, coll, objectid.All(), job.Spec{Name: "j"}, increment(servertest.Reopen(t, coll)))
	require.ErrorIs(t, err, mongo.ErrWrongClient)
	require.ErrorContains(t, err, "open do's collections on that client")
}

func TestNothingButTheCommitFollowsTheFunction(t *testing.T) {
	var commands []string
	coll := watched(t, newOrders(t, 1), func(e *event.CommandStartedEvent) { commands = append(commands, e.CommandName) })
	_, err := run(t, coll, objectid.All(), job.Spec{Name: "j", TTL: time.Hour}, func(ctx context.Context, batch bson.D) error {
		commands = nil
		return increment(coll)(ctx, batch)
	})
	require.NoError(t, err)
	require.Equal(t, []string{"update", "commitTransaction"}, commands[:2])
}

func TestReportHoldsNoTransactionOpen(t *testing.T) {
	coll := newOrders(t, 40)
	committed := func() bool {
		n, _ := coll.CountDocuments(t.Context(), bson.M{"n": 1})
		return n == 40
	}
	var begun sync.WaitGroup
	begun.Add(4)
	spec := job.Spec{Name: "j", Size: 10, Workers: 4, Report: func(job.Progress) { assert.Eventually(t, committed, 10*time.Second, 10*time.Millisecond) }}
	_, err := run(t, coll, objectid.All(), spec, func(ctx context.Context, batch bson.D) error {
		begun.Done()
		begun.Wait()
		return increment(coll)(ctx, batch)
	})
	require.NoError(t, err)
}

func TestASparseFilterDoesNotMakeABatchLong(t *testing.T) {
	t.Parallel()
	const n = 100_000
	coll := fill(t, servertest.Database(t).Collection("orders"), n, 1000)
	// No index serves it, and it is slow to test, as it is on large documents.
	slowly := bson.M{"$reduce": bson.M{"input": bson.M{"$range": bson.A{0, 10}}, "initialValue": "$tenant", "in": bson.M{"$abs": "$$value"}}}
	spec := job.Spec{Name: "j", Filter: bson.M{"$expr": bson.M{"$eq": bson.A{slowly, 7}}}}
	progress, err := run(t, coll, objectid.All(), spec, func(ctx context.Context, batch bson.D) error {
		spanned, err := coll.CountDocuments(t.Context(), batch[0].Value.(bson.A)[0])
		require.NoError(t, err)
		require.LessOrEqual(t, spanned, int64(10_000))
		return increment(coll)(ctx, batch)
	})
	require.NoError(t, err)
	require.EqualValues(t, 100, progress.Done)
	require.Equal(t, map[int]int{1: 100, 0: n - 100}, tally(t, coll))
}

func TestABatchThatSeemedEmptyIsReadAgainInItsTransaction(t *testing.T) {
	coll, spec := newOrders(t, 3), job.Spec{Name: "j", Filter: bson.M{"tenant": 7}}
	matches := sync.OnceFunc(func() {
		_, err := coll.UpdateByID(t.Context(), idOf(1), bson.M{"$set": bson.M{"tenant": 7}})
		assert.NoError(t, err)
	})
	mustRun(t, watched(t, coll, func(e *event.CommandStartedEvent) {
		if !e.Command.Lookup("startTransaction").IsZero() {
			matches()
		}
	}), objectid.All(), spec)
	require.Equal(t, map[int]int{1: 1, 0: 2}, tally(t, coll))
}

func TestAJobRunsWithNoTotalIfCountingTakesTooLong(t *testing.T) {
	t.Parallel()
	uri := devserver.MongoURI(servertest.Private(t, devserver.StartMongodWithFailPoints).Addr)
	direct := servertest.Connect(t, uri)
	fill(t, direct.Database("shop").Collection("orders"), 20, 1)
	monitored := servertest.OnCommand(func(e *event.CommandStartedEvent) {
		if e.Command.Lookup("aggregate").String() == `"orders"` {
			servertest.FailNext(t, direct, bson.M{"failCommands": bson.A{"aggregate"}, "blockConnection": true, "blockTimeMS": 5000})
		}
	})
	coll := servertest.Connect(t, uri, monitored.SetTimeout(3*time.Second)).Database("shop").Collection("orders")
	var reports []job.Progress
	mustRun(t, coll, objectid.All(), job.Spec{Name: "j", Size: 10, Report: func(p job.Progress) { reports = append(reports, p) }})
	require.Equal(t, []job.Progress{{Done: 10}, {Done: 20}}, reports)
}

func TestASuspendedJobsExpiredClaimIsCleared(t *testing.T) {
	for _, by := range []string{"Run", "Suspend"} {
		coll, spec := newOrders(t, 10), job.Spec{Name: "j", TTL: time.Hour}
		_, err := run(t, coll, objectid.All(), spec, func(ctx context.Context, batch bson.D) error {
			require.NoError(t, increment(coll)(ctx, batch))
			require.NoError(t, job.Suspend(ctx, coll, spec))
			require.True(t, status(t, coll).Owned)
			if by == "Run" {
				setClaim(t, coll, bson.M{"expires": time.Now().Add(time.Second / 2)})
				_, err := run(t, coll, objectid.All(), spec, nothing)
				require.ErrorIs(t, err, job.ErrSuspended)
			} else {
				setClaim(t, coll, bson.M{"expires": time.Unix(0, 0)})
				require.NoError(t, job.Suspend(ctx, coll, spec))
			}
			require.False(t, status(t, coll).Owned)
			soon, cancel := context.WithTimeout(t.Context(), 20*time.Second) // the server would hold the locks for a minute
			defer cancel()
			require.NoError(t, increment(coll)(soon, batch))
			return nil
		})
		require.ErrorIs(t, err, job.ErrSuspended)
		require.Equal(t, map[int]int{1: 10}, tally(t, coll))
	}
}

func TestACommitWaitsForAJournaledMajority(t *testing.T) {
	orders, concern := newOrders(t, 1), ""
	monitored := servertest.OnCommand(func(e *event.CommandStartedEvent) {
		if e.CommandName == "commitTransaction" {
			concern = e.Command.Lookup("writeConcern").String()
		}
	})
	coll := servertest.Reopen(t, orders, monitored.SetWriteConcern(writeconcern.W1()))
	mustRun(t, coll, objectid.All(), job.Spec{Name: "j"})
	require.JSONEq(t, `{"w": "majority", "j": true}`, concern)
}

func TestOnlyTheServerCanSayThatACommitFailed(t *testing.T) {
	transient := []string{"TransientTransactionError"}
	require.True(t, job.MayHaveCommitted(mongo.CommandError{Labels: transient}))
	require.False(t, job.MayHaveCommitted(mongo.CommandError{Labels: transient, Code: 251}))
}

func TestSessionsAreKilledOnlyFromAClaimThatWasNotReleased(t *testing.T) {
	orders, spec := newOrders(t, 10), job.Spec{Name: "j", Workers: 2, TTL: time.Hour}
	var killed []string
	coll := watched(t, orders, func(e *event.CommandStartedEvent) {
		if e.CommandName == "killSessions" {
			killed = append(killed, e.Command.Lookup("killSessions").String())
		}
	})
	stopAfter(t, coll, spec, 0)
	stopAfter(t, coll, spec, 0)
	setClaim(t, orders, bson.M{"token": "T", "expires": time.Unix(0, 0)}) // as a program leaves it that records none
	stopAfter(t, coll, spec, 0)
	require.Empty(t, killed)

	// An owner is replaced, and its process lives on.
	var sessions bson.RawValue
	_, err := run(t, orders, objectid.All(), spec, func(ctx context.Context, batch bson.D) error {
		require.NoError(t, increment(orders)(ctx, batch))
		sessions = all[bson.Raw](t, stateOf(coll))[0].Lookup("sessions")
		setClaim(t, coll, bson.M{"expires": time.Unix(0, 0)})
		mustRun(t, coll, objectid.All(), job.Spec{Name: "j"})
		return errStop
	})
	require.ErrorIs(t, err, errStop)
	require.Equal(t, []string{sessions.String()}, killed)
	require.Equal(t, map[int]int{1: 10}, tally(t, coll))
	for range 100 {
		session, err := orders.Database().Client().StartSession()
		require.NoError(t, err)
		require.NotContains(t, killed[0], session.ID().String(), "the application was lent it")
		defer session.EndSession(t.Context())
	}
}

func TestAborts(t *testing.T) {
	t.Parallel()
	uri := devserver.MongoURI(servertest.Private(t, devserver.StartMongodWithFailPoints).Addr)
	direct := servertest.Connect(t, uri)
	orders := fill(t, direct.Database("shop").Collection("orders"), 16, 1)
	// failing returns orders on a client that calls f before each command, and never tries one again.
	failing := func(t *testing.T, f func(command string)) *mongo.Collection {
		monitored := servertest.OnCommand(func(e *event.CommandStartedEvent) { f(e.CommandName) })
		opts := monitored.SetAppName("failing").SetRetryReads(false).SetRetryWrites(false)
		return servertest.Connect(t, uri, opts).Database("shop").Collection("orders")
	}
	runs := 0

	t.Run("a batch is halved whatever the cause, and the next is whole", func(t *testing.T) {
		coll := failing(t, func(string) {})
		for _, code := range []int{112, 365, 388, 257, 50, 251, 290} {
			var sizes []int
			_, err := run(t, coll, objectid.All(), job.Spec{Name: fmt.Sprint(code), Size: 8}, func(ctx context.Context, batch bson.D) error {
				size, err := orders.CountDocuments(t.Context(), batch)
				require.NoError(t, err)
				if sizes = append(sizes, int(size)); len(sizes) <= 4 {
					servertest.FailNext(t, direct, bson.M{"failCommands": bson.A{"update"}, "appName": "failing", "errorCode": code})
				}
				return increment(coll)(ctx, batch)
			})
			require.NoError(t, err)
			require.Equal(t, []int{8, 4, 2, 1, 1, 1, 2, 4, 8}, sizes, "code %d", code)
			runs++
			require.Equal(t, map[int]int{runs: 16}, tally(t, orders))
		}
	})

	for name, fault := range map[string]bson.M{
		"a dropped connection":     {"closeConnection": true},
		"a write concern time-out": {"writeConcernError": bson.M{"code": 64, "errmsg": "timed out", "errInfo": bson.M{"wtimeout": true}}},
	} {
		t.Run(name+" at any command is outlived", func(t *testing.T) {
			for nth, reached := int32(1), true; reached; nth++ {
				var commands atomic.Int32
				coll := failing(t, func(command string) {
					if commands.Add(1) == nth {
						fault["failCommands"], fault["appName"] = bson.A{command}, "failing"
						servertest.FailNext(t, direct, fault)
					}
				})
				mustRun(t, coll, objectid.All(), job.Spec{Name: fmt.Sprint(name, nth)})
				reached = commands.Swap(nth) >= nth
				servertest.FailPoint(t, direct, "off", bson.M{})
				runs++
				require.Equal(t, map[int]int{runs: 16}, tally(t, orders), "command %d", nth)
			}
		})
	}

	t.Run("a pool that was cleared is outlived", func(t *testing.T) {
		coll, calls := failing(t, func(string) {}), 0
		_, err := run(t, coll, objectid.All(), job.Spec{Name: "cleared"}, func(ctx context.Context, batch bson.D) error {
			if calls++; calls == 1 {
				return poolCleared{io.EOF}
			}
			return increment(coll)(ctx, batch)
		})
		require.NoError(t, err)
		require.Equal(t, map[int]int{runs + 1: 16}, tally(t, orders))
	})
}

// A poolCleared has the form of the error that the driver gives, with no label, to an
// operation that loses a race with another's failure.
type poolCleared struct{ error }

func (poolCleared) Retryable() bool { return true }
