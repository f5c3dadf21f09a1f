//go:build slow

package byid_test

import (
	"context"
	"errors"
	"fmt"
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

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/byid"
	"github.com/objectid/objectid/internal/testenv/devserver"
	"github.com/objectid/objectid/internal/testenv/servertest"
)

func TestSlowAFeedThroughMongos(t *testing.T) {
	t.Parallel()
	uri := servertest.PrivateCluster(t) // It loses a shard at the end.
	client := servertest.Connect(t, uri)
	db, admin := client.Database("feed"), client.Database("admin")
	command := func(name string, value any, more ...bson.E) error {
		return admin.RunCommand(t.Context(), append(bson.D{{Key: name, Value: value}}, more...)).Err()
	}
	moveChunk := func(t *testing.T, ns string, id any, shard string) {
		assert.EventuallyWithT(t, func(t *assert.CollectT) { // A busy shard may refuse.
			assert.NoError(t, command("moveChunk", ns, bson.E{Key: "find", Value: bson.M{"_id": id}},
				bson.E{Key: "to", Value: shard}, bson.E{Key: "_waitForDelete", Value: true}))
		}, 3*time.Minute, 100*time.Millisecond)
	}
	// byRegion returns a collection whose region 0 is on one shard, and region 1 on the other.
	byRegion := func(t *testing.T, name string) *mongo.Collection {
		simple := bson.E{Key: "collation", Value: bson.M{"locale": "simple"}}
		require.NoError(t, command("shardCollection", "feed."+name, bson.E{Key: "key", Value: bson.M{"region": 1}}, simple))
		require.NoError(t, command("split", "feed."+name, bson.E{Key: "middle", Value: bson.M{"region": 1}}))
		require.NoError(t, command("moveChunk", "feed."+name, bson.E{Key: "find", Value: bson.M{"region": 1}}, bson.E{Key: "to", Value: "b"}))
		return db.Collection(name)
	}

	t.Run("a call with no Wait gets all that was written, even if the database is new", func(t *testing.T) {
		c := newConsumer(t, db.Collection("polled"), nil, 10)
		require.Empty(t, c.drain())
		require.NoError(t, command("enableSharding", "feed", bson.E{Key: "primaryShard", Value: "a"}))
		require.Equal(t, add(t, c.coll, 1, 2, 3), c.drain())

		fill(t, db.Collection("burst"), history(t, 100_000))
		require.Equal(t, add(t, c.coll, 4), c.drain())
	})

	t.Run("each cursor that is given while a shard gets its first chunk goes on", func(t *testing.T) {
		for round := range 4 {
			c := newConsumer(t, db.Collection(fmt.Sprint("first", round)), nil, 10)
			ns := "feed." + c.coll.Name()
			require.NoError(t, command("shardCollection", ns, bson.E{Key: "key", Value: bson.M{"_id": 1}}))
			c.drain()
			var mover sync.WaitGroup
			var moved atomic.Bool
			mover.Go(func() {
				defer moved.Store(true)
				for _, shard := range []string{"b", "a"} {
					moveChunk(t, ns, 0, shard)
				}
			})
			cursors := map[string]bool{}
			for !moved.Load() {
				cursors[c.call().Next] = true
			}
			mover.Wait()
			want := add(t, c.coll, 1)
			for c.q.Cursor = range cursors {
				require.Equal(t, want, c.drain())
			}
		}
	})

	t.Run("each insert comes once, in transactions across shards and while chunks move", func(t *testing.T) {
		require.NoError(t, command("shardCollection", "feed.orders", bson.E{Key: "key", Value: bson.M{"_id": 1}}))
		require.NoError(t, command("split", "feed.orders", bson.E{Key: "middle", Value: bson.M{"_id": objectid.All().Min()}}))
		moveChunk(t, "feed.orders", 1, "b")
		runModel(t, db.Collection("orders"), 1, func() {
			for _, move := range []struct {
				id    any
				shard string
			}{{objectid.New(), "b"}, {1, "a"}, {objectid.New(), "a"}, {1, "b"}} {
				time.Sleep(2 * time.Second)
				moveChunk(t, "feed.orders", move.id, move.shard)
			}
		})
	})

	t.Run("a transaction across shards that commits just before a page comes once", func(t *testing.T) {
		coll, inserted := byRegion(t, "across"), 0
		insertRows(t, coll, bson.M{"_id": 1000, "region": 0})
		c := newConsumer(t, servertest.Connect(t, uri, servertest.OnCommand(func(e *event.CommandStartedEvent) {
			if e.Command.Lookup("readConcern", "level").String() == `"snapshot"` && inserted < 40 {
				inserted += 2
				require.NoError(t, inTransaction(t.Context(), coll, func(ctx context.Context) error {
					_, err := coll.InsertMany(ctx, []bson.M{{"_id": inserted - 1, "n": inserted - 1, "region": 0}, {"_id": inserted, "n": inserted, "region": 1}})
					return err
				}))
			}
		})).Database("feed").Collection("across"), nil, 4)
		for i := range 40 {
			insertRows(t, coll, bson.M{"_id": float64(i) + 0.5, "region": 0})
		}
		rows := slices.DeleteFunc(append(c.drain(), c.drain()...), func(r row) bool { return r.N == 0 })
		require.ElementsMatch(t, rowsFor(numbers(1, inserted+1)), rows)
		require.Greater(t, inserted, 10)
	})

	t.Run("_ids that tie across shards come once or are named", func(t *testing.T) {
		caseless := options.CreateCollection().SetCollation(&options.Collation{Locale: "en", Strength: 2})
		require.NoError(t, db.CreateCollection(t.Context(), "names", caseless))
		coll := byRegion(t, "names")
		insertRows(t, coll, bson.M{"_id": "al", "region": 0}, bson.M{"_id": "bob", "region": 0}, bson.M{"_id": "Bob", "region": 1}, bson.M{"_id": "cy", "region": 1})
		_, pageErr := walk(t, coll, byid.PageQuery{Limit: 2, Sealer: byid.Unsealed})
		_, feedErr := newConsumer(t, coll, nil, 2).try(t.Context())
		for _, err := range []error{pageErr, feedErr} {
			require.Regexp(t, `(?i)_id "bob" and "bob" are equal`, err)
		}
		c := newConsumer(t, coll, nil, 3)
		feed := c.call()
		require.Equal(t, after(t, feed, 0), after(t, feed, 1), "it would pass the other Bob")
		require.ElementsMatch(t, rowsFor(numbers(0, 4)), append(feed.Items, c.drain()...))

		twins := insertRows(t, coll, bson.M{"_id": "di", "region": 0}, bson.M{"_id": "di", "region": 1})
		start := c.q.Cursor
		require.Equal(t, start, after(t, c.call(), 0))
		c = newConsumer(t, twins, nil, 1)
		c.q.Cursor = start
		_, err := c.try(t.Context())
		require.ErrorContains(t, err, `more documents have the _id "di"`)
	})

	t.Run("calls that are cancelled leave no cursor on either mongos", func(t *testing.T) {
		status, err := admin.RunCommand(t.Context(), bson.M{"serverStatus": 1}).Raw()
		require.NoError(t, err)
		second := servertest.Private(t, devserver.Mongos(status.Lookup("sharding", "configsvrConnectionString").StringValue()))
		first := strings.TrimSuffix(uri, "/?directConnection=true")
		coll := servertest.Connect(t, first+","+second.Addr, options.Client().SetMaxPoolSize(5)).Database("feed").Collection("polled")
		c := fromNow(t, coll, nil)
		for round := range 10 {
			ctx, cancel := context.WithCancel(t.Context())
			var results []<-chan reply[row]
			for range 20 {
				results = append(results, begin[row](ctx, c))
			}
			if round%2 == 0 {
				awaitWaiting(t, coll, 20)
			}
			time.Sleep(time.Duration(round) * 5 * time.Millisecond)
			cancel()
			for _, result := range results {
				require.ErrorIs(t, (<-result).err, context.Canceled)
			}
		}
		for _, mongos := range []string{uri, devserver.MongoURI(second.Addr)} {
			require.Zero(t, cursorsOn(t, servertest.Connect(t, mongos).Database("feed").Collection("polled")))
		}
	})

	t.Run("a feed survives movePrimary and resharding", func(t *testing.T) {
		moving := client.Database("moving")
		require.NoError(t, command("enableSharding", "moving", bson.E{Key: "primaryShard", Value: "b"}))
		for coll, move := range map[*mongo.Collection]func() error{
			moving.Collection("c"): func() error { return command("movePrimary", "moving", bson.E{Key: "to", Value: "a"}) },
			byRegion(t, "resharded"): func() error {
				return command("reshardCollection", "feed.resharded", bson.E{Key: "key", Value: bson.M{"n": 1}}, bson.E{Key: "numInitialChunks", Value: 1})
			},
		} {
			want := add(t, coll, 1, 2, 3)
			scanning, following := newConsumer(t, coll, nil, 1), newConsumer(t, coll, nil, 10)
			scanned, followed := scanning.call().Items, following.drain()
			want = append(want, add(t, coll, 4)...)
			require.NoError(t, move())
			want = append(want, add(t, coll, 5)...)
			if coll.Database() == moving && !servertest.AtLeast(t, client, 8) { // The server ends the stream.
				require.Eventually(t, func() bool {
					feed, err := following.try(t.Context())
					following.q.Cursor = feed.Next
					return errors.Is(err, byid.ErrExpired)
				}, time.Minute, 10*time.Millisecond)
				continue
			}
			require.ElementsMatch(t, want, append(scanned, scanning.drain()...), coll.Name())
			require.ElementsMatch(t, want, append(followed, following.drain()...), coll.Name())
		}
	})

	t.Run("a cursor from before a shard was removed has expired", func(t *testing.T) {
		require.NoError(t, db.Drop(t.Context()))
		require.NoError(t, command("enableSharding", "feed", bson.E{Key: "primaryShard", Value: "a"}))
		c := newConsumer(t, byRegion(t, "shrunk"), nil, 10)
		c.drain()
		insertRows(t, c.coll, bson.M{"region": 0}, bson.M{"region": 1})
		require.Eventually(t, func() bool {
			reply, _ := admin.RunCommand(t.Context(), bson.M{"removeShard": "b"}).Raw()
			return reply.Lookup("state").String() == `"completed"`
		}, 2*time.Minute, time.Second)
		_, err := c.try(t.Context())
		require.ErrorIs(t, err, byid.ErrExpired)
		c.q.Cursor = ""
		require.Len(t, c.drain(), 2)
	})
}
