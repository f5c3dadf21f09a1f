//go:build slow

package byid_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"go.mongodb.org/mongo-driver/v2/mongo/writeconcern"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/byid"
	"github.com/objectid/objectid/internal/testenv/devserver"
	"github.com/objectid/objectid/internal/testenv/servertest"
)

// await calls until it has n rows, for up to a minute.
func (c *consumer) await(n int) (rows []row) {
	c.Helper()
	for end := time.Now().Add(time.Minute); len(rows) < n && time.Now().Before(end); {
		rows = append(rows, c.call().Items...)
	}
	return rows
}

func TestSlowAFeedOnThreeMembers(t *testing.T) {
	t.Parallel()
	quorum := servertest.Quorum(t, devserver.StartMongoQuorum)
	db := servertest.Connect(t, devserver.MongoQuorumURI(quorum.Addrs())).Database("shop")
	primary, err := quorum.Leader(t.Context())
	require.NoError(t, err)

	t.Run("an insert that has no majority at the first call is not missed", func(t *testing.T) {
		coll := db.Collection("early")
		add(t, coll, 1)
		secondaries := func(command bson.D) {
			for _, member := range quorum.Members {
				if admin := servertest.Connect(t, devserver.MongoURI(member.Addr)).Database("admin"); member != primary {
					assert.Eventually(t, func() bool { return admin.RunCommand(t.Context(), command).Err() == nil }, time.Minute, 100*time.Millisecond)
				}
			}
		}
		secondaries(bson.D{{Key: "fsync", Value: 1}, {Key: "lock", Value: true}})
		other := servertest.Connect(t, devserver.MongoURI(primary.Addr), options.Client().SetWriteConcern(writeconcern.W1()))
		add(t, other.Database("shop").Collection("early"), 2, 3)
		unlocked := make(chan struct{})
		time.AfterFunc(time.Second, func() {
			secondaries(bson.D{{Key: "fsyncUnlock", Value: 1}})
			close(unlocked)
		})
		c := newConsumer(t, coll, nil, 10)
		rows := c.drain()
		<-unlocked
		add(t, coll, 4)
		require.Subset(t, append(rows, c.drain()...), []row{{1}, {2}, {3}, {4}})
	})

	t.Run("an election loses nothing", func(t *testing.T) {
		requireNoneMissed(t, db.Collection("orders"), func() {
			time.Sleep(2 * time.Second)
			primary.Kill()
			_, err := quorum.Leader(t.Context(), primary)
			assert.NoError(t, err)
			time.Sleep(2 * time.Second)
		})
	})
}

func TestSlowAFeedThroughMongos(t *testing.T) {
	t.Parallel()
	client := servertest.Connect(t, servertest.ClusterURI(t))
	db := client.Database("feed")
	defer func() { require.NoError(t, db.Drop(t.Context())) }()
	command := func(name string, value any, more ...bson.E) error {
		return client.Database("admin").RunCommand(t.Context(), append(bson.D{{Key: name, Value: value}}, more...)).Err()
	}
	moveChunk := func(t *testing.T, ns string, id any, shard string) {
		assert.NoError(t, command("moveChunk", ns, bson.E{Key: "find", Value: bson.M{"_id": id}},
			bson.E{Key: "to", Value: shard}, bson.E{Key: "_waitForDelete", Value: true}))
	}

	t.Run("calls with no Wait move on, even before the database exists", func(t *testing.T) {
		c := newConsumer(t, db.Collection("polled"), nil, 10)
		require.Empty(t, c.drain())
		want := add(t, c.coll, 1, 2, 3)
		require.Equal(t, want, c.await(len(want)))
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
				for _, shard := range []string{"a", "b", "a"} {
					moveChunk(t, ns, 0, shard)
				}
			})
			cursors := map[string]bool{}
			for !moved.Load() {
				cursors[c.call().Next] = true
			}
			mover.Wait()
			want := add(t, c.coll, 1)
			moveChunk(t, ns, 0, "b") // so that no idle shard holds the insert back
			for c.q.Cursor = range cursors {
				require.Equal(t, want, c.await(1))
			}
		}
	})

	t.Run("chunks that move lose nothing", func(t *testing.T) {
		require.NoError(t, command("shardCollection", "feed.orders", bson.E{Key: "key", Value: bson.M{"_id": 1}}))
		require.NoError(t, command("split", "feed.orders", bson.E{Key: "middle", Value: bson.M{"_id": objectid.All().Min()}}))
		requireNoneMissed(t, db.Collection("orders"), func() {
			for _, move := range []struct {
				id    any
				shard string
			}{{objectid.New(), "a"}, {1, "b"}, {objectid.New(), "b"}, {1, "a"}, {objectid.New(), "a"}} {
				moveChunk(t, "feed.orders", move.id, move.shard)
			}
		})
	})
}

