package byid_test

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"golang.org/x/sync/errgroup"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/byid"
)

// The model has several clients follow a collection beside a crowd of writers, each in every way
// that one cursor can be used. What they got is compared with the writers' ledger.

// An entry is a document of the model's. Its version rises with each update.
type entry struct{ N, Tenant, Version int }

// A crowd is several writers, who insert entries of four tenants under _ids of every kind. Some commit
// late, and one keeps changing a field that an index on the tenant includes.
type crowd struct {
	last    atomic.Int64
	stop    context.CancelFunc
	writers sync.WaitGroup

	mu     sync.Mutex
	ledger map[int]bool // each insert that was tried, and whether it was acknowledged
}

func startCrowd(t *testing.T, coll *mongo.Collection, seed uint64) *crowd {
	addIndex(t, coll, sortBy("tenant", "version"), nil)
	ctx, stop := context.WithCancel(t.Context())
	c := &crowd{stop: stop, ledger: map[int]bool{}}
	t.Cleanup(c.end)
	insert := func(rng *rand.Rand, n int, write func(docs []bson.M) error) {
		var docs []bson.M
		for range n {
			n := int(c.last.Add(1))
			old, _ := objectid.NewAt(time.Unix(rng.Int64N(1e9), 0))
			var random objectid.ID
			binary.BigEndian.PutUint64(random[:], rng.Uint64())
			ids := []any{objectid.New(), objectid.New(), old, random, n, fmt.Sprint("s", n), bson.M{"k": n}, bson.DateTime(n)}
			docs = append(docs, bson.M{"_id": ids[rng.IntN(len(ids))], "n": n, "tenant": n % 4, "version": 0})
		}
		err := write(docs)
		c.mu.Lock()
		defer c.mu.Unlock()
		for _, doc := range docs {
			c.ledger[doc["n"].(int)] = err == nil
		}
	}
	plainly := func(docs []bson.M) error {
		_, err := coll.InsertMany(t.Context(), docs)
		return err
	}
	atOnce := func(delay time.Duration) func([]bson.M) error {
		return func(docs []bson.M) error {
			return inTransaction(t.Context(), coll, func(ctx context.Context) error {
				defer time.Sleep(delay)
				_, err := coll.InsertMany(ctx, docs)
				return err
			})
		}
	}
	insert(rand.New(rand.NewPCG(seed, 0)), 200, plainly)
	for i, write := range []func(*rand.Rand){
		func(rng *rand.Rand) { insert(rng, 1+rng.IntN(3), plainly) },
		func(rng *rand.Rand) { insert(rng, 4, atOnce(0)) },
		func(rng *rand.Rand) { insert(rng, 4, atOnce(time.Duration(rng.IntN(200))*time.Millisecond)) },
		func(rng *rand.Rand) { // If an update fails, the collection still says which version is the latest.
			from := rng.Int64N(c.last.Load())
			_, _ = coll.UpdateMany(t.Context(), bson.M{"n": bson.M{"$gt": from, "$lt": from + 4}}, bson.M{"$inc": bson.M{"version": 1}})
		},
	} {
		c.writers.Go(func() {
			for rng := rand.New(rand.NewPCG(seed, uint64(1+i))); ctx.Err() == nil; time.Sleep(time.Duration(rng.IntN(80)) * time.Millisecond) {
				write(rng)
			}
		})
	}
	return c
}

func (c *crowd) end() {
	c.stop()
	c.writers.Wait()
}

// A modelClient keeps a cursor, and what it has been given up to there.
type modelClient struct {
	*rand.Rand
	coll    *mongo.Collection
	q       byid.FeedQuery
	tenants []int
	times   map[int]int // how often each entry came
	latest  map[int]entry
}

// step makes one call. It may lose the reply, or keep only some of it.
func (c *modelClient) step(ctx context.Context, t *testing.T) error {
	c.q.Limit, c.q.Wait = 1+c.IntN(40), time.Duration(c.IntN(3))*100*time.Millisecond
	if c.IntN(6) == 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Duration(c.IntN(20_000))*time.Microsecond)
		defer cancel()
	}
	if c.IntN(8) == 0 && c.q.Cursor != "" { // A replica of an earlier release has answered.
		c.q.Cursor = editCursor(t, c.q.Cursor, withoutOrigin)
	}
	if c.IntN(2) == 0 {
		feed, err := byid.Follow[entry](ctx, c.coll, c.q)
		if err == nil && c.IntN(6) > 0 {
			_, err = c.keep(feed)
		}
		return err
	}
	c.q.Wait++
	for feed, err := range byid.Tail[entry](ctx, c.coll, c.q) {
		if err != nil {
			return err
		}
		if whole, err := c.keep(feed); !whole || err != nil || c.IntN(4) == 0 {
			return err
		}
	}
	return errors.New("Tail ended by itself")
}

