package byid_test

import (
	"context"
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

	"github.com/objectid/objectid/byid"
	"github.com/objectid/objectid/internal/testenv/servertest"
)

// fromNow returns a consumer whose cursor is at the present, and whose calls wait for an hour.
func fromNow(tb testing.TB, coll *mongo.Collection, filter any) *consumer {
	c := newConsumer(tb, coll, filter, 10)
	c.q.SkipExisting, c.q.Wait = true, time.Hour
	require.Empty(tb, c.call().Items)
	return c
}

type reply[T any] struct {
	byid.Feed[T]
	err error
}

// begin makes c's next call in a goroutine.
func begin[T any](ctx context.Context, c *consumer) <-chan reply[T] {
	result := make(chan reply[T], 1)
	go func() {
		ctx, cancel := context.WithCancel(ctx) // with no deadline, which would override a client's timeoutMS
		defer cancel()
		defer time.AfterFunc(time.Minute, cancel).Stop()
		feed, err := byid.Follow[T](ctx, c.coll, c.q)
		result <- reply[T]{feed, err}
	}()
	return result
}

func requireItems[T any](tb testing.TB, want []T, result <-chan reply[T]) {
	tb.Helper()
	got := <-result
	require.NoError(tb, got.err)
	require.Equal(tb, want, got.Items)
}

func awaitWaiting(tb testing.TB, coll *mongo.Collection, n int) {
	tb.Helper()
	require.Eventually(tb, func() bool { return byid.Waiting(coll) == n }, time.Minute, time.Millisecond)
}

// cursorsOn returns how many cursors the server behind coll has open on it.
func cursorsOn(tb testing.TB, coll *mongo.Collection) int {
	ops, err := coll.Database().Client().Database("admin").Aggregate(tb.Context(), bson.A{
		bson.M{"$currentOp": bson.M{"idleCursors": true, "localOps": true}},
		bson.M{"$match": bson.M{"ns": coll.Database().Name() + "." + coll.Name(), "cursor": bson.M{"$exists": true}}},
	})
	require.NoError(tb, err)
	return ops.RemainingBatchLength()
}

func TestAThousandCallsWaitOnOneStream(t *testing.T) {
	const n = 1000
	var connections, mostConnections, finds atomic.Int32
	pool := &event.PoolMonitor{Event: func(e *event.PoolEvent) {
		switch e.Type {
		case event.ConnectionCheckedOut:
			mostConnections.Store(max(mostConnections.Load(), connections.Add(1)))
		case event.ConnectionCheckedIn:
			connections.Add(-1)
		}
	}}
	coll := servertest.Reopen(t, numbered(t, 1), servertest.OnCommand(func(e *event.CommandStartedEvent) {
		if e.CommandName == "find" {
			finds.Add(1)
		}
	}).SetPoolMonitor(pool))
	scoped := newConsumer(t, coll, nil, 10) // They share a scope, and so a cursor, but no filter.
	scoped.q.Scope = "all"
	scoped.drain()
	scoped.q.Wait = time.Hour
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	results := make([]<-chan reply[row], n)
	for i := range results {
		c := *scoped
		c.q.Filter = bson.M{"n": min(i, n-100)} // The last hundred have one filter.
		results[i] = begin[row](ctx, &c)
	}
	awaitWaiting(t, coll, n)
	require.Eventually(t, func() bool { return cursorsOn(t, coll) == 1 }, time.Minute, 10*time.Millisecond)

	finds.Store(0)
	add(t, coll, 7, n-100, 8, 2*n)
	for i, result := range results {
		if i == 7 || i == 8 || i >= n-100 {
			requireItems(t, []row{{min(i, n-100)}}, result)
			results[i] = nil
		}
	}
	t.Logf("%d finds, and at most %d connections", finds.Load(), mostConnections.Load())
	require.Less(t, finds.Load(), int32(30), "only the filters that match are fetched")
	require.Less(t, mostConnections.Load(), int32(50), "the application had half of the pool to itself")

	cancel()
	for _, result := range results {
		if result != nil {
			got := <-result
			require.ErrorIs(t, got.err, context.Canceled)
			require.Equal(t, scoped.q.Cursor, got.Next)
		}
	}
	require.Zero(t, cursorsOn(t, coll))
	require.Zero(t, coll.Database().Client().NumberSessionsInProgress())
	stacks := make([]byte, 1<<20)
	require.NotContains(t, string(stacks[:runtime.Stack(stacks, true)]), "byid.(*hub)")
}

