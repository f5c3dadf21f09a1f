package lease_test

import (
	"context"
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/objectid/objectid/internal/clock"
	"github.com/objectid/objectid/lease"
)

// A memoryStore is a store for simulations. It keeps every revision.
type memoryStore struct {
	mu      sync.Mutex // guards history
	history map[uint32][]lease.Record
}

func newMemoryStore() *memoryStore { return &memoryStore{history: map[uint32][]lease.Record{}} }

func (*memoryStore) Now(context.Context) (time.Time, error) { return time.Now().Round(0), nil }

// stale returns slot's record as it was age writes ago.
func (s *memoryStore) stale(slot uint32, age int) lease.Record {
	s.mu.Lock()
	defer s.mu.Unlock()
	if revisions := s.history[slot]; len(revisions) > age {
		return revisions[len(revisions)-1-age]
	}
	return lease.Record{Slot: slot}
}

func (s *memoryStore) Get(_ context.Context, slot uint32) (lease.Record, error) {
	return s.stale(slot, 0), nil
}

func (s *memoryStore) staleList(age int) (records []lease.Record) {
	s.mu.Lock()
	slots := slices.Sorted(maps.Keys(s.history))
	s.mu.Unlock()
	for _, slot := range slots {
		if r := s.stale(slot, age); r.Revision > 0 {
			records = append(records, r)
		}
	}
	return records
}

func (s *memoryStore) List(context.Context) ([]lease.Record, error) { return s.staleList(0), nil }

func (s *memoryStore) CompareAndSwap(_ context.Context, old, next lease.Record) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if int64(len(s.history[old.Slot])) != old.Revision {
		return lease.ErrConflict
	}
	s.history[old.Slot] = append(s.history[old.Slot], next)
	return nil
}

func (s *memoryStore) writes() (n int64) {
	for _, r := range s.staleList(0) {
		n += r.Revision
	}
	return n
}

// requireWindowsFollowEachOther checks every write against the one before it.
func (s *memoryStore) requireWindowsFollowEachOther(t *testing.T) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, revisions := range s.history {
		for i, next := range revisions[1:] {
			old := revisions[i]
			ok := !next.End.Before(next.Start)
			if next.Token != old.Token {
				ok = ok && !next.Start.Before(old.End)
			} else {
				ok = ok && !next.Start.Before(old.Start) && (next.Released || !next.End.Before(old.End))
			}
			require.True(t, ok, "%+v was replaced with %+v", old, next)
		}
	}
}

// A faultyLink is one holder's way to a memoryStore. Its calls are slow, its reads
// may be stale, its writes may land late or lose their reply, and it can be cut.
type faultyLink struct {
	store *memoryStore
	rng   *rand.Rand // a lease makes one call at a time
	cut   atomic.Bool
}

var errCut = errors.New("the link is cut")

func upTo(rng *rand.Rand, d time.Duration) time.Duration { return time.Duration(rng.Int64N(int64(d))) }

func (l *faultyLink) travel(ctx context.Context) error {
	if err := clock.Sleep(ctx, upTo(l.rng, 100*time.Millisecond)); err != nil || !l.cut.Load() {
		return err
	}
	return errCut
}

// age returns how many writes a read misses, which is usually none.
func (l *faultyLink) age() int { return max(l.rng.IntN(12)-8, 0) }

func (l *faultyLink) Now(ctx context.Context) (time.Time, error) {
	return time.Now().Round(0), l.travel(ctx)
}

func (l *faultyLink) Get(ctx context.Context, slot uint32) (lease.Record, error) {
	return l.store.stale(slot, l.age()), l.travel(ctx)
}

func (l *faultyLink) List(ctx context.Context) ([]lease.Record, error) {
	return l.store.staleList(l.age()), l.travel(ctx)
}

func (l *faultyLink) CompareAndSwap(ctx context.Context, old, next lease.Record) error {
	if err := l.travel(ctx); err != nil {
		return err
	}
	write := func() { _ = l.store.CompareAndSwap(ctx, old, next) }
	switch l.rng.IntN(10) {
	case 0:
		time.AfterFunc(upTo(l.rng, 5*time.Second), write)
		return errors.New("timed out, and will land later")
	case 1:
		write()
		return errors.New("the reply was lost")
	case 2:
		write() // and the client sends it again
	}
	return l.store.CompareAndSwap(ctx, old, next)
}
