package main

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/objectid/objectid/internal/servertest"
	"github.com/objectid/objectid/lease"
	"github.com/objectid/objectid/lease/mongostore"
	"github.com/objectid/objectid/lease/zkstore"
)

const leasesTable = `SLOT  STATE     HOST           PID  EXPIRES               SKEW
1     held      web-1          42   2100-01-01T00:00:00Z  -250ms
2     expired   "a\tb\x1b[2J"  43   2024-01-01T00:00:00Z  0s
10    released  web-3          44   2100-01-01T00:00:00Z  0s
`

func testLeases(t *testing.T, store lease.Store, args ...string) {
	t.Helper()
	past, future := time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC), time.Date(2100, 1, 1, 0, 0, 0, 0, time.UTC)
	for _, r := range []lease.Record{
		{Slot: 10, Host: "web-3", PID: 44, End: future, Released: true},
		{Slot: 1, Host: "web-1", PID: 42, End: future, Skew: -250 * time.Millisecond},
		{Slot: 2, Host: "a\tb\x1b[2J", PID: 43, End: past},
	} {
		r.Revision, r.Token, r.Start = 1, "T", past
		require.NoError(t, store.CompareAndSwap(t.Context(), lease.Record{Slot: r.Slot}, r))
	}
	require.Equal(t, leasesTable, output(t, args...))
	lines := strings.Split(output(t, append(args, "--json")...), "\n")
	require.Len(t, lines, 4)
	require.JSONEq(t, `{"slot":1,"state":"held","host":"web-1","pid":42,"expires":"2100-01-01T00:00:00Z","skewSeconds":-0.25}`, lines[0])
}

func TestLeasesInMongoDB(t *testing.T) {
	coll := servertest.Database(t).Collection("leases")
	args := []string{"leases", "--uri", servertest.MongoURI(t), "--db", coll.Database().Name(), "--collection", "leases"}
	testLeases(t, mongostore.New(coll), args...)

	_, err := coll.InsertOne(t.Context(), bson.M{"_id": 5, "v": 9})
	require.NoError(t, err)
	r := command("", args...)
	require.Equal(t, result{1, leasesTable, r.stderr}, r)
	require.Contains(t, r.stderr, "slot 5 in ")
}

func TestLeasesInZooKeeper(t *testing.T) {
	addr, path := servertest.ZooKeeperPath(t)
	args := []string{"leases", "--zk", addr, "--path", path}
	requireRefused(t, 0, "no leases", args...)
	testLeases(t, zkstore.New(servertest.ConnectZooKeeper(t, addr), path), args...)
}
