package main

import (
	"encoding/json"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/objectid/objectid/internal/testenv/servertest"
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

	bad := []any{bson.M{"_id": terminalCodes}}
	for slot := range manyBad {
		bad = append(bad, bson.M{"_id": 100 + slot, "v": 9})
	}
	_, err := coll.InsertMany(t.Context(), bad)
	require.NoError(t, err)
	requireGoodLeasesBesideBad(t, args...)
}

func TestLeasesInZooKeeper(t *testing.T) {
	addr, path := servertest.ZooKeeperPath(t)
	conn := servertest.ConnectZooKeeper(t, addr)
	args := []string{"leases", "--zk", addr, "--path", path}
	requireRefused(t, 0, "no leases", args...)
	testLeases(t, zkstore.New(conn, path), args...)

	create := func(name string) {
		_, err := conn.Create(path+"/"+name, []byte(terminalCodes), zk.FlagPersistent, zk.WorldACL(zk.PermAll))
		require.NoError(t, err)
	}
	create("\u202e") // ZooKeeper allows none of the other codes in a name
	r := command("", args...)
	require.Contains(t, r.stderr, `/\u202e"`)
	for slot := range manyBad {
		create(fmt.Sprint(100 + slot))
	}
	requireGoodLeasesBesideBad(t, args...)
}

const (
	// terminalCodes are ESC, CSI, DEL, a right-to-left override and an invisible tag.
	terminalCodes = "\x1b\u009b\x7f\u202e\U000e0041"

	manyBad = 30
)

func requireGoodLeasesBesideBad(t *testing.T, args ...string) {
	t.Helper()
	r := command("", args...)
	require.Equal(t, result{1, leasesTable, r.stderr}, r)
	require.Regexp(t, `slot 1\d\d `, r.stderr)
	require.False(t, strings.ContainsAny(r.stderr, terminalCodes), "%q", r.stderr)
}

func TestLeasesNeverPrintAHostsTerminalCodes(t *testing.T) {
	host := "zürich" + terminalCodes
	for _, asJSON := range []bool{false, true} {
		var out strings.Builder
		require.NoError(t, printLeases(&out, []lease.Record{{Host: host}}, time.UTC, asJSON))
		require.Contains(t, out.String(), "zürich")
		require.False(t, strings.ContainsAny(out.String(), terminalCodes), "%q", &out)
		if asJSON {
			var row leaseRow
			require.NoError(t, json.Unmarshal([]byte(out.String()), &row))
			require.Equal(t, host, row.Host)
		}
	}
}

func TestLeasesLogInToZooKeeperAndKeepTheSecret(t *testing.T) {
	addr, path := servertest.ZooKeeperPath(t)
	conn := servertest.ConnectZooKeeper(t, addr)
	require.NoError(t, conn.AddAuth("digest", []byte("app:hunter:2")))
	path += "/private"
	_, err := conn.Create(path, nil, zk.FlagPersistent, zk.DigestACL(zk.PermAll, "app", "hunter:2"))
	require.NoError(t, err)
	t.Cleanup(func() {
		for _, node := range []string{"/1", "/2", "/10", ""} {
			require.NoError(t, conn.Delete(path+node, -1))
		}
	})

	args := []string{"leases", "--zk", addr, "--path", path}
	t.Setenv(zkAuthEnv, "app:hunter:2\r\n")
	testLeases(t, zkstore.New(conn, path), args...)
	require.NotContains(t, output(t, "leases", "--help"), "hunter")
	for login, status := range map[string]int{"": 1, "app:hunter3": 1, "hunter2": 2, ":hunter2": 2} {
		t.Setenv(zkAuthEnv, login)
		r := command("", args...)
		require.Equal(t, result{status: status, stderr: r.stderr}, r)
		require.Contains(t, r.stderr, zkAuthEnv)
		require.NotContains(t, r.stderr, "hunter")
	}
}

// silentServer returns an address that takes connections and answers none.
func silentServer(t *testing.T) string {
	t.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = l.Close() })
	return l.Addr().String()
}

func TestLeasesPassOverAFrozenZooKeeper(t *testing.T) {
	addr, path := servertest.ZooKeeperPath(t)
	// The order is random, so either may be tried first.
	requireRefused(t, 0, "no leases", "leases", "--zk", silentServer(t)+", "+addr, "--path", path)
}

func TestLeasesGiveUpWhenNoZooKeeperAnswers(t *testing.T) {
	defer func(d time.Duration) { sessionWait = d }(sessionWait)
	sessionWait = 100 * time.Millisecond
	addr := silentServer(t)
	requireRefused(t, 1, addr+`" timed out`, "leases", "--zk", addr, "--path", "/leases")
}
