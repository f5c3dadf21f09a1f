package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/objectid/objectid/byid"
	"github.com/objectid/objectid/byid/job/internal/record"
	"github.com/objectid/objectid/internal/clock"
	"github.com/objectid/objectid/internal/idindex"
)

const (
	maxOpen = time.Second     // after which a transaction takes no more documents
	saveGap = time.Second / 2 // between saves of the cursor, while an Idempotent job works
	idleGap = 5 * time.Second // the same, for any job while nothing matches
)

// A follower is the one worker of a job that follows. It takes a part of the feed at a time, and
// moves its checkpoint through that.
type follower struct {
	*term
	do docFunc

	cursor  string // as it is recorded
	savedAt time.Time

	part byid.Feed[bson.Raw]
	next int // the index of the part's first document that is not recorded as done
}

func newFollower(t *term, stored record.Job, do docFunc) *follower {
	return &follower{term: t, do: do, cursor: stored.Cursor}
}

// work does documents until it fails, or ctx ends.
func (f *follower) work(ctx context.Context) error {
	feed := &reader{coll: f.index.Coll, query: f.feedQuery(f.cursor)}
	defer feed.close()
	for {
		var err error
		f.part, err = feed.next(ctx)
		f.next = 0
		if err != nil {
			err = f.recordExpiry(ctx, err)
		} else {
			err = f.doPart(ctx)
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		} else if err != nil {
			return err
		}
	}
}

// doPart does all of the part, in one batch or more.
func (f *follower) doPart(ctx context.Context) error {
	if len(f.part.Items) == 0 {
		return f.saveIdle(ctx)
	}
	for f.next < len(f.part.Items) {
		if err := f.throttle(ctx); err != nil {
			return err
		}
		var err error
		if f.Idempotent {
			err = f.applyThenRecord(ctx)
		} else {
			err = f.commit(ctx, len(f.part.Items))
		}
		if err != nil {
			return err
		}
		if f.Report != nil {
			f.Report(f.progress)
		}
		if err := clock.Sleep(ctx, f.Pause); err != nil {
			return err
		}
	}
	return nil
}

// saveIdle records the cursor of a part with no documents, now and then. Where it can, it uses a
// transaction: a plain write that was cut off could arrive late, and move the cursor back.
func (f *follower) saveIdle(ctx context.Context) error {
	switch {
	case time.Since(f.savedAt) < idleGap/2:
		return nil
	case f.Idempotent:
		return f.applyThenRecord(ctx)
	}
	return retry(ctx, isAborted, func() error {
		_, err := f.tryToCommit(ctx, 0)
		return err
	})
}

// commit does the next documents in a transaction: at least one, and none from the index end on.
// If one fails, it does those before that, and returns its error.
func (f *follower) commit(ctx context.Context, end int) error {
	var reached int
	try := func() (err error) {
		reached, err = f.tryToCommit(ctx, end)
		return err
	}
	if end == f.next+1 {
		return f.blame(f.next, retry(ctx, isAborted, try))
	}
	err := try()
	switch {
	case err == nil || ctx.Err() != nil:
		return err
	case isAborted(err):
		f.Logger.InfoContext(ctx, "halving a batch that was aborted", "documents", end-f.next, "error", err)
		return f.commit(ctx, (f.next+end)/2)
	case reached == end: // so it was not a document that failed
		return err
	}
	// A transaction cannot be undone in part, so the good documents are done again in another.
	for f.next < reached {
		if err := f.commit(ctx, reached); err != nil {
			return err
		}
	}
	return f.blame(reached, err)
}

