package lease_test

import (
	"errors"
	"os"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/internal/servertest"
	"github.com/objectid/objectid/lease"
)

func TestNetworkFaults(t *testing.T) {
	eachBackend(t, func(t *testing.T, b backend) {
		server := servertest.Private(t, b.start)
		run := func(name string, test func(t *testing.T, proxy *servertest.Proxy, direct, proxied lease.Store)) {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				proxy := servertest.NewProxy(t, server.Addr)
				test(t, proxy, b.open(t, b.at(server.Addr, name)), b.open(t, b.at(proxy.Addr, name)))
			})
		}

		run("partition", func(t *testing.T, proxy *servertest.Proxy, direct, proxied lease.Store) {
			ledger := newLedger(t)
			a := ledger.join("a", acquire(t, proxied, lease.WithSlots(2)), time.Now)
			a.until(nil)
			lost := a.last.Machine()
			proxy.Partition()
			a.until(objectid.ErrNoLease)
			a.rises(a.g.New())
			eventually(t, "Err says why", func() bool { return a.lease.Err() != nil })

			rival := ledger.join("b", acquire(t, direct, lease.WithSlot(lost), lease.WithTTL(time.Minute)), time.Now)
			rival.until(nil)
			proxy.Heal()
			a.until(nil)
			rival.until(nil)
			require.Equal(t, 1-lost, a.last.Machine())
		})

		run("claim-lost", func(t *testing.T, proxy *servertest.Proxy, direct, proxied lease.Store) {
			ledger := newLedger(t)
			a := ledger.join("a", acquire(t, proxied, lease.WithSlot(7)), time.Now)
			proxy.Partition()
			a.until(objectid.ErrNoLease)
			rival := ledger.join("b", acquire(t, direct, lease.WithSlot(7), lease.WithTTL(2*ttl)), time.Now)
			proxy.Heal()
			eventually(t, "a sees b", func() bool { return errors.Is(a.lease.Err(), lease.ErrTaken) })
			a.until(objectid.ErrNoLease)
			rival.until(nil)
			require.NoError(t, rival.lease.Close())
			a.until(nil)
			require.EqualValues(t, 7, a.last.Machine())
		})

		// Only writes of a record hold this field's name.
		const write = "skewMs"

		run("renewal-reply-lost", func(t *testing.T, proxy *servertest.Proxy, direct, proxied lease.Store) {
			a := newLedger(t).join("a", acquire(t, proxied, lease.WithSlot(0)), time.Now)
			proxy.LoseReplies(write)
			a.until(objectid.ErrNoLease)
			a.rises(a.g.New())
			r, err := direct.Get(t.Context(), 0)
			require.NoError(t, err)
			require.Greater(t, r.Revision, int64(1), "the writes went through")
			require.Positive(t, proxy.Lost())

			proxy.Heal()
			a.until(nil)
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
			newLedger(t).join("a", acquire(t, proxied, lease.WithTTL(time.Minute)), time.Now).until(nil)
			require.Positive(t, proxy.Lost())
			records, err := direct.List(t.Context())
			require.NoError(t, err)
			require.Len(t, records, 1, "the grant is read back, not abandoned")
			require.Equal(t, os.Getpid(), records[0].PID)
		})
	})
}

func TestStoreRestart(t *testing.T) {
	eachBackend(t, func(t *testing.T, b backend) {
		server := servertest.Private(t, b.start)
		store, ledger := b.open(t, b.at(server.Addr, "restart")), newLedger(t)
		a := ledger.join("a", acquire(t, store, lease.WithSlot(0)), time.Now)
		long := ledger.join("long", acquire(t, store, lease.WithSlot(1), lease.WithTTL(time.Hour)), time.Now)
		server.Kill()
		a.until(objectid.ErrNoLease)
		a.rises(a.g.New())
		long.until(nil)

		require.NoError(t, server.Start(t.Context()))
		a.until(nil)
		c := ledger.join("c", acquire(t, store, lease.WithSlots(3)), time.Now)
		c.until(nil)
		require.NotEqualValues(t, 1, c.last.Machine(), "a grant survives the crash")
	})
}

func TestClockAMinuteOff(t *testing.T) {
	eachStore(t, func(t *testing.T, store lease.Store) {
		for _, off := range []time.Duration{time.Minute, -time.Minute} {
			var skew atomic.Int64
			now := func() time.Time { return time.Now().Add(time.Duration(skew.Load())) }
			l := acquire(t, store, lease.WithClock(now))
			ledger := newLedger(t)
			a := ledger.join("a", l, now)
			a.until(nil)

			skew.Store(int64(off))
			_, err := lease.Acquire(t.Context(), store, lease.WithClock(now))
			require.ErrorIs(t, err, lease.ErrClockSkew)
			eventually(t, "renewal is refused", func() bool { return errors.Is(l.Err(), lease.ErrClockSkew) })
			require.InDelta(t, off, l.Skew(), float64(2*time.Second))
			a.until(objectid.ErrNoLease)
			// On a generator of its own: an ID from a minute ahead would keep a's Next
			// failing with ErrClockRollback for that minute.
			require.WithinDuration(t, now(), ledger.join("spare", l, now).g.New().Timestamp(), 5*time.Second)
			records, err := store.List(t.Context())
			require.NoError(t, err)
			for _, r := range records {
				require.True(t, r.End.Before(time.Now().Add(3*ttl)), "a fast clock burns no slot")
			}

			skew.Store(0)
			eventually(t, "it renews", func() bool { return l.Err() == nil })
			a.until(nil)
			require.NoError(t, l.Close())
		}
	})
}
