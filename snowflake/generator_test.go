package snowflake

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/objectid/objectid"
)

type leaseFunc func(time.Time) (uint32, bool)

func (f leaseFunc) Slot(t time.Time) (uint32, bool) { return f(t) }

func newGenerator(t *testing.T, l Layout, opts ...Option) *Generator {
	t.Helper()
	g, err := NewGenerator(l, opts...)
	require.NoError(t, err)
	return g
}

// tryNext is Next, but returns context.Canceled in place of waiting.
func tryNext(g *Generator) (ID, error) {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	return g.Next(ctx)
}

func TestNewGeneratorRefuses(t *testing.T) {
	epoch, worker := Standard().Epoch, WithWorker(0)
	for _, tt := range []struct {
		l     Layout
		opts  []Option
		cause string
	}{
		{Layout{epoch, time.Millisecond, 42, 10, 12}, []Option{worker}, "42+10+12 bits do not fit"},
		{Layout{epoch, time.Hour, 20, 33, 1}, []Option{worker}, "do not fit"},
		{Layout{epoch, time.Hour, 20, 1, -1}, []Option{worker}, "do not fit"},
		{Layout{epoch, 0, 41, 10, 12}, []Option{worker}, "unit"},
		{Layout{time.Now().Add(time.Hour), time.Millisecond, 41, 10, 12}, []Option{worker}, "in the future"},
		{Layout{epoch, time.Millisecond, 20, 10, 12}, []Option{worker}, "ran out"},
		{Standard(), nil, "exactly one"},
		{Standard(), []Option{worker, WithLease(leaseFunc(nil))}, "exactly one"},
		{Standard(), []Option{WithWorker(1024)}, "0 to 1023"},
		{Standard(), []Option{WithLease(nil)}, "nil"},
		{Standard(), []Option{worker, WithClock(nil)}, "nil"},
		{Standard(), []Option{worker, WithRollback(-1, 0)}, "negative"},
	} {
		_, err := NewGenerator(tt.l, tt.opts...)
		require.ErrorContains(t, err, tt.cause)
	}
}

func TestRollback(t *testing.T) {
	const ms = time.Millisecond
	waits, fails, standard := context.Canceled, objectid.ErrClockRollback, WithWorker(1)
	for i, tt := range []struct {
		opt  Option
		back time.Duration
		want error
	}{
		{standard, 10 * ms, nil}, {standard, 11 * ms, waits}, {standard, 5000 * ms, waits}, {standard, 5001 * ms, fails},
		{WithRollback(0, 0), 1, fails},
		{WithRollback(0, ms), 1, waits}, {WithRollback(0, ms), 2 * ms, fails},
		{WithRollback(time.Hour, 0), time.Hour, nil}, {WithRollback(time.Hour, 0), 2 * time.Hour, fails},
	} {
		now := Standard().Epoch.Add(time.Second)
		g := newGenerator(t, Standard(), standard, tt.opt, WithClock(func() time.Time { return now }))
		first, err := tryNext(g)
		require.NoError(t, err)
		now = now.Add(-tt.back)
		id, err := tryNext(g)
		require.ErrorIs(t, err, tt.want, i)
		if err == nil {
			require.Equal(t, first+1, id)
		}
	}
}

func TestGeneratorsMadeAgainDoNotRepeat(t *testing.T) {
	elsewhere := Standard()
	elsewhere.Epoch = elsewhere.Epoch.In(time.FixedZone("", 3600))
	lists := make([][]ID, 4)
	var wg sync.WaitGroup
	for i := range lists {
		opt := []Option{WithWorker(9), WithLease(leaseFunc(func(time.Time) (uint32, bool) { return 9, true }))}[i%2]
		wg.Go(func() {
			for range 5000 {
				g, err := NewGenerator([]Layout{Standard(), elsewhere}[i/2], opt)
				var id ID
				if err == nil {
					id, err = g.Next(t.Context())
				}
				if err != nil {
					t.Error(err)
					return
				}
				lists[i] = append(lists[i], id)
			}
		})
	}
	wg.Wait()
	for _, ids := range lists {
		require.True(t, slices.IsSorted(ids))
	}
	require.Equal(t, 20000, len(slices.Compact(slices.Sorted(slices.Values(slices.Concat(lists...))))))
}

func TestModel(t *testing.T) {
	outcomes := map[error]int{}
	for seed := range uint64(20) {
		rng := rand.New(rand.NewPCG(seed, 0))
		l := Layout{time.Unix(0, 123), 300 * time.Millisecond, 40, 2, 2}
		slots := leaseFunc(func(t time.Time) (uint32, bool) { return uint32(t.Unix() * 7 % 5), t.Unix()%7 != 0 })
		now := time.Unix(1e9, 0)
		g := newGenerator(t, l, WithLease(slots), WithClock(func() time.Time { return now }), WithRollback(time.Second, 2*time.Second))
		var last ID
		for range 2000 {
			if rng.IntN(4) == 0 {
				now = now.Add(time.Duration(rng.IntN(3500)-1500) * time.Millisecond)
			}
			id, err := tryNext(g)
			for _, kind := range []error{nil, context.Canceled, objectid.ErrNoLease, objectid.ErrClockRollback} {
				if errors.Is(err, kind) {
					outcomes[kind]++
				}
			}
			if err != nil {
				continue
			}
			parts := l.Decompose(id)
			slot, ok := slots(parts.Time)
			require.True(t, ok)
			require.Equal(t, slot, parts.Worker)
			require.WithinRange(t, parts.Time, now.Add(-l.Unit), now.Add(time.Second))
			require.Greater(t, id, last)
			last = id
		}
	}
	require.Len(t, outcomes, 4)
}

func TestASlotTooWideForTheLayoutIsRefusedAtOnce(t *testing.T) {
	l := Layout{Standard().Epoch, time.Millisecond, 41, 5, 12}
	slot := func(n uint32) Option { return WithLease(leaseFunc(func(time.Time) (uint32, bool) { return n, true })) }
	newGenerator(t, l, slot(31))
	_, err := NewGenerator(l, slot(32))
	require.ErrorContains(t, err, "lease.WithSlots(32)")
}

func TestALeaseThatBeganInsideATickWaitsForTheNext(t *testing.T) {
	l, now := Layout{time.Unix(0, 0), 10 * time.Second, 40, 5, 12}, time.Unix(1004, 0)
	window := leaseFunc(func(t time.Time) (uint32, bool) { return 3, t.Unix() >= 1005 })
	g := newGenerator(t, l, WithLease(window), WithClock(func() time.Time { return now }))
	for _, tt := range []struct {
		second int64
		want   error
	}{{1004, objectid.ErrNoLease}, {1005, context.Canceled}, {1009, context.Canceled}, {1010, nil}} {
		now = time.Unix(tt.second, 0)
		_, err := tryNext(g)
		require.ErrorIs(t, err, tt.want, tt.second)
	}
}
