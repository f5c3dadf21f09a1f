package job_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"reflect"
	"runtime"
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
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"go.mongodb.org/mongo-driver/v2/mongo/readpref"
	"go.mongodb.org/mongo-driver/v2/mongo/writeconcern"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/byid"
	"github.com/objectid/objectid/byid/job"
	"github.com/objectid/objectid/internal/testenv/devserver"
	"github.com/objectid/objectid/internal/testenv/servertest"
)

var errStop = errors.New("stop")

func TestNoBatchLeavesItsRunsRangeOrFilter(t *testing.T) {
	t.Parallel()
	const n = 600
	for seed := range uint64(6) {
		rng, coll := rand.New(rand.NewPCG(seed, 0)), newOrders(t, n)
		spec := job.Spec{Name: "j", Filter: bson.M{"tenant": 1}, Idempotent: seed%2 == 1}
		stopAfter(t, coll, spec, 0) // The job is for all IDs, and most runs for fewer.
		mayRepeat := 0
		for round := range 10 {
			first := rng.IntN(n)
			r, batchesLeft := objectid.Span(idOf(first), idOf(first+rng.IntN(n/2))), atomic.Int32{}
			batchesLeft.Store(rng.Int32N(8))
			spec.Size, spec.Workers = 1+rng.IntN(20), 1+rng.IntN(4)
			if round == 9 {
				r = objectid.All()
				batchesLeft.Store(n)
			}
			progress, err := run(t, coll, r, spec, func(ctx context.Context, batch bson.D) error {
				var orders []order
				cursor, err := coll.Find(ctx, batch)
				if err == nil {
					err = cursor.All(ctx, &orders)
				}
				if err != nil {
					return err
				}
				for _, o := range orders {
					if !r.Contains(o.ID) || o.Tenant != 1 || len(orders) > spec.Size {
						t.Errorf("seed %d: %v is in a batch of %d, for %v", seed, o, len(orders), r)
					}
				}
				if err := increment(coll)(ctx, batch); err != nil || batchesLeft.Add(-1) >= 0 {
					return err
				}
				return errStop
			})
			if err != nil {
				require.ErrorIs(t, err, errStop)
				mayRepeat += spec.Workers * spec.Size
			}
			if round == 9 {
				require.Equal(t, job.Progress{Done: n / 3}, progress)
			}
		}
		repeats := 0
		for _, o := range all[order](t, coll) {
			require.Equal(t, o.Tenant == 1, o.N > 0, "seed %d: %v", seed, o)
			repeats += max(o.N-1, 0)
		}
		if !spec.Idempotent {
			mayRepeat = 0
		}
		require.LessOrEqual(t, repeats, mayRepeat, "seed %d", seed)
	}
}

func TestAnIncrementalRunDoesWhatIsLeftOfItsOwnRange(t *testing.T) {
	coll, spec := newOrders(t, 100), job.Spec{Name: "$j", Size: 7, Incremental: true}
	require.Equal(t, 30, mustRun(t, coll, upTo(30), spec))
	require.Equal(t, 30, mustRun(t, coll, upTo(10), spec))
	require.Equal(t, 30, mustRun(t, coll, objectid.Range{}, spec))
	require.Equal(t, 50, mustRun(t, coll, upTo(50), spec))
	require.Equal(t, map[int]int{1: 50, 0: 50}, tally(t, coll))

	other := fill(t, coll.Database().Collection("other"), 20, 1)
	require.Equal(t, 20, mustRun(t, other, upTo(50), spec))

	require.NoError(t, job.Forget(t.Context(), coll, spec))
	require.NoError(t, job.Forget(t.Context(), coll, spec))
	require.Len(t, all[bson.Raw](t, stateOf(coll)), 2, "the other collection's")
	require.Equal(t, 20, mustRun(t, other, upTo(50), spec))
	require.Equal(t, map[int]int{1: 20}, tally(t, other))
	spec.Filter, spec.Incremental = bson.M{"n": 1}, false
	require.Equal(t, 50, mustRun(t, coll, objectid.All(), spec))
}

