package job_test

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/event"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"golang.org/x/sync/errgroup"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/byid/job"
	"github.com/objectid/objectid/internal/testenv/devserver"
	"github.com/objectid/objectid/internal/testenv/servertest"
)

// watched returns coll on a client that calls f before it sends each command.
func watched(t *testing.T, coll *mongo.Collection, f func(*event.CommandStartedEvent)) *mongo.Collection {
	return servertest.Reopen(t, coll, servertest.OnCommand(f))
}

func TestARunThatWaitedStartsAnewOnlyWithAnotherFilter(t *testing.T) {
	for _, c := range []struct {
		spec job.Spec
		want map[int]int
		err  error
	}{
		{job.Spec{Name: "j", Repeat: true}, map[int]int{1: 9}, nil},
		{job.Spec{Name: "j", Repeat: true, Filter: bson.M{"tenant": 1}}, map[int]int{1: 6, 2: 3}, nil},
		{job.Spec{Name: "j", Filter: bson.M{"tenant": 1}}, map[int]int{1: 9}, job.ErrChanged},
	} {
		coll := newOrders(t, 9)
		finish := hold(t, coll, job.Spec{Name: "j", TTL: time.Hour, Repeat: true})
		end := sync.OnceFunc(func() { require.NoError(t, finish()) })
		c.spec.Logger = onLog(end)
		_, err := run(t, coll, objectid.All(), c.spec, increment(coll))
		require.ErrorIs(t, err, c.err)
		end()
		require.Equal(t, c.want, tally(t, coll))
	}
}

// before returns coll on a client that calls f before the nth command with the given name.
func before(t *testing.T, coll *mongo.Collection, command string, n int32, f func()) *mongo.Collection {
	var seen atomic.Int32
	t.Cleanup(func() { require.GreaterOrEqual(t, seen.Load(), n, command) })
	return watched(t, coll, func(e *event.CommandStartedEvent) {
		if e.CommandName == command && seen.Add(1) == n {
			f()
		}
	})
}

func TestAClaimThatChangesAfterItIsReadIsNotTaken(t *testing.T) {
	for _, change := range []bson.M{{"expires": time.Now().Add(time.Hour)}, {"token": ""}, {"suspended": true}} {
		coll, spec := newOrders(t, 10), job.Spec{Name: "j"}
		stopAfter(t, coll, spec, 0)
		setClaim(t, coll, bson.M{"token": "T", "host": "other", "expires": time.Unix(0, 0)})
		ctx, cancel := context.WithCancel(t.Context())
		wrote := false
		_, err := job.Run(ctx, watched(t, coll, func(e *event.CommandStartedEvent) {
			if wrote {
				cancel()
			} else if wrote = e.CommandName == "update"; wrote {
				setClaim(t, coll, change)
			}
		}), objectid.All(), spec, increment(coll))
		require.ErrorIs(t, err, context.Canceled)
		require.Equal(t, "other", status(t, coll).Host, "%v", change)
	}
}

func TestAnOwnerThatIsReplacedAsItReadsTheCheckpointsDoesNoBatch(t *testing.T) {
	coll, spec := newOrders(t, 10), job.Spec{Name: "j"}
	stopAfter(t, coll, spec, 0)
	stale := before(t, coll, "aggregate", 4, func() {
		_, err := stateOf(coll).UpdateMany(t.Context(), bson.M{}, bson.M{"$inc": bson.M{"epoch": 1}})
		require.NoError(t, err)
	})
	mustRun(t, stale, objectid.All(), spec)
	require.Equal(t, map[int]int{1: 10}, tally(t, coll))
}

func TestAReplacedOwnerReleasesNothing(t *testing.T) {
	coll := newOrders(t, 10)
	_, err := run(t, coll, objectid.All(), job.Spec{Name: "j"}, func(context.Context, bson.D) error {
		setClaim(t, coll, bson.M{"token": "successor"})
		return errStop
	})
	require.ErrorIs(t, err, errStop)
	require.Equal(t, job.Running, status(t, coll).State)
}

func TestForgetSparesARunThatBeginsMeanwhile(t *testing.T) {
	coll, spec := newOrders(t, 10), job.Spec{Name: "j"}
	stopAfter(t, coll, spec, 0)
	require.NoError(t, job.Forget(t.Context(), before(t, coll, "delete", 2, func() { mustRun(t, coll, objectid.All(), spec) }), spec))
	require.Zero(t, remaining(t, coll, objectid.All(), spec))
}

func TestReplicasThatStartTogetherDoTheWorkOnce(t *testing.T) {
	coll := newOrders(t, 200)
	var replicas errgroup.Group
	for range 8 {
		replicas.Go(func() error {
			_, err := run(t, coll, objectid.All(), job.Spec{Name: "j", Size: 20, Workers: 2}, increment(coll))
			return err
		})
	}
	require.NoError(t, replicas.Wait())
	require.Equal(t, map[int]int{1: 200}, tally(t, coll))
}

