package objectid

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const modelDrift = 3 * time.Second

// A flakyLease answers for some seconds, with changing slots, and never takes
// an answer back.
type flakyLease struct {
	mu      sync.Mutex
	up      bool
	slot    uint32
	granted map[int64]uint32
}

func (l *flakyLease) Slot(t time.Time) (uint32, bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	slot, ok := l.granted[t.Unix()]
	if !ok && l.up {
		slot, ok = l.slot, true
		l.granted[t.Unix()] = slot
	}
	return slot, ok
}

func (l *flakyLease) setUp(up bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.up = up
}

// A world is a generator with a tiny counter, and the faults around it.
type world struct {
	g     *Generator
	clock *fakeClock
	lease *flakyLease // nil for a configured machine ID
}

func eachWorld(t *testing.T, seeds uint64, test func(*testing.T, world, uint64)) {
	for _, shards := range []int{1, 4} {
		for _, leased := range []bool{false, true} {
			t.Run(fmt.Sprintf("shards=%d,leased=%v", shards, leased), func(t *testing.T) {
				for seed := range seeds {
					w, machine := world{clock: newFakeClock()}, WithMachineID(7)
					if leased {
						w.lease = &flakyLease{up: true, granted: map[int64]uint32{}}
						machine = WithLease(w.lease)
					}
					w.g = newGenerator(t, WithClock(w.clock.now), smallCounter([]uint64{16, 64, 1024}[seed%3]),
						machine, WithProcessID(9), WithShards(shards), WithMaxDrift(modelDrift))
					test(t, w, seed)
				}
			})
		}
	}
}

// disturb usually lets the clock stall, and otherwise moves it or the lease.
func (w world) disturb(rng *rand.Rand, large bool) {
	upTo := func(d time.Duration) time.Duration { return time.Duration(rng.Int64N(int64(d))) }
	switch n := rng.IntN(100); {
	case n < 15:
		w.clock.step(upTo(1500 * time.Millisecond))
	case n < 18:
		w.clock.step(-upTo(modelDrift))
	case n < 19 && large:
		w.clock.step(-upTo(20 * time.Second))
	case n < 20 && large:
		w.clock.step(upTo(20 * time.Second))
	case n < 24 && w.lease != nil:
		w.lease.mu.Lock()
		w.lease.up, w.lease.slot = rng.IntN(3) > 0, []uint32{0, 3, 1 << 23}[rng.IntN(3)]
		w.lease.mu.Unlock()
	}
}

// own returns the generator's own identity in second, as the test sees it.
func (w world) own(second int64) (identity, bool) {
	if w.lease == nil {
		return newIdentity(7, 9), true
	}
	slot, ok := w.lease.Slot(startOf(second))
	return newIdentity(slot, 9), ok
}

// call makes one random call; strict says that it was Next.
func (w world) call(rng *rand.Rand) (ids []ID, strict bool, err error) {
	switch rng.IntN(4) {
	case 0:
		id, err := tryNext(w.g)
		if err != nil {
			return nil, true, err
		}
		return []ID{id}, true, nil
	case 1:
		ids = make([]ID, 1+rng.IntN(40))
		w.g.Fill(ids)
		return ids, false, nil
	}
	return []ID{w.g.New()}, false, nil
}

// inOrder reports whether b may follow a.
func (w world) inOrder(a, b ID) bool {
	if w.g.shards != nil {
		return secondOf(a) <= secondOf(b)
	}
	return a.Compare(b) < 0
}

