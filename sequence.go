package objectid

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/objectid/objectid/internal/clock"
	"github.com/objectid/objectid/internal/trait"
)

// A sequence is the state behind the generators that have one source of identity
// and one maximum drift.
//
// Invariant: run is the only unsealed run that the sequence has opened, and pos
// describes it. live is run while the clock was last seen in run's second, and
// otherwise noRun, which sends callers to the lock. mu guards the fields below it,
// and writes to live.
type sequence struct {
	live atomic.Pointer[run]
	_    [cacheLine]byte

	source   *source
	maxDrift time.Duration

	mu         sync.Mutex
	pos        position
	run        *run
	spare      *counter // of the last spare identity
	shards     []*shard
	behind     bool  // the clock was last seen before a second already used
	overflowed int64 // the last second counted in stats.Overflows
	stats      Stats // Generated covers sealed runs only
}

func newSequence(src *source, maxDrift time.Duration) *sequence {
	s := &sequence{source: src, maxDrift: maxDrift, pos: nowhere, run: noRun, overflowed: nowhere.second}
	s.live.Store(noRun)
	return s
}

// takeFast returns up to n IDs if that needs no decision.
func (s *sequence) takeFast(second int64, n uint64) block {
	if r := s.live.Load(); r.second == second {
		return r.take(n)
	}
	return block{}
}

// takeSlow returns from 1 to n IDs under any identity, given a reading of c.
func (s *sequence) takeSlow(c *wallClock, second int64, n uint64) block {
	c.lookForLeap(second)
	s.mu.Lock()
	defer s.mu.Unlock()
	now := startOf(clampSecond(second))
	for {
		// A goroutine can pause after reading the clock, so only a reading taken
		// under the lock begins or ends a rollback.
		if s.isBehind(second) || s.behind {
			now = c.now()
		}
		second = clampSecond(now.Unix())
		s.observe(second)
		if b := s.take(s.pos.advance(now, s.maxDrift, s.source.owns, drawIdentity), second, n); b.n > 0 {
			return b
		}
	}
}

// takeOwn returns one ID under the own identity and in the present second, or how
// long to wait before trying again, or why not to.
func (s *sequence) takeOwn(c *wallClock) (b block, wait time.Duration, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for b.n == 0 {
		now := c.now()
		if err := checkTime(now); err != nil {
			return block{}, 0, err
		}
		second := now.Unix()
		c.lookForLeap(second)
		s.observe(second)
		drift := s.drift(now)
		if drift > s.maxDrift {
			return block{}, 0, s.rollbackError(drift, second)
		}
		if drift > 0 {
			return block{}, drift, nil
		}
		switch p := s.pos.advance(now, s.maxDrift, s.source.owns, drawIdentity); {
		case p.second > second: // a spare is a little ahead, and this ID must be above it
			return block{}, clock.Behind(now, startOf(p.second)), nil
		case p.spare:
			return block{}, clock.Behind(now, startOf(second+1)), s.source.checkLease(second)
		default:
			b = s.take(p, second, 1)
		}
	}
	return b, 0, nil
}

// rollbackError returns the error for too much drift, with what can be done about
// it.
func (s *sequence) rollbackError(drift time.Duration, second int64) error {
	err := fmt.Errorf("%w: it is %v behind the latest second used, and the maximum drift is %v", ErrClockRollback, drift, s.maxDrift)
	if s.source.lease == nil {
		return fmt.Errorf("%w; if it had jumped ahead, Reseed cures the built-in default generator, "+
			"and a fixed identity needs a restart or a lease", err)
	}
	// A clock that is far back is often outside the lease's window too.
	return errors.Join(err, s.source.checkLease(second))
}

