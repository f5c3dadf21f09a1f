package lease

import (
	"context"
	"time"
)

// A timedStore gives up on a call that hangs, as one does in a partition.
type timedStore struct {
	store   Store
	timeout time.Duration
}

func (s timedStore) Now(ctx context.Context) (time.Time, error) {
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	return s.store.Now(ctx)
}

func (s timedStore) Get(ctx context.Context, slot uint32) (Record, error) {
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	return s.store.Get(ctx, slot)
}

func (s timedStore) List(ctx context.Context) ([]Record, error) {
	ctx, cancel := context.WithTimeout(ctx, 3*s.timeout) // there may be thousands
	defer cancel()
	return s.store.List(ctx)
}

func (s timedStore) CompareAndSwap(ctx context.Context, old, next Record) error {
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	return s.store.CompareAndSwap(ctx, old, next)
}
