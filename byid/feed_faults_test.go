//go:build slow

package byid_test

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"go.mongodb.org/mongo-driver/v2/mongo/writeconcern"

	"github.com/objectid/objectid/byid"
	"github.com/objectid/objectid/internal/testenv/devserver"
	"github.com/objectid/objectid/internal/testenv/servertest"
)

func TestSlowAFeedOnThreeMembers(t *testing.T) {
	t.Parallel()
	quorum := servertest.Quorum(t, devserver.StartMongoQuorum)
	db := servertest.Connect(t, devserver.MongoQuorumURI(quorum.Addrs())).Database("shop")
	primary, err := quorum.Leader(t.Context())
	require.NoError(t, err)

	// lag keeps the other members from applying writes, and so from making a majority, while f runs.
	lag := func(t *testing.T, f func()) {
		secondaries := func(command bson.D) {
			for _, member := range quorum.Members {
				if admin := servertest.Connect(t, devserver.MongoURI(member.Addr)).Database("admin"); member != primary {
					assert.Eventually(t, func() bool { return admin.RunCommand(t.Context(), command).Err() == nil }, time.Minute, 100*time.Millisecond)
				}
			}
		}
		secondaries(bson.D{{Key: "fsync", Value: 1}, {Key: "lock", Value: true}})
		defer secondaries(bson.D{{Key: "fsyncUnlock", Value: 1}})
		f()
	}
	hasty := options.Collection().SetWriteConcern(writeconcern.W1())

	t.Run("an insert that has no majority at the first call comes once", func(t *testing.T) {
		c := newConsumer(t, db.Collection("early"), nil, 10)
		add(t, c.coll, 1)
		lag(t, func() {
			add(t, c.coll.Clone(hasty), 2, 3)
			require.Equal(t, []row{{1}}, c.drain())
		})
		add(t, c.coll, 4)
		require.Equal(t, []row{{2}, {3}, {4}}, c.drain())
	})

	t.Run("each insert comes once while members lag", func(t *testing.T) {
		runModel(t, db.Collection("lagging", hasty), 1, func() {
			for range 4 {
				lag(t, func() { time.Sleep(time.Second) })
				time.Sleep(time.Second / 2)
			}
		})
	})

	t.Run("each insert comes once through an election", func(t *testing.T) {
		runModel(t, db.Collection("orders"), 1, func() {
			time.Sleep(2 * time.Second)
			primary.Kill()
			_, err := quorum.Leader(t.Context(), primary)
			assert.NoError(t, err)
			time.Sleep(2 * time.Second)
		})
	})
}

func TestSlowACursorExpiresWhereItWasNotMade(t *testing.T) {
	t.Parallel()
	start := func() *mongo.Database {
		return servertest.Connect(t, devserver.MongoURI(servertest.Private(t, devserver.StartMongod).Addr)).Database("shop")
	}
	home, elsewhere := start(), start()
	expires := func(c *consumer, cause string) {
		t.Helper()
		c.coll = elsewhere.Collection(c.coll.Name())
		_, err := c.try(t.Context())
		require.ErrorIs(t, err, byid.ErrExpired)
		require.ErrorContains(t, err, cause)
	}

	add(t, home.Collection("orders"), 1)
	c := fromNow(t, home.Collection("orders"), nil)
	expires(c, "dropped")
	add(t, elsewhere.Collection("orders"), 1, 2)
	expires(c, "another collection")

	// A replica set that is restored from its files has the same UUIDs, and begins again at its first term.
	stepDown := bson.D{{Key: "replSetStepDown", Value: 1}, {Key: "force", Value: true}, {Key: "secondaryCatchUpPeriodSecs", Value: 0}}
	require.NoError(t, home.Client().Database("admin").RunCommand(t.Context(), stepDown).Err())
	require.Eventually(t, func() bool { return insertNumbers(t.Context(), home.Collection("restored"), []int{1}) == nil }, time.Minute, 100*time.Millisecond)
	specs, err := home.ListCollectionSpecifications(t.Context(), bson.M{"name": "restored"})
	require.NoError(t, err)
	create := bson.M{"op": "c", "ns": "shop.$cmd", "ui": specs[0].UUID, "o": bson.M{"create": "restored"}}
	require.NoError(t, elsewhere.Client().Database("admin").RunCommand(t.Context(), bson.M{"applyOps": bson.A{create}}).Err())
	expires(fromNow(t, home.Collection("restored"), nil), "a new oplog")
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

			ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
			defer cancel()
			if feed, err := c.try(ctx); err != nil { // The server may also reply with how far it got.
				require.ErrorIs(t, err, context.DeadlineExceeded)
				require.ErrorContains(t, err, "is behind, and needs a longer deadline")
			} else {
				t.Log("it got further", feed)
			}
			require.Equal(t, want, c.drain())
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

func TestSlowTailsMemoryDoesNotGrowWithItsBacklog(t *testing.T) {
	held := func(backlog int) (most uint64) {
		c := fromNow(t, plainCollection(t), nil)
		c.q.Limit = 100
		for some := range slices.Chunk(numbers(0, backlog), 10_000) {
			add(t, c.coll, some...)
		}
		got := 0
		for feed, err := range byid.Tail[row](t.Context(), c.coll, c.q) {
			require.NoError(t, err)
			if got += len(feed.Items); got%(backlog/20) == 0 {
				var stats runtime.MemStats
				runtime.GC()
				runtime.GC() // The second empties the pools.
				runtime.ReadMemStats(&stats)
				most = max(most, stats.HeapAlloc)
			}
			if got == backlog {
				break
			}
		}
		return most
	}
	small, large := held(20_000), held(200_000)
	t.Logf("%d and %d bytes", small, large)
	require.Less(t, large, small+small/2)
}