func TestSlowAFeedOnASmallOplog(t *testing.T) {
	t.Parallel()
	client := servertest.Connect(t, devserver.MongoURI(servertest.Private(t, devserver.StartMongodWithSmallOplog).Addr))
	db := client.Database("shop")
	coll := db.Collection("orders")
	add(t, coll, numbers(0, 2000)...)
	idle, scanning, quiet := newConsumer(t, coll, nil, 1), newConsumer(t, coll, nil, 1), newConsumer(t, coll, bson.M{"n": -1}, 1)
	idle.call()
	quiet.drain()

	// The scan and the quiet feed are called between writes, until a cursor of the same age has expired.
	var rows []row
	var err error
	for !errors.Is(err, byid.ErrExpired) {
		require.NoError(t, err)
		feed := scanning.call()
		require.True(t, feed.More, "the oplog outlasted the scan")
		rows = append(rows, feed.Items...)
		require.Empty(t, quiet.drain())
		insertRows(t, db.Collection("other"), bson.M{"padding": strings.Repeat("x", 300_000)})
		again := *idle
		_, err = again.try(t.Context())
	}
	require.ErrorContains(t, err, "the oplog no longer reaches it")
	scanning.q.Limit = 1000
	require.Len(t, append(rows, scanning.drain()...), 2000)
	require.Equal(t, add(t, coll, -1), quiet.drain())
}

func TestSlowAFeedThatIsFarBehind(t *testing.T) {
	t.Parallel()
	for name, coll := range map[string]*mongo.Collection{"plain": plainCollection(t), "mongos": hashedCollection(t)} {
		t.Run(name, func(t *testing.T) {
			add(t, coll, 0)
			c := newConsumer(t, coll, nil, 100)
			c.drain()
			other := coll.Database().Collection("other")
			fill(t, other, history(t, 50_000))
			for range 4 {
				_, err := other.UpdateMany(t.Context(), bson.M{}, bson.M{"$inc": bson.M{"shop": 1}})
				require.NoError(t, err)
			}
			want := add(t, coll, 1)

			ctx, cancel := context.WithTimeout(t.Context(), 40*time.Millisecond)
			defer cancel()
			if feed, err := c.try(ctx); err != nil { // The server may also reply with how far it got.
				require.ErrorIs(t, err, context.DeadlineExceeded)
				require.ErrorContains(t, err, "is behind, and needs a longer deadline")
			} else {
				t.Log("it got further", feed)
			}
			require.Equal(t, want, c.await(1))
		})
	}
}

func TestSlowACallsMemoryDoesNotGrowWithItsBacklog(t *testing.T) {
	allocated := func(backlog int) uint64 {
		c := newConsumer(t, plainCollection(t), nil, 100)
		c.drain()
		add(t, c.coll, numbers(0, backlog)...)
		var start, end runtime.MemStats
		runtime.ReadMemStats(&start)
		require.Len(t, c.call().Items, 100)
		runtime.ReadMemStats(&end)
		return end.TotalAlloc - start.TotalAlloc
	}
	small, large := allocated(200), allocated(50_000)
	t.Logf("%d and %d bytes", small, large)
	require.Less(t, large, 2*small)
}
