package objectid

import (
	"context"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// A fakeClock stands still until it is moved.
type fakeClock struct{ nanos, reads atomic.Int64 }

func newFakeClock() *fakeClock {
	c := new(fakeClock)
	c.set(sampleTime)
	return c
}

func (c *fakeClock) set(t time.Time)      { c.nanos.Store(t.UnixNano()) }
func (c *fakeClock) step(d time.Duration) { c.nanos.Add(int64(d)) }

func (c *fakeClock) now() time.Time {
	c.reads.Add(1)
	return time.Unix(0, c.nanos.Load())
}

type leaseFunc func(time.Time) (uint32, bool)

func (f leaseFunc) Slot(t time.Time) (uint32, bool) { return f(t) }

type fixedLease uint32

func (l fixedLease) Slot(time.Time) (uint32, bool) { return uint32(l), true }

// inRegistry puts a generator among those of r, whatever its clock.
func inRegistry(r *registry) Option {
	return func(c *config) error {
		c.registry = r
		return nil
	}
}

// smallCounter must follow WithClock.
func smallCounter(limit uint64) Option { return inRegistry(newRegistry(limit)) }

func newGenerator(tb testing.TB, opts ...Option) *Generator {
	tb.Helper()
	g, err := NewGenerator(opts...)
	require.NoError(tb, err)
	tb.Cleanup(func() { require.NoError(tb, g.Close()) })
	return g
}

func identityOf(id ID) identity { return newIdentity(id.Machine(), id.Process()) }

// tryNext is Next, but returns context.Canceled in place of waiting.
func tryNext(g *Generator) (ID, error) {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	return g.Next(ctx)
}

func requireRising(tb testing.TB, ids []ID) {
	tb.Helper()
	for i := 1; i < len(ids); i++ {
		if ids[i].Compare(ids[i-1]) <= 0 {
			tb.Fatalf("ID %d is %v, after %v", i, ids[i], ids[i-1])
		}
	}
}

func requireUnique(tb testing.TB, ids []ID) {
	tb.Helper()
	requireRising(tb, slices.SortedFunc(slices.Values(ids), ID.Compare))
}

func TestSmallDriftIsRiddenOut(t *testing.T) {
	c := newFakeClock()
	g := newGenerator(t, WithClock(c.now))
	first := g.New()
	for episode := range uint64(2) {
		c.step(-5 * time.Second)
		id := g.New()
		require.Equal(t, sampleTime, id.Timestamp())
		require.Equal(t, tailOf(first)+2*episode+1, tailOf(id))
		_, err := tryNext(g)
		require.Equal(t, context.Canceled, err)
		require.Equal(t, Stats{Generated: 2*episode + 2, Rollbacks: episode + 1, Drift: 5 * time.Second}, g.Stats())
		c.set(sampleTime)
		g.New()
	}
}

func TestLargeDriftFollowsTheClockUnderASpare(t *testing.T) {
	c := newFakeClock()
	g := newGenerator(t, WithClock(c.now), WithMaxDrift(time.Second))
	own := identityOf(g.New())
	c.step(-3 * time.Second)
	_, err := tryNext(g)
	require.ErrorIs(t, err, ErrClockRollback)
	require.ErrorContains(t, err, "3s behind")

	for range 4 { // up to and including the latest second used
		id := g.New()
		require.Equal(t, c.now().UTC(), id.Timestamp())
		require.NotEqual(t, own, identityOf(id))
		c.step(time.Second)
	}
	require.Equal(t, own, identityOf(g.New()))
	require.Equal(t, Stats{Generated: 6, Rollbacks: 1, Spares: 1}, g.Stats())
}

func TestAStaleReadingIsNotDrift(t *testing.T) {
	readings := []time.Time{sampleTime, sampleTime.Add(-time.Hour), sampleTime, sampleTime}
	g := newGenerator(t, WithClock(func() (now time.Time) {
		now, readings = readings[0], readings[1:]
		return now
	}))
	a, b := g.New(), g.New()
	require.Equal(t, makeID(secondOf(a), tailOf(a)+1), b)
	require.Equal(t, Stats{Generated: 2}, g.Stats())
}

func TestSpentCounter(t *testing.T) {
	c := newFakeClock()
	g := newGenerator(t, WithClock(c.now), smallCounter(16), WithMachineID(7), WithProcessID(9))
	ids := make([]ID, 1000)
	g.Fill(ids)
	requireRising(t, ids)
	stats := g.Stats()
	require.EqualValues(t, 1, stats.Overflows)
	require.EqualValues(t, identityOf(ids[999])-identityOf(ids[15])+1, stats.Spares, "further spares add 1")
	_, err := tryNext(g)
	require.Equal(t, context.Canceled, err)

	c.step(time.Second)
	id, err := tryNext(g)
	require.NoError(t, err)
	require.Equal(t, "65f1a2b40000070009000000", id.String(), "a heavy load starts from 0")
}

func TestUniquenessWinsWhenNoIdentityIsLeftAbove(t *testing.T) {
	for _, process := range []uint16{0xFFFD, 0xFFFE, 0xFFFF} {
		c := newFakeClock()
		g := newGenerator(t, WithClock(c.now), smallCounter(8), WithMachineID(maxMachine), WithProcessID(process))
		var ids []ID
		for _, step := range []time.Duration{0, time.Second, -time.Hour, time.Hour, -time.Second, 2 * time.Second} {
			c.step(step)
			for range 50 {
				ids = append(ids, g.New())
			}
		}
		requireUnique(t, ids)
	}
}

func TestLeaseComesAndGoes(t *testing.T) {
	c := newFakeClock()
	slot, held := uint32(0), false
	g := newGenerator(t, WithClock(c.now), WithLease(leaseFunc(func(time.Time) (uint32, bool) { return slot, held })))
	_, err := tryNext(g)
	require.ErrorIs(t, err, ErrNoLease)
	ids := []ID{g.New()}

	held = true // lower than the spare, so it must wait for the next second
	_, err = tryNext(g)
	require.Equal(t, context.Canceled, err)
	ids = append(ids, g.New())
	c.step(time.Second)
	ids = append(ids, g.New())
	require.Equal(t, slot, ids[2].Machine())

	c.step(time.Second)
	slot = maxMachine + 1
	_, err = tryNext(g)
	require.ErrorIs(t, err, ErrNoLease)
	ids = append(ids, g.New())

	slot = maxMachine // higher, so it need not wait
	id, err := tryNext(g)
	require.NoError(t, err)
	require.Equal(t, slot, id.Machine())
	requireRising(t, append(ids, id))
}

func TestClockOutOfRange(t *testing.T) {
	for now, want := range map[time.Time]time.Time{
		{}:                        startOf(0),
		startOf(-1):               startOf(0),
		lastTime.Add(time.Second): lastTime,
		startOf(1 << 60):          lastTime,
	} {
		g := newGenerator(t, WithClock(func() time.Time { return now }), WithMachineID(0), WithProcessID(0))
		ids := []ID{{}, g.New(), g.New(), {}, {}}
		g.Fill(ids[3:])
		requireRising(t, ids)
		require.Equal(t, want, ids[4].Timestamp())
		_, err := g.Next(t.Context())
		require.ErrorIs(t, err, ErrTimeRange)
	}
}

func TestFillReadsTheClockOncePerMillion(t *testing.T) {
	c := newFakeClock()
	g := newGenerator(t, WithClock(c.now))
	g.Fill(nil)
	g.Fill(make([]ID, 1000))
	require.EqualValues(t, 1, c.reads.Load())
	g.Fill(make([]ID, fillChunk+1))
	require.EqualValues(t, 3, c.reads.Load())
}

func TestAGeneratorPerCallSharesTheSequence(t *testing.T) {
	start := newGenerator(t, WithMachineID(0xABCDEF)).Stats().Generated
	var ordered, sharded []ID
	for range 5000 {
		ordered = append(ordered, newGenerator(t, WithMachineID(0xABCDEF)).New())
		sharded = append(sharded, newGenerator(t, WithMachineID(0xABCDEF), WithShards(8)).New())
	}
	requireRising(t, ordered)
	requireUnique(t, append(ordered, sharded...))
	require.Equal(t, start+10000, newGenerator(t, WithMachineID(0xABCDEF)).Stats().Generated)
}

func TestEveryRouteToOneIdentitySharesItsCounter(t *testing.T) {
	c, r := newFakeClock(), newRegistry(1<<10)
	var gens []*Generator
	for _, route := range []Option{WithMachineID(7), WithLease(fixedLease(7)), WithLease(leaseFunc(fixedLease(7).Slot))} {
		gens = append(gens, newGenerator(t, WithClock(c.now), inRegistry(r), route))
	}
	rng := seeded(5)
	var ids []ID
	for range 3000 {
		if rng.IntN(20) == 0 {
			c.step(time.Duration(rng.IntN(4)-1) * time.Second)
		}
		id := gens[rng.IntN(len(gens))].New()
		if id.Machine() == 7 {
			ids = append(ids, id)
		}
	}
	require.Greater(t, len(ids), 2500)
	requireRising(t, ids)
	require.EqualValues(t, 3000, gens[0].Stats().Generated+gens[1].Stats().Generated+gens[2].Stats().Generated)
}

// Prometheus would take a fall for a restart.
func TestGeneratedNeverFalls(t *testing.T) {
	g := newGenerator(t, WithClock(newFakeClock().now), WithShards(maxShards))
	var done atomic.Bool
	var wg sync.WaitGroup
	defer wg.Wait()
	wg.Go(func() {
		for range 200_000 {
			g.New()
			runtime.Gosched()
		}
		done.Store(true)
	})
	for last := uint64(0); !done.Load(); {
		n := g.Stats().Generated
		require.GreaterOrEqual(t, n, last)
		last = n
	}
}

// cacheGoroutines counts the goroutines that keep a cached clock.
func cacheGoroutines() int {
	buf := make([]byte, 1<<20)
	return strings.Count(string(buf[:runtime.Stack(buf, true)]), "startCaching.func1(")
}

func TestSetDefault(t *testing.T) {
	builtIn := identityOf(New())
	SetDefault(newGenerator(t, WithMachineID(0x123456)))
	ids := []ID{New(), {}}
	Fill(ids[1:])
	SetDefault(nil)
	require.EqualValues(t, 0x123456, ids[0].Machine())
	require.EqualValues(t, 0x123456, ids[1].Machine())
	require.Equal(t, builtIn, identityOf(New()))
}

func TestTheDefaultMaximumDriftIsFiveSeconds(t *testing.T) {
	c := newFakeClock()
	g := newGenerator(t, WithClock(c.now))
	g.New()
	c.step(-5*time.Second - time.Millisecond)
	_, err := tryNext(g)
	require.ErrorIs(t, err, ErrClockRollback)
	require.ErrorContains(t, err, "Reseed cures the built-in default generator, and a fixed identity needs a restart or a lease")
}

func TestASpareIdentityIsDrawnFromAllFortyBits(t *testing.T) {
	c := newFakeClock()
	g := newGenerator(t, WithClock(c.now))
	g.New()
	var ones, zeros identity
	for range 100 {
		c.step(-time.Minute)
		spare := identityOf(g.New())
		ones, zeros = ones|spare, zeros|^spare
	}
	require.Equal(t, maxIdentity, ones&zeros)
}

// A goroutine can pause between loading the live run and taking from it.
func TestARunThatWasLeftHandsOutNothing(t *testing.T) {
	c := newFakeClock()
	g := newGenerator(t, WithClock(c.now))
	g.New()
	paused := g.seq.Load().live.Load()
	c.step(-time.Minute) // to a spare, whose counter is another
	g.New()
	require.Zero(t, paused.take(1))
}

func TestGoroutinesSpreadOverTheShards(t *testing.T) {
	g := newGenerator(t, WithClock(newFakeClock().now), WithShards(16))
	g.New()
	var wg sync.WaitGroup
	made, release := make(chan ID), make(chan struct{})
	for range 64 {
		wg.Go(func() {
			made <- g.New()
			<-release // keep the stack, so that the next goroutine gets another
		})
		<-made
	}
	close(release)
	wg.Wait()
	unused := func(s *shard) bool { return s.from == nil }
	require.Greater(t, len(slices.DeleteFunc(slices.Clone(g.shards), unused)), 8)
}

func TestInvalidOptionsAreErrors(t *testing.T) {
	for want, opts := range map[string][]Option{
		"WithMachineID(0x1000000)":             {WithMachineID(1 << 24)},
		"WithShards(0)":                        {WithShards(0)},
		"WithShards(1025)":                     {WithShards(1025)},
		"WithMaxDrift(-1ns)":                   {WithMaxDrift(-1)},
		"WithClock":                            {WithClock(nil)},
		"WithLease: ":                          {WithLease(nil)},
		"lease is nil":                         {WithLease((*fixedLease)(nil))},
		"option is nil":                        {nil},
		"WithMachineID and WithRandomIdentity": {WithMachineID(1), WithRandomIdentity()},
		"WithLease and WithMachineID":          {WithLease(fixedLease(1)), WithMachineID(1)},
		"WithRandomIdentity and WithLease":     {WithRandomIdentity(), WithLease(fixedLease(1))},
	} {
		g, err := NewGenerator(opts...)
		require.ErrorContains(t, err, want)
		require.Nil(t, g)
	}
}

func TestRandomIdentityIsDrawnOncePerProcess(t *testing.T) {
	want := newIdentity(currentSeed().machine, currentSeed().process)
	require.Equal(t, want, identityOf(newGenerator(t, WithRandomIdentity()).New()))
	t.Setenv(machineEnv, "random")
	require.Equal(t, want, identityOf(newGenerator(t).New()))
	require.Equal(t, newIdentity(currentSeed().machine, 5), identityOf(newGenerator(t, WithProcessID(5)).New()))
}

func TestWithCounter(t *testing.T) {
	_, err := NewGenerator(WithCounter(1))
	require.ErrorContains(t, err, "needs WithClock")
	epoch := WithClock(func() time.Time { return time.Unix(0, 0) })
	_, err = NewGenerator(epoch, WithCounter(1<<24))
	require.ErrorContains(t, err, "above 0xffffff")

	for first, want := range map[uint32]uint32{0: 1, 5: 5, maxCounter: maxCounter} { // 0 would make the zero ID
		g, err := NewGenerator(WithCounter(first), epoch, WithMachineID(0), WithProcessID(0))
		require.NoError(t, err)
		id := g.New()
		require.Equal(t, makeID(0, uint64(want)), id)
		require.Positive(t, g.New().Compare(id))
	}
}
