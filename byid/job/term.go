package job

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/byid/job/internal/record"
)

// A term is one unbroken time as a job's owner. One goroutine renews the claim, one
// finds the next batch while the workers are busy, and each worker does the batches
// that it receives. The first to fail stops the rest.
type term struct {
	*job
	epoch, generation int64
	renewed           time.Time // when the last renewal was sent; only renew uses it

	reporting sync.Mutex // is held while Report runs, and is taken before mu
	counted   bool       // job.progress has a total

	mu       sync.Mutex // guards the rest and job.progress
	done     rangeSet   // only what is committed
	advanced bool       // this term has committed a batch
	outside  []error    // one for each batch that was done outside its transaction
}

// run does what is left of r.
func (t *term) run(ctx context.Context, r objectid.Range, do doFunc) error {
	owning, end := context.WithCancel(ctx)
	ctx, stop := context.WithCancelCause(owning)
	var helpers sync.WaitGroup
	defer helpers.Wait()
	defer end()
	check := func(err error) {
		if err != nil {
			stop(err)
		}
	}
	helpers.Go(func() { check(t.renew(owning, stop)) })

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
		check(t.batches(ctx, left, send))
	})
	together(t.Workers, stop, func(i int) {
		w := &worker{term: t, number: int32(i + 1), do: do}
		w.documents = stored.Documents[w.number]
		check(w.work(ctx, batches))
	})

	if len(t.outside) > 0 || len(t.done.missing(r)) == 0 {
		return errors.Join(t.outside...)
	}
	return context.Cause(ctx)
}

// resume sets t's progress to what earlier owners recorded.
func (t *term) resume(ctx context.Context, r objectid.Range) (stored record.Job, err error) {
	err = retry(ctx, isOutage, func() (err error) {
		stored, err = t.fence(ctx)
		return err
	})
	if err != nil {
		return stored, err
	}
	t.done, t.progress = union(stored.Done), Progress{Done: stored.Count()}
	if t.Report == nil {
		return stored, nil
	}
	left, err := t.count(ctx, isOutageButNoTimeout, t.done.missing(r)...)
	if mongo.IsTimeout(err) { // The job needs no total.
		return stored, ctx.Err()
	} else if err != nil {
		return stored, err
	}
	t.progress.Total, t.counted = t.progress.Done+left, true
	return stored, retry(ctx, isOutage, func() error { return t.update(ctx, 0, bson.M{"total": t.progress.Total}) })
}

// checkpoint returns the fields of a worker's checkpoint, with r done. It includes the other
// workers' batches, which join this one's into a few long ranges.
func (t *term) checkpoint(r objectid.Range, documents int64) bson.M {
	t.mu.Lock()
	defer t.mu.Unlock()
	done := union(append(slices.Clone(t.done), r))
	return bson.M{"generation": t.generation, "done": done.texts(), "documents": documents, "at": "$$NOW"}
}

// advance counts a batch that is committed.
func (t *term) advance(b batch) {
	t.reporting.Lock()
	defer t.reporting.Unlock()

	t.mu.Lock()
	t.done, t.advanced = union(append(t.done, b.Range)), true
	t.progress.Done += b.documents
	if t.counted {
		t.progress.Total = max(t.progress.Total, t.progress.Done)
	}
	progress := t.progress
	t.mu.Unlock()

	if t.Report != nil && b.documents > 0 {
		t.Report(progress)
	}
}