// take returns up to n IDs at position p, given the clock's second. When it
// returns none, it has updated s.pos or its run, and the caller decides again.
func (s *sequence) take(p position, second int64, n uint64) block {
	if p != s.pos {
		s.moveTo(p)
		if p != s.pos {
			return block{}
		}
	}
	b := s.run.take(n)
	switch {
	case b.n > 0:
		s.behind = s.isBehind(second) // following the clock back can end a rollback at once
		if second == s.run.second {
			s.live.Store(s.run)
		}
	case s.run.seal() < s.run.limit:
		s.moveTo(s.pos) // another sequence sealed it to use the counter
	default:
		s.pos.spent = true
		if s.overflowed != s.pos.second {
			s.overflowed = s.pos.second
			s.stats.Overflows++
		}
	}
	return b
}

// moveTo seals the current run and opens one at p. Should another sequence have
// taken p's identity to a later second, s ends up in that second instead.
func (s *sequence) moveTo(p position) {
	s.run.seal()
	s.stats.Generated += s.run.taken()

	c := s.spare
	switch {
	case !p.spare:
		c = s.source.registry.counter(p.identity)
	case c == nil || c.identity != p.identity:
		c = newCounter(p.identity, s.source.registry.limit)
		if p.second == s.pos.second {
			c.first = 0 // the load is heavy enough to need the whole range
		}
		s.spare = c
		s.stats.Spares++
	}
	s.run = c.open(p.second, p.spare)
	p.second = s.run.second
	if !p.spare {
		p.lastOwn = p.second
	}
	s.pos = p
}

// isBehind reports whether second is before the one that s is counting in, or the
// last in which it used its own identity.
func (s *sequence) isBehind(second int64) bool { return second < max(s.pos.second, s.pos.lastOwn) }

// observe notes the clock's second.
func (s *sequence) observe(second int64) {
	behind := s.isBehind(second)
	if behind && !s.behind {
		s.stats.Rollbacks++
	}
	s.behind = behind
	if second != s.run.second {
		s.live.Store(noRun)
	}
}

// drift returns how far now is behind the start of the latest second in which the
// own identity was used.
func (s *sequence) drift(now time.Time) time.Duration {
	if s.pos.lastOwn == nowhere.lastOwn {
		return 0
	}
	return clock.Behind(now, startOf(s.pos.lastOwn))
}

// snapshot returns the counts of s, and its drift by c.
func (s *sequence) snapshot(c *wallClock) Stats {
	s.mu.Lock()
	defer s.mu.Unlock()
	stats := s.stats
	stats.Generated, stats.Drift = s.generated(), s.drift(c.now())
	return stats
}

// A position is the second and identity under which a sequence is counting.
type position struct {
	second   int64
	identity identity
	spare    bool  // identity is not the generator's own
	spent    bool  // the counter has run out
	lastOwn  int64 // the latest second in which the own identity was used
}

// nowhere is the position before the first ID.
var nowhere = position{second: -1, lastOwn: -1}

// An owner says which identity a generator may call its own in a second, if any.
type owner func(second int64) (own identity, ok bool)

// advance returns the position for an ID made at now. It is p itself if p will do.
// Draw is drawIdentity, or a test's stand-in.
//
// No pair of second and identity is entered twice, so IDs differ as long as no
// counter wraps: the own identity is entered only in a second after lastOwn, and a
// spare, once drawn, only moves forward in time. The pair also only rises, unless
// the clock is back by more than maxDrift or there is no higher identity to take.
func (p position) advance(now time.Time, maxDrift time.Duration, owns owner, draw func(floor identity) identity) position {
	second := clampSecond(now.Unix())
	if second < p.second && startOf(p.second).Sub(now) <= maxDrift {
		second = p.second // ride out a small step back
	}
	own, held := owns(second)
	spare := position{second: second, spare: true, lastOwn: p.lastOwn}

	switch {
	case held && second > p.lastOwn && (second != p.second || own > p.identity):
		return position{second: second, identity: own, lastOwn: second}
	case second > p.second && p.spare:
		spare.identity = p.identity
	case second != p.second:
		spare.identity = draw(0)
	case !p.spent && (p.spare || held && own == p.identity):
		return p
	case p.spare && p.identity < maxIdentity:
		// Drawing above the last one each time would reach the top in some 27 draws.
		spare.identity = p.identity + 1
	default:
		spare.identity = draw(p.identity + 1)
	}
	return spare
}

