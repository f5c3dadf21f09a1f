package job

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/internal/clock"
	"github.com/objectid/objectid/internal/mongoinfo"
)

type doFunc func(ctx context.Context, batch bson.D) error

// A worker does one batch at a time, and has a checkpoint of its own.
type worker struct {
	*term
	number    int32 // from 1
	documents int64 // that it has done, also in earlier terms
	do        doFunc
}

func (w *worker) work(ctx context.Context, batches <-chan batch) error {
	rest := time.Duration(0)
	for b := range batches {
		if err := clock.Sleep(ctx, rest); err != nil {
			return err
		}
		if err := w.finish(ctx, b); err != nil {
			return err
		}
		rest = w.Pause
	}
	return nil
}

// finish commits b: whole if it can, and otherwise in halves.
func (w *worker) finish(ctx context.Context, b batch) error {
	if b.documents > 0 {
		if err := w.throttle(ctx); err != nil {
			return err
		}
	}
	var err error
	switch {
	case w.Idempotent:
		err = w.applyThenRecord(ctx, b)
	case b.documents <= 1:
		err = retry(ctx, isAborted, func() error { return w.tryToCommit(ctx, b) })
	default:
		err = w.tryToCommit(ctx, b)
		if isAborted(err) {
			w.Logger.InfoContext(ctx, "halving a batch that was aborted", "batch", b.Range, "documents", b.documents, "error", err)
			half := int(b.documents+1) / 2
			return w.tile(ctx, []objectid.Range{b.Range}, half, func(b batch) error { return w.finish(ctx, b) })
		}
	}
	if errors.Is(err, errOutside) {
		return w.recordOutside(ctx, b)
	} else if err != nil {
		return fmt.Errorf("batch %v: %w", b.Range, err)
	}
	w.documents += b.documents
	w.advance(b)
	return nil
}

func (j *job) throttle(ctx context.Context) error {
	if j.Throttle == nil {
		return nil
	}
	if err := j.Throttle(ctx); err != nil {
		return fmt.Errorf("Spec.Throttle: %w", err)
	}
	return nil
}

// tryToCommit does b in one transaction.
func (w *worker) tryToCommit(ctx context.Context, b batch) error {
	return w.transact(ctx, w.number, b, w.checkpoint(b.Range, w.documents+b.documents), func(ctx context.Context) error {
		used, err := callInside(ctx, func(ctx context.Context) error { return w.do(ctx, w.index.In(b.Range)) })
		if err == nil && !used {
			return errOutside
		}
		return err
	})
}

// applyThenRecord does b with no transaction.
func (w *worker) applyThenRecord(ctx context.Context, b batch) error {
	if b.documents > 0 {
		if err := w.do(ctx, w.index.In(b.Range)); err != nil {
			return err
		}
	}
	if err := ctx.Err(); err != nil { // do may have given up without saying so
		return err
	}
	return w.record(ctx, b)
}

// record saves b as done, with no transaction, even if ctx has just ended.
func (w *worker) record(ctx context.Context, b batch) error {
	ctx, cancel := clock.WithGrace(ctx, grace)
	defer cancel()
	return retry(ctx, isOutage, func() error {
		if err := w.checkCollection(ctx); err != nil {
			return err
		}
		return w.update(ctx, w.number, w.checkpoint(b.Range, w.documents+b.documents))
	})
}

// recordOutside records a batch that no transaction can undo, and returns the error that
// ends the run. The term keeps that error, so that no other hides it.
func (w *worker) recordOutside(ctx context.Context, b batch) error {
	outcome := "it is recorded as done"
	if err := w.record(ctx, b); err != nil {
		outcome = fmt.Sprintf("it could not be recorded (%v), so the next run would do it again", err)
	} else {
		w.advance(b)
	}
	err := fmt.Errorf("batch %v: %w; %s. Pass do's context to each of its writes, and if it wrote nothing, call Forget. "+
		"For work that is outside the database and may be done twice, set Spec.Idempotent", b.Range, errOutside, outcome)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.outside = append(w.outside, err)
	return err
}

// checkCollection fails if the collection has gone from under the job. Queries on a name
// that was dropped or renamed succeed, and find nothing.
func (t *term) checkCollection(ctx context.Context) error {
	now, err := mongoinfo.ListCollections(ctx, t.coll.Database(), bson.M{"name": t.coll.Name()}, t.found.UUID != "")
	if err == nil && now[t.coll.Name()] != t.found {
		return errGone
	}
	return err
}

var errExited = errors.New("a worker exited its goroutine")

// together calls f(0) to f(n-1) at once, and waits for them. If one panics or exits
// its goroutine, it calls stop, and raises the panic again when the rest have ended.
// The first runs in the caller's goroutine, where a panic keeps its stack.
func together(n int, stop func(error), f func(i int)) {
	call := func(i int) {
		returned := false
		defer func() {
			if !returned {
				stop(errExited)
			}
		}()
		f(i)
		returned = true
	}
	var others sync.WaitGroup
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
		others.Wait()
		if len(panics) > 0 {
			panic(<-panics)
		}
	}()
	call(0)
}