func TestOnlyTheFiltersThatMatchAreFetchedAndEachOnce(t *testing.T) {
	var fetched []string
	var mu sync.Mutex
	coll := servertest.Reopen(t, numbered(t, 1), servertest.OnCommand(func(e *event.CommandStartedEvent) {
		mu.Lock()
		defer mu.Unlock()
		if e.CommandName == "find" {
			fetched = append(fetched, e.Command.Lookup("filter", "$and", "1").String())
		}
		assert.False(t, e.CommandName == "aggregate" && strings.Contains(e.Command.String(), "$mod"))
	}))
	var results []<-chan reply[row]
	for _, filter := range []bson.M{{"n": 1}, {"n": 1}, {"n": bson.M{"$mod": bson.A{2, 1}}}, {"n": 2}, {"n": 3}, {"n": 4}} {
		results = append(results, begin[row](t.Context(), fromNow(t, coll, filter)))
	}
	awaitWaiting(t, coll, len(results))
	want := add(t, coll, 1)
	for _, result := range results[:3] {
		requireItems(t, want, result)
	}
	mu.Lock()
	require.Len(t, fetched, 2)
	mu.Unlock()
	add(t, coll, 2, 3, 4)
	for i, result := range results[3:] {
		requireItems(t, []row{{2 + i}}, result)
	}
}

func TestAWaitingCallMeetsOnlyItsOwnTroubles(t *testing.T) {
	type key struct{}
	coll := servertest.Reopen(t, numbered(t, 1), options.Client().SetMonitor(&event.CommandMonitor{Started: func(ctx context.Context, e *event.CommandStartedEvent) {
		if strings.Contains(e.Command.String(), "innocent") {
			assert.Nil(t, ctx.Value(key{}), "%s", e.Command)
		}
	}}))
	theirs := context.WithValue(t.Context(), key{}, "another tenant's")
	slowCtx, cancel := context.WithCancel(theirs)
	defer cancel()
	slow := begin[row](slowCtx, fromNow(t, coll, bson.M{"$where": "sleep(60000)"}))
	awaitWaiting(t, coll, 1) // so that it is the one to open the stream
	failing := begin[row](theirs, fromNow(t, coll, bson.M{"$expr": bson.M{"$toInt": "$note"}}))
	invalid := begin[row](theirs, fromNow(t, coll, bson.M{"n": bson.M{"$in": "no array"}}))
	ahead := fromNow(t, coll, bson.M{"n": 1})
	ahead.q.Cursor = editCursor(t, ahead.q.Cursor, func(place bson.M) { place["token"] = bson.M{"_data": "82FFFFFFF0000000012B0229296E04"} })
	forged := begin[row](slowCtx, ahead)
	var innocent []<-chan reply[row]
	for i := range 3 {
		innocent = append(innocent, begin[row](t.Context(), fromNow(t, coll, bson.M{"note": bson.M{"$in": bson.A{"innocent", i}}})))
	}
	awaitWaiting(t, coll, 7)

	insertRows(t, coll, bson.M{"note": "innocent"})
	for _, result := range innocent {
		requireItems(t, []row{{0}}, result)
	}
	require.ErrorContains(t, (<-failing).err, "Failed to parse number")
	require.ErrorContains(t, (<-invalid).err, "$in needs an array")
	cancel()
	require.ErrorIs(t, (<-slow).err, context.Canceled)
	require.ErrorIs(t, (<-forged).err, context.Canceled)
}

