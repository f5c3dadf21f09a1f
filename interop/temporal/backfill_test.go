package temporal

import (
	"bufio"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/event"
	"go.temporal.io/api/workflow/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/internal/testenv/servertest"
)

func TestMain(m *testing.M) { servertest.Main(m) }

func dial(t *testing.T, addr string) client.Client {
	c, err := client.Dial(client.Options{HostPort: addr, Logger: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	t.Cleanup(c.Close)
	return c
}

// startWorker starts a worker that calls beforeUpdate for each batch. The task queue
// has the database's name.
func startWorker(t *testing.T, c client.Client, uri, db string, beforeUpdate func()) {
	monitored := servertest.OnCommand(func(e *event.CommandStartedEvent) {
		if e.CommandName == "update" {
			beforeUpdate()
		}
	})
	w := worker.New(c, db, worker.Options{})
	w.RegisterWorkflow(Backfill)
	w.RegisterActivity(&Activities{servertest.Connect(t, uri, monitored).Database(db).Collection("orders")})
	require.NoError(t, w.Start())
	t.Cleanup(w.Stop)
}

func TestABackfillGoesOnAfterItsWorkerIsKilled(t *testing.T) {
	const orders, batches = 20_000, 40
	var updates atomic.Int32
	if servertest.IsChild() {
		startWorker(t, dial(t, os.Getenv("TEMPORAL")), os.Getenv("URI"), os.Getenv("DB"), func() {
			if updates.Add(1) > batches/2 {
				fmt.Println("midway")
				time.Sleep(time.Minute)
			}
		})
		time.Sleep(time.Minute)
	}
	ctx, addr, uri, db := t.Context(), servertest.TemporalAddr(t), servertest.MongoURI(t), servertest.Database(t)
	docs := make([]bson.M, orders)
	for i := range docs {
		docs[i] = bson.M{"_id": objectid.New()}
	}
	_, err := db.Collection("orders").InsertMany(ctx, docs)
	require.NoError(t, err)
	done := func() int {
		n, err := db.Collection("orders").CountDocuments(ctx, bson.M{"currency": "EUR"})
		require.NoError(t, err)
		return int(n)
	}

	c, child := dial(t, addr), servertest.Child(t, t.Name(), "TEMPORAL="+addr, "URI="+uri, "DB="+db.Name())
	stdout, err := child.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, child.Start())
	run, err := c.ExecuteWorkflow(ctx, client.StartWorkflowOptions{TaskQueue: db.Name(), WorkflowExecutionTimeout: 2 * time.Minute}, Backfill, objectid.All())
	require.NoError(t, err)
	line, _ := bufio.NewReader(stdout).ReadString('\n')
	require.Equal(t, "midway\n", line)
	require.Eventually(t, func() bool { // the server knows of some progress
		info, err := c.DescribeWorkflow(ctx, run.GetID(), "")
		return err == nil && slices.ContainsFunc(info.RawResponse.GetPendingActivities(), func(a *workflow.PendingActivityInfo) bool { return a.GetHeartbeatDetails() != nil })
	}, time.Minute, 50*time.Millisecond)
	require.NoError(t, child.Process.Kill())
	require.Error(t, child.Wait())
	require.Less(t, done(), orders)

	startWorker(t, c, uri, db.Name(), func() { updates.Add(1) })
	require.NoError(t, run.Get(ctx, nil))
	require.Equal(t, orders, done())
	require.Less(t, int(updates.Load()), batches, "it began again from the start")
}
