// These tests need testing/synctest, in which a minute takes no time.

package lease_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/lease"
	"github.com/objectid/objectid/lease/internal/storetest"
)

// The seeds fix each holder's faults. The order in which holders run, and the slots
// that they draw, differ from run to run.
func TestSimulatedFleetNeverGrantsASecondTwice(t *testing.T) {
	var grants, moves atomic.Int64
	for seed := range uint64(8) {
		synctest.Test(t, func(t *testing.T) {
			store, ledger := newMemoryStore(), storetest.NewLedger(t)
			ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
			defer cancel()
			var holders sync.WaitGroup
			for i := range uint64(12) {
				holders.Go(func() {
					rng := rand.New(rand.NewPCG(seed, i))
					for life := 0; ctx.Err() == nil; life++ {
						time.Sleep(upTo(rng, 2*time.Second))
						slots := live(ctx, t, store, ledger, fmt.Sprint(seed, "/", i, "/", life), rng)
						grants.Add(int64(slots))
						moves.Add(int64(max(slots-1, 0)))
					}
				})
			}
			holders.Wait()
			time.Sleep(time.Minute) // for late writes and releases
			store.requireWindowsFollowEachOther(t)
		})
	}
	t.Logf("%d grants, of which %d to a holder that had lost its slot", grants.Load(), moves.Load())
	require.Greater(t, grants.Load(), int64(500))
	require.Greater(t, moves.Load(), int64(50))
}

// live is one holder's life. It returns how many different slots it held.
func live(ctx context.Context, t *testing.T, store *memoryStore, ledger *storetest.Ledger, name string, rng *rand.Rand) int {
	link := &faultyLink{store: store, rng: rand.New(rand.NewPCG(rng.Uint64(), 0))}
	var skew atomic.Int64
	skew.Store(int64(upTo(rng, 8*time.Second) - 4*time.Second))
	now := func() time.Time { return time.Now().Add(time.Duration(skew.Load())) }

	ctx, cancel := context.WithTimeout(ctx, upTo(rng, 10*time.Second))
	defer cancel()
	l, err := lease.Acquire(ctx, link, lease.WithSlots(8), lease.WithTTL(3*time.Second), lease.WithClock(now))
	if err != nil {
		if !errors.Is(err, lease.ErrNoSlots) && ctx.Err() == nil {
			t.Error(err)
		}
		return 0
	}
	defer func() { _ = l.Close() }() // the link may be cut

	answers, slots := map[int64]uint32{}, map[uint32]bool{}
	ask := func(at time.Time) {
		slot, ok := l.Slot(at)
		if earlier, asked := answers[at.Unix()]; asked && (!ok || slot != earlier) {
			t.Errorf("%s had slot %d at %v, and now says %d, %v", name, earlier, at, slot, ok)
		}
		if ok {
			answers[at.Unix()], slots[slot] = slot, true
			ledger.Use(name, slot, at)
		}
	}
	for range rng.IntN(8) {
		switch rng.IntN(6) {
		case 0, 1:
			link.cut.Store(!link.cut.Load())
		case 2:
			skew.Store(int64(upTo(rng, 8*time.Second) - 4*time.Second))
		}
		time.Sleep(upTo(rng, 6*time.Second))
		for second := -40; second < 15; second++ {
			ask(now().Add(time.Duration(second) * time.Second))
		}
	}
	ask(now())
	return len(slots)
}

func TestAClockTooFarOffTakesNoSlot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := newMemoryStore()
		var skew atomic.Int64
		now := func() time.Time { return time.Now().Add(time.Duration(skew.Load())) }
		l := storetest.Acquire(t, store, lease.WithClock(now))
		for _, off := range []time.Duration{time.Hour, -time.Hour} {
			skew.Store(int64(off))
			writes := store.writes()
			_, err := lease.Acquire(t.Context(), store, lease.WithClock(now))
			require.ErrorIs(t, err, lease.ErrClockSkew)
			time.Sleep(time.Minute)
			require.ErrorIs(t, l.Err(), lease.ErrClockSkew)
			require.Equal(t, off, l.Skew())
			require.Equal(t, writes, store.writes())
		}
	})
}

// A jumpingStore calls jump while it is asked the time.
type jumpingStore struct {
	lease.Store
	jump func()
}

func (s jumpingStore) Now(ctx context.Context) (time.Time, error) {
	s.jump()
	return s.Store.Now(ctx)
}

func TestAJumpDuringACallUsesUpNoSlot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := newMemoryStore()
		var skew atomic.Int64
		storetest.Acquire(t, jumpingStore{store, func() { skew.Store(int64(time.Hour)) }}, lease.WithSlot(0),
			lease.WithClock(func() time.Time { return time.Now().Add(time.Duration(skew.Load())) }))
		r, err := store.Get(t.Context(), 0)
		require.NoError(t, err)
		require.WithinDuration(t, time.Now(), r.End, time.Minute)
	})
}

