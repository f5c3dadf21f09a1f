// Package servertest hands devserver's servers to tests. A test that asks for
// one is skipped under -short; it is also skipped when the server is not
// available, unless CI=true.
package servertest

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/objectid/objectid/internal/testenv/devserver"
)

// A shared server starts on first use and serves all of a package's tests.
type shared struct {
	start  func(context.Context) (*devserver.Server, error)
	once   sync.Once
	server *devserver.Server
	err    error
}

var (
	sharedMongo     = &shared{start: devserver.Mongo}
	sharedZooKeeper = &shared{start: devserver.ZooKeeper}
	sharedEtcd      = &shared{start: devserver.Etcd}
	sharedCluster   = &shared{start: devserver.StartCluster}
	sharedPostgres  = &shared{start: devserver.Postgres}
	sharedRedis     = &shared{start: devserver.Redis}
	sharedTemporal  = &shared{start: devserver.Temporal}
)

func (s *shared) addr(tb testing.TB) string {
	tb.Helper()
	skipIfShort(tb)
	s.once.Do(func() { s.server, s.err = s.start(context.Background()) })
	requireStarted(tb, s.err)
	return s.server.Addr
}

// Main runs the tests and stops the shared servers. Call it from TestMain.
func Main(m *testing.M) {
	code := m.Run()
	for _, s := range []*shared{sharedMongo, sharedZooKeeper, sharedEtcd, sharedCluster, sharedPostgres, sharedRedis, sharedTemporal} {
		if s.server == nil {
			continue
		}
		if err := s.server.Stop(); err != nil {
			fmt.Fprintln(os.Stderr, "stopping a server:", err)
			code = 1
		}
	}
	os.Exit(code)
}

// MongoURI returns the shared MongoDB's connection string.
func MongoURI(tb testing.TB) string {
	tb.Helper()
	return sharedMongo.addr(tb)
}

// Database returns a new database on the shared MongoDB, dropped when tb ends.
func Database(tb testing.TB, opts ...*options.ClientOptions) *mongo.Database {
	tb.Helper()
	db, drop, err := devserver.Database(tb.Context(), MongoURI(tb), opts...)
	require.NoError(tb, err)
	tb.Cleanup(func() { require.NoError(tb, drop()) })
	return db
}

// ClusterURI returns the connection string of the shared sharded cluster.
func ClusterURI(tb testing.TB) string {
	tb.Helper()
	skipIfQuick(tb)
	return sharedCluster.addr(tb)
}

// PrivateCluster starts a sharded cluster that only tb uses, and returns its connection string.
func PrivateCluster(tb testing.TB) string {
	tb.Helper()
	skipIfQuick(tb)
	cluster, err := devserver.StartCluster(tb.Context())
	requireStarted(tb, err)
	tb.Cleanup(func() { require.NoError(tb, cluster.Stop()) })
	return cluster.Addr
}

// Connect returns a client of the MongoDB at uri, disconnected when tb ends.
func Connect(tb testing.TB, uri string, opts ...*options.ClientOptions) *mongo.Client {
	tb.Helper()
	client, err := mongo.Connect(append(opts, options.Client().ApplyURI(uri))...)
	require.NoError(tb, err)
	tb.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		_ = client.Disconnect(ctx) // the test may have taken the server away
	})
	return client
}

// Reopen returns coll, which is on the server at [MongoURI], through a new client with opts.
func Reopen(tb testing.TB, coll *mongo.Collection, opts ...*options.ClientOptions) *mongo.Collection {
	tb.Helper()
	return Connect(tb, MongoURI(tb), opts...).Database(coll.Database().Name()).Collection(coll.Name())
}

// ZooKeeperPath returns the shared ZooKeeper's address and a new path on it,
// whose children are deleted with it when tb ends.
func ZooKeeperPath(tb testing.TB) (addr, path string) {
	tb.Helper()
	addr, path = sharedZooKeeper.addr(tb), "/objectid-"+rand.Text()
	conn := ConnectZooKeeper(tb, addr)
	_, err := conn.Create(path, nil, zk.FlagPersistent, zk.WorldACL(zk.PermAll))
	require.NoError(tb, err)
	tb.Cleanup(func() { require.NoError(tb, deleteTree(conn, path)) })
	return addr, path
}

func deleteTree(conn *zk.Conn, path string) error {
	names, _, err := conn.Children(path)
	for _, name := range names {
		err = errors.Join(err, deleteTree(conn, path+"/"+name))
	}
	return errors.Join(err, conn.Delete(path, -1))
}

// ConnectZooKeeper returns a client of the ZooKeeper at addr, closed when tb ends.
func ConnectZooKeeper(tb testing.TB, addr string) *zk.Conn {
	tb.Helper()
	conn, _, err := zk.Connect(strings.Split(addr, ","), 10*time.Second, zk.WithLogger(log.New(io.Discard, "", 0)))
	require.NoError(tb, err)
	tb.Cleanup(conn.Close)
	return conn
}

// EtcdAddr returns the shared etcd's address. The server may be the user's own,
// so a test makes only keys under a random prefix, and deletes them.
func EtcdAddr(tb testing.TB) string {
	tb.Helper()
	return sharedEtcd.addr(tb)
}

// PostgresURL returns the shared PostgreSQL's URL. The server may be the
// user's own, so a test makes only temporary tables.
func PostgresURL(tb testing.TB) string {
	tb.Helper()
	return sharedPostgres.addr(tb)
}

// RedisURL returns the shared Redis's URL. The server may be the user's own, so
// a test makes only keys with random names, and deletes them.
func RedisURL(tb testing.TB) string {
	tb.Helper()
	return sharedRedis.addr(tb)
}

// TemporalAddr returns the shared Temporal's address. The server may be the user's
// own, so a test uses a task queue with a random name.
func TemporalAddr(tb testing.TB) string {
	tb.Helper()
	return sharedTemporal.addr(tb)
}

// Program returns the path of a program that [devserver.FindProgram] knows.
func Program(tb testing.TB, name string) string {
	tb.Helper()
	skipIfShort(tb)
	path, err := devserver.FindProgram(tb.Context(), name)
	requireStarted(tb, err)
	return path
}

// Private starts a server that only tb uses, so that it may kill it or cut it off.
func Private(tb testing.TB, start func(context.Context) (*devserver.Process, error)) *devserver.Process {
	tb.Helper()
	return runForTest(tb, start)
}

// runForTest returns what start starts, and stops it when the test ends.
func runForTest[S interface{ Stop() error }](tb testing.TB, start func(context.Context) (S, error)) S {
	tb.Helper()
	skipIfQuick(tb)
	server, err := start(tb.Context())
	requireStarted(tb, err)
	tb.Cleanup(func() { require.NoError(tb, server.Stop()) })
	return server
}

func skipIfShort(tb testing.TB) {
	tb.Helper()
	if testing.Short() {
		tb.Skip("needs a server, and -short is set")
	}
}

// skipIfQuick skips a test that needs more than the shared servers, unless it may have them.
func skipIfQuick(tb testing.TB) {
	tb.Helper()
	skipIfShort(tb)
	if os.Getenv(devserver.SharedOnly) != "" {
		tb.Skip("needs a cluster or a server of its own; make test-slow runs it")
	}
}

func requireStarted(tb testing.TB, err error) {
	tb.Helper()
	if errors.Is(err, devserver.ErrUnavailable) && os.Getenv("CI") != "true" {
		tb.Skip(err)
	}
	require.NoError(tb, err)
}