func TestModel(t *testing.T) {
	outcomes := map[string]int{}
	eachWorld(t, 30, func(t *testing.T, w world, seed uint64) {
		rng := seeded(seed)
		var all []ID
		var last ID
		var lastOwn int64 // the latest second in which the own identity was used
		var rollbacks uint64
		var wasBehind bool
		for step := range 1000 {
			switch jumps := w.lease != nil && seed%2 == 1; {
			case jumps && step%20 == 10: // a jump ahead, where no lease is granted
				w.lease.setUp(false)
				w.clock.step(time.Hour)
			case jumps && step%20 == 12: // and its correction, a little later
				w.lease.setUp(true)
				w.clock.step(time.Second - time.Hour)
			case !jumps || step%20 != 11:
				w.disturb(rng, true)
			}
			now := w.clock.now()
			behind := func() bool { return now.Unix() < max(lastOwn, secondOf(last)) }
			if behind() && !wasBehind {
				rollbacks++
			}
			_, held := w.own(now.Unix())

			ids, strict, err := w.call(rng)
			check := func(ok bool, what string) {
				if !ok {
					t.Fatalf("seed %d, step %d: %s: at %v, after %v, got %v, %v", seed, step, what, now, last, ids, err)
				}
			}
			want, ordered := now.Unix(), true
			switch drift := last.Timestamp().Sub(now); {
			case strict && startOf(lastOwn).Sub(now) > modelDrift:
				outcomes["rollback refused"]++
				require.ErrorIs(t, err, ErrClockRollback)
			case strict && (now.Unix() < lastOwn || drift > 0 && drift <= modelDrift):
				outcomes["drift awaited"]++
				require.ErrorIs(t, err, context.Canceled)
			case strict && !held:
				outcomes["no lease"]++
				require.ErrorIs(t, err, ErrNoLease)
			case strict && err != nil:
				outcomes["second awaited"]++
				require.ErrorIs(t, err, context.Canceled)
				check(now.Unix() == lastOwn || now.Unix() == secondOf(last), "waited in an unused second")
			case drift > modelDrift:
				outcomes["rollback followed"]++
				if strict {
					outcomes["jump healed"]++ // only spares were made in the later seconds
				}
				ordered = false
			case drift > 0:
				outcomes["drift ridden"]++
				want = secondOf(last)
			}
			for i, id := range ids {
				own, held := w.own(want)
				isOwn := held && identityOf(id) == own
				check(secondOf(id) == want, "timestamp")
				check(w.inOrder(last, id) || !ordered && i == 0, "order")
				check(isOwn || !strict, "Next left its identity")
				check(isOwn || !held || want <= lastOwn || want == secondOf(last), "a spare began an unused second")
				if last = id; isOwn {
					lastOwn = want
				}
			}
			all, wasBehind = append(all, ids...), behind()
		}
		requireUnique(t, all)
		stats := w.g.Stats()
		require.EqualValues(t, len(all), stats.Generated)
		require.Equal(t, rollbacks, stats.Rollbacks)
		outcomes["overflow"] += int(stats.Overflows)
	})
	require.Len(t, outcomes, 8)
	for outcome, n := range outcomes {
		require.Greater(t, n, 100, outcome)
	}
}

// Order is checked in real time: against the greatest ID that any goroutine had
// been given before the call began. Large steps would excuse a break, so the
// even seeds leave them out and allow any drift.
func TestModelConcurrently(t *testing.T) {
	eachWorld(t, 6, func(t *testing.T, w world, seed uint64) {
		large := seed%2 == 1
		if !large {
			w.g.seq.Load().maxDrift = time.Hour
		}
		var greatest atomic.Pointer[ID]
		greatest.Store(new(ID))
		results := make([][]ID, 8)
		var wg sync.WaitGroup
		for i := range results {
			wg.Go(func() {
				rng := seeded(seed<<8 | uint64(i))
				for range 1000 {
					w.disturb(rng, large)
					floor := greatest.Load()
					ids, strict, _ := w.call(rng)
					for _, id := range ids {
						if own, held := w.own(secondOf(id)); strict && (!held || identityOf(id) != own) {
							t.Errorf("seed %d: Next gave %v", seed, id)
						}
						if !large && !w.inOrder(*floor, id) {
							t.Errorf("seed %d: %v after %v", seed, id, *floor)
						}
						for old := greatest.Load(); old.Compare(id) < 0 && !greatest.CompareAndSwap(old, &id); {
							old = greatest.Load()
						}
					}
					results[i] = append(results[i], ids...)
					if rng.IntN(50) == 0 {
						w.g.Stats()
					}
				}
			})
		}
		wg.Wait()
		all := slices.Concat(results...)
		requireUnique(t, all)
		require.EqualValues(t, len(all), w.g.Stats().Generated)
	})
}

// Generators with one identity and different drifts each keep their own promises.
func TestModelWithTwoDrifts(t *testing.T) {
	for seed := range uint64(20) {
		rng, r, w := seeded(seed), newRegistry(64), world{clock: newFakeClock()}
		near := newGenerator(t, WithClock(w.clock.now), inRegistry(r), WithMachineID(7), WithMaxDrift(modelDrift))
		far := newGenerator(t, WithClock(w.clock.now), inRegistry(r), WithMachineID(7), WithMaxDrift(time.Hour))
		var nears, fars []ID
		for range 1000 {
			w.disturb(rng, true)
			if rng.IntN(2) == 0 {
				fars = append(fars, far.New())
				continue
			}
			id := near.New()
			require.WithinDuration(t, w.clock.now(), id.Timestamp(), modelDrift)
			nears = append(nears, id)
		}
		requireRising(t, fars)
		requireUnique(t, append(nears, fars...))
		require.EqualValues(t, 1000, near.Stats().Generated)
		require.Equal(t, near.Stats(), far.Stats())
	}
}

