package lease_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/objectid/objectid/internal/group"
	"github.com/objectid/objectid/lease"
	"github.com/objectid/objectid/lease/internal/storetest"
)

func TestInvalidOptionsAreErrors(t *testing.T) {
	for want, opts := range map[string][]lease.Option{
		"too short":       {lease.WithTTL(time.Second)},
		"WithSlots(0)":    {lease.WithSlots(0)},
		"WithMaxSkew(0s)": {lease.WithMaxSkew(0)},
		"not below":       {lease.WithSlots(4), lease.WithSlot(4)},
		"option is nil":   {nil},
		"store is nil":    {},
	} {
		_, err := lease.Acquire(t.Context(), nil, opts...)
		require.ErrorContains(t, err, want)
	}
}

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

func TestNoSlotAndSecondIsGrantedTwice(t *testing.T) {
	eachStore(t, func(t *testing.T, store lease.Store) {
		ledger := storetest.NewLedger(t)
		ctx, cancel := context.WithTimeout(t.Context(), storetest.Patience)
		defer cancel()
		var grants atomic.Int32
		var wg group.Group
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

// A sluggish store delays each write, and has an error of its own for a time-out, as
// MongoDB does.
type sluggish struct{ lease.Store }

func (s sluggish) CompareAndSwap(ctx context.Context, old, next lease.Record) error {
	select {
	case <-time.After(300 * time.Millisecond):
		return s.Store.CompareAndSwap(ctx, old, next)
	case <-ctx.Done():
		return errors.New("operation exceeded time limit")
	}
}

func TestCloseWaitsForASlowStore(t *testing.T) {
	t.Parallel()
	store := backends[0].Open(t, backends[0].Shared(t))
	require.NoError(t, storetest.Acquire(t, sluggish{store}, lease.WithSlot(0)).Close())
	record, err := store.Get(t.Context(), 0)
	require.NoError(t, err)
	require.True(t, record.Released)
}