func TestACursorFromTheFutureThatOpensTheStreamKeepsNobodyWaiting(t *testing.T) {
	coll := numbered(t, 1)
	ahead, other := fromNow(t, coll, nil), fromNow(t, coll, nil)
	ahead.q.Cursor = editCursor(t, ahead.q.Cursor, func(place bson.M) { place["token"] = bson.M{"_data": "82FFFFFFF0000000012B0229296E04"} })
	ctx, cancel := context.WithCancel(t.Context())
	forged := begin[row](ctx, ahead)
	awaitWaiting(t, coll, 1)
	result := begin[row](t.Context(), other)
	awaitWaiting(t, coll, 2)
	requireItems(t, add(t, coll, 5), result)
	cancel()
	require.ErrorIs(t, (<-forged).err, context.Canceled)
}

func TestACallJoinsInTheMiddleOfInsertsThatShareATime(t *testing.T) {
	coll := numbered(t, 1)
	keeper := begin[row](t.Context(), fromNow(t, coll, bson.M{"n": -1}))
	c := fromNow(t, coll, nil)
	awaitWaiting(t, coll, 1)
	for _, n := range []int{50, 5000} { // The shared stream keeps too few changes for the second.
		want := addAtOnce(t, coll, numbers(n, 2*n)...)
		var got []row
		for c.q.Limit = n/7 + 1; len(got) < n; {
			got = append(got, c.call().Items...)
		}
		require.Equal(t, want, got)
	}
	requireItems(t, add(t, coll, -1), keeper)
}

func TestAShortWaitGetsWhatTheSharedStreamHasRead(t *testing.T) {
	coll := numbered(t, 1)
	keeper, witness := begin[row](t.Context(), fromNow(t, coll, bson.M{"n": -1})), begin[row](t.Context(), fromNow(t, coll, nil))
	awaitWaiting(t, coll, 2)
	c := fromNow(t, coll, nil)
	want := add(t, coll, 5)
	requireItems(t, want, witness)
	c.q.Wait = time.Nanosecond
	require.Equal(t, want, c.call().Items)
	requireItems(t, add(t, coll, -1), keeper)
}

func TestWaitingCallsOutliveTheSharedStream(t *testing.T) {
	var cursor atomic.Int64
	coll := servertest.Reopen(t, numbered(t, 1), servertest.OnCommand(func(e *event.CommandStartedEvent) {
		if e.CommandName == "getMore" && e.Command.Lookup("maxTimeMS").AsInt64() > 1 {
			cursor.Store(e.Command.Lookup("getMore").Int64())
		}
	}))
	first, second := begin[row](t.Context(), fromNow(t, coll, nil)), begin[row](t.Context(), fromNow(t, coll, bson.M{"n": 9}))
	awaitWaiting(t, coll, 2)
	require.Eventually(t, func() bool { return cursor.Load() != 0 }, time.Minute, time.Millisecond)
	require.NoError(t, coll.Database().RunCommand(t.Context(), bson.D{{Key: "killCursors", Value: "c"}, {Key: "cursors", Value: bson.A{cursor.Load()}}}).Err())
	requireItems(t, add(t, coll, 5), first)

	require.NoError(t, coll.Drop(t.Context()))
	require.ErrorIs(t, (<-second).err, byid.ErrExpired)
}

func TestAWaitOutlastsTheClientsTimeout(t *testing.T) {
	t.Parallel()
	var reads atomic.Int32
	coll := servertest.Reopen(t, numbered(t, 1), servertest.OnCommand(func(e *event.CommandStartedEvent) {
		if e.CommandName == "getMore" {
			reads.Add(1)
		}
	}).SetTimeout(time.Second))
	result := begin[row](t.Context(), fromNow(t, coll, nil))
	require.Eventually(t, func() bool { return reads.Load() > 5 }, time.Minute, 10*time.Millisecond)
	requireItems(t, add(t, coll, 5), result)
	require.Zero(t, cursorsOn(t, coll))
}