func TestRepeatStartsAnewOnlyAfterAFinishedRun(t *testing.T) {
	coll, spec := newOrders(t, 90), job.Spec{Name: "j", Size: 10, Repeat: true, Workers: 3}
	require.Equal(t, 90, mustRun(t, coll, objectid.All(), spec))

	ctx, cancel := context.WithCancel(t.Context())
	spec.Filter, spec.Workers, spec.Report = bson.M{"tenant": 0}, 1, func(job.Progress) { cancel() }
	progress, err := job.Run(ctx, coll, objectid.All(), spec, increment(coll))
	require.ErrorIs(t, err, context.Canceled)
	require.Equal(t, job.Progress{Done: 10, Total: 30}, progress)

	_, err = run(t, coll, objectid.All(), job.Spec{Name: "j"}, increment(coll))
	require.ErrorIs(t, err, job.ErrChanged)
	require.ErrorContains(t, err, "Forget, or another name, would repeat what is done")

	var reports []job.Progress
	spec.Report = func(p job.Progress) { reports = append(reports, p) }
	mustRun(t, coll, objectid.All(), spec)
	require.Equal(t, []job.Progress{{Done: 20, Total: 30}, {Done: 30, Total: 30}}, reports)
	require.Equal(t, map[int]int{1: 60, 2: 30}, tally(t, coll))
}

func TestRepeatStartsAnewWithAnotherFilter(t *testing.T) {
	coll, spec := newOrders(t, 90), job.Spec{Name: "j", Size: 10, Repeat: true, Filter: bson.M{"tenant": 0}}
	stopAfter(t, coll, spec, 2)
	spec.Filter = bson.M{"tenant": bson.M{"$lt": 2}}
	require.Equal(t, 60, mustRun(t, coll, objectid.All(), spec))
	require.Equal(t, map[int]int{2: 20, 1: 40, 0: 30}, tally(t, coll))
}

func TestJobsPagesAndFeedsAgreeOnWhenFiltersAreTheSame(t *testing.T) {
	zero, one := bson.M{"tenant": 0}, bson.M{"tenant": 1}
	for _, c := range []struct {
		first, second bson.M
		same          bool
	}{
		{bson.M{"tenant": bson.M{"$in": bson.A{0, 1}}}, bson.M{"tenant": bson.M{"$in": bson.A{int64(1), 0}}}, true},
		{bson.M{"tenant": bson.M{"$nin": bson.A{2, 3}}}, bson.M{"tenant": bson.M{"$nin": bson.A{3, 2}}}, true},
		{bson.M{"$or": bson.A{zero, one}}, bson.M{"$or": bson.A{one, zero}}, true},
		{bson.M{"tenant": bson.M{"$in": bson.A{0, 1}}}, bson.M{"tenant": bson.M{"$in": bson.A{0, 1, 7}}}, false},
		{bson.M{"$expr": bson.M{"$lt": bson.A{"$tenant", 2}}}, bson.M{"$expr": bson.M{"$lt": bson.A{2, "$tenant"}}}, false},
	} {
		ctx, coll := t.Context(), newOrders(t, 15)
		page, err := byid.Paginate[order](ctx, coll, byid.PageQuery{Filter: c.first, Limit: 1, Sealer: byid.Unsealed})
		require.NoError(t, err)
		feed, err := byid.Follow[order](ctx, coll, byid.FeedQuery{Filter: c.first, Limit: 1, Sealer: byid.Unsealed})
		require.NoError(t, err)
		stopAfter(t, coll, job.Spec{Name: "j", Filter: c.first, Size: 4, Repeat: true}, 1)

		_, pageErr := byid.Paginate[order](ctx, coll, byid.PageQuery{Filter: c.second, Cursor: page.Next, Limit: 1, Sealer: byid.Unsealed})
		_, feedErr := byid.Follow[order](ctx, coll, byid.FeedQuery{Filter: c.second, Cursor: feed.Next, Limit: 1, Sealer: byid.Unsealed})
		_, jobErr := job.Remaining(ctx, coll, objectid.All(), job.Spec{Name: "j", Filter: c.second})
		for _, err := range []error{pageErr, feedErr, jobErr} {
			require.Equal(t, c.same, err == nil, "%v: %v", c.second, err)
		}
		if c.same {
			mustRun(t, coll, objectid.All(), job.Spec{Name: "j", Filter: c.second, Repeat: true})
			require.Equal(t, map[int]int{1: 10, 0: 5}, tally(t, coll))
		}
	}
}

