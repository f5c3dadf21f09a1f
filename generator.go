package objectid

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/objectid/objectid/internal/clock"
)

// A Generator makes IDs. Get one from [NewGenerator] or [Default].
//
// For any mix of New, Next and Fill from any number of goroutines:
//
//   - No ID repeats in a process, under any clock and at any rate. Generators
//     with one identity share one sequence and its [Stats], so making one per
//     call is slow but safe.
//   - An ID is greater than every ID that the generator returned before the
//     call, unless shards are on, the clock goes back by more than the maximum
//     drift, or no identity is left above. Uniqueness always wins over order.
//   - The timestamp is the wall clock's second during the call, except while
//     drift is ridden out, or with a cached clock.
//
// Order costs one atomic add on memory that all callers share; [WithShards]
// trades it for speed.
//
// Where its own identity (the machine and process fields) cannot keep these
// promises, New and Fill use a spare identity, drawn from crypto/rand and about
// as safe as the driver's. Next waits or fails instead.
type Generator struct {
	seq      *sequence
	shards   []*shard // nil for one
	clock    wallClock
	source   source
	maxDrift time.Duration
}

// A Lease is the sole right to a number for a window of time.
// Package lease provides one.
type Lease interface {
	// Slot returns the number that only the holder may put in IDs stamped t.
	// An ok answer holds for t's whole second and is never taken back.
	// It is called under the generator's lock, so it must not block or call
	// the generator.
	Slot(t time.Time) (slot uint32, ok bool)
}

// Stats describes a generator's sequence since the process started.
type Stats struct {
	Generated uint64        // IDs handed out; exact when no call is running
	Overflows uint64        // seconds whose counter ran out
	Rollbacks uint64        // episodes of the clock being behind the latest second used
	Spares    uint64        // spare identities taken
	Drift     time.Duration // how far the clock is now behind the start of that second, or 0
}

// NewGenerator returns a generator. An invalid option or OBJECTID_MACHINE_ID is
// an error.
func NewGenerator(opts ...Option) (*Generator, error) {
	c, err := newConfig(opts)
	if err != nil {
		return nil, err
	}
	g := &Generator{source: c.source(), maxDrift: c.maxDrift}
	g.seq = c.registry.sequence(g.source)
	if c.shards > 1 {
		g.shards = g.seq.firstShards(c.shards)
	}
	g.clock.custom = c.now
	if c.cached {
		g.clock.startCaching()
	}
	return g, nil
}

var defaultGenerator atomic.Pointer[Generator]

// Default returns the generator behind [New] and [Fill]. Unless [SetDefault]
// gave one, it is made on first use, with no options, and starts no goroutine.
// If OBJECTID_MACHINE_ID is invalid, it logs one warning with [slog] and takes
// a random identity.
func Default() *Generator {
	if g := defaultGenerator.Load(); g != nil {
		return g
	}
	return initDefault()
}

func initDefault() *Generator {
	g, err := NewGenerator()
	if err != nil {
		g, _ = NewGenerator(WithRandomIdentity()) // cannot fail
	}
	// Publish before logging: the log handler may want an ID.
	if !defaultGenerator.CompareAndSwap(nil, g) {
		return Default()
	}
	if err != nil {
		slog.Warn("objectid: using a random identity", "error", err)
	}
	return g
}

// SetDefault makes g the generator behind [New] and [Fill]. It does not close
// the previous one. Nil restores the built-in default.
func SetDefault(g *Generator) { defaultGenerator.Store(g) }

// New returns a new ID from the default generator.
func New() ID { return Default().New() }

// Fill fills dst with new IDs from the default generator.
func Fill(dst []ID) { Default().Fill(dst) }

// New returns a new ID. It never waits and never fails: a clock outside 1970 to
// 2106 is clamped, and other faults are ridden out or met with a spare identity.
func (g *Generator) New() (id ID) {
	second := g.clock.second()
	if r := g.seq.live.Load(); r.second == second {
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
	b := g.takeSlow(second, 1)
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
		for second := g.clock.second(); len(chunk) > 0; {
			b := g.takeFast(second, uint64(len(chunk)))
			if b.n == 0 {
				b = g.takeSlow(second, uint64(len(chunk)))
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
func (g *Generator) Next(ctx context.Context) (ID, error) {
	second := g.clock.second()
	if r := g.seq.live.Load(); r.second == second && !r.spare {
		if b := r.take(1); b.n > 0 {
			return makeID(second, b.tail), nil
		}
	}
	for {
		b, wait, err := g.takeOwn()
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

// takeFast returns up to n IDs if that needs no decision.
func (g *Generator) takeFast(second int64, n uint64) block {
	if r := g.seq.live.Load(); r.second == second {
		return r.take(n)
	}
	return block{}
}

// takeSlow returns from 1 to n IDs, given a reading of the clock.
func (g *Generator) takeSlow(second int64, n uint64) block {
	s := g.seq
	s.mu.Lock()
	defer s.mu.Unlock()
	now := startOf(clampSecond(second))
	for {
		// A goroutine can pause after reading the clock, so only a reading taken
		// under the lock begins or ends a rollback.
		if second < s.pos.latest || s.behind {
			now = g.clock.now()
		}
		second = clampSecond(now.Unix())
		s.observe(second)
		p := s.pos.advance(now, g.maxDrift, g.owns, drawIdentity)
		if b := s.take(p, second, n); b.n > 0 {
			return b
		}
	}
}

// takeOwn returns one ID under g's own identity, or how long to wait before
// trying again, or why not to.
func (g *Generator) takeOwn() (b block, wait time.Duration, err error) {
	s := g.seq
	s.mu.Lock()
	defer s.mu.Unlock()
	for b.n == 0 {
		now := g.clock.now()
		if err := checkTime(now); err != nil {
			return block{}, 0, err
		}
		second := now.Unix()
		s.observe(second)
		drift := s.drift(now)
		if drift > g.maxDrift {
			// A clock that is far back is often outside the lease's window too.
			return block{}, 0, errors.Join(fmt.Errorf("%w: it is %v behind the latest second used, and the maximum drift is %v",
				ErrClockRollback, drift, g.maxDrift), g.checkLease(second))
		}
		if drift > 0 {
			return block{}, drift, nil
		}
		p := s.pos.advance(now, 0, g.owns, drawIdentity)
		if p.spare {
			return block{}, clock.Behind(now, startOf(second+1)), g.checkLease(second)
		}
		b = s.take(p, second, 1)
	}
	return b, 0, nil
}

func (g *Generator) checkLease(second int64) error {
	if _, held := g.owns(second); !held {
		return fmt.Errorf("%w for %s", ErrNoLease, startOf(second).Format(time.RFC3339))
	}
	return nil
}

// owns is g's owner.
func (g *Generator) owns(second int64) (identity, bool) {
	if g.source.lease == nil {
		return g.source.identity, true
	}
	slot, ok := g.source.lease.Slot(startOf(second))
	return newIdentity(slot, 0) | g.source.identity, ok && slot <= maxMachine
}

// Stats returns the counts of g's sequence. It reads the clock, and costs the
// other methods nothing when it is not called.
func (g *Generator) Stats() Stats {
	s := g.seq
	s.mu.Lock()
	defer s.mu.Unlock()
	stats := s.stats
	stats.Generated = s.generated()
	stats.Drift = s.drift(g.clock.now())
	return stats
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
