package byid_test

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"hash/crc32"
	"maps"
	"slices"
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
func add(tb testing.TB, coll *mongo.Collection, numbers ...int) []row {
	tb.Helper()
	require.NoError(tb, insertNumbers(tb.Context(), coll, numbers))
	return rowsFor(numbers)
}

// addAtOnce is add in a transaction, whose inserts all have one time.
func addAtOnce(tb testing.TB, coll *mongo.Collection, numbers ...int) []row {
	tb.Helper()
	require.NoError(tb, inTransaction(tb.Context(), coll, func(ctx context.Context) error { return insertNumbers(ctx, coll, numbers) }))
	return rowsFor(numbers)
}

func insertNumbers(ctx context.Context, coll *mongo.Collection, numbers []int) error {
	docs := make([]bson.M, len(numbers))
	for i, n := range numbers {
		docs[i] = bson.M{"_id": -n, "n": n}
	}
	_, err := coll.InsertMany(ctx, docs)
	return err
}

func inTransaction(ctx context.Context, coll *mongo.Collection, f func(context.Context) error) error {
	return coll.Database().Client().UseSession(ctx, func(ctx context.Context) error {
		_, err := mongo.SessionFromContext(ctx).WithTransaction(ctx, func(ctx context.Context) (any, error) { return nil, f(ctx) })
		return err
	})
}

func rowsFor(numbers []int) (rows []row) {
	for _, n := range numbers {
		rows = append(rows, row{n})
	}
	return rows
}

func after[T any](tb testing.TB, feed byid.Feed[T], i int) string {
	tb.Helper()
	cursor, err := feed.After(i)
	require.NoError(tb, err)
	return cursor
}

// editCursor changes the fields of an unsealed cursor.
func editCursor(tb testing.TB, cursor string, edit func(bson.M)) string {
	data, err := byid.Unsealed.Open(cursor)
	assert.NoError(tb, err)
	var place bson.M
	assert.NoError(tb, bson.Unmarshal(data[17:], &place))
	edit(place)
	doc, err := bson.Marshal(place)
	assert.NoError(tb, err)
	cursor, _ = byid.Unsealed.Seal(append(binary.BigEndian.AppendUint32(data[:13], crc32.ChecksumIEEE(doc)), doc...))
	return cursor
}