// Reseed changes the whole process, so this runs in one of its own.
func TestModelWithReseed(t *testing.T) {
	if !inChild(t) {
		return
	}
	g := Default()
	results := make([][]ID, 8)
	var made atomic.Uint64
	var wg sync.WaitGroup
	for i := range results {
		wg.Go(func() {
			rng, w := seeded(uint64(i)), world{g: g}
			for counted := uint64(0); len(results[i]) < 20_000; {
				ids, _, _ := w.call(rng)
				made.Add(uint64(len(ids)))
				backfilled, _ := NewAt(sampleTime)
				results[i] = append(append(results[i], ids...), backfilled, NewPrecise())
				if rng.IntN(100) == 0 {
					Reseed()
					before := counted
					if counted = g.Stats().Generated; counted < before {
						t.Errorf("Generated fell from %d to %d", before, counted)
					}
				}
			}
		})
	}
	wg.Wait()
	requireUnique(t, slices.Concat(results...))
	require.Same(t, g, Default())
	require.Equal(t, made.Load(), g.Stats().Generated)
}

func TestCounterFromSecondToSecond(t *testing.T) {
	const half = 1 << 23
	for _, tt := range []struct{ first, taken, want uint64 }{
		{100, 5, 105},
		{half - 1, 5, 4},
		{100, half, 100},
		{100, half + 1, 0},
		{100, 3 * half, 0},
	} {
		c := &counter{limit: 2 * half, first: tt.first}
		old := c.open(1, false)
		require.Equal(t, min(tt.taken, 2*half-tt.first), old.take(tt.taken).n)
		require.Equal(t, block{2, tt.want, 1}, c.open(2, false).take(1))
		require.Zero(t, old.take(1), "opening a run seals the last")
	}
}

func TestCounterStartsAtRandomInTheLowerHalf(t *testing.T) {
	seen := map[uint64]bool{}
	for range 1000 {
		seen[newCounter(0, 8).first] = true
	}
	require.Equal(t, map[uint64]bool{1: true, 2: true, 3: true}, seen)
}

func TestAdvance(t *testing.T) {
	const own, drawn = 50, 1000 // a draw gives its floor plus drawn
	home := position{second: 100, lastOwn: 100, identity: own}
	spare := func(second int64, id identity) position {
		return position{second: second, lastOwn: 100, identity: id, spare: true}
	}
	spent := func(p position) position { p.spent = true; return p }
	unused := func(p position) position { p.lastOwn = 99; return p } // by the own identity, in second 100

	for name, tt := range map[string]struct {
		from    position
		milli   int64
		noLease bool
		want    position
	}{
		"first":                      {from: nowhere, milli: 100_000, want: home},
		"same second":                {from: home, milli: 100_999, want: home},
		"drift at the limit":         {from: home, milli: 95_000, want: home},
		"drift past the limit":       {from: home, milli: 94_999, want: spare(94, drawn)},
		"detour goes on":             {from: spare(94, 7), milli: 100_000, want: spare(100, 7)},
		"detour rides small drift":   {from: spare(94, 7), milli: 90_000, want: spare(94, 7)},
		"second rollback":            {from: spare(94, 7), milli: 10_000, want: spare(10, drawn)},
		"detour ends":                {from: spare(94, 7), milli: 101_000, want: position{second: 101, lastOwn: 101, identity: own}},
		"revisited second":           {from: spare(100, 7), milli: 100_000, want: spare(100, 7)},
		"spent":                      {from: spent(home), milli: 100_000, want: spare(100, own+1+drawn)},
		"spent during drift":         {from: spent(home), milli: 99_000, want: spare(100, own+1+drawn)},
		"spare spent":                {from: spent(spare(100, 70)), milli: 100_000, want: spare(100, 71)},
		"no lease":                   {from: home, milli: 101_000, noLease: true, want: spare(101, drawn)},
		"still no lease":             {from: unused(spare(100, 7)), milli: 101_000, noLease: true, want: unused(spare(101, 7))},
		"higher lease returns":       {from: unused(spare(100, 7)), milli: 100_000, want: home},
		"lower lease returns":        {from: unused(spare(100, 70)), milli: 100_000, want: unused(spare(100, 70))},
		"jump ahead is corrected":    {from: unused(spare(3700, 7)), milli: 100_000, want: home},
		"corrected to a used second": {from: spare(3700, 7), milli: 100_000, want: spare(100, drawn)},
	} {
		got := tt.from.advance(time.UnixMilli(tt.milli), 5*time.Second,
			func(int64) (identity, bool) { return own, !tt.noLease },
			func(floor identity) identity { return floor + drawn })
		require.Equal(t, tt.want, got, name)
	}
}
