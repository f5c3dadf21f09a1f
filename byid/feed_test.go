package byid_test

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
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
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"go.mongodb.org/mongo-driver/v2/mongo/writeconcern"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/byid"
	"github.com/objectid/objectid/internal/testenv/devserver"
	"github.com/objectid/objectid/internal/testenv/servertest"
)

// A consumer keeps nothing between calls but its query, which holds the cursor.
type consumer struct {
	testing.TB
	coll *mongo.Collection
	q    byid.FeedQuery
}

func newConsumer(tb testing.TB, coll *mongo.Collection, filter any, limit int) *consumer {
	return &consumer{tb, coll, byid.FeedQuery{Filter: filter, Limit: limit, Sealer: byid.Unsealed}}
}

func (c *consumer) try(ctx context.Context) (byid.Feed[row], error) {
	c.Helper()
	feed, err := byid.Follow[row](ctx, c.coll, c.q)
	require.NotNil(c, feed.Items)
	require.LessOrEqual(c, len(feed.Items), c.q.Limit)
	if err != nil {
		require.Equal(c, byid.Feed[row]{Items: []row{}, Next: c.q.Cursor}, feed)
	}
	c.q.Cursor = feed.Next
	return feed, err
}

func (c *consumer) call() byid.Feed[row] {
	c.Helper()
	feed, err := c.try(c.Context())
	require.NoError(c, err)
	require.NotEmpty(c, feed.Next)
	return feed
}

// drain calls for as long as there is more.
func (c *consumer) drain() (rows []row) {
	c.Helper()
	for more := true; more; {
		feed := c.call()
		rows, more = append(rows, feed.Items...), feed.More
	}
	return rows
}

// add inserts a row with each number, one after the other, under falling _ids.
func add(tb testing.TB, coll *mongo.Collection, numbers ...int) (rows []row) {
	tb.Helper()
	docs := make([]bson.M, len(numbers))
	for i, n := range numbers {
		docs[i], rows = bson.M{"_id": -n, "n": n}, append(rows, row{n})
	}
	_, err := coll.InsertMany(tb.Context(), docs)
	require.NoError(tb, err)
	return rows
}

func numbers(from, to int) (all []int) {
	for n := from; n < to; n++ {
		all = append(all, n)
	}
	return all
}

func TestAFeedGivesWhatExistsAndThenEachInsertInOrder(t *testing.T) {
	for _, limit := range []int{1, 3, 100} {
		coll := plainCollection(t)
		add(t, coll, 1, 2, 3, 4, 5, 6)
		odd := bson.M{"n": bson.M{"$mod": bson.A{2, 1}}}
		c, late := newConsumer(t, coll, odd, limit), newConsumer(t, coll, odd, limit)
		late.q.SkipExisting = true
		require.Equal(t, []row{{5}, {3}, {1}}, c.drain())
		require.Empty(t, late.drain())

		add(t, coll, 9, 8, 13, 7, 11, 10, 15)
		_, err := coll.BulkWrite(t.Context(), []mongo.WriteModel{
			mongo.NewDeleteOneModel().SetFilter(bson.M{"n": 11}),
			mongo.NewUpdateOneModel().SetFilter(bson.M{"n": 2}).SetUpdate(bson.M{"$set": bson.M{"n": 21}}),
			mongo.NewUpdateOneModel().SetFilter(bson.M{"n": 10}).SetUpdate(bson.M{"$set": bson.M{"n": 101}}),
			mongo.NewUpdateOneModel().SetFilter(bson.M{"n": 17}).SetUpdate(bson.M{"$set": bson.M{"x": 1}}).SetUpsert(true),
		})
		require.NoError(t, err)
		for _, c := range []*consumer{c, late} {
			require.Equal(t, []row{{9}, {13}, {7}, {101}, {15}, {17}}, c.drain())
			require.Empty(t, c.drain())
		}
	}
}

func TestAFeedPassesOverManyInsertsInOneCall(t *testing.T) {
	coll := plainCollection(t)
	c := newConsumer(t, coll, bson.M{"n": bson.M{"$gte": 300}}, 2)
	c.drain()
	add(t, coll, numbers(0, 1000)...)
	var rows []row
	for calls := 0; len(rows) < 6; calls++ {
		require.Less(t, calls, 10)
		feed := c.call()
		require.True(t, feed.More)
		rows = append(rows, feed.Items...)
	}
	require.Equal(t, []row{{300}, {301}, {302}, {303}, {304}, {305}}, rows[:6])
}

