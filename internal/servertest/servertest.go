// Package servertest hands devserver's servers to tests. A test that asks for
// one is skipped under -short; it is also skipped when the server is not
// available, unless CI=true.
package servertest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/objectid/objectid/internal/devserver"
)

// A shared server starts on first use and serves all of a package's tests.
type shared struct {
	start  func(context.Context) (*devserver.Server, error)
	once   sync.Once
	server *devserver.Server
	err    error
}

var sharedMongo = &shared{start: devserver.Mongo}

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
	for _, s := range []*shared{sharedMongo} {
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

func skipIfShort(tb testing.TB) {
	tb.Helper()
	if testing.Short() {
		tb.Skip("needs a server, and -short is set")
	}
}

func requireStarted(tb testing.TB, err error) {
	tb.Helper()
	if errors.Is(err, devserver.ErrUnavailable) && os.Getenv("CI") != "true" {
		tb.Skip(err)
	}
	require.NoError(tb, err)
}
