// Package segment hands out ascending int64s from blocks reserved in MongoDB, as
// in the segment mode of Meituan's Leaf.
//
// A number is never issued twice, by any process. Numbers rise within a
// [Sequence] but interleave between processes, and those that a process has not
// used when it ends are left as a gap. Deleting a sequence's document or restoring
// it from a backup voids the promise.
package segment

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/objectid/objectid/internal/clock"
	"github.com/objectid/objectid/internal/durable"
	"github.com/objectid/objectid/internal/mongoerr"
	"github.com/objectid/objectid/internal/option"
)

// Errors are matched with [errors.Is].
var (
	// ErrExhausted reports that every int64 has been reserved.
	ErrExhausted = errors.New("segment: sequence exhausted")

	// ErrBadRecord reports a document that is corrupt or of a newer format version.
	// It is never overwritten.
	ErrBadRecord = errors.New("segment: bad record")

	// ErrClosed is returned by [Sequence.Next] after [Sequence.Close].
	ErrClosed = errors.New("segment: sequence closed")
)

const (
	minBlock   = 1000
	maxBlock   = 1_000_000
	fetchEvery = 15 * time.Minute // blocks grow or shrink so as to last about this long
)

// An Option configures [New]. If one is repeated, the last counts.
type Option func(*record) error

// WithFloor keeps every number above n, for a table that has rows already. It
// never lowers a sequence, so it is safe to leave in place. The default is 0.
func WithFloor(n int64) Option {
	return func(r *record) error {
		if n < 0 {
			return fmt.Errorf("segment: WithFloor(%d): the floor is negative", n)
		}
		r.floor = n
		return nil
	}
}

// A Sequence hands out numbers. It is safe for concurrent use.
type Sequence struct {
	record   record          // used by the running fetch alone
	ctx      context.Context // of fetches; ends at Close
	cancel   context.CancelFunc
	fetchers sync.WaitGroup

	// Invariant: current is below ahead, and at most one fetch is running, only while
	// ahead is empty. mu guards the rest, and the fields of a fetch.
	mu         sync.Mutex
	current    block
	ahead      block
	prefetchAt int64 // the value of current.used at which to fetch ahead
	fetch      *fetch
	size       int64
	fetchedAt  time.Time
}

// A block is the numbers above used, up to and including last.
type block struct{ used, last int64 }

func (b block) empty() bool { return b.used >= b.last }

// A fetch is one reservation, retried for as long as the server is unreachable.
type fetch struct {
	done chan struct{}
	err  error // of the latest attempt
}

// New returns the sequence called name, kept in one document of coll. It does no
// I/O: the first block is reserved by the first call of Next.
//
// Whatever coll's settings, reservations are journaled majority writes, and never
// join a caller's session or transaction.
func New(coll *mongo.Collection, name string, opts ...Option) (*Sequence, error) {
	if coll == nil {
		return nil, errors.New("segment: the collection is nil")
	}
	if name == "" {
		return nil, errors.New("segment: the name is empty")
	}
	s := &Sequence{record: record{coll: durable.Collection(coll), name: name}}
	if err := option.Apply("segment", &s.record, opts); err != nil {
		return nil, err
	}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	return s, nil
}

// Next returns the next number, starting from 1. Once a tenth of a block is used,
// the next is fetched in the background, so Next seldom waits. In an outage it
// serves what it holds, then waits for the server until ctx ends, and returns an
// error that matches ctx's.
func (s *Sequence) Next(ctx context.Context) (int64, error) {
	s.mu.Lock()
	for s.current.empty() {
		if err := s.refill(ctx); err != nil {
			s.mu.Unlock()
			return 0, err
		}
	}
	s.current.used++
	n := s.current.used
	if n == s.prefetchAt {
		s.startFetch()
	}
	s.mu.Unlock()
	return n, nil
}

// refill makes the block that was fetched ahead the current one. If there is none,
// it waits for a fetch, and unlocks s.mu meanwhile.
func (s *Sequence) refill(ctx context.Context) error {
	if s.ctx.Err() != nil {
		return ErrClosed
	}
	if !s.ahead.empty() {
		s.current, s.ahead = s.ahead, block{}
		s.prefetchAt = s.current.used + max((s.current.last-s.current.used)/10, 1)
		return nil
	}
	if s.fetch == nil {
		s.startFetch()
	}
	f := s.fetch
	s.mu.Unlock()
	select {
	case <-f.done:
		s.mu.Lock()
		return f.err
	case <-ctx.Done():
		s.mu.Lock()
		if f.err != nil {
			return fmt.Errorf("%w: %w", ctx.Err(), f.err)
		}
		return ctx.Err()
	}
}

// startFetch reserves the next block in the background. The caller holds s.mu.
func (s *Sequence) startFetch() {
	s.size, s.fetchedAt = nextSize(s.size, time.Since(s.fetchedAt)), time.Now()
	f, size := &fetch{done: make(chan struct{})}, s.size
	s.fetch = f
	s.fetchers.Go(func() {
		defer close(f.done)
		for failures := 1; !s.attempt(f, size); failures++ {
			_ = clock.Sleep(s.ctx, clock.Backoff(failures, 2*time.Second)) // the next attempt sees Close
		}
	})
}

// attempt tries once to reserve a block for f. It returns false if that met an
// outage and should be tried again.
func (s *Sequence) attempt(f *fetch, size int64) bool {
	b, err := s.record.reserve(s.ctx, size)
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.ctx.Err() != nil:
		err = ErrClosed
	case err != nil && mongoerr.IsOutage(err):
		f.err = err
		return false
	case err == nil:
		// Should the document be lost, this sequence at least will not go back.
		s.ahead, s.record.floor = b, b.last
	}
	f.err, s.fetch = err, nil
	return true
}

// nextSize returns the size of a block, given that of the last and its age.
func nextSize(size int64, age time.Duration) int64 {
	if age < fetchEvery {
		size *= 2
	} else if age > 2*fetchEvery {
		size /= 2
	}
	return min(max(size, minBlock), maxBlock)
}

// Close stops any fetch and drops the numbers held. It may be called again, and
// always returns nil.
func (s *Sequence) Close() error {
	s.mu.Lock()
	s.cancel()
	s.current, s.ahead = block{}, block{}
	s.mu.Unlock()
	s.fetchers.Wait()
	return nil
}
