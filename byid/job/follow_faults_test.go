//go:build slow && unix

package job_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/byid"
	"github.com/objectid/objectid/byid/job"
	"github.com/objectid/objectid/internal/testenv/devserver"
	"github.com/objectid/objectid/internal/testenv/servertest"
)

type total struct{ Count, Sum int }

// keepTotal is a child that adds up the entries.
func keepTotal(t *testing.T) {
	db := servertest.Connect(t, os.Getenv("URI")).Database(os.Getenv("DB"))
	require.NoError(t, job.Follow(t.Context(), db.Collection("entries"), job.Spec{Name: "j", Size: 100, TTL: shortTTL}, func(ctx context.Context, e entry) error {
		_, err := db.Collection("totals").UpdateByID(ctx, 0, bson.M{"$inc": total{1, e.N}})
		time.Sleep(2 * time.Millisecond) // where a fault does the most harm
		return err
	}))
}

// keepWriting inserts entries whose _ids are of every age and of several types, until the function that it returns is called.
func keepWriting(t *testing.T, coll *mongo.Collection, from int) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var writers sync.WaitGroup
	var last atomic.Int64
	last.Store(int64(from))
	for range 2 {
		writers.Go(func() {
			for ; ctx.Err() == nil; time.Sleep(40 * time.Millisecond) {
				n := int(last.Add(1))
				ids := []any{objectid.New(), idOf(n), -n, fmt.Sprint("s", n), float64(n%from) + 1/float64(n)}
				_, _ = coll.InsertOne(t.Context(), bson.M{"_id": ids[n%len(ids)], "n": n}) // The collection shows which succeeded.
			}
		})
	}
	return func() {
		cancel()
		writers.Wait()
	}
}

func testFollowing(t *testing.T, uri string, coll *mongo.Collection, election func()) {
	const existing = 2000
	addEntries(t, coll, 0, existing)
	totals := coll.Database().Collection("totals")
	insert(t, totals, 1, func(int) bson.M { return bson.M{"_id": 0} })
	children := map[int]*exec.Cmd{}
	start := func() {
		cmd := servertest.Child(t, "TestSlowFollowingThroughFaults", "URI="+uri, "DB="+coll.Database().Name())
		cmd.Stdout = os.Stdout // Only a failure prints.
		require.NoError(t, cmd.Start())
		children[cmd.Process.Pid] = cmd
	}
	// busyOwner waits until an owner other than the given one has done some documents.
	busyOwner := func(other int) job.Status {
		s := awaitStatus(t, coll, func(s job.Status) bool { return s.State == job.Running && s.PID != other })
		return awaitDone(t, coll, int(s.Done)+30)
	}
	killAndFreeze := func(scanning bool) {
		killed := busyOwner(0).PID
		require.NoError(t, children[killed].Process.Kill())
		require.ErrorContains(t, children[killed].Wait(), "killed")
		delete(children, killed)
		start()
		frozen := busyOwner(killed).PID
		require.NoError(t, children[frozen].Process.Signal(syscall.SIGSTOP))
		successor := busyOwner(frozen)
		require.NoError(t, children[frozen].Process.Signal(syscall.SIGCONT))
		require.Equal(t, scanning, successor.Scanning)
	}

	stop := keepWriting(t, coll, existing)
	defer stop()
	for range 3 {
		start()
	}
	killAndFreeze(true)
	awaitDone(t, coll, existing)
	awaitStatus(t, coll, func(s job.Status) bool { return s.Follows && !s.Scanning })
	killAndFreeze(false)
	election()
	busyOwner(0)
	stop()

	var want total
	for _, e := range all[entry](t, coll) {
		want = total{want.Count + 1, want.Sum + e.N}
	}
	require.EqualValues(t, want.Count, awaitDone(t, coll, want.Count).Done)
	for _, cmd := range children {
		_ = cmd.Process.Kill()
		assert.ErrorContains(t, cmd.Wait(), "killed", "a replica gave up")
	}
	require.Equal(t, []total{want}, all[total](t, totals))
	t.Logf("%d inserts", want.Count)
}

func TestSlowFollowingThroughFaults(t *testing.T) {
	if servertest.IsChild() {
		keepTotal(t)
		return
	}
	t.Run("replica set", func(t *testing.T) {
		quorum := servertest.Quorum(t, devserver.StartMongoQuorum)
		uri := devserver.MongoQuorumURI(quorum.Addrs())
		testFollowing(t, uri, servertest.Connect(t, uri).Database("shop").Collection("entries"), func() {
			primary, err := quorum.Leader(t.Context())
			require.NoError(t, err)
			primary.Kill()
			_, err = quorum.Leader(t.Context(), primary)
			require.NoError(t, err)
		})
	})
	t.Run("mongos", func(t *testing.T) {
		uri := servertest.ClusterURI(t)
		testFollowing(t, uri, servertest.Sharded(t, "entries", "n"), func() { stepDownShards(t, uri) })
	})
}

func TestSlowAJobThatTheOplogHasPassedExpires(t *testing.T) {
	t.Parallel()
	db := servertest.Connect(t, devserver.MongoURI(servertest.Private(t, devserver.StartMongodWithSmallOplog).Addr)).Database("shop")
	coll, spec := addEntries(t, db.Collection("entries"), 0, 3), job.Spec{Name: "j"}
	followUntil(t, coll, spec, 3)
	q := byid.FeedQuery{Limit: 1, Sealer: byid.Unsealed, SkipExisting: true}
	feed, err := byid.Follow[entry](t.Context(), addEntries(t, coll, -1, 0), q)
	for q.Cursor = feed.Next; err == nil; _, err = byid.Follow[entry](t.Context(), coll, q) {
		insert(t, db.Collection("other"), 1, func(int) bson.M { return bson.M{"padding": strings.Repeat("x", 300_000)} })
	}
	err = follow(t, coll, spec, note(coll)).wait()
	require.ErrorIs(t, err, byid.ErrExpired)
	require.ErrorContains(t, err, "the oplog no longer reaches it")
	require.NoError(t, job.Keep(t.Context(), coll, spec))
	followUntil(t, addEntries(t, coll, 3, 5), spec, 5)
	require.Equal(t, sequence(0, 5), noted(t, coll))
}

func TestSlowFollowsMemoryDoesNotGrowWithItsBacklog(t *testing.T) {
	held := func(backlog int) (most uint64) {
		coll, spec := newEntries(t, 1), job.Spec{Name: "j"}
		followUntil(t, coll, spec, 1)
		for n := 1; n < backlog; n += 10_000 {
			addEntries(t, coll, n, n+10_000)
		}
		require.ErrorIs(t, follow(t, coll, spec, func(_ context.Context, e entry) error {
			if e.N%(backlog/20) == 0 {
				var stats runtime.MemStats
				runtime.GC()
				runtime.GC() // The second empties the pools.
				runtime.ReadMemStats(&stats)
				most = max(most, stats.HeapAlloc)
			}
			if e.N == backlog {
				return errStop
			}
			return nil
		}).wait(), errStop)
		return most
	}
	small, large := held(20_000), held(200_000)
	t.Logf("%d and %d bytes", small, large)
	require.Less(t, large, small+small/2)
}
