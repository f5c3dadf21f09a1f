package objectid

import (
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	"github.com/objectid/objectid/internal/clock"
)

// A sequence is the state behind the generators of one identity or lease.
//
// Invariant: run is the only unsealed run that the sequence has opened, and pos
// describes it. live is run while the clock was last seen in run's second, and
// otherwise noRun, which sends callers to the lock. mu guards all but live,
// which it guards against writes.
type sequence struct {
	live atomic.Pointer[run]
	_    [cacheLine]byte

	registry *registry

	mu         sync.Mutex
	pos        position
	run        *run
	spare      *counter // of the last spare identity
	shards     []*shard
	behind     bool  // the clock was last seen before pos.latest
	overflowed int64 // the last second counted in stats.Overflows
	stats      Stats // Generated covers sealed runs only
}

// moveTo seals the current run and opens one at p. Should another sequence have
// taken p's identity to a later second, s ends up in that second instead.
func (s *sequence) moveTo(p position) {
	s.run.seal()
	s.stats.Generated += s.run.taken()

	c := s.spare
	switch {
	case !p.spare:
		c = s.registry.counter(p.identity)
	case c == nil || c.identity != p.identity:
		c = newCounter(p.identity, s.registry.limit)
		if p.second == s.pos.second {
			c.first = 0 // the load is heavy enough to need the whole range
		}
		s.spare = c
		s.stats.Spares++
	}
	s.run = c.open(p.second, p.spare)
	p.second, p.latest = s.run.second, max(p.latest, s.run.second)
	s.pos = p
}

// take returns up to n IDs at position p, given the clock's second. When it
// returns none, it has updated s.pos or its run, and the caller decides again.
func (s *sequence) take(p position, second int64, n uint64) block {
	if p != s.pos {
		if s.moveTo(p); p != s.pos {
			return block{}
		}
	}
	b := s.run.take(n)
	switch {
	case b.n > 0:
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

// observe notes the clock's second.
func (s *sequence) observe(second int64) {
	behind := second < s.pos.latest
	if behind && !s.behind {
		s.stats.Rollbacks++
	}
	s.behind = behind
	if second != s.run.second {
		s.live.Store(noRun)
	}
}

// drift returns how far now is behind the start of the latest second used.
func (s *sequence) drift(now time.Time) time.Duration {
	if s.pos == nowhere {
		return 0
	}
	return clock.Behind(now, startOf(s.pos.latest))
}

// firstShards returns n of s's shards. They belong to the sequence so that a
// generator made for one call wastes no block.
func (s *sequence) firstShards(n int) []*shard {
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.shards) < n {
		s.shards = append(s.shards, new(shard))
	}
	return s.shards[:n:n]
}

// generated returns how many IDs s has handed out.
func (s *sequence) generated() uint64 {
	// Hold every shard at once. If one took a block meanwhile, the count would be
	// too high, and the next could be lower.
	var unused uint64
	for _, sh := range s.shards {
		sh.mu.Lock()
		defer sh.mu.Unlock()
		unused += sh.unused
	}
	return s.stats.Generated + s.run.taken() - unused
}

// A registry holds the sequences and counters that share a clock. It forgets
// none, since a generator made later must not repeat what they handed out.
// mu guards the maps.
type registry struct {
	limit uint64 // of its counters

	mu        sync.Mutex
	sequences map[source]*sequence
	counters  map[identity]*counter
}

// A source is where a generator's own identity comes from. With a lease, the
// machine field of identity is zero.
type source struct {
	identity identity
	lease    Lease
}

var systemRegistry = newRegistry(maxCounter + 1)

func newRegistry(limit uint64) *registry {
	return &registry{limit: limit, sequences: map[source]*sequence{}, counters: map[identity]*counter{}}
}

func (r *registry) sequence(src source) *sequence {
	// A lease that cannot be a map key gets a sequence to itself. The shared
	// counters still keep its IDs unique.
	if src.lease != nil && !reflect.ValueOf(src.lease).Comparable() {
		return r.newSequence()
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.sequences[src] == nil {
		r.sequences[src] = r.newSequence()
	}
	return r.sequences[src]
}

func (r *registry) newSequence() *sequence {
	s := &sequence{registry: r, pos: nowhere, run: noRun, overflowed: nowhere.second}
	s.live.Store(noRun)
	return s
}

func (r *registry) counter(id identity) *counter {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.counters[id] == nil {
		r.counters[id] = newCounter(id, r.limit)
	}
	return r.counters[id]
}