func TestAFeedTakesTheFiltersThatFindTakes(t *testing.T) {
	for _, filter := range []bson.M{{"$text": bson.M{"$search": "teapot"}}, {"$where": "this.note == 'teapot'"}} {
		for _, coll := range []*mongo.Collection{plainCollection(t), clusteredCollection(t)} {
			addIndex(t, coll, bson.D{{Key: "note", Value: "text"}}, nil)
			c := newConsumer(t, coll, filter, 5)
			for range 2 {
				insertRows(t, coll, bson.M{"note": "cup"}, bson.M{"note": "teapot"})
				require.Equal(t, []row{{1}}, c.drain())
			}
		}
	}
}

func TestAWaitingCallReturnsAtTheFirstItemThatMatches(t *testing.T) {
	coll := plainCollection(t)
	add(t, coll, 0)
	c := newConsumer(t, coll, bson.M{"n": 2}, 5)
	c.q.Wait = 100 * time.Millisecond
	start := time.Now()
	first := c.call()
	require.Empty(t, first.Items)
	require.False(t, first.More)
	require.GreaterOrEqual(t, time.Since(start), c.q.Wait)

	add(t, coll.Database().Collection("other"), 0)
	require.NotEqual(t, first.Next, c.call().Next, "a quiet feed moves on")

	waits := 0
	c.q.Wait, c.coll = time.Hour, onCommand(t, coll, "getMore", func() {
		if waits++; waits <= 2 {
			add(t, coll, waits)
		}
	})
	require.Equal(t, []row{{2}}, c.call().Items)
}

// onCommand returns coll on a client that calls f before each command with the given name.
func onCommand(tb testing.TB, coll *mongo.Collection, name string, f func()) *mongo.Collection {
	return servertest.Reopen(tb, coll, servertest.OnCommand(func(e *event.CommandStartedEvent) {
		if e.CommandName == name {
			f()
		}
	}))
}

// A crowd is several writers, who insert rows of two tenants under _ids of every kind. Some commit
// late, and one keeps changing a field that an index on the tenant includes.
type crowd struct {
	last    atomic.Int64
	stop    context.CancelFunc
	writers sync.WaitGroup
}