func TestAFilterWithAnotherEncryptedValueIsAnother(t *testing.T) {
	coll := newOrders(t, 1)
	spec := func(ciphertext string) job.Spec {
		return job.Spec{Name: "j", Filter: bson.M{"tenant": bson.Binary{Subtype: bson.TypeBinaryEncrypted, Data: []byte(ciphertext)}}}
	}
	mustRun(t, coll, objectid.All(), spec("\x01acme"))
	_, err := run(t, coll, objectid.All(), spec("\x01other"), increment(coll))
	require.ErrorIs(t, err, job.ErrChanged)
}

// A secret has no fields that a default registry would write.
type secret struct{ tenant int32 }

func TestFiltersAreComparedAsTheCollectionEncodesThem(t *testing.T) {
	registry := bson.NewRegistry()
	registry.RegisterTypeEncoder(reflect.TypeFor[secret](), bson.ValueEncoderFunc(func(_ bson.EncodeContext, vw bson.ValueWriter, v reflect.Value) error {
		return vw.WriteInt32(v.Interface().(secret).tenant)
	}))
	db := servertest.Database(t, options.Client().SetBSONOptions(&options.BSONOptions{UseJSONStructTags: true}))
	coll := fill(t, db.Collection("orders", options.Collection().SetRegistry(registry)), 30, 3)
	type tagged struct {
		Who int `json:"tenant"`
		N   any `json:"n"`
	}
	in := bson.M{"$in": bson.A{0, 1}}
	for _, same := range []any{bson.M{"tenant": secret{1}, "n": in}, bson.D{{Key: "n", Value: in}, {Key: "tenant", Value: int64(1)}}, tagged{1, in}, tagged{1, bson.M{"$in": bson.A{1, 0}}}} {
		require.Equal(t, 10, mustRun(t, coll, objectid.All(), job.Spec{Name: "j", Filter: same}))
	}
	for _, other := range []any{nil, bson.M{"tenant": secret{2}, "n": in}, tagged{1, bson.M{"$in": bson.A{1, 2}}}, bson.M{"tenant": 1.5, "n": in}} {
		_, err := run(t, coll, objectid.All(), job.Spec{Name: "j", Filter: other}, increment(coll))
		require.ErrorIs(t, err, job.ErrChanged)
	}
	require.Equal(t, map[int]int{1: 10, 0: 20}, tally(t, coll))

	for _, none := range []any{nil, bson.M{}} {
		require.Equal(t, 30, mustRun(t, coll, objectid.All(), job.Spec{Name: "all", Filter: none}))
	}
}

// Each of the driver's options is tried, so that one which a later version adds is noticed.
func TestABatchHoldsTheFilterAsFindSendsIt(t *testing.T) {
	type point struct{ X int }
	filter := struct {
		Wide    int64 `json:"w"`
		Bytes   []byte
		Map     map[string]int
		Slice   []int
		Struct  point `bson:",omitempty"`
		Zero    int
		WithFmt map[time.Month]int
	}{Wide: 1, WithFmt: map[time.Month]int{time.May: 1}}
	orders := newOrders(t, 1)
	for i := range reflect.TypeFor[options.BSONOptions]().NumField() {
		var opts options.BSONOptions
		if option := reflect.ValueOf(&opts).Elem().Field(i); option.Kind() == reflect.Bool && option.CanSet() {
			option.SetBool(true)
		}
		var sent string
		coll := watched(t, orders, func(e *event.CommandStartedEvent) { sent = e.Command.Lookup("filter").String() })
		require.Error(t, coll.Database().Collection("orders", options.Collection().SetBSONOptions(&opts)).FindOne(t.Context(), bson.M{"$nor": bson.A{filter, bson.M{}}}).Err())

		coll = orders.Database().Collection("orders", options.Collection().SetBSONOptions(&opts))
		_, err := run(t, coll, objectid.All(), job.Spec{Name: "j", Repeat: true, Filter: bson.M{"$or": bson.A{filter, bson.M{}}}}, func(_ context.Context, batch bson.D) error {
			held := batch[0].Value.(bson.A)[1].(bson.Raw)
			assert.Equal(t, strings.Replace(sent, "$nor", "$or", 1), held.String(), "%+v", opts)
			return errStop
		})
		require.ErrorIs(t, err, errStop)
	}
}

