package snowflake

import (
	"context"
	"fmt"
	"runtime"
	"sync"
	"time"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/internal/clock"
)

// A Generator makes IDs, each greater than the last. It is safe for concurrent use.
//
// No ID repeats in a process, under any clock: generators with one layout and
// worker on the system clock share a sequence, so one may be made again.
type Generator struct {
	config
	layout    Layout
	sequences *sync.Map // of *sequence by sequenceKey

	// Invariant: latest never falls, and seq's worker is the one that may be used in
	// it. mu guards both, and is taken before a sequence's.
	mu     sync.Mutex
	latest int64
	seq    *sequence
}

// A sequence is one worker's position. Invariant: (tick, next) only rises.
// mu guards both.
type sequence struct {
	worker int64

	mu         sync.Mutex
	tick, next int64
}

type sequenceKey struct {
	layout Layout
	worker int64
}

var systemSequences sync.Map

// NewGenerator returns a generator of l's IDs. One of [WithWorker] and [WithLease]
// is required. If l's epoch is in the future or its time bits have run out, the
// error matches [objectid.ErrTimeRange]. A lease whose present slot is too wide for
// l is refused.
func NewGenerator(l Layout, opts ...Option) (*Generator, error) {
	if err := l.check(); err != nil {
		return nil, err
	}
	c, err := newConfig(l, opts)
	if err != nil {
		return nil, err
	}
	l.Epoch = l.Epoch.Round(0).UTC() // so that equal layouts are equal keys
	g := &Generator{config: c, layout: l, sequences: &systemSequences, latest: -1, seq: &sequence{worker: -1, tick: -1}}
	if c.clock != nil {
		g.sequences = new(sync.Map)
	}
	now := g.now()
	if _, _, err := g.tickFor(now, -1); err != nil {
		return nil, err
	}
	if c.lease != nil {
		if slot, ok := c.lease.Slot(now); ok && int64(slot) > ones(l.WorkerBits) {
			return nil, fmt.Errorf("snowflake: the lease's slot %d is too wide for %d worker bits; acquire it with lease.WithSlots(%d)",
				slot, l.WorkerBits, ones(l.WorkerBits)+1)
		}
	}
	return g, nil
}

// Next returns a new ID. It waits for the next tick when this one's sequence is
// spent or its lease began during this one, and for a clock that is behind as
// [WithRollback] says. If ctx ends such a wait, it returns ctx's error. It fails
// with [objectid.ErrClockRollback], [objectid.ErrNoLease] or [objectid.ErrTimeRange].
func (g *Generator) Next(ctx context.Context) (ID, error) {
	for {
		id, wait, err := g.try()
		switch {
		case err != nil || wait == 0:
			return id, err
		case wait <= time.Millisecond && g.clock == nil:
			// A timer can be a millisecond late, which would waste a whole tick.
			runtime.Gosched()
			err = ctx.Err()
		default:
			err = clock.Wait(ctx, wait)
		}
		if err != nil {
			return 0, err
		}
	}
}

// try returns an ID, or how long to wait before trying again, or why not to.
func (g *Generator) try() (id ID, wait time.Duration, err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for id == 0 && wait == 0 && err == nil {
		id, wait, err = g.step()
	}
	return id, wait, err
}

// step makes one attempt for try, under the current sequence's lock. If it returns
// only zeros, try calls it again: either it has moved g to another worker's
// sequence, or the ID came out as 0, which is never handed out.
func (g *Generator) step() (ID, time.Duration, error) {
	s := g.seq
	s.mu.Lock()
	defer s.mu.Unlock()
	// Read the clock under the lock. A goroutine that paused after reading it would
	// otherwise take its old reading for a rollback.
	now := g.now()
	tick, wait, err := g.tickFor(now, max(g.latest, s.tick))
	if wait > 0 || err != nil {
		return 0, wait, err
	}
	if tick != g.latest {
		worker, err := g.workerAt(g.layout.startOf(tick))
		if err != nil {
			// A tick belongs to whoever held the slot when it began. If the lease has begun
			// since, the next tick will do.
			if _, stillErr := g.workerAt(now); stillErr == nil {
				return 0, clock.Behind(now, g.layout.startOf(tick+1)), nil
			}
			return 0, 0, err
		}
		g.latest = tick
		if worker != s.worker {
			shared, _ := g.sequences.LoadOrStore(sequenceKey{g.layout, worker}, &sequence{worker: worker, tick: -1})
			g.seq = shared.(*sequence)
			return 0, 0, nil
		}
	}
	if tick > s.tick {
		s.tick, s.next = tick, 0
	}
	if s.next > ones(g.layout.SequenceBits) {
		return 0, clock.Behind(now, g.layout.startOf(tick+1)), nil
	}
	s.next++
	return g.layout.compose(tick, s.worker, s.next-1), 0, nil
}

// tickFor returns the tick to use at now, which is never before latest. If the
// clock is too far behind for that, it returns how long to wait, or an error.
func (g *Generator) tickFor(now time.Time, latest int64) (tick int64, wait time.Duration, err error) {
	l := &g.layout
	tick = l.tickAt(now)
	switch {
	case tick > l.lastTick():
		return 0, 0, fmt.Errorf("%w: the layout's %d time bits ran out at %s",
			objectid.ErrTimeRange, l.TimeBits, l.startOf(l.lastTick()+1).Format(time.RFC3339))
	case tick < 0 && latest < 0:
		return 0, 0, fmt.Errorf("%w: the layout's epoch, %s, is in the future", objectid.ErrTimeRange, l.Epoch.Format(time.RFC3339))
	case tick >= latest:
		return tick, 0, nil
	}
	switch drift := clock.Behind(now, l.startOf(latest)); {
	case drift <= g.reuse:
		return latest, 0, nil
	case drift <= g.wait:
		return 0, drift - g.reuse, nil
	default:
		return 0, 0, fmt.Errorf("%w: it is %v behind the latest tick used, and the maximum drift is %v",
			objectid.ErrClockRollback, drift, max(g.reuse, g.wait))
	}
}

// workerAt returns the worker that g may use at t.
func (g *Generator) workerAt(t time.Time) (int64, error) {
	if g.lease == nil {
		return int64(*g.worker), nil
	}
	switch slot, ok := g.lease.Slot(t); {
	case !ok:
		return 0, fmt.Errorf("%w for %s", objectid.ErrNoLease, t.UTC().Format(time.RFC3339))
	case int64(slot) > ones(g.layout.WorkerBits):
		return 0, fmt.Errorf("%w: slot %d is too wide for %d worker bits", objectid.ErrNoLease, slot, g.layout.WorkerBits)
	default:
		return int64(slot), nil
	}
}

func (g *Generator) now() time.Time {
	if g.clock != nil {
		return g.clock()
	}
	return clock.Now()
}
