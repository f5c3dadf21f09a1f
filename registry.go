package objectid

import (
	"fmt"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/objectid/objectid/internal/trait"
)

// A registry holds the sources and counters that share a clock. It forgets no
// counter, since a generator made later must not repeat what that handed out.
type registry struct {
	limit    uint64   // of its counters
	first    *uint32  // where they start, or nil for at random
	sources  sync.Map // of *source by sourceKey
	counters sync.Map // of *counter by identity
}

var systemRegistry = newRegistry(maxCounter + 1)

func newRegistry(limit uint64) *registry { return &registry{limit: limit} }

// A sourceKey says where a generator's own identity comes from. With a lease, the
// machine field of identity is zero.
type sourceKey struct {
	identity identity
	lease    Lease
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
		return src.identity, true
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