func TestAFiltersValuesAreSentOnlyInFilters(t *testing.T) {
	orders := newOrders(t, 30)
	require.NoError(t, orders.Database().CreateView(t.Context(), "both", "orders", bson.A{bson.M{"$unionWith": "none"}}))
	var filters atomic.Int32
	view := watched(t, orders.Database().Collection("both"), func(e *event.CommandStartedEvent) {
		command, filter := e.Command.String(), e.Command.Lookup("filter").String()+e.Command.Lookup("pipeline", "0", "$match").String()
		assert.Equal(t, strings.Count(filter, "s3cret"), strings.Count(command, "s3cret"), command)
		filters.Add(int32(strings.Count(filter, "s3cret")))
	})
	spec := job.Spec{Name: "j", Size: 4, Filter: bson.M{"tenant": bson.M{"$in": bson.A{1, "s3cret"}}}}
	behind := view.Database().Collection("orders")
	_, err := run(t, view, objectid.All(), spec, func(ctx context.Context, batch bson.D) error {
		_, err := behind.Aggregate(ctx, bson.A{bson.M{"$match": batch}})
		return errors.Join(err, increment(orders)(t.Context(), batch))
	})
	require.NoError(t, err)
	require.Positive(t, filters.Load())
	require.Equal(t, map[int]int{1: 10, 0: 20}, tally(t, orders))
}

func TestAMissingCollectionIsDoneOnceItExists(t *testing.T) {
	coll, spec := servertest.Database(t).Collection("orders"), job.Spec{Name: "j"}
	require.Zero(t, mustRun(t, coll, objectid.All(), spec))
	require.Zero(t, remaining(t, coll, objectid.All(), spec))
	require.Empty(t, all[bson.Raw](t, stateOf(coll)))
	require.Equal(t, 5, mustRun(t, fill(t, coll, 5, 1), objectid.All(), spec))
}

func TestABadSpecIsNamedAndNothingIsDone(t *testing.T) {
	coll := newOrders(t, 3)
	elsewhere := servertest.Reopen(t, stateOf(coll))
	for cause, spec := range map[string]job.Spec{
		"Spec.Name is empty":               {},
		"Spec.Size is -1":                  {Name: "j", Size: -1},
		"Spec.Workers is -1":               {Name: "j", Workers: -1},
		"Spec.Workers is 1001":             {Name: "j", Workers: 1001},
		"Spec.Pause is -1s":                {Name: "j", Pause: -time.Second},
		"Spec.TTL is 1s":                   {Name: "j", TTL: time.Second},
		"Spec.Filter is a nil bson.M":      {Name: "j", Filter: bson.M(nil)},
		"Spec.Filter is a nil bson.D":      {Name: "j", Filter: bson.D(nil)},
		"Spec.Filter is a nil *bson.M":     {Name: "j", Filter: (*bson.M)(nil)},
		"Spec.Filter has type string":      {Name: "j", Filter: "n = 1"},
		"Spec.Filter: (BadValue) unknown":  {Name: "j", Filter: bson.M{"n": bson.M{"$nope": 1}}},
		"bson.A is encoded as array":       {Name: "j", Filter: bson.A{}},
		"Spec.Filter: cannot marshal":      {Name: "j", Filter: bson.M{"n": func() {}}},
		"Spec.State on the same client as": {Name: "j", State: elsewhere},
		"set only one":                     {Name: "j", Repeat: true, Incremental: true},
		"ends in the future":               {Name: "j", Incremental: true},
	} {
		_, err := run(t, coll, objectid.All(), spec, increment(coll))
		require.ErrorContains(t, err, cause)
	}
	spec := job.Spec{Name: "j"}
	_, err := run(t, coll, objectid.All(), spec, nil)
	require.ErrorContains(t, err, "do is nil")
	require.ErrorContains(t, job.Forget(t.Context(), nil, spec), "the collection is nil")

	_, err = coll.InsertOne(t.Context(), bson.M{"_id": "text", "n": 0})
	require.NoError(t, err)
	_, err = run(t, coll, objectid.All(), job.Spec{Name: "j", Filter: bson.M{"tenant": 1}}, increment(coll))
	require.ErrorIs(t, err, byid.ErrOtherIDs)
	require.Equal(t, map[int]int{0: 4}, tally(t, coll))
	require.Empty(t, all[bson.Raw](t, stateOf(coll)))
	require.Equal(t, 3, mustRun(t, coll, objectid.All(), job.Spec{Name: "j", SkipOtherIDs: true, Idempotent: true, State: elsewhere}))
}