func TestNextWorksSoonAfterAJumpAheadIsCorrected(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var skew atomic.Int64
		now := func() time.Time { return time.Now().Add(time.Duration(skew.Load())) }
		g, err := objectid.NewGenerator(objectid.WithLease(storetest.Acquire(t, newMemoryStore(), lease.WithClock(now))), objectid.WithClock(now))
		require.NoError(t, err)
		g.New()
		skew.Store(int64(time.Hour))
		g.New()
		time.Sleep(time.Minute)
		skew.Store(0)
		time.Sleep(storetest.TTL)
		id, err := g.Next(t.Context())
		require.NoError(t, err)
		require.WithinDuration(t, time.Now(), id.Timestamp(), time.Second)
	})
}

// A downStore fails with err until a given time. With no err it is frozen: a call that begins
// before that time hangs until its context ends.
type downStore struct {
	lease.Store
	from, until time.Time
	err         error
}

func (s downStore) Now(ctx context.Context) (time.Time, error) {
	if now := time.Now(); !now.Before(s.from) && now.Before(s.until) {
		if s.err == nil {
			<-ctx.Done()
			return time.Time{}, ctx.Err()
		}
		return time.Time{}, s.err
	}
	return s.Store.Now(ctx)
}

func TestAcquireWaitsOutAnOutage(t *testing.T) {
	errDown, errLogin := errors.New("no primary"), fmt.Errorf("login: %w", fs.ErrPermission)
	for _, tt := range []struct {
		outage, deadline, took time.Duration
		cause, want            error
	}{
		{outage: 50 * time.Second, cause: errDown, took: 50 * time.Second},
		{outage: time.Hour, cause: errDown, took: time.Minute, want: errDown},
		{outage: 10 * time.Minute, deadline: 12 * time.Minute, cause: errDown, took: 10 * time.Minute},
		{outage: time.Hour, deadline: 12 * time.Minute, cause: errDown, took: 12 * time.Minute, want: errDown},
		{outage: time.Hour, deadline: 12 * time.Minute, cause: errLogin, want: fs.ErrPermission},
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, start := t.Context(), time.Now()
			if tt.deadline > 0 {
				var cancel func()
				ctx, cancel = context.WithTimeout(ctx, tt.deadline)
				defer cancel()
			}
			l, err := lease.Acquire(ctx, downStore{newMemoryStore(), start, start.Add(tt.outage), tt.cause})
			require.ErrorIs(t, err, tt.want)
			require.InDelta(t, tt.took, time.Since(start), float64(2*time.Second))
			if err == nil {
				require.NoError(t, l.Close())
			}
		})
	}
}

func TestTheDefaultTTLRidesOutTwentyFiveSeconds(t *testing.T) {
	for name, cause := range map[string]error{"down": errCut, "frozen": nil} {
		for offset := time.Second; offset < 10*time.Second; offset += 100 * time.Millisecond {
			synctest.Test(t, func(t *testing.T) {
				from := time.Now().Add(offset)
				l, err := lease.Acquire(t.Context(), downStore{newMemoryStore(), from, from.Add(25 * time.Second), cause})
				require.NoError(t, err)
				defer l.Close()
				for range 240 {
					_, ok := l.Slot(time.Now())
					require.True(t, ok, "the store has been %s for %v", name, time.Since(from))
					time.Sleep(250 * time.Millisecond)
				}
			})
		}
	}
}

// A cancelingStore ends the context of its first write, which lands after delay.
type cancelingStore struct {
	lease.Store
	cancel func()
	delay  time.Duration
}

func (s cancelingStore) CompareAndSwap(ctx context.Context, old, next lease.Record) error {
	if next.Released {
		return s.Store.CompareAndSwap(ctx, old, next)
	}
	time.AfterFunc(s.delay, func() { _ = s.Store.CompareAndSwap(context.Background(), old, next) })
	synctest.Wait()
	s.cancel()
	return ctx.Err()
}

func TestAnAcquireThatIsCutShortStrandsNoSlot(t *testing.T) {
	for _, delay := range []time.Duration{0, time.Second} {
		synctest.Test(t, func(t *testing.T) {
			store := newMemoryStore()
			ctx, cancel := context.WithCancel(t.Context())
			_, err := lease.Acquire(ctx, cancelingStore{store, cancel, delay}, lease.WithSlots(1))
			require.ErrorIs(t, err, context.Canceled)
			time.Sleep(2 * delay)
			l, err := lease.Acquire(t.Context(), store, lease.WithSlots(1))
			require.NoError(t, err)
			require.NoError(t, l.Close())
		})
	}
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
	synctest.Test(t, func(t *testing.T) {
		store := newMemoryStore()
		require.NoError(t, storetest.Acquire(t, sluggish{store}, lease.WithSlot(0)).Close())
		require.True(t, store.stale(0, 0).Released)
	})
}
