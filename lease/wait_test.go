//go:build slow

// These tests wait for leases in real stores to run out.

package lease_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/lease"
	"github.com/objectid/objectid/lease/internal/storetest"
)

func TestSlowStores(t *testing.T) { eachBackend(t, storetest.RunSlow) }

// A severable store fails every call once it is severed, as if its holder had died.
type severable struct {
	lease.Store
	severed atomic.Bool
}

func (s *severable) Now(ctx context.Context) (time.Time, error) {
	if s.severed.Load() {
		return time.Time{}, errors.New("severed")
	}
	return s.Store.Now(ctx)
}

func TestSlowNoSlotAndSecondIsGrantedTwice(t *testing.T) {
	eachBackend(t, func(t *testing.T, b storetest.Backend) {
		store := b.Open(t, b.Shared(t))
		ledger := storetest.NewLedger(t)
		ctx, cancel := context.WithTimeout(t.Context(), storetest.Patience)
		defer cancel()
		var grants atomic.Int32
		var wg sync.WaitGroup
		for i := range uint64(24) {
			wg.Go(func() {
				rng := rand.New(rand.NewPCG(i, 0))
				skew := time.Duration(rng.IntN(2000)-1000) * time.Millisecond
				for n := 0; ctx.Err() == nil; n++ {
					time.Sleep(time.Duration(rng.IntN(400)) * time.Millisecond)
					link := &severable{Store: store}
					l, err := lease.Acquire(ctx, link, lease.WithSlots(5), lease.WithTTL(storetest.TTL),
						lease.WithClock(func() time.Time { return time.Now().Add(skew) }))
					if err != nil {
						if !errors.Is(err, lease.ErrNoSlots) && ctx.Err() == nil {
							t.Error(err)
						}
						continue
					}
					who, now := fmt.Sprint(i, "/", n), time.Now().Add(skew)
					if slot, ok := l.Slot(now); ok {
						ledger.Use(who, slot, now)
					}
					if rng.IntN(4) == 0 { // lose the slot, and perhaps find another
						link.severed.Store(true)
						ledger.Sweep(who, l)
						time.Sleep(storetest.TTL + 1500*time.Millisecond)
						link.severed.Store(false)
						time.Sleep(storetest.TTL / 2)
						ledger.Sweep(who, l)
					}
					if err := l.Close(); err != nil {
						t.Error(err)
					}
					if grants.Add(1) == 25 {
						cancel()
					}
				}
			})
		}
		wg.Wait()
		require.GreaterOrEqual(t, grants.Load(), int32(25))
	})
}

func TestSlowClockAMinuteOff(t *testing.T) {
	eachBackend(t, func(t *testing.T, b storetest.Backend) {
		store := b.Open(t, b.Shared(t))
		for _, off := range []time.Duration{time.Minute, -time.Minute} {
			var skew atomic.Int64
			now := func() time.Time { return time.Now().Add(time.Duration(skew.Load())) }
			l := storetest.Acquire(t, store, lease.WithClock(now))
			ledger := storetest.NewLedger(t)
			a := ledger.Join("a", l, now)
			a.Until(nil)

			skew.Store(int64(off))
			_, err := lease.Acquire(t.Context(), store, lease.WithClock(now))
			require.ErrorIs(t, err, lease.ErrClockSkew)
			storetest.Eventually(t, "renewal is refused", func() bool { return errors.Is(l.Err(), lease.ErrClockSkew) })
			require.InDelta(t, off, l.Skew(), float64(2*time.Second))
			a.Until(objectid.ErrNoLease)
			// On a generator of its own: an ID from a minute ahead would keep a's Next
			// failing with ErrClockRollback for that minute.
			require.WithinDuration(t, now(), ledger.Join("spare", l, now).Generator.New().Timestamp(), 5*time.Second)
			records, err := store.List(t.Context())
			require.NoError(t, err)
			for _, r := range records {
				require.True(t, r.End.Before(time.Now().Add(3*storetest.TTL)), "a fast clock burns no slot")
			}

			skew.Store(0)
			storetest.Eventually(t, "it renews", func() bool { return l.Err() == nil })
			a.Until(nil)
			require.NoError(t, l.Close())
		}
	})
}
