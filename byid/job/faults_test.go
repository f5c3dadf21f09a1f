//go:build slow && unix

package job_test

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/byid/job"
	"github.com/objectid/objectid/internal/testenv/devserver"
	"github.com/objectid/objectid/internal/testenv/servertest"
)

const (
	manyOrders  = 100_000
	manyWorkers = 4
	batchSize   = 500
)

// runAndReport is a child that increments every order, and prints a line for each batch.
// With SLOW set, its first batch outlasts the others' TTL.
func runAndReport(t *testing.T) {
	coll := servertest.Connect(t, os.Getenv("URI")).Database(os.Getenv("DB")).Collection("orders")
	spec := job.Spec{
		Name: "j", Size: batchSize, Workers: manyWorkers, Idempotent: os.Getenv("TRANSACTION") != "true",
		Report: func(job.Progress) { fmt.Println("batch") },
	}
	if os.Getenv("SLOW") == "" { // The owner that meets the election has the default.
		spec.TTL = shortTTL
	}
	var slowly sync.Once
	for {
		_, err := job.Run(t.Context(), coll, objectid.All(), spec, func(ctx context.Context, batch bson.D) error {
			err := increment(coll)(ctx, batch)
			if os.Getenv("SLOW") != "" {
				slowly.Do(func() { time.Sleep(shortTTL + time.Second) })
			}
			time.Sleep(20 * time.Millisecond) // where a fault does the most harm
			return err
		})
		if err == nil {
			return
		}
		// Outside a transaction, an election also fails do's own write.
		require.True(t, spec.Idempotent && strings.Contains(err.Error(), "batch ["), "%v", err)
	}
}

type runner struct {
	*exec.Cmd
	t     *testing.T
	lines *bufio.Scanner
}

func (r runner) awaitBatches(n int) runner {
	for range n {
		require.True(r.t, r.lines.Scan())
		require.Equal(r.t, "batch", r.lines.Text())
	}
	return r
}

func (r runner) signal(s syscall.Signal) { require.NoError(r.t, r.Process.Signal(s)) }

func (r runner) awaitSuccess() {
	var output string
	for r.lines.Scan() {
		output += strings.TrimPrefix(r.lines.Text()+"\n", "batch\n")
	}
	require.NoError(r.t, r.Wait(), output)
}

func testFaults(t *testing.T, uri string, coll *mongo.Collection, transaction bool, election func()) {
	fill(t, coll, manyOrders, 1)
	start := func(env ...string) runner {
		env = append(env, "URI="+uri, "DB="+coll.Database().Name(), fmt.Sprint("TRANSACTION=", transaction))
		cmd := servertest.Child(t, "TestSlowFaults", env...)
		stdout, err := cmd.StdoutPipe()
		require.NoError(t, err)
		require.NoError(t, cmd.Start())
		return runner{cmd, t, bufio.NewScanner(stdout)}
	}
	const kills, faults = 3, 5
	beside(t, coll, manyOrders, 5, func() {
		for range kills {
			killed := start().awaitBatches(10)
			killed.signal(syscall.SIGKILL)
			require.Error(t, killed.Wait())
		}
		frozen := start().awaitBatches(10)
		frozen.signal(syscall.SIGSTOP)
		successor := start("SLOW=1")
		require.Eventually(t, func() bool {
			return stateOf(coll).FindOne(t.Context(), bson.M{"pid": successor.Process.Pid}).Err() == nil
		}, time.Minute, 10*time.Millisecond)
		frozen.signal(syscall.SIGCONT)
		successor.awaitBatches(10)
		election()
		successor.awaitSuccess()
		frozen.awaitSuccess()
	})

	counts, repeats := tally(t, coll), 0
	for n, count := range counts {
		require.Positive(t, n, "%d were missed", count)
		repeats += (n - 1) * count
	}
	t.Logf("%d increments were repeated", repeats)
	if transaction {
		require.Equal(t, map[int]int{1: manyOrders}, counts)
	}
	require.LessOrEqual(t, repeats, faults*manyWorkers*batchSize)
	require.Equal(t, manyOrders, mustRun(t, coll, objectid.All(), job.Spec{Name: "j"}))
}

func TestSlowFaults(t *testing.T) {
	if servertest.IsChild() {
		runAndReport(t)
		return
	}
	t.Run("replica set", func(t *testing.T) {
		quorum := servertest.Quorum(t, devserver.StartMongoQuorum)
		uri := devserver.MongoQuorumURI(quorum.Addrs())
		for _, transaction := range []bool{true, false} {
			coll := servertest.Connect(t, uri).Database(fmt.Sprint(transaction)).Collection("orders")
			testFaults(t, uri, coll, transaction, func() {
				primary, err := quorum.Leader(t.Context())
				require.NoError(t, err)
				bringBack := servertest.Killed.Strike(t, primary)
				_, err = quorum.Leader(t.Context(), primary)
				require.NoError(t, err)
				bringBack()
			})
		}
	})
	t.Run("mongos", func(t *testing.T) {
		uri := servertest.ClusterURI(t)
		testFaults(t, uri, servertest.Sharded(t, "orders", "_id"), true, func() { stepDownShards(t, uri) })

		missing := servertest.Connect(t, uri).Database("missing").Collection("orders")
		require.Zero(t, mustRun(t, missing, objectid.All(), job.Spec{Name: "j", Filter: bson.M{"tenant": 1}}))
	})
}

// stepDownShards makes an election on each shard. Its only member elects itself again.
func stepDownShards(t *testing.T, uri string) {
	for _, shard := range all[struct{ Host string }](t, servertest.Connect(t, uri).Database("config").Collection("shards")) {
		_, addr, _ := strings.Cut(shard.Host, "/")
		stepDown := bson.D{{Key: "replSetStepDown", Value: 2}, {Key: "force", Value: true}, {Key: "secondaryCatchUpPeriodSecs", Value: 0}}
		require.NoError(t, servertest.Connect(t, devserver.MongoURI(addr)).Database("admin").RunCommand(t.Context(), stepDown).Err())
	}
}