// The owner stalls before each of its writes in turn, up to its first batch. Its time
// runs out, and a successor with fewer workers does the whole job. The owner's TTL is
// long, so only the records can stop it.
func TestAReplacedOwnerCommitsNothing(t *testing.T) {
	t.Parallel()
	for _, forget := range []bool{false, true} {
		for stallAt := int32(2); stallAt <= 5; stallAt++ {
			coll, spec := newOrders(t, 30), job.Spec{Name: "j", Size: 5, TTL: time.Hour}
			var updates atomic.Int32
			var stall sync.Once
			var successor error
			stale := watched(t, coll, func(e *event.CommandStartedEvent) {
				if e.CommandName != "update" || updates.Add(1) < stallAt {
					return
				}
				stall.Do(func() {
					_, successor = stateOf(coll).UpdateOne(t.Context(), bson.M{"_id.worker": 0}, bson.M{"$set": bson.M{"expires": time.Unix(0, 0)}})
					if forget {
						successor = errors.Join(successor, job.Forget(t.Context(), coll, spec))
					}
					_, err := run(t, coll, objectid.All(), spec, increment(coll))
					successor = errors.Join(successor, err)
				})
			})
			many := spec
			many.Workers = 4
			require.Equal(t, 30, mustRun(t, stale, objectid.All(), many))
			require.NoError(t, successor)
			require.Equal(t, map[int]int{1: 30}, tally(t, coll), "stalled at update %d", stallAt)
		}
	}
}

func TestOutages(t *testing.T) {
	t.Parallel()
	server := servertest.Private(t, devserver.StartMongodWithFailPoints)
	direct := servertest.Connect(t, devserver.MongoURI(server.Addr))
	through := func(proxy *servertest.Proxy, coll *mongo.Collection) *mongo.Collection {
		return servertest.Connect(t, devserver.MongoURI(proxy.Addr)).Database(coll.Database().Name()).Collection(coll.Name())
	}

	t.Run("an owner that is cut off is cancelled, and then takes the job again", func(t *testing.T) {
		coll, proxy, calls := fill(t, direct.Database("cut").Collection("orders"), 10, 1), servertest.NewProxy(t, server.Addr), 0
		progress, err := run(t, through(proxy, coll), objectid.All(), job.Spec{Name: "j", TTL: shortTTL, Idempotent: true}, func(ctx context.Context, _ bson.D) error {
			if calls++; calls == 1 {
				proxy.Partition()
				<-ctx.Done()
				proxy.Heal()
			}
			return ctx.Err()
		})
		require.NoError(t, err)
		require.Equal(t, []int{2, 10}, []int{calls, int(progress.Done)})
	})

	t.Run("a commit whose reply is lost is not made twice", func(t *testing.T) {
		coll, proxy := fill(t, direct.Database("lost").Collection("orders"), 10, 1), servertest.NewProxy(t, server.Addr)
		proxy.LoseReplies("commitTransaction")
		go func() {
			for proxy.Lost() < 3 && t.Context().Err() == nil {
				time.Sleep(10 * time.Millisecond)
			}
			proxy.Heal()
		}()
		mustRun(t, through(proxy, coll), objectid.All(), job.Spec{Name: "j", Size: 5})
		require.GreaterOrEqual(t, proxy.Lost(), int64(3))
		require.Equal(t, map[int]int{1: 10}, tally(t, coll))
	})

	t.Run("a write that arrives after its batch was given up locks nothing", func(t *testing.T) {
		coll := fill(t, direct.Database("late").Collection("orders"), 10, 1)
		slow := servertest.Connect(t, devserver.MongoURI(server.Addr), options.Client().SetAppName("late")).Database("late").Collection("orders")
		const delay = 500 * time.Millisecond
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		_, err := job.Run(ctx, slow, objectid.All(), job.Spec{Name: "j", TTL: time.Hour}, func(ctx context.Context, batch bson.D) error {
			servertest.FailNext(t, direct, bson.M{"failCommands": bson.A{"update"}, "appName": "late", "blockConnection": true, "blockTimeMS": delay.Milliseconds()})
			time.AfterFunc(delay/5, cancel)
			return increment(slow)(ctx, batch)
		})
		require.ErrorIs(t, err, context.Canceled)
		time.Sleep(delay)

		ctx, cancel = context.WithTimeout(t.Context(), 20*time.Second) // the server would hold the locks for a minute
		defer cancel()
		require.NoError(t, increment(coll)(ctx, bson.D{}))
		require.Equal(t, map[int]int{1: 10}, tally(t, coll))
	})

	t.Run("its own queries are tried again", func(t *testing.T) {
		coll := fill(t, direct.Database("failing").Collection("orders"), 30, 1)
		// Every fifth command fails, and the driver does not try again.
		var commands atomic.Int32
		codes := []int{262, 11601, 202} // ExceededTimeLimit, Interrupted as by killOp, and a time-out inside a cluster
		monitored := servertest.OnCommand(func(e *event.CommandStartedEvent) {
			if n := commands.Add(1); n%5 == 0 && n > 10 {
				servertest.FailNext(t, direct, bson.M{"failCommands": bson.A{e.CommandName}, "appName": "failing", "errorCode": codes[int(n)%len(codes)]})
			}
		})
		opts := monitored.SetAppName("failing").SetRetryReads(false).SetRetryWrites(false)
		failing := servertest.Connect(t, devserver.MongoURI(server.Addr), opts).Database("failing").Collection("orders")
		for _, name := range []string{"a", "b", "c"} {
			_, err := run(t, failing, objectid.All(), job.Spec{Name: name, Size: 7, Idempotent: true, Report: func(job.Progress) {}}, increment(coll))
			require.NoError(t, err)
		}
		require.Equal(t, map[int]int{3: 30}, tally(t, coll))
	})
}