// tryToCommit makes one transaction. It returns the index of the document that failed, or else end.
func (f *follower) tryToCommit(ctx context.Context, end int) (failed int, err error) {
	failed = end
	at, err := f.placeBefore(end)
	if err != nil {
		return failed, err
	}
	err = f.transact(ctx, 1, batch{documents: int64(end - f.next)}, f.checkpointAt(at), func(ctx context.Context) (err error) {
		start, bytes := time.Now(), 0
		for i := f.next; i < end; i++ {
			if i > f.next && (time.Since(start) > maxOpen || f.Size == 0 && bytes > maxBytes) {
				if at, err = f.placeBefore(i); err != nil {
					return err
				}
				return f.update(ctx, 1, f.checkpointAt(at))
			}
			used, err := callInside(ctx, func(ctx context.Context) error { return f.do(ctx, f.part.Items[i]) })
			if err != nil {
				failed = i
				return err
			}
			f.sessionSeen, bytes = f.sessionSeen || used, bytes+len(f.part.Items[i])
		}
		return nil
	})
	if err != nil {
		return failed, err
	}
	f.advanceTo(at)
	if end > 0 && !f.sessionSeen {
		f.Logger.WarnContext(ctx, "do has not used its context so far; a write without it is outside the transaction, and may happen twice")
		f.sessionSeen = true
	}
	return failed, nil
}

// applyThenRecord does the rest of the part with no transaction. It records what is done as it
// goes, and however it ends.
func (f *follower) applyThenRecord(ctx context.Context) (err error) {
	if err := retry(ctx, isOutage, func() error { return f.checkCollection(ctx) }); err != nil {
		return err
	}
	// Until it is stopped, only the saver changes f.
	var done atomic.Int64
	var saver sync.WaitGroup
	saving, stop := context.WithCancel(ctx)
	saver.Go(func() {
		for clock.Sleep(saving, saveGap) == nil {
			if n := int(done.Load()); n > f.next {
				_ = f.record(ctx, n) // If the fault lasts, the last save meets it too.
			}
		}
	})
	defer func() {
		stop()
		saver.Wait()
		if n := int(done.Load()); n > f.next || len(f.part.Items) == 0 {
			err = errors.Join(err, f.record(ctx, n))
		}
	}()
	for i, doc := range f.part.Items {
		if err := cmp.Or(f.do(ctx, doc), ctx.Err()); err != nil { // do may have given up without saying so
			return f.blame(i, err)
		}
		done.Add(1)
	}
	return nil
}

// record saves the part's first n documents as done, with no transaction, even if ctx has just ended.
func (f *follower) record(ctx context.Context, n int) error {
	at, err := f.placeBefore(n)
	if err != nil {
		return err
	}
	ctx, cancel := clock.WithGrace(ctx, grace)
	defer cancel()
	if err := retry(ctx, isOutage, func() error { return f.update(ctx, 1, f.checkpointAt(at)) }); err != nil {
		return err
	}
	f.advanceTo(at)
	return nil
}

// blame adds to an error, if there is one, the _id of the part's ith document.
func (f *follower) blame(i int, err error) error {
	if err == nil || errors.Is(err, errLost) {
		return err
	}
	return fmt.Errorf("the document with _id %s: %w", idindex.Describe(f.part.Items[i].Lookup("_id")), err)
}

// A place is how far a follower has got.
type place struct {
	cursor    string
	next      int   // in the part
	documents int64 // that the job has done
}

// placeBefore returns the place at which the part's first n documents are done.
func (f *follower) placeBefore(n int) (at place, err error) {
	at = place{f.part.Next, n, f.progress.Done + int64(n-f.next)}
	if n < len(f.part.Items) {
		at.cursor, err = f.part.After(n - 1)
	}
	return at, err
}

func (f *follower) checkpointAt(at place) bson.M {
	return bson.M{"generation": f.generation, "done": record.NoRanges, "cursor": at.cursor, "documents": at.documents, "at": "$$NOW"}
}

// advanceTo notes a place that is recorded.
func (f *follower) advanceTo(at place) {
	f.cursor, f.next, f.progress.Done = at.cursor, at.next, at.documents
	f.savedAt, f.advanced = time.Now(), true
}