func (c *modelClient) keep(feed byid.Feed[entry]) (whole bool, err error) {
	items := feed.Items
	if c.q.Cursor = feed.Next; len(items) > 0 && c.IntN(4) == 0 {
		items = items[:1+c.IntN(len(items))]
		c.q.Cursor, err = feed.After(len(items) - 1)
	}
	for _, e := range items {
		if e.Version < c.latest[e.N].Version {
			err = fmt.Errorf("%w: %v came after %v", errModel, e, c.latest[e.N])
		}
		c.times[e.N]++
		c.latest[e.N] = e
	}
	return c.q.Cursor == feed.Next, err
}

var errModel = errors.New("the feed is wrong")

// wants returns those of entries that c's filter matches.
func (c *modelClient) wants(entries []entry) map[int]entry {
	want := map[int]entry{}
	for _, e := range entries {
		if slices.Contains(c.tenants, e.Tenant) {
			want[e.N] = e
		}
	}
	return want
}

func (c *modelClient) has(want map[int]entry) bool {
	for n, e := range want {
		if c.times[n] == 0 || c.q.Updates && c.latest[n] != e {
			return false
		}
	}
	return true
}

// runModel has clients come at different times and follow coll beside a crowd, until trouble has returned.
func runModel(t *testing.T, coll *mongo.Collection, seed uint64, trouble func()) {
	crowd := startCrowd(t, coll, seed)
	var final atomic.Pointer[[]entry]
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	var clients errgroup.Group
	t.Cleanup(func() { _ = clients.Wait() }) // in case the test ends early
	for i, kind := range []struct {
		filter  any
		tenants []int
		updates bool
	}{
		{bson.M{"tenant": 0}, []int{0}, false},
		{bson.M{"tenant": 0}, []int{0}, false},
		{bson.M{"tenant": 1}, []int{1}, false},
		{bson.M{"tenant": 2}, []int{2}, false},
		{bson.M{"tenant": bson.M{"$gt": 2}}, []int{3}, false},
		{bson.M{"$expr": bson.M{"$eq": bson.A{"$tenant", 3}}}, []int{3}, false},
		{nil, []int{0, 1, 2, 3}, false},
		{bson.M{"tenant": 1}, []int{1}, true},
		{bson.M{"tenant": bson.M{"$in": bson.A{2, 3}}}, []int{2, 3}, true},
	} {
		c := &modelClient{
			rand.New(rand.NewPCG(seed, uint64(100+i))), coll, byid.FeedQuery{Filter: kind.filter, Updates: kind.updates, Sealer: byid.Unsealed},
			kind.tenants, map[int]int{}, map[int]entry{},
		}
		clients.Go(func() error {
			time.Sleep(time.Duration(c.IntN(1000)) * time.Millisecond)
			var last error
			for further := 3; further > 0; { // The further calls would show a late repeat.
				if last = c.step(ctx, t); errors.Is(last, byid.ErrExpired) || errors.Is(last, byid.ErrBadQuery) || errors.Is(last, errModel) || ctx.Err() != nil {
					return fmt.Errorf("client %d, with %d entries: %w", i, len(c.times), cmp.Or(last, ctx.Err()))
				}
				if entries := final.Load(); entries != nil && c.has(c.wants(*entries)) {
					further--
				}
			}
			assert.Len(t, c.times, len(c.wants(*final.Load())), "client %d", i)
			maps.DeleteFunc(c.times, func(_, times int) bool { return times == 1 || c.q.Updates })
			assert.Empty(t, c.times, "client %d got these more than once", i)
			return nil
		})
	}
	trouble()
	crowd.end()

	var entries []entry
	cursor, err := coll.Find(ctx, bson.M{}, options.Find().SetHint(bson.M{"_id": 1}))
	require.NoError(t, err)
	require.NoError(t, cursor.All(ctx, &entries))
	for _, e := range entries {
		require.Contains(t, crowd.ledger, e.N)
		delete(crowd.ledger, e.N)
	}
	require.NotContains(t, slices.Collect(maps.Values(crowd.ledger)), true, "the server lost an insert that it had acknowledged")
	final.Store(&entries)
	require.NoError(t, clients.Wait())
	t.Logf("%d entries", len(entries))
}

var feedSeeds = flag.Uint64("feedseeds", 2, "how many random histories the feed's model tries")

func TestEachInsertComesOnceHoweverAFeedIsRead(t *testing.T) {
	for seed := range *feedSeeds {
		coll := plainCollection(t)
		if seed%2 == 1 { // which has no snapshots before MongoDB 8.0, and takes no transactions
			require.NoError(t, coll.Database().CreateCollection(t.Context(), "c", options.CreateCollection().SetCapped(true).SetSizeInBytes(1<<30)))
		}
		runModel(t, coll, seed, func() { time.Sleep(3 * time.Second) })
	}
}