// A registry holds the sources and counters that share a clock. It forgets no
// counter, since a generator made later must not repeat what that handed out.
type registry struct {
	limit    uint64   // of its counters
	first    *uint32  // where they start, or nil for at random
	sources  sync.Map // of *source by sourceKey
	counters sync.Map // of *counter by identity
	leaps    leapWatch
}

var systemRegistry = newRegistry(maxCounter + 1)

func newRegistry(limit uint64) *registry { return &registry{limit: limit} }

// A sourceKey says where a generator's own identity comes from. With a lease, the
// machine field of identity is zero.
type sourceKey struct {
	identity identity
	lease    Lease
	redrawn  identity // a mask of the fields that the user did not choose, which a leap draws anew
}

// source returns the one source for key.
func (r *registry) source(key sourceKey) *source {
	src, sources := &source{sourceKey: key, registry: r}, &r.sources
	if key.lease != nil && !reflect.ValueOf(key.lease).Comparable() {
		// It cannot be looked up again. The shared counters still keep its IDs unique.
		return src
	}
	if own := trait.StateOf(key.lease); own != nil && r == systemRegistry {
		sources = own // so that a lease that is dropped can be collected
	}
	shared, _ := sources.LoadOrStore(key, src)
	return shared.(*source)
}

// counter returns the one counter for id.
func (r *registry) counter(id identity) *counter {
	c, ok := r.counters.Load(id)
	if !ok {
		fresh := newCounter(id, r.limit)
		if r.first != nil {
			fresh.first = uint64(*r.first)
		}
		c, _ = r.counters.LoadOrStore(id, fresh)
	}
	return c.(*counter)
}

// A source is a fixed identity or a lease, and the sequences that use it. Each
// maximum drift has a sequence of its own, because after a step back of the clock a
// generator that follows it and one that rides it out are in different seconds.
type source struct {
	sourceKey
	registry *registry

	mu        sync.Mutex // guards sequences, which only grows
	sequences []*sequence
}

// sequence returns the one sequence for maxDrift.
func (src *source) sequence(maxDrift time.Duration) *sequence {
	src.mu.Lock()
	defer src.mu.Unlock()
	i := slices.IndexFunc(src.sequences, func(s *sequence) bool { return s.maxDrift == maxDrift })
	if i < 0 {
		i, src.sequences = len(src.sequences), append(src.sequences, newSequence(src, maxDrift))
	}
	return src.sequences[i]
}

// owns returns the identity that src gives in second, and false if its lease does
// not cover that second.
func (src *source) owns(second int64) (identity, bool) {
	if src.lease == nil {
		return src.registry.leaps.redraw(src.identity, src.redrawn), true
	}
	slot, ok := src.lease.Slot(startOf(second))
	return newIdentity(slot, 0) | src.identity, ok && slot <= maxMachine
}

// checkLease returns ErrNoLease if src's lease does not cover second.
func (src *source) checkLease(second int64) error {
	if _, held := src.owns(second); !held {
		return fmt.Errorf("%w for %s", ErrNoLease, startOf(second).Format(time.RFC3339))
	}
	return nil
}

// stats returns the counts of all of src's sequences. They all see the same
// overflows, rollbacks and drift, so for those it takes the greatest, not the sum.
func (src *source) stats(c *wallClock) (all Stats) {
	src.mu.Lock()
	sequences := src.sequences
	src.mu.Unlock()
	for _, s := range sequences {
		one := s.snapshot(c)
		all = Stats{
			Generated: all.Generated + one.Generated,
			Spares:    all.Spares + one.Spares,
			Overflows: max(all.Overflows, one.Overflows),
			Rollbacks: max(all.Rollbacks, one.Rollbacks),
			Drift:     max(all.Drift, one.Drift),
		}
	}
	return all
}
