//go:build slow

package zkstore_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/objectid/objectid/internal/testenv/devserver"
	"github.com/objectid/objectid/lease"
	"github.com/objectid/objectid/lease/internal/storetest"
	"github.com/objectid/objectid/lease/zkstore"
)

func TestSlowAFleetRidesOutTheLossOfTheLeader(t *testing.T) {
	storetest.RunFailover(t, storetest.Cluster{
		Start: devserver.StartZooKeeperQuorum,
		Open: func(t *testing.T, addrs []string) lease.Store {
			conn, err := zkstore.Connect(addrs, 10*time.Second)
			require.NoError(t, err)
			t.Cleanup(conn.Close)
			return zkstore.New(conn, "/objectid/leases")
		},
	})
}