func TestAStandaloneServerHasJobsButNoTransactions(t *testing.T) {
	t.Parallel()
	server := servertest.Private(t, devserver.StartMongodWithLogin)
	coll := fill(t, servertest.Connect(t, "mongodb://root:secret@"+server.Addr).Database("shop").Collection("orders"), 9, 3)
	_, err := run(t, coll, objectid.All(), job.Spec{Name: "j"}, increment(coll))
	require.Regexp(t, "standalone.*as a replica set.*Spec.Idempotent", err)
	require.Empty(t, all[bson.Raw](t, stateOf(coll)))
	require.Equal(t, 3, mustRun(t, coll, objectid.All(), job.Spec{Name: "j", Filter: bson.M{"tenant": 0}, Idempotent: true}))
	require.NoError(t, job.Forget(t.Context(), coll, job.Spec{Name: "j"}))
}

func TestAFailureStopsTheOthersAndReleasesTheJob(t *testing.T) {
	coll := newOrders(t, 40)
	// Each worker takes a batch, and then one fails while the rest wait.
	failing := func(idempotent bool, fail func() error) error {
		var started atomic.Int32
		spec := job.Spec{Name: "j", Size: 5, Workers: 4, TTL: time.Hour, Idempotent: idempotent}
		_, err := run(t, coll, objectid.All(), spec, func(ctx context.Context, batch bson.D) error {
			_ = coll.FindOne(ctx, batch)
			if started.Add(1) == 4 {
				return fail()
			}
			<-ctx.Done()
			return nil // which must not count as done
		})
		return err
	}
	for i := range 8 {
		require.ErrorIs(t, failing(i%2 == 0, func() error { return errStop }), errStop)
		require.PanicsWithValue(t, "oh", func() { _ = failing(i%2 == 0, func() error { panic("oh") }) })

		exited, err := make(chan struct{}), errStop
		go func() {
			defer close(exited)
			err = failing(i%2 == 0, func() error { runtime.Goexit(); return nil })
		}()
		<-exited
		require.Error(t, err)
	}
	require.Equal(t, 40, mustRun(t, coll, objectid.All(), job.Spec{Name: "j"}))
	require.Equal(t, map[int]int{1: 40}, tally(t, coll))
}

func TestTheCallersSessionAndSettingsDoNotWeakenAJob(t *testing.T) {
	coll := newOrders(t, 20)
	lax := coll.Database().Client().Database(coll.Database().Name(), options.Database().
		SetWriteConcern(writeconcern.Unacknowledged()).SetReadPreference(readpref.Secondary()).SetRegistry(bson.NewMgoRegistry()))
	session, err := lax.Client().StartSession()
	require.NoError(t, err)
	require.NoError(t, session.StartTransaction())
	for _, idempotent := range []bool{false, true} {
		spec := job.Spec{Name: "j", Size: 3, Workers: 2, Filter: bson.M{}, Repeat: true, Idempotent: idempotent}
		_, err = job.Run(mongo.NewSessionContext(t.Context(), session), lax.Collection("orders"), objectid.All(), spec, increment(coll))
		require.NoError(t, err)
	}
	session.EndSession(t.Context())
	require.Equal(t, 20, mustRun(t, coll, objectid.All(), job.Spec{Name: "j"}))
	require.Equal(t, map[int]int{2: 20}, tally(t, coll))
}

func TestPauseComesOnlyBetweenBatches(t *testing.T) {
	coll := newOrders(t, 2)
	require.Equal(t, 2, mustRun(t, coll, objectid.All(), job.Spec{Name: "one batch", Pause: time.Hour}))

	ctx, cancel := context.WithCancel(t.Context())
	stopSoon := sync.OnceFunc(func() { time.AfterFunc(200*time.Millisecond, cancel) })
	spec := job.Spec{Name: "two", Size: 1, Pause: time.Hour, Report: func(job.Progress) { stopSoon() }}
	progress, err := job.Run(ctx, coll, objectid.All(), spec, increment(coll))
	require.ErrorIs(t, err, context.Canceled)
	require.Equal(t, job.Progress{Done: 1, Total: 2}, progress)
}

// This fails on a driver that keeps the pool's size somewhere else.
func TestWorkersFitThePool(t *testing.T) {
	coll := servertest.Reopen(t, newOrders(t, 4), options.Client().SetMaxPoolSize(5))
	mustRun(t, coll, objectid.All(), job.Spec{Name: "j", Workers: 10})
	require.Len(t, all[bson.M](t, stateOf(coll)), 1+3, "the claim, and a checkpoint for each worker")
}
