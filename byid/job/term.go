package job

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/internal/durable"
)

// A term is one unbroken time as a job's owner. One goroutine renews the claim, one
// finds the next batch while the workers are busy, and each worker does the batches
// that it receives. The first to fail stops the rest.
type term struct {
	*job
	epoch, generation int64
	uuid              string        // the collection's, when the term began
	former            []durable.Job // records under other names, which this term's replace
	renewed           time.Time     // when the last renewal was sent; only keep uses it

	mu       sync.Mutex // guards the rest and job.progress, and is held while Report runs
	done     rangeSet   // only what is committed
	advanced bool       // this term has committed a batch
}

// A batch is a range, and the number of matching documents that it was found to hold.
type batch struct {
	objectid.Range
	documents int64
}

// run does what is left of r.
func (t *term) run(ctx context.Context, r objectid.Range, do doFunc) error {
	ctx, stop := context.WithCancelCause(ctx)
	var helpers sync.WaitGroup
	defer helpers.Wait()
	defer stop(nil)
	check := func(err error) {
		if err != nil {
			stop(err)
		}
	}
	helpers.Go(func() { check(t.keep(ctx)) })

	stored, err := t.resume(ctx, r)
	if err != nil {
		stop(fmt.Errorf("%v: taking over the records: %w", r, err))
		return context.Cause(ctx)
	}
	batches, left := make(chan batch), t.done.missing(r)
	send := func(b batch) error {
		select {
		case batches <- b:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	helpers.Go(func() {
		defer close(batches)
		check(t.tile(ctx, left, t.Size, send))
	})
	together(t.Workers, stop, func(i int) {
		w := &worker{term: t, number: int32(i + 1), do: do}
		w.documents = stored.Documents[w.number]
		check(w.work(ctx, batches))
	})

	if len(t.done.missing(r)) == 0 {
		return nil
	}
	return context.Cause(ctx)
}

// resume sets t's progress to what earlier owners recorded.
func (t *term) resume(ctx context.Context, r objectid.Range) (stored durable.Job, err error) {
	t.killSessions(ctx, t.orphans)
	t.orphans = nil
	err = retry(ctx, isOutage, func() (err error) {
		stored, err = t.fence(ctx)
		return err
	})
	if err != nil {
		return stored, err
	}
	t.done, t.progress = union(stored.Done), Progress{Done: stored.Count()}
	if stored.Inherited != nil {
		if err := t.inherit(ctx, stored); err != nil {
			return stored, err
		}
	}
	if t.Report == nil {
		return stored, nil
	}
	left, err := t.count(ctx, t.done.missing(r)...)
	if err != nil {
		return stored, err
	}
	t.progress.Total = t.progress.Done + left
	return stored, retry(ctx, isOutage, func() error { return t.update(ctx, 0, bson.M{"total": t.progress.Total}) })
}

// count returns how many matching documents the ranges hold.
func (j *job) count(ctx context.Context, ranges ...objectid.Range) (total int64, err error) {
	for _, r := range ranges {
		err := retry(ctx, isOutage, func() error {
			n, err := j.index.Count(ctx, r)
			total += n
			return err
		})
		if err != nil {
			return 0, fmt.Errorf("%v: %w", r, err)
		}
	}
	return total, nil
}

// tile cuts the ranges into batches of size documents, and calls f with each in turn.
func (t *term) tile(ctx context.Context, ranges []objectid.Range, size int, f func(batch) error) error {
	for _, rest := range ranges {
		for !rest.IsEmpty() {
			b, full := batch{documents: int64(size)}, false
			err := retry(ctx, isOutage, func() (err error) {
				b.Range, full, err = t.index.Batch(ctx, rest, size)
				return err
			})
			if err != nil {
				return fmt.Errorf("%v: %w", rest, err)
			}
			if !full {
				if b.documents, err = t.count(ctx, b.Range); err != nil {
					return err
				}
			}
			if err := f(b); err != nil {
				return err
			}
			rest = rest.Above(b.Max())
		}
	}
	return nil
}

// save writes a worker's checkpoint, with r done. It includes the other workers'
// batches, which join this one's into a few long ranges.
func (t *term) save(ctx context.Context, worker int32, r objectid.Range, documents int64) error {
	t.mu.Lock()
	done := union(append(slices.Clone(t.done), r))
	t.mu.Unlock()
	return t.update(ctx, worker, bson.M{"generation": t.generation, "done": done.texts(), "documents": documents, "at": "$$NOW"})
}

// advance counts a batch that is committed.
func (t *term) advance(b batch) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.done, t.advanced = union(append(t.done, b.Range)), true
	t.progress.Done += b.documents
	if t.Report != nil && b.documents > 0 {
		t.progress.Total = max(t.progress.Total, t.progress.Done)
		t.Report(t.progress)
	}
}
