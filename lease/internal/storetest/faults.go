package storetest

import (
	"errors"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/internal/testenv/servertest"
	"github.com/objectid/objectid/lease"
)

func testNetworkFaults(t *testing.T, b Backend) {
	server := servertest.Private(t, b.Start)
	run := func(name string, test func(t *testing.T, proxy *servertest.Proxy, direct, proxied lease.Store)) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			proxy := servertest.NewProxy(t, server.Addr)
			test(t, proxy, b.Open(t, b.At(server.Addr, name)), b.Open(t, b.At(proxy.Addr, name)))
		})
	}

	run("partition", func(t *testing.T, proxy *servertest.Proxy, direct, proxied lease.Store) {
		ledger := NewLedger(t)
		a := ledger.Join("a", Acquire(t, proxied, lease.WithSlots(2)), time.Now)
		a.Until(nil)
		lost := a.last.Machine()
		proxy.Partition()
		a.Until(objectid.ErrNoLease)
		a.rises(a.Generator.New())
		Eventually(t, "Err says why", func() bool { return a.lease.Err() != nil })

		rival := ledger.Join("b", Acquire(t, direct, lease.WithSlot(lost), lease.WithTTL(time.Minute)), time.Now)
		rival.Until(nil)
		proxy.Heal()
		a.Until(nil)
		rival.Until(nil)
		require.Equal(t, 1-lost, a.last.Machine())
	})

	run("claim-lost", func(t *testing.T, proxy *servertest.Proxy, direct, proxied lease.Store) {
		ledger := NewLedger(t)
		a := ledger.Join("a", Acquire(t, proxied, lease.WithSlot(7)), time.Now)
		proxy.Partition()
		a.Until(objectid.ErrNoLease)
		rival := ledger.Join("b", Acquire(t, direct, lease.WithSlot(7), lease.WithTTL(2*TTL)), time.Now)
		proxy.Heal()
		Eventually(t, "a sees b", func() bool { return errors.Is(a.lease.Err(), lease.ErrTaken) })
		a.Until(objectid.ErrNoLease)
		rival.Until(nil)
		require.NoError(t, rival.lease.Close())
		a.Until(nil)
		require.EqualValues(t, 7, a.last.Machine())
	})

	// Only writes of a record hold this field's name.
	const write = "skewMs"

	run("renewal-reply-lost", func(t *testing.T, proxy *servertest.Proxy, direct, proxied lease.Store) {
		a := NewLedger(t).Join("a", Acquire(t, proxied, lease.WithSlot(0)), time.Now)
		proxy.LoseReplies(write)
		a.Until(objectid.ErrNoLease)
		a.rises(a.Generator.New())
		r, err := direct.Get(t.Context(), 0)
		require.NoError(t, err)
		require.Greater(t, r.Revision, int64(1), "the writes went through")
		require.Positive(t, proxy.Lost())

		proxy.Heal()
		a.Until(nil)
		after, err := direct.Get(t.Context(), 0)
		require.NoError(t, err)
		require.Equal(t, r.Start, after.Start, "the same window goes on")
	})

	run("grant-reply-lost", func(t *testing.T, proxy *servertest.Proxy, direct, proxied lease.Store) {
		proxy.LoseReplies(write)
		go func() {
			for proxy.Lost() == 0 && t.Context().Err() == nil {
				time.Sleep(time.Millisecond)
			}
			proxy.Heal()
		}()
		NewLedger(t).Join("a", Acquire(t, proxied, lease.WithTTL(time.Minute)), time.Now).Until(nil)
		require.Positive(t, proxy.Lost())
		records, err := direct.List(t.Context())
		require.NoError(t, err)
		require.Len(t, records, 1, "the grant is read back, not abandoned")
		require.Equal(t, os.Getpid(), records[0].PID)
	})
}

func testStoreRestart(t *testing.T, b Backend) {
	server := servertest.Private(t, b.Start)
	store, ledger := b.Open(t, b.At(server.Addr, "restart")), NewLedger(t)
	a := ledger.Join("a", Acquire(t, store, lease.WithSlot(0)), time.Now)
	long := ledger.Join("long", Acquire(t, store, lease.WithSlot(1), lease.WithTTL(time.Hour)), time.Now)
	server.Kill()
	a.Until(objectid.ErrNoLease)
	a.rises(a.Generator.New())
	long.Until(nil)

	// ZooKeeper 3.8.0 neither answers nor closes a connection that it accepts just as it
	// starts, so a client that does not limit its handshake fails here now and then.
	require.NoError(t, server.Start(t.Context()))
	a.Until(nil)
	c := ledger.Join("c", Acquire(t, store, lease.WithSlots(3)), time.Now)
	c.Until(nil)
	require.NotEqualValues(t, 1, c.last.Machine(), "a grant survives the crash")
}
