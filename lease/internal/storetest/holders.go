package storetest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/lease"
	"github.com/objectid/objectid/snowflake"
)

func testALeaseRenewsUntilClosedAndIsThenFree(t *testing.T, b Backend) {
	store := b.Open(t, b.Shared(t))
	ctx, cancel := context.WithCancel(t.Context())
	first, err := lease.Acquire(ctx, store, lease.WithSlots(1), lease.WithTTL(TTL))
	cancel() // bounds only the wait
	require.NoError(t, err)
	start := time.Now()
	_, ok := first.Slot(start.Add(-time.Minute))
	require.False(t, ok)
	Eventually(t, "it renews", func() bool {
		_, ok := first.Slot(start.Add(2 * TTL))
		return ok
	})
	_, err = lease.Acquire(t.Context(), store, lease.WithSlots(1))
	require.ErrorIs(t, err, lease.ErrNoSlots)

	require.NoError(t, first.Close())
	require.NoError(t, first.Close())
	require.NoError(t, first.Err())
	_, ok = first.Slot(start)
	require.False(t, ok)

	second, err := lease.Acquire(t.Context(), store, lease.WithSlots(1), lease.WithTTL(time.Hour))
	require.NoError(t, err)
	_, ok = second.Slot(start.Add(2 * TTL))
	require.False(t, ok, "the first holder answered for that second")
	now := time.Now()
	_, ok = second.Slot(now)
	require.True(t, ok)
	require.NoError(t, second.Close())
	r, err := store.Get(t.Context(), 0)
	require.NoError(t, err)
	require.WithinRange(t, r.End, now, time.Now().Add(time.Second))
}

func testAClaimedSlotNamesItsLiveHolder(t *testing.T, b Backend) {
	store := b.Open(t, b.Shared(t))
	host, err := os.Hostname()
	require.NoError(t, err)
	Acquire(t, store, lease.WithSlot(5000), lease.WithTTL(2*TTL))
	_, err = lease.Acquire(t.Context(), store, lease.WithSlot(5000))
	require.ErrorIs(t, err, lease.ErrTaken)
	require.ErrorContains(t, err, fmt.Sprintf("slot 5000 is held by host %q, PID %d", host, os.Getpid()))

	Acquire(t, store, lease.WithSlot(6), lease.WithTTL(time.Hour))
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
	defer cancel()
	_, err = lease.Acquire(ctx, store, lease.WithSlot(6))
	require.ErrorIs(t, err, lease.ErrTaken)
	require.ErrorIs(t, err, context.DeadlineExceeded)
}

// A lagging store runs land after its first read, like a write that was in flight.
type lagging struct {
	lease.Store
	land func()
}

func (s lagging) Get(ctx context.Context, slot uint32) (lease.Record, error) {
	defer s.land()
	return s.Store.Get(ctx, slot)
}

func testADeadHoldersLastWriteIsNoSignOfLife(t *testing.T, b Backend) {
	store := b.Open(t, b.Shared(t))
	dead := Version1Record
	dead.End = time.Now().Add(2 * TTL).Truncate(time.Second)
	require.NoError(t, store.CompareAndSwap(t.Context(), lease.Record{Slot: dead.Slot}, dead))
	last := dead
	last.Revision++
	Acquire(t, lagging{store, sync.OnceFunc(func() {
		require.NoError(t, store.CompareAndSwap(t.Context(), dead, last))
	})}, lease.WithSlot(dead.Slot))
	require.False(t, time.Now().Before(dead.End))
}

// StartTogether starts n holders at once, and returns their leases.
func StartTogether(tb testing.TB, store lease.Store, n int, opts ...lease.Option) []*lease.Lease {
	leases, errs := make([]*lease.Lease, n), make([]error, n)
	var wg sync.WaitGroup
	for i := range leases {
		wg.Go(func() { leases[i], errs[i] = lease.Acquire(tb.Context(), store, opts...) })
	}
	wg.Wait()
	tb.Cleanup(func() {
		for _, l := range leases {
			if l != nil {
				require.NoError(tb, l.Close())
			}
		}
	})
	require.NoError(tb, errors.Join(errs...))
	return leases
}

func testAHundredHoldersFillAHundredSlots(t *testing.T, b Backend) {
	slots := map[uint32]bool{}
	for _, l := range StartTogether(t, b.Open(t, b.Shared(t)), 100, lease.WithSlots(100)) {
		slot, ok := l.Slot(time.Now())
		require.True(t, ok)
		require.Less(t, slot, uint32(100))
		slots[slot] = true
	}
	require.Len(t, slots, 100)
}

func testSnowflakeWorkersAreLeased(t *testing.T, b Backend) {
	store := b.Open(t, b.Shared(t))
	var last snowflake.ID
	for range 2 { // the second holder stands for a restart
		l := Acquire(t, store, lease.WithSlot(3), lease.WithTTL(time.Minute))
		g, err := snowflake.NewGenerator(snowflake.Standard(), snowflake.WithLease(l), snowflake.WithClock(time.Now))
		require.NoError(t, err)
		for range 1000 {
			id, err := g.Next(t.Context())
			require.NoError(t, err)
			require.Greater(t, id, last)
			last = id
		}
		require.EqualValues(t, 3, snowflake.Standard().Decompose(last).Worker)
		require.NoError(t, l.Close())
		Eventually(t, "the closed lease stops the generator", func() bool {
			id, err := g.Next(t.Context())
			last = max(last, id)
			return errors.Is(err, objectid.ErrNoLease)
		})
	}
}
