package storetest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/internal/clock"
	"github.com/objectid/objectid/lease"
)

const makeEvery = 50 * time.Millisecond

// A fleet is holders that make IDs in the background. It fails the test if two
// holders may use one slot in one second. That is stronger than a check for duplicate
// IDs, which random counters would pass by luck.
type fleet struct {
	t       *testing.T
	ttl     time.Duration
	ctx     context.Context // ends at stop
	cancel  context.CancelFunc
	holders sync.WaitGroup

	mu         sync.Mutex // guards the rest
	users      map[slotSecond]*lease.Lease
	settled    []*lease.Lease
	least      time.Duration // the least window that a settled holder has had left
	firstStall error         // from the first Next that failed
}

type slotSecond struct {
	slot   uint32
	second int64
}

func newFleet(t *testing.T, ttl time.Duration) *fleet {
	ctx, cancel := context.WithCancel(t.Context())
	return &fleet{t: t, ttl: ttl, ctx: ctx, cancel: cancel, users: map[slotSecond]*lease.Lease{}, least: ttl}
}

// stop waits until every holder has closed its lease.
func (f *fleet) stop() {
	f.cancel()
	f.holders.Wait()
}

func (f *fleet) acquire(store lease.Store) (*lease.Lease, error) {
	ctx, cancel := context.WithTimeout(f.ctx, clusterPatience)
	defer cancel()
	return lease.Acquire(ctx, store, lease.WithSlots(slots), lease.WithTTL(f.ttl))
}

// settle makes IDs under l until the fleet stops.
func (f *fleet) settle(l *lease.Lease) {
	f.mu.Lock()
	f.settled = append(f.settled, l)
	f.mu.Unlock()
	f.holders.Go(func() {
		f.work(f.ctx, l, func() {
			left := time.Until(f.windowEnd(l))
			f.mu.Lock()
			defer f.mu.Unlock()
			f.least = min(f.least, left)
		})
	})
}

// visit takes one short lease after another until the fleet stops.
func (f *fleet) visit(store lease.Store) {
	f.holders.Go(func() {
		for f.ctx.Err() == nil {
			l, err := f.acquire(store)
			if err != nil {
				if f.ctx.Err() == nil {
					f.t.Errorf("a visitor's Acquire: %v", err)
				}
				return
			}
			ctx, cancel := context.WithTimeout(f.ctx, 300*time.Millisecond)
			f.work(ctx, l, func() {})
			cancel()
		}
	})
}

// work makes IDs under l until ctx ends, calling each after every one, and then closes l.
func (f *fleet) work(ctx context.Context, l *lease.Lease, each func()) {
	defer l.Close() // in an outage it fails, and the slot expires
	g, err := objectid.NewGenerator(objectid.WithLease(l))
	if err != nil {
		f.t.Error(err)
		return
	}
	for ; ctx.Err() == nil; _ = clock.Sleep(ctx, makeEvery) {
		id, err := g.Next(context.Background())
		if err != nil {
			f.stall(fmt.Errorf("a Next failed: %w", errors.Join(err, l.Err())))
			continue
		}
		f.use(l, id.Machine(), id.Timestamp())
		each()
	}
}

func (f *fleet) stall(err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.firstStall == nil {
		f.firstStall = err
	}
}

func (f *fleet) use(l *lease.Lease, slot uint32, at time.Time) {
	f.mu.Lock()
	defer f.mu.Unlock()
	key := slotSecond{slot, at.Unix()}
	if other := f.users[key]; other != nil && other != l {
		f.t.Errorf("slot %d at %v went to two holders", slot, at)
	}
	f.users[key] = l
}

// windowEnd returns the first second from now for which l has no slot. The seconds
// before it count as used.
func (f *fleet) windowEnd(l *lease.Lease) time.Time {
	for at := time.Now().Truncate(time.Second); ; at = at.Add(time.Second) {
		slot, ok := l.Slot(at)
		if !ok {
			return at
		}
		f.use(l, slot, at)
	}
}

// awaitRenewals waits until every settled holder has a window that it can only have
// got after since. Nothing that happened before then can still make its Next fail.
func (f *fleet) awaitRenewals(since time.Time) {
	f.t.Helper()
	f.mu.Lock()
	settled := slices.Clone(f.settled)
	f.mu.Unlock()
	// A window's end is rounded up to a second, and its start may be a second ahead.
	beyond := since.Add(f.ttl + 2*time.Second)
	for _, l := range settled {
		for !f.windowEnd(l).After(beyond) {
			require.False(f.t, f.t.Failed(), "giving up")
			require.Less(f.t, time.Since(since), clusterPatience, "a holder does not renew: %v", l.Err())
			time.Sleep(makeEvery)
		}
	}
}

func (f *fleet) leastLeft() time.Duration {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.least
}