// Each of the driver's options is tried, so that one which a later version adds is noticed.
func TestEachCallDecodesAsItsOwnCollectionDoes(t *testing.T) {
	type decoded struct {
		Doc, Bytes, At any
		When           time.Time
		Tagged         int `json:"n"`
	}
	type truncated struct{ Half int }
	type asText struct {
		ID string `bson:"_id"`
	}
	coll := numbered(t, 1)
	registry := bson.NewRegistry()
	registry.RegisterTypeMapEntry(bson.TypeDateTime, reflect.TypeFor[time.Time]())
	colls := []*mongo.Collection{coll.Clone(options.Collection().SetRegistry(registry))}
	for i := range reflect.TypeFor[options.BSONOptions]().NumField() {
		var opts options.BSONOptions
		if option := reflect.ValueOf(&opts).Elem().Field(i); option.Kind() == reflect.Bool && option.CanSet() {
			option.SetBool(true)
		}
		colls = append(colls, coll.Database().Collection("c", options.Collection().SetBSONOptions(&opts)))
	}
	var checks []func()
	for _, coll := range colls {
		checks = append(checks, decodesAsFind[decoded](t, coll), decodesAsFind[truncated](t, coll), decodesAsFind[asText](t, coll))
	}
	awaitWaiting(t, coll, len(checks))
	_, err := coll.InsertOne(t.Context(), bson.M{"n": 5, "doc": bson.M{"a": 1}, "bytes": []byte{1}, "at": time.Now(), "when": time.Now(), "half": 1.5})
	require.NoError(t, err)
	for _, check := range checks {
		check()
	}
}

func decodesAsFind[T any](t *testing.T, coll *mongo.Collection) (check func()) {
	result := begin[T](t.Context(), fromNow(t, coll, nil))
	return func() {
		var want T
		if err := coll.FindOne(t.Context(), bson.M{"n": 5}).Decode(&want); err != nil {
			require.ErrorContains(t, (<-result).err, err.Error())
		} else {
			requireItems(t, []T{want}, result)
		}
	}
}

func TestTailYieldsWhatFollowWouldOnOneStream(t *testing.T) {
	var streams atomic.Int32
	coll := onCommand(t, numbered(t, 1), "aggregate", func() { streams.Add(1) })
	q := fromNow(t, coll, nil).q
	q.Wait = 50 * time.Millisecond
	want := addAtOnce(t, coll, numbers(1, 1001)...)
	streams.Store(0)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var got []row
	var ended error
	for feed, err := range byid.Tail[row](ctx, coll, q) {
		require.NoError(t, ended, "it went on after an error")
		switch got, ended = append(got, feed.Items...), err; {
		case err != nil:
			require.Equal(t, q.Cursor, feed.Next)
		case len(feed.Items) == 0:
			cancel()
		default:
			require.Len(t, feed.Items, q.Limit)
			require.EqualValues(t, 1, streams.Load())
		}
		q.Cursor = feed.Next
	}
	require.ErrorIs(t, ended, context.Canceled)
	require.Equal(t, want, got)
	require.Zero(t, cursorsOn(t, coll))
}

func TestATailThatStallsHoldsUpNoOtherFeed(t *testing.T) {
	coll := numbered(t, 1)
	stalled, other := fromNow(t, coll, nil), fromNow(t, coll, bson.M{"n": 6000})
	stalled.q.Wait, stalled.q.Limit = time.Millisecond, 1000
	var want, got []row
	for feed, err := range byid.Tail[row](t.Context(), coll, stalled.q) {
		require.NoError(t, err)
		if got = append(got, feed.Items...); want == nil {
			result := begin[row](t.Context(), other)
			awaitWaiting(t, coll, 1)
			want = add(t, coll, numbers(1, 6001)...)
			requireItems(t, []row{{6000}}, result)
		} else if len(got) >= len(want) {
			break
		}
	}
	require.Equal(t, want, got)
	require.Zero(t, cursorsOn(t, coll))
}
