package job

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/internal/clock"
	"github.com/objectid/objectid/internal/durable"
	"github.com/objectid/objectid/internal/group"
)

type doFunc func(ctx context.Context, batch bson.D) error

// A term is one unbroken time as a job's owner. One goroutine renews the claim, one
// finds the next batch while the workers are busy, and each worker does the batches
// that it receives. The first to fail stops the rest.
type term struct {
	*job
	epoch, generation int64
	renewed           time.Time // when the last renewal was sent; only keep uses it

	mu   sync.Mutex // guards done and job.progress, and is held while Report runs
	done rangeSet   // only what is committed
}

// A batch is a range, and the number of matching documents that it was found to hold.
type batch struct {
	objectid.Range
	documents int64
}

// run does what is left of r.
func (t *term) run(ctx context.Context, r objectid.Range, do doFunc) error {
	ctx, stop := context.WithCancelCause(ctx)
	var helpers group.Group
	defer helpers.Wait()
	defer stop(nil)
	helpers.Go(func() {
		t.keep(ctx)
		stop(errLost)
	})
	check := func(err error) {
		if err != nil {
			stop(err)
		}
	}

	stored, err := t.resume(ctx, r)
	check(err)
	batches, left := make(chan batch), t.done.missing(r)
	helpers.Go(func() {
		defer close(batches)
		check(t.find(ctx, left, batches))
	})
	together(t.Workers, stop, func(i int) {
		worker := int32(i + 1)
		check(t.work(ctx, worker, stored.Documents[worker], batches, do))
	})

	if err == nil && len(t.done.missing(r)) == 0 {
		return nil
	}
	return context.Cause(ctx)
}

// resume sets t's progress to what earlier owners recorded.
func (t *term) resume(ctx context.Context, r objectid.Range) (stored durable.Job, err error) {
	err = retry(ctx, isOutage, func() (err error) {
		stored, err = t.fence(ctx)
		return err
	})
	if err != nil {
		return stored, err
	}
	t.done, t.progress = union(stored.Done), Progress{Done: stored.Total()}
	if t.Report == nil {
		return stored, nil
	}
	t.progress.Total = t.progress.Done
	for _, gap := range t.done.missing(r) {
		n, err := t.count(ctx, gap)
		if err != nil {
			return stored, err
		}
		t.progress.Total += n
	}
	return stored, nil
}

func (t *term) count(ctx context.Context, r objectid.Range) (n int64, err error) {
	err = retry(ctx, isOutage, func() (err error) {
		n, err = t.index.Count(ctx, r)
		return err
	})
	return n, err
}

// find sends batches that tile the gaps.
func (t *term) find(ctx context.Context, gaps []objectid.Range, batches chan<- batch) error {
	for _, rest := range gaps {
		for !rest.IsEmpty() {
			b, full := batch{documents: int64(t.Size)}, false
			err := retry(ctx, isOutage, func() (err error) {
				b.Range, full, err = t.index.Batch(ctx, rest, t.Size)
				return err
			})
			if err == nil && !full {
				b.documents, err = t.count(ctx, b.Range)
			}
			if err != nil {
				return err
			}
			select {
			case batches <- b:
			case <-ctx.Done():
				return ctx.Err()
			}
			rest = rest.Above(b.Max())
		}
	}
	return nil
}

// work is one worker, which has done so many documents in earlier terms.
func (t *term) work(ctx context.Context, worker int32, documents int64, batches <-chan batch, do doFunc) error {
	pause := time.Duration(0)
	for b := range batches {
		if err := clock.Sleep(ctx, pause); err != nil {
			return err
		}
		pause, documents = t.Pause, documents+b.documents
		apply := func(ctx context.Context) error {
			if b.documents > 0 {
				if err := do(ctx, t.index.In(b.Range)); err != nil {
					return fmt.Errorf("batch %v: %w", b.Range, err)
				}
			}
			return ctx.Err() // do may have given up without saying so
		}
		save := func(ctx context.Context) error { return t.save(ctx, worker, b, documents) }
		if err := t.commit(ctx, apply, save); err != nil {
			return err
		}
		t.advance(b)
	}
	return nil
}

// commit does a batch's work, and then saves its checkpoint.
func (t *term) commit(ctx context.Context, apply, save func(context.Context) error) error {
	if t.Transaction {
		return t.transact(ctx, func(ctx context.Context) error {
			if err := apply(ctx); err != nil {
				return err
			}
			return save(ctx)
		})
	}
	if err := apply(ctx); err != nil {
		return err
	}
	ctx, cancel := withGrace(ctx)
	defer cancel()
	return retry(ctx, isOutage, func() error { return save(ctx) })
}

// save writes a worker's checkpoint. It includes the other workers' batches, which
// join this one's into a few long ranges.
func (t *term) save(ctx context.Context, worker int32, b batch, documents int64) error {
	t.mu.Lock()
	done := union(append(slices.Clone(t.done), b.Range))
	t.mu.Unlock()
	texts := make([]string, len(done))
	for i, r := range done {
		texts[i] = r.String()
	}
	return t.update(ctx, worker, bson.M{"generation": t.generation, "done": texts, "documents": documents, "at": "$$NOW"})
}

// advance counts a batch that is committed.
func (t *term) advance(b batch) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.done = union(append(t.done, b.Range))
	t.progress.Done += b.documents
	if t.Report != nil && b.documents > 0 {
		t.progress.Total = max(t.progress.Total, t.progress.Done)
		t.Report(t.progress)
	}
}

// together calls f(0) to f(n-1) at once, and waits for them. If one panics or exits
// its goroutine, it calls stop, and raises the panic again when the rest have ended.
// The first runs in the caller's goroutine, where a panic keeps its stack.
func together(n int, stop func(error), f func(i int)) {
	call := func(i int) {
		returned := false
		defer func() {
			if !returned {
				stop(errors.New("a worker exited its goroutine"))
			}
		}()
		f(i)
		returned = true
	}
	var others group.Group
	panics := make(chan any, n)
	for i := 1; i < n; i++ {
		others.Go(func() {
			defer func() {
				if p := recover(); p != nil {
					panics <- p
				}
			}()
			call(i)
		})
	}
	defer func() {
		if others.Wait(); len(panics) > 0 {
			panic(<-panics)
		}
	}()
	call(0)
}
