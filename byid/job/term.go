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

// A term is one unbroken time as a job's owner. One goroutine renews the claim while others work.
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

// A workFunc does a term's work, given what earlier owners recorded. Its context ends, with the
// cause, when the job is lost or suspended.
type workFunc func(ctx context.Context, t *term, stored record.Job) error

// run holds the job while it calls work.
func (t *term) run(ctx context.Context, work workFunc) error {
	owning, end := context.WithCancel(ctx)
	ctx, stop := context.WithCancelCause(owning)
	var renewer sync.WaitGroup
	defer renewer.Wait()
	defer end()
	renewer.Go(func() { stop(t.renew(owning, stop)) })

	var stored record.Job
	err := retry(ctx, isOutage, func() (err error) {
		stored, err = t.fence(ctx)
		return err
	})
	if err != nil {
		stop(fmt.Errorf("taking over the records: %w", err))
		return context.Cause(ctx)
	}
	t.done, t.progress = union(stored.Done), Progress{Done: stored.Count()}
	return work(ctx, t, stored)
}

// doRange does what is left of r. One goroutine finds the next batch while the workers are busy,
// and each worker does the batches that it receives. The first to fail stops the rest.
func (t *term) doRange(ctx context.Context, stored record.Job, r objectid.Range, do doFunc) error {
	ctx, stop := context.WithCancelCause(ctx)
	var finder sync.WaitGroup
	defer finder.Wait()
	defer stop(nil)
	check := func(err error) {
		if err != nil {
			stop(err)
		}
	}
	if err := t.countTotal(ctx, r); err != nil {
		stop(err)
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
	finder.Go(func() {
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

// countTotal gives t's progress a total, if that is to be reported.
func (t *term) countTotal(ctx context.Context, r objectid.Range) error {
	if t.Report == nil {
		return nil
	}
	left, err := t.count(ctx, isOutageButNoTimeout, t.done.missing(r)...)
	if mongo.IsTimeout(err) { // The job needs no total.
		return ctx.Err()
	} else if err != nil {
		return err
	}
	t.progress.Total, t.counted = t.progress.Done+left, true
	return retry(ctx, isOutage, func() error { return t.update(ctx, 0, bson.M{"total": t.progress.Total}) })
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