func startCrowd(t *testing.T, coll *mongo.Collection) *crowd {
	addIndex(t, coll, sortBy("tenant", "touched"), nil)
	ctx, stop := context.WithCancel(t.Context())
	c := &crowd{stop: stop}
	t.Cleanup(c.end)
	newRow := func(rng *rand.Rand) bson.M {
		n := c.last.Add(1)
		old, _ := objectid.NewAt(time.Unix(rng.Int64N(1e9), 0))
		var random objectid.ID
		binary.BigEndian.PutUint64(random[:], rng.Uint64())
		ids := []any{objectid.New(), objectid.New(), old, random, n, fmt.Sprint("s", n), bson.M{"k": n}, bson.DateTime(n)}
		return bson.M{"_id": ids[rng.IntN(len(ids))], "n": n, "tenant": n % 2, "touched": 0}
	}
	// The writers ignore errors, since what counts is what ends up in the collection.
	for seed, write := range []func(*rand.Rand){
		func(rng *rand.Rand) { _, _ = coll.InsertOne(t.Context(), newRow(rng)) },
		func(rng *rand.Rand) {
			_, _ = coll.InsertMany(t.Context(), []bson.M{newRow(rng), newRow(rng), newRow(rng)})
		},
		func(rng *rand.Rand) {
			_ = coll.Database().Client().UseSession(t.Context(), func(ctx context.Context) error {
				_, err := mongo.SessionFromContext(ctx).WithTransaction(ctx, func(ctx context.Context) (any, error) {
					defer time.Sleep(time.Duration(rng.IntN(200)) * time.Millisecond)
					return coll.InsertMany(ctx, []bson.M{newRow(rng), newRow(rng), newRow(rng), newRow(rng)})
				})
				return err
			})
		},
		func(rng *rand.Rand) {
			recent := bson.M{"tenant": 1, "n": bson.M{"$gt": c.last.Load() - 50}}
			_, _ = coll.UpdateMany(t.Context(), recent, bson.M{"$set": bson.M{"touched": rng.IntN(1000)}})
		},
	} {
		c.writers.Go(func() {
			for rng := rand.New(rand.NewPCG(uint64(seed), 0)); ctx.Err() == nil; time.Sleep(5 * time.Millisecond) {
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

// requireNoneMissed follows one tenant's rows beside a crowd, while trouble runs. The consumer is
// killed at random: it loses a reply, and makes the same call again.
func requireNoneMissed(t *testing.T, coll *mongo.Collection, trouble func()) {
	crowd, rng := startCrowd(t, coll), rand.New(rand.NewPCG(1, 1))
	require.Eventually(t, func() bool { return crowd.last.Load() > 200 }, time.Minute, time.Millisecond)
	before := map[row]bool{}
	for _, r := range tenantsRows(t, coll) {
		before[r] = true
	}
	var troubled sync.WaitGroup
	var over atomic.Bool
	defer troubled.Wait()
	troubled.Go(func() {
		defer over.Store(true)
		trouble()
	})

	c, met := newConsumer(t, coll, bson.M{"tenant": 1}, 1), map[row]int{}
	var want []row
	var scanEnd int64
	for end := time.Now().Add(3 * time.Minute); want == nil || slices.ContainsFunc(want, func(r row) bool { return met[r] == 0 }); {
		require.True(t, time.Now().Before(end), "met %d of %d rows", len(met), len(want))
		if want == nil && over.Load() && scanEnd > 0 {
			crowd.end()
			want = tenantsRows(t, coll)
		}
		saved := c.q.Cursor
		c.q.Limit, c.q.Wait = 1+rng.IntN(60), time.Duration(rng.IntN(2))*20*time.Millisecond
		feed, err := c.try(t.Context())
		require.NotErrorIs(t, err, byid.ErrExpired)
		if err != nil || rng.IntN(5) == 0 {
			c.q.Cursor = saved
			continue
		}
		if scanEnd == 0 && !feed.More {
			scanEnd = crowd.last.Load()
		}
		for _, r := range feed.Items {
			met[r]++
		}
	}
	require.Len(t, met, len(want))
	for r, times := range met {
		duringScan := !before[r] && int64(r.N) <= scanEnd
		require.True(t, times == 1 || times == 2 && duringScan, "%v came %d times", r, times)
	}
	t.Logf("%d rows", len(want))
}

func tenantsRows(t *testing.T, coll *mongo.Collection) (rows []row) {
	cursor, err := coll.Find(t.Context(), bson.M{"tenant": 1}, options.Find().SetHint(bson.M{"_id": 1}))
	require.NoError(t, err)
	require.NoError(t, cursor.All(t.Context(), &rows))
	return rows
}

func TestAFeedMissesNothingBesideWriters(t *testing.T) {
	requireNoneMissed(t, plainCollection(t), func() { time.Sleep(2 * time.Second) })
}

func TestAFeedMissesNothingBesideUpdatesOfAnIndexedField(t *testing.T) {
	const n = 10_000
	coll := plainCollection(t)
	addIndex(t, coll, sortBy("tenant", "touched"), nil)
	behind := newConsumer(t, coll, bson.M{"tenant": 1}, n)
	behind.drain()
	// The tenant's rows come last, so that its index looks better to the server than that of _id.
	docs := make([]bson.M, n)
	for i := range docs {
		docs[i] = bson.M{"_id": i, "tenant": i / (n * 6 / 10), "touched": 0}
	}
	insertRows(t, coll, docs...)
	touch(t, coll, n)
	for range *walks {
		for _, cursor := range []string{"", behind.q.Cursor} {
			c := newConsumer(t, coll, bson.M{"tenant": 1}, n)
			c.q.Cursor = cursor
			require.Equal(t, n*4/10, len(c.drain()))
		}
	}
}

func TestAFeedsCursorOpensOnlyWhereItWasMade(t *testing.T) {
	coll, now := numbered(t, 3), time.Now()
	good := newConsumer(t, coll, bson.M{"at": bson.M{"$ne": now}, "x": bson.M{"$not": bson.M{"$gt": objectid.MinAt(now)}}}, 1)
	good.call()
	refused := func(change func(*consumer)) {
		t.Helper()
		c := *good
		change(&c)
		_, err := c.try(t.Context())
		require.ErrorIs(t, err, byid.ErrBadQuery)
	}
	refused(func(c *consumer) { c.coll = coll.Database().Collection("other") })
	refused(func(c *consumer) { c.q.Filter = nil })
	refused(func(c *consumer) {
		c.q.Filter = bson.M{"at": bson.M{"$ne": now.Add(time.Hour)}, "x": bson.M{"$not": bson.M{"$gt": objectid.MinAt(now)}}}
	})
	refused(func(c *consumer) {
		c.q.Filter = bson.M{"at": bson.M{"$ne": now}, "x": bson.M{"$not": bson.M{"$gt": objectid.MaxAt(now)}}}
	})
	refused(func(c *consumer) { c.q.Scope = "s" })
	refused(func(c *consumer) { c.q.Sealer = sealer(t, "cursor", 1) })
	refused(func(c *consumer) { c.q.Limit = 10_001 })
	refused(func(c *consumer) { c.q.Wait = -1 })
	for i := 1; i < len(good.q.Cursor); i++ {
		refused(func(c *consumer) { c.q.Cursor = c.q.Cursor[:i] })
		refused(func(c *consumer) { c.q.Cursor = c.q.Cursor[:i] + string(c.q.Cursor[i]^1) + c.q.Cursor[i+1:] })
	}

	list := byid.PageQuery{Filter: good.q.Filter, Limit: 1, Sealer: byid.Unsealed}
	refused(func(c *consumer) { c.q.Cursor = paginate(t, coll, list, "").Next })
	list.Cursor = good.q.Cursor
	_, err := walk(t, coll, list)
	require.ErrorIs(t, err, byid.ErrBadQuery)

	scoped := newConsumer(t, coll, bson.M{"n": 0}, 1)
	scoped.q.Scope = "s"
	scoped.drain()
	scoped.q.Filter = nil
	require.Equal(t, add(t, coll, 7), scoped.drain())
}

func TestFeedCursorsAreWrittenInFormatVersion1(t *testing.T) {
	coll := numbered(t, 2)
	list, err := bson.Marshal(bson.D{{Key: "db", Value: coll.Database().Name()}, {Key: "collection", Value: "c"}, {Key: "filter", Value: []byte{3, 0}}})
	require.NoError(t, err)
	digest, c := sha256.Sum256(list), newConsumer(t, coll, nil, 1)
	for _, scanned := range []string{`,"scanned": \{"\$numberInt":"0"\}`, ""} {
		data, err := byid.Unsealed.Open(c.call().Next)
		require.NoError(t, err)
		doc := bson.Raw(data[17:])
		require.Equal(t, binary.BigEndian.AppendUint32(append([]byte("feed\x01"), digest[:8]...), crc32.ChecksumIEEE(doc)), data[:17])
		require.Regexp(t, `^\{"token": \{"_data": "\w+"\},"time": \{"\$timestamp":\{"t":\d{10},"i":\d+\}\}`+scanned+`\}$`, doc.String())
	}
}

func TestAFeedExpiresWithItsCollection(t *testing.T) {
	for name, end := range map[string]func(*mongo.Collection) error{
		"drop":         func(coll *mongo.Collection) error { return coll.Drop(t.Context()) },
		"its database": func(coll *mongo.Collection) error { return coll.Database().Drop(t.Context()) },
		"$out": func(coll *mongo.Collection) error {
			_, err := coll.Aggregate(t.Context(), bson.A{bson.M{"$out": coll.Name()}})
			return err
		},
		"rename": func(coll *mongo.Collection) error {
			db := coll.Database()
			command := bson.D{{Key: "renameCollection", Value: db.Name() + ".c"}, {Key: "to", Value: db.Name() + ".d"}}
			return db.Client().Database("admin").RunCommand(t.Context(), command).Err()
		},
	} {
		coll := numbered(t, 3)
		scanning, following := newConsumer(t, coll, nil, 1), newConsumer(t, coll, nil, 1)
		scanning.call()
		following.drain()
		require.NoError(t, end(coll))
		add(t, coll, 7)
		for _, c := range []*consumer{scanning, following, following} {
			_, err := c.try(t.Context())
			require.ErrorIs(t, err, byid.ErrExpired, name)
		}
	}
}

func TestAFeedNamesWhatItCannotFollow(t *testing.T) {
	t.Parallel()
	db := servertest.Database(t)
	require.NoError(t, db.CreateView(t.Context(), "view", "c", bson.A{}))
	require.NoError(t, db.CreateCollection(t.Context(), "series", options.CreateCollection().SetTimeSeriesOptions(options.TimeSeries().SetTimeField("at"))))
	standalone := servertest.Private(t, devserver.StartMongodWithLogin).Addr
	for cause, coll := range map[string]*mongo.Collection{
		"a view":              db.Collection("view"),
		"a time series":       db.Collection("series"),
		"a standalone server": servertest.Connect(t, "mongodb://root:secret@"+standalone).Database("d").Collection("c"),
		"the rights":          servertest.Connect(t, "mongodb://"+standalone).Database("d").Collection("c"),
		"collection is nil":   nil,
	} {
		_, err := newConsumer(t, coll, nil, 1).try(t.Context())
		require.ErrorContains(t, err, cause)
		require.NotErrorIs(t, err, byid.ErrBadQuery)
	}
}

func TestAFeedOnAFailingServer(t *testing.T) {
	t.Parallel()
	uri := devserver.MongoURI(servertest.Private(t, devserver.StartMongodWithFailPoints).Addr)
	admin := servertest.Connect(t, uri)
	var before atomic.Pointer[func(command string)]
	monitored := servertest.OnCommand(func(e *event.CommandStartedEvent) {
		if f := before.Load(); f != nil {
			(*f)(e.CommandName)
		}
	})
	client := servertest.Connect(t, uri, monitored)
	// midScan returns a consumer that has an insert to read from the stream, and then more to scan.
	midScan := func(t *testing.T) *consumer {
		before.Store(nil)
		c := newConsumer(t, client.Database("d").Collection(objectid.New().Hex()), nil, 2)
		add(t, c.coll, 1, 2, 3)
		require.Equal(t, []row{{3}, {2}}, c.call().Items)
		add(t, c.coll, 4)
		return c
	}
	openCursors := func() int64 {
		status, err := admin.Database("admin").RunCommand(t.Context(), bson.M{"serverStatus": 1}).Raw()
		require.NoError(t, err)
		return status.Lookup("metrics", "cursor", "open", "total").AsInt64()
	}

	for _, fault := range []string{"an error", "a cancellation"} {
		t.Run(fault+" at any command loses no place and leaves no cursor", func(t *testing.T) {
			for nth, reached := int32(1), true; reached; nth++ {
				c := midScan(t)
				ctx, cancel := context.WithCancel(t.Context())
				defer cancel()
				var commands atomic.Int32
				strike := func(command string) {
					if command == "killCursors" || commands.Add(1) != nth {
						return
					}
					if fault == "a cancellation" {
						cancel()
					} else {
						servertest.FailNext(t, admin, bson.M{"failCommands": bson.A{command}, "errorCode": 8})
					}
				}
				before.Store(&strike)
				feed, _ := c.try(ctx)
				reached = commands.Load() >= nth
				before.Store(nil)
				servertest.FailPoint(t, admin, "off", bson.M{})
				require.Zero(t, openCursors(), "command %d", nth)
				require.Equal(t, []row{{4}, {1}}, append(feed.Items, c.drain()...), "command %d", nth)
			}
		})
	}

	t.Run("a wait that ends with its context leaves no cursor", func(t *testing.T) {
		c := midScan(t)
		c.drain()
		c.q.Wait = time.Hour
		ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
		defer cancel()
		_, err := c.try(ctx)
		require.ErrorIs(t, err, context.DeadlineExceeded)
		require.NotContains(t, err.Error(), "behind")
		assert.Eventually(t, func() bool { return openCursors() == 0 }, 10*time.Second, 10*time.Millisecond)
	})

	t.Run("an insert that is in flight at the first call is not missed", func(t *testing.T) {
		c := newConsumer(t, client.Database("d").Collection("flight"), nil, 5)
		add(t, c.coll, 1)
		add(t, admin.Database("d").Collection("later"), 0)
		// The server stops after it has given the insert its time, and before it commits.
		hang := func(mode string) bson.Raw {
			reply, err := admin.Database("admin").RunCommand(t.Context(), bson.D{
				{Key: "configureFailPoint", Value: "hangAfterCollectionInserts"}, {Key: "mode", Value: mode}, {Key: "data", Value: bson.M{"collectionNS": "d.flight"}},
			}).Raw()
			assert.NoError(t, err)
			return reply
		}
		entered := hang("alwaysOn").Lookup("count").AsInt64() + 1
		var writer sync.WaitGroup
		writer.Go(func() {
			_, err := admin.Database("d").Collection("flight").InsertOne(t.Context(), bson.M{"n": 2})
			assert.NoError(t, err)
		})
		require.NoError(t, admin.Database("admin").RunCommand(t.Context(), bson.D{
			{Key: "waitForFailPoint", Value: "hangAfterCollectionInserts"}, {Key: "timesEntered", Value: entered}, {Key: "maxTimeMS", Value: 30_000},
		}).Err())
		add(t, admin.Database("d").Collection("later", options.Collection().SetWriteConcern(writeconcern.W1())), 1)
		writer.Go(func() {
			time.Sleep(300 * time.Millisecond) // for the call to begin
			hang("off")
		})
		rows := c.drain()
		writer.Wait()
		require.Subset(t, append(rows, c.drain()...), []row{{1}, {2}})
	})

	t.Run("the scan does without a snapshot", func(t *testing.T) {
		c := newConsumer(t, client.Database("d").Collection("old"), nil, 5)
		add(t, c.coll, 1)
		servertest.FailNext(t, admin, bson.M{"failCommands": bson.A{"find"}, "errorCode": 72})
		require.Equal(t, []row{{1}}, c.call().Items)
	})
}
