//go:build slow

package etcdstore_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/objectid/objectid/internal/testenv/devserver"
	"github.com/objectid/objectid/internal/testenv/servertest"
	"github.com/objectid/objectid/lease"
	"github.com/objectid/objectid/lease/internal/storetest"
)

func TestSlowEtcdPassesTheStoresSuite(t *testing.T) { storetest.RunSlow(t, backend) }

func TestSlowAFleetRidesOutTheLossOfTheLeader(t *testing.T) {
	storetest.RunFailover(t, storetest.Cluster{Start: devserver.StartEtcdQuorum, Open: openAsDocumented})
}

// openAsDocumented returns the store that withStore makes, and keeps withStore
// from closing its client until t ends.
func openAsDocumented(t *testing.T, addrs []string) lease.Store {
	opened, release, closed := make(chan lease.Store), make(chan struct{}), make(chan error, 1)
	go func() {
		defer close(opened)
		closed <- withStore(addrs, func(store lease.Store) error {
			opened <- store
			<-release
			return nil
		})
	}()
	store, ok := <-opened
	if !ok {
		t.Fatal(<-closed)
	}
	t.Cleanup(func() {
		close(release)
		require.NoError(t, <-closed)
	})
	return store
}

func TestSlowCloseGetsPastAFrozenMember(t *testing.T) {
	quorum := servertest.Quorum(t, devserver.StartEtcdQuorum)
	leader, err := quorum.Leader(t.Context())
	require.NoError(t, err)
	require.NoError(t, withStore(quorum.Addrs(), func(store lease.Store) error {
		var leases []*lease.Lease
		for range 12 {
			l, err := lease.Acquire(t.Context(), store)
			require.NoError(t, err)
			leases = append(leases, l)
		}
		follower := quorum.Members[slices.IndexFunc(quorum.Members, func(p *devserver.Process) bool { return p != leader })]
		defer servertest.Frozen.Strike(t, follower)()
		results := make(chan error)
		for _, l := range leases {
			go func() { results <- l.Close() }()
		}
		for range leases {
			err = errors.Join(err, <-results)
		}
		return err
	}))
}
