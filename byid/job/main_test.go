package job_test

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/byid/job"
	"github.com/objectid/objectid/internal/testenv/servertest"
)

func TestMain(m *testing.M) { servertest.Main(m) }

const shortTTL = 2 * time.Second

type doFunc = func(context.Context, bson.D) error

type order struct {
	ID     objectid.ID `bson:"_id"`
	Tenant int         `bson:"tenant"`
	N      int         `bson:"n"`
}

// idOf returns the ID of the order with the given place in a collection from fill.
func idOf(i int) objectid.ID { return objectid.MaxAt(time.Unix(1e9+int64(i), 0)) }

// upTo returns a range that holds the first n orders.
func upTo(n int) objectid.Range { return objectid.All().Below(idOf(n)) }

// fill inserts n orders, which belong to so many tenants in turn.
func fill(tb testing.TB, coll *mongo.Collection, n, tenants int) *mongo.Collection {
	tb.Helper()
	orders := make([]order, n)
	for i := range orders {
		orders[i] = order{ID: idOf(i), Tenant: i % tenants}
	}
	for some := range slices.Chunk(orders, 50_000) {
		_, err := coll.InsertMany(tb.Context(), some, options.InsertMany().SetOrdered(false))
		require.NoError(tb, err)
	}
	return coll
}

func newOrders(tb testing.TB, n int) *mongo.Collection {
	tb.Helper()
	return fill(tb, servertest.Database(tb).Collection("orders"), n, 3)
}

func stateOf(coll *mongo.Collection) *mongo.Collection {
	return coll.Database().Collection("objectid_jobs")
}

func increment(coll *mongo.Collection) doFunc {
	return func(ctx context.Context, batch bson.D) error {
		_, err := coll.UpdateMany(ctx, batch, bson.M{"$inc": bson.M{"n": 1}})
		return err
	}
}

func nothing(context.Context, bson.D) error { return nil }

// tally returns how many orders were incremented each number of times.
func tally(tb testing.TB, coll *mongo.Collection) map[int]int {
	tb.Helper()
	cursor, err := coll.Aggregate(tb.Context(), bson.A{bson.M{"$sortByCount": "$n"}})
	require.NoError(tb, err)
	var groups []struct {
		N     int `bson:"_id"`
		Count int
	}
	require.NoError(tb, cursor.All(tb.Context(), &groups))
	counts := map[int]int{}
	for _, g := range groups {
		counts[g.N] = g.Count
	}
	return counts
}

func all[T any](tb testing.TB, coll *mongo.Collection) (docs []T) {
	tb.Helper()
	cursor, err := coll.Find(tb.Context(), bson.M{})
	require.NoError(tb, err)
	require.NoError(tb, cursor.All(tb.Context(), &docs))
	return docs
}

// run is job.Run for a job of a few seconds. One that hangs fails its test.
func run(tb testing.TB, coll *mongo.Collection, r objectid.Range, spec job.Spec, do doFunc) (job.Progress, error) {
	ctx, cancel := context.WithCancel(tb.Context())
	defer cancel()
	defer time.AfterFunc(40*time.Second, func() {
		tb.Errorf("job %q hangs", spec.Name)
		cancel()
	}).Stop()
	return job.Run(ctx, coll, r, spec, do)
}

// stopAfter increments the orders in so many batches, and then fails.
func stopAfter(tb testing.TB, coll *mongo.Collection, spec job.Spec, batches int) {
	tb.Helper()
	_, err := run(tb, coll, objectid.All(), spec, func(ctx context.Context, batch bson.D) error {
		if batches--; batches < 0 {
			return errStop
		}
		return increment(coll)(ctx, batch)
	})
	require.ErrorIs(tb, err, errStop)
}

func remaining(tb testing.TB, coll *mongo.Collection, r objectid.Range, spec job.Spec) int {
	tb.Helper()
	n, err := job.Remaining(tb.Context(), coll, r, spec)
	require.NoError(tb, err)
	return int(n)
}

// status returns the status of the only job in coll's database.
func status(tb testing.TB, coll *mongo.Collection) job.Status {
	tb.Helper()
	jobs, err := job.List(tb.Context(), stateOf(coll))
	require.NoError(tb, err)
	require.Len(tb, jobs, 1)
	return jobs[0]
}

// setClaim changes the claim of the only job in coll's database. Any goroutine may call it.
func setClaim(tb testing.TB, coll *mongo.Collection, fields bson.M) {
	tb.Helper()
	_, err := stateOf(coll).UpdateOne(tb.Context(), bson.M{"_id.worker": 0}, bson.M{"$set": fields})
	assert.NoError(tb, err)
}

// mustRun increments the orders in r, and returns how many are done in all.
func mustRun(tb testing.TB, coll *mongo.Collection, r objectid.Range, spec job.Spec) int {
	tb.Helper()
	progress, err := run(tb, coll, r, spec, increment(coll))
	require.NoError(tb, err)
	return int(progress.Done)
}

// hold starts a run, and returns once it is in its first batch. The run goes on
// when finish is called.
func hold(tb testing.TB, coll *mongo.Collection, spec job.Spec) (finish func() error) {
	started, goOn, result := make(chan struct{}), make(chan struct{}), make(chan error, 1)
	start := sync.OnceFunc(func() { close(started) })
	go func() {
		_, err := run(tb, coll, objectid.All(), spec, func(ctx context.Context, batch bson.D) error {
			start()
			select {
			case <-goOn:
			case <-ctx.Done():
			}
			return increment(coll)(ctx, batch)
		})
		start()
		result <- err
	}()
	<-started
	return func() error {
		close(goOn)
		return <-result
	}
}

// onLog returns a logger that calls f for each line.
func onLog(f func()) *slog.Logger {
	return slog.New(slog.NewTextHandler(writerFunc(func([]byte) { f() }), nil))
}

type writerFunc func([]byte)

func (f writerFunc) Write(line []byte) (int, error) {
	f(line)
	return len(line), nil
}
