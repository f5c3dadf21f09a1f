package objectid

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/objectid/objectid/internal/clock"
)

// How IDs are made
//
// An ID is a second, an identity (the machine and process fields) and a counter
// value. These types hand out each combination once:
//
//   - A Generator is a clock and options. It takes its IDs from a sequence.
//   - The registry holds one source for each fixed identity or lease in the process,
//     and one counter for each identity, so that generators share them.
//   - A sequence belongs to a source. It decides, under its lock, which second and
//     identity to count in.
//   - A position is that decision. Its method advance holds the rules.
//   - A counter belongs to one identity. It opens that identity's runs, one at a time.
//   - A run is the counter values of one identity in one second. Taking one is an
//     atomic add, and that is all that most calls do.
//   - A shard holds a block of a run's values, so that goroutines need not share
//     even the add.
//
// A sequence's lock is taken first. Under it may come a counter's, a lease's or a
// leapWatch's, or those of its shards, in order. The locks of a source, a Generator and the built-in
// default are never taken under a sequence's.

// A Generator makes IDs. Get one from [NewGenerator] or [Default].
//
// An ID's machine and process fields together are its identity. Drift is how far
// the clock has gone back behind a second that the generator has already used.
//
// For any mix of New, Next and Fill from any number of goroutines:
//
//   - No ID repeats in a process, under any clock and at any rate. Generators
//     with one identity share their state and [Stats], so making one per call is
//     slow but safe. For IDs with a spare identity, and across [Reseed], this
//     rests on the odds of a random identity, as it does between processes.
//   - An ID is greater than every ID that the generator returned before the
//     call. To keep that, it moves to a lower identity, as when its lease comes
//     back, only in the next second. The exceptions are shards, a clock that goes
//     back by more than the maximum drift, [Reseed], and the need for a spare
//     identity when there is no higher one: uniqueness comes before order.
//   - The timestamp is the wall clock's second during the call, except with a
//     cached clock, or after a small step back, when the generator stays in the
//     latest second until the clock catches up.
//
// When the wall clock leaps ahead of the monotonic one, as it may when a snapshot
// is resumed, the generator draws at random the fields of its identity that were not
// configured or leased. That is only a safety net: call [Reseed] after every restore.
//
// Order costs one atomic add on memory that all callers share; [WithShards]
// trades it for speed.
//
// When its own identity cannot keep these promises, New and Fill use a spare
// identity, which is drawn from crypto/rand and is about as safe as the driver's.
// Next waits or fails instead.
type Generator struct {
	seq    atomic.Pointer[sequence] // changed only by Reseed, and only in the built-in default
	shards []*shard                 // of seq; nil for one
	clock  wallClock

	mu      sync.Mutex // guards retired, and changes to seq
	retired []*source  // those left behind by Reseed, whose counts are still g's
}

// A Lease is the sole right to a number for a window of time.
// Package lease provides one.
type Lease interface {
	// Slot returns the number that only the holder may put in IDs stamped t.
	// An ok answer holds for t's whole second: no one else ever gets that number for
	// it, and the holder gets no other. A lease that has been closed may stop
	// answering even for such a second.
	// It is called under the generator's lock, so it must not block or call
	// the generator.
	Slot(t time.Time) (slot uint32, ok bool)
}

// Stats counts what the generators of one identity or lease have done since the
// process started.
type Stats struct {
	Generated uint64 // IDs handed out; exact when no call is running
	Overflows uint64 // seconds whose counter ran out
	Rollbacks uint64 // episodes of the clock being behind a second already used
	Spares    uint64 // spare identities taken

	// Drift is how far the clock is now behind the start of the latest second in
	// which the own identity was used, or 0.
	Drift time.Duration
}

// NewGenerator returns a generator. An invalid option or OBJECTID_MACHINE_ID is
// an error.
func NewGenerator(opts ...Option) (*Generator, error) {
	c, err := newConfig(opts)
	if err != nil {
		return nil, err
	}
	g, s := new(Generator), c.registry.source(c.sourceKey()).sequence(c.maxDrift)
	g.seq.Store(s)
	if c.shards > 1 {
		g.shards = s.firstShards(c.shards)
	}
	g.clock.custom = c.now
	if c.cached {
		g.clock.startCaching()
	}
	return g, nil
}

// New returns a new ID. It never waits and never fails: a clock outside 1970 to
// 2106 is clamped, and other faults are ridden out or met with a spare identity.
func (g *Generator) New() (id ID) {
	second, s := g.clock.second(), g.seq.Load()
	if r := s.live.Load(); r.second == second {
		if g.shards == nil {
			if b := r.take(1); b.n > 0 {
				putID(&id, second, b.tail)
				return id
			}
		} else if tail, ok := pickShard(g.shards, second).take(r); ok {
			putID(&id, second, tail)
			return id
		}
	}
	b := s.takeSlow(&g.clock, second, 1)
	return makeID(b.second, b.tail)
}