// withoutOrigin leaves only the fields that bafbdb6 writes.
func withoutOrigin(place bson.M) {
	maps.DeleteFunc(place, func(key string, _ any) bool { return key != "token" && key != "time" && key != "scanned" })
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

func TestAnInsertThatAPageSeesEarlyComesOnce(t *testing.T) {
	coll, next := plainCollection(t), 1
	want := add(t, coll, 10, 20, 30, 40, 50, 60)
	c := newConsumer(t, servertest.Reopen(t, coll, servertest.OnCommand(func(e *event.CommandStartedEvent) {
		if e.Command.Lookup("readConcern", "level").String() == `"snapshot"` && next < 10 {
			want = append(want, add(t, coll, 60+next, 50+next, 30+next, next)...)
			next++
		}
	})), nil, 5)
	rows := c.drain()
	require.ElementsMatch(t, want, rows)
}

func TestAFirstCallWaitsForNoTimeThatOnlyAFailedWriteReached(t *testing.T) {
	coll := plainCollection(t)
	want := add(t, coll, 1)
	var reads int
	c := newConsumer(t, servertest.Reopen(t, coll, servertest.OnCommand(func(e *event.CommandStartedEvent) {
		var asked, written bson.Timestamp
		if asked.T, asked.I, _ = e.Command.Lookup("readConcern", "afterClusterTime").TimestampOK(); !asked.IsZero() {
			hello, err := coll.Database().RunCommand(t.Context(), bson.M{"hello": 1}).Raw()
			require.NoError(t, err)
			written.T, written.I = hello.Lookup("lastWrite", "majorityOpTime", "ts").Timestamp()
			require.False(t, asked.After(written))
			reads++
		}
	})), nil, 5)
	require.True(t, mongo.IsDuplicateKeyError(insertNumbers(t.Context(), coll, []int{1})))
	require.Equal(t, want, c.drain())
	require.Positive(t, reads)
}

func TestAfterGoesOnFromEachItem(t *testing.T) {
	coll := plainCollection(t)
	add(t, coll, 1, 2, 3, 4, 5, 6)
	c := newConsumer(t, coll, nil, 2)
	c.call()
	addAtOnce(t, coll, 8, 7, 0)
	c.q.Limit = 100
	feed := c.call()
	require.Equal(t, rowsFor([]int{8, 7, 4, 3, 2, 1, 0}), feed.Items)
	for i := range feed.Items {
		c.q.Cursor = after(t, feed, i)
		require.Equal(t, feed.Items[i+1:], append([]row{}, c.drain()...))
	}
	for _, i := range []int{-1, len(feed.Items)} {
		_, err := feed.After(i)
		require.ErrorContains(t, err, "with 7 items")
	}
}

func TestUpdatesGiveADocumentAsItIsByThen(t *testing.T) {
	coll := plainCollection(t)
	add(t, coll, 1, 2, 3, 4)
	with, without := newConsumer(t, coll, bson.M{"n": bson.M{"$gt": 1}}, 10), newConsumer(t, coll, nil, 10)
	with.q.Updates = true
	with.drain()
	without.drain()
	set := func(id, n int) mongo.WriteModel {
		return mongo.NewUpdateOneModel().SetFilter(bson.M{"_id": -id}).SetUpdate(bson.M{"$set": bson.M{"n": n}})
	}
	_, err := coll.BulkWrite(t.Context(), []mongo.WriteModel{
		set(2, 20), set(1, 10), set(2, 21), set(4, 0),
		mongo.NewReplaceOneModel().SetFilter(bson.M{"_id": -3}).SetReplacement(bson.M{"n": 30}),
	})
	require.NoError(t, err)
	require.Equal(t, []row{{10}, {21}, {30}}, with.drain())
	require.Empty(t, without.drain())
}

func TestTheItemsOfAPartShareNoMemory(t *testing.T) {
	type item struct {
		Bytes []byte
		Doc   bson.Raw
		Value bson.RawValue
		Any   any
	}
	coll := plainCollection(t)
	for _, text := range []string{"one", "two", strings.Repeat("long", 5000)} {
		insertRows(t, coll, bson.M{"bytes": []byte(text), "doc": bson.M{"text": text}, "value": text, "any": []byte(text)})
	}
	cursor, err := coll.Find(t.Context(), bson.M{})
	require.NoError(t, err)
	var want []item
	require.NoError(t, cursor.All(t.Context(), &want))
	feed, err := byid.Follow[item](t.Context(), coll, byid.FeedQuery{Limit: 3, Sealer: byid.Unsealed})
	require.NoError(t, err)
	require.Equal(t, want, feed.Items)
}

func TestADocumentThatCannotBeDecodedIsNamedAfterThoseBeforeIt(t *testing.T) {
	for _, scanned := range []bool{true, false} {
		c := newConsumer(t, plainCollection(t), nil, 10)
		if !scanned {
			c.drain()
		}
		_, err := c.coll.InsertMany(t.Context(), []bson.M{{"_id": "a", "n": 1}, {"_id": "b\n", "n": "two"}, {"_id": "c", "n": 3}})
		require.NoError(t, err)
		feed := c.call()
		require.Equal(t, []any{[]row{{1}}, true}, []any{feed.Items, feed.More})
		_, feedErr := c.try(t.Context())
		require.ErrorContains(t, feedErr, "Follow[bson.Raw] whose Limit is 1")
		_, pageErr := walk(t, c.coll, byid.PageQuery{Limit: 10, Sealer: byid.Unsealed})
		for _, err := range []error{feedErr, pageErr} {
			require.ErrorContains(t, err, `the document with _id "b\n"`)
		}

		past := c.q
		past.Limit = 1
		raw, err := byid.Follow[bson.Raw](t.Context(), c.coll, past)
		require.NoError(t, err)
		c.q.Cursor = raw.Next
		require.Equal(t, []row{{3}}, c.drain())
	}
}

func TestAnIDThatIsTooLongForACursorIsNamed(t *testing.T) {
	coll := plainCollection(t)
	if !servertest.AtLeast(t, coll.Database().Client(), 7) {
		t.Skip("this server's resume tokens are shorter, so the cursor fits")
	}
	c := newConsumer(t, coll, nil, 1)
	c.q.Sealer = sealer(t, "cursor", 1)
	c.drain()
	insertRows(t, coll, bson.M{"_id": strings.Repeat("a", 4000)}, bson.M{"_id": strings.Repeat("b", 6000)}, bson.M{"_id": "c"})
	require.Equal(t, []row{{0}}, c.call().Items)
	_, err := c.try(t.Context())
	require.Regexp(t, `the _id "b+"\.\.\. has 6005 bytes`, err)
	c.q.Limit = 2
	require.Equal(t, []row{{1}, {2}}, c.drain())
}

func TestNoCollationTiesStringsThatAreTakenToDiffer(t *testing.T) {
	db, alphabet := servertest.Database(t), strings.Split("0123456789abcdefghijklmnopqrstuvwxyzAZ-", "")
	words := append(slices.Clone(alphabet), "ccs", "cscs", "ggy", "gygy", "ssz", "szsz", "ddz", "dzdz", "aa", "å", "ae", "ä", "01", "-a")
	for _, locale := range []string{"en", "da", "de@collation=phonebook", "et", "fi@collation=traditional", "hu", "lt", "lv", "sv", "tr"} {
		coll := db.Collection(objectid.New().Hex())
		var docs []bson.M
		for _, word := range words {
			docs = append(docs, bson.M{"word": word})
		}
		insertRows(t, coll, docs...)
		loosest := &options.Collation{Locale: locale, Strength: 1, CaseFirst: "off", NumericOrdering: true, Alternate: "shifted"}
		cursor, err := coll.Aggregate(t.Context(), bson.A{bson.M{"$group": bson.M{"_id": "$word", "words": bson.M{"$push": "$word"}}}}, options.Aggregate().SetCollation(loosest))
		require.NoError(t, err)
		var groups []struct{ Words []string }
		require.NoError(t, cursor.All(t.Context(), &groups))
		require.Less(t, len(groups), len(words))
		for _, g := range groups {
			for _, a := range g.Words {
				require.False(t, slices.ContainsFunc(g.Words, func(b string) bool { return byid.StringsAlwaysDiffer(a, b) }), "%s: %q", locale, g.Words)
			}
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
	refused(func(c *consumer) { c.q.Updates = true })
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
	good = scoped
	refused(func(c *consumer) { c.q.Updates = true })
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
		require.Regexp(t, `^\{"token": \{"_data": "\w+"\},"time": \{"\$timestamp":\{"t":\d{10},"i":\d+\}\}`+scanned+`,"uuid": "\w{32}","term": \S+\}$`, doc.String())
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
		rows := c.drain()
		hang("off")
		writer.Wait()
		require.Equal(t, []row{{1}, {2}}, append(rows, c.drain()...))
	})

	t.Run("the caller's deadline counts, and not the client's", func(t *testing.T) {
		c := midScan(t)
		c.coll = servertest.Connect(t, uri, options.Client().SetTimeout(300*time.Millisecond)).Database("d").Collection(c.coll.Name())
		slowly := bson.M{"failCommands": bson.A{"getMore"}, "blockConnection": true, "blockTimeMS": 600}
		servertest.FailNext(t, admin, slowly)
		_, err := c.try(t.Context())
		require.ErrorContains(t, err, "needs a longer deadline")
		assert.Eventually(t, func() bool { return openCursors() == 0 }, 10*time.Second, 10*time.Millisecond)

		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		servertest.FailNext(t, admin, slowly)
		feed, err := c.try(ctx)
		require.NoError(t, err)
		require.Equal(t, []row{{4}, {1}}, feed.Items)
	})

	t.Run("the scan does without a snapshot", func(t *testing.T) {
		c := newConsumer(t, client.Database("d").Collection("old"), nil, 5)
		add(t, c.coll, 1)
		servertest.FailNext(t, admin, bson.M{"failCommands": bson.A{"find"}, "errorCode": 72})
		require.Equal(t, []row{{1}}, c.call().Items)
	})
}