// fillChunk is how many IDs Fill makes from one reading of the clock.
const fillChunk = 1 << 20

// Fill fills dst with new IDs, as calls of [Generator.New] would, but reads the
// clock only once per call or per million IDs.
func (g *Generator) Fill(dst []ID) {
	for len(dst) > 0 {
		chunk := dst[:min(len(dst), fillChunk)]
		dst = dst[len(chunk):]
		for second, s := g.clock.second(), g.seq.Load(); len(chunk) > 0; {
			b := s.takeFast(second, uint64(len(chunk)))
			if b.n == 0 {
				b = s.takeSlow(&g.clock, second, uint64(len(chunk)))
			}
			b.put(chunk[:b.n])
			chunk = chunk[b.n:]
		}
	}
}

// Next returns a new ID under g's own identity, never a spare. It waits for the
// next second if the counter is spent or a spare identity has taken over, and
// for a clock that is behind by up to the maximum drift; if ctx ends such a
// wait, it returns ctx's error. It fails with [ErrClockRollback] on more drift,
// [ErrNoLease] when its lease does not cover the present, and [ErrTimeRange]
// when the clock is outside 1970 to 2106.
//
// If an ID was made while the clock was far ahead, Next fails after the correction
// until the clock gets there again. [Reseed] cures the built-in default. A leased
// generator cures itself if its store checks the clock, since the lease then grants
// no second far ahead.
func (g *Generator) Next(ctx context.Context) (ID, error) {
	second := g.clock.second()
	if r := g.seq.Load().live.Load(); r.second == second && !r.spare {
		if b := r.take(1); b.n > 0 {
			return makeID(second, b.tail), nil
		}
	}
	for {
		b, wait, err := g.seq.Load().takeOwn(&g.clock)
		if b.n > 0 {
			return makeID(b.second, b.tail), nil
		}
		if err == nil {
			err = clock.Wait(ctx, wait)
		}
		if err != nil {
			return ID{}, err
		}
	}
}

// Stats returns the counts of g's identity or lease. It reads the clock, and costs
// the other methods nothing when it is not called.
func (g *Generator) Stats() Stats {
	g.mu.Lock()
	current, retired := g.seq.Load().source, g.retired
	g.mu.Unlock()
	stats := current.stats(&g.clock)
	for _, src := range retired {
		if src != current {
			old := src.stats(&g.clock)
			stats.Generated += old.Generated
			stats.Overflows += old.Overflows
			stats.Rollbacks += old.Rollbacks
			stats.Spares += old.Spares
		}
	}
	return stats
}

// switchTo makes g, which has no shards, take its IDs from s.
func (g *Generator) switchTo(s *sequence) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if old := g.seq.Swap(s).source; !slices.Contains(g.retired, old) {
		g.retired = append(g.retired, old)
	}
}

// Close stops the goroutine of [WithCachedClock], if any. The generator goes on
// working, reading the clock itself. Close does not close a [Lease], may be
// called again, and always returns nil.
func (g *Generator) Close() error {
	if g.clock.stop != nil {
		g.clock.stop()
	}
	return nil
}

// cacheInterval is how often a cached clock is read.
const cacheInterval = 10 * time.Millisecond

// A wallClock is a generator's source of time.
type wallClock struct {
	cached atomic.Int64     // the last second read, or 0 to read the clock
	custom func() time.Time // nil for the system's
	stop   func()           // ends the caching, if any; may be called again
}

// second returns the Unix second, which may be stale if c is cached.
func (c *wallClock) second() int64 {
	if second := c.cached.Load(); second != 0 {
		return second
	}
	return c.readSecond()
}

// readSecond reads the clock, whether or not c is cached.
func (c *wallClock) readSecond() int64 {
	if c.custom != nil {
		return c.custom().Unix()
	}
	return clock.Unix()
}

// now reads the clock, whether or not c is cached.
func (c *wallClock) now() time.Time {
	if c.custom != nil {
		return c.custom()
	}
	return clock.Now()
}

// lookForLeap must be called before an identity is chosen for a new second. A custom clock
// is watched as it is read.
func (c *wallClock) lookForLeap(second int64) {
	if c.custom == nil {
		seedAt(second)
	}
}

// startCaching starts a goroutine that keeps c.cached fresh until c.stop.
func (c *wallClock) startCaching() {
	c.cached.Store(c.readSecond())
	done := make(chan struct{})
	var wg sync.WaitGroup
	wg.Go(func() {
		ticker := time.NewTicker(cacheInterval)
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				c.cached.Store(c.readSecond())
			case <-done:
				c.cached.Store(0)
				return
			}
		}
	})
	c.stop = sync.OnceFunc(func() {
		close(done)
		wg.Wait()
	})
}
