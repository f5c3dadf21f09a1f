package job

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/byid/job/internal/record"
	"github.com/objectid/objectid/internal/clock"
)

// A call that finds the job owned stands by. It reads only the owner's records until they change,
// and then looks at the whole history again. By comparing that with its last look, it tells a job
// that has failed or was forgotten meanwhile, which it must not start again, from one whose owner
// died or was cancelled.

const (
	standbyGap = time.Second     // between reads of the owner's records
	noWaitGap  = time.Second / 5 // the same, for a call that only waits to see whether the owner lives

	// transactionLifetime is how long a server leaves a transaction open, by default.
	transactionLifetime = time.Minute
)

func errRunning(c record.Claim) error {
	return fmt.Errorf("%w, on host %q with PID %d", ErrRunning, c.Host, c.PID)
}

// take waits until the job has no other owner, and claims it. If by then nothing of r is left
// to do, it returns no term and no error.
func (j *job) take(ctx context.Context, r objectid.Range) (t *term, err error) {
	j.liveOwner = nil
	for {
		var owner *record.Job
		err := retry(ctx, isOutage, func() (err error) {
			t, owner, err = j.tryToTake(ctx, r)
			return err
		})
		if err == nil && owner != nil {
			err = j.standBy(ctx, *owner, r)
		}
		switch {
		case err != nil && ctx.Err() != nil && j.liveOwner != nil:
			return nil, fmt.Errorf("%w: %w", errRunning(*j.liveOwner), err)
		case err != nil || owner == nil:
			return t, err
		}
	}
}

// tryToTake claims the job, or returns its owner. It does neither if r is done.
func (j *job) tryToTake(ctx context.Context, r objectid.Range) (*term, *record.Job, error) {
	h, done, err := j.look(ctx, r)
	if err == nil && len(h.all()) == 0 {
		// A second look sees any records that were on the move, or were begun under another name, during the first.
		if err = j.insertBlank(ctx, h); err == nil {
			h, done, err = j.look(ctx, r)
		}
	}
	if done || err != nil {
		return nil, nil, err
	}
	if owner, held := h.owner(); held {
		return nil, &owner, nil
	}
	t, err := j.claim(ctx, h, r)
	return t, nil, err
}

// look returns the job's settled history, and reports whether r is done.
func (j *job) look(ctx context.Context, r objectid.Range) (h history, done bool, err error) {
	if h, err = j.settle(ctx); err != nil {
		return h, false, err
	}
	j.join(h.current)
	done, err = j.review(h, r)
	j.lastLook = &h.current.Claim
	return h, done, err
}

// review returns why a run over r may not go on with h, or reports that it need not.
func (j *job) review(h history, r objectid.Range) (done bool, err error) {
	_, held := h.owner()
	doubt := j.checkDoubt(h)
	switch {
	case !h.Exists:
		return false, errAbsent
	case h.current.Suspended && !held:
		return false, ErrSuspended
	case doubt != nil && held: // The doubt can be answered only once the owner has gone.
		return false, nil
	case doubt != nil:
		return false, doubt
	case differ(j.found.UUID, h.UUID):
		return false, fmt.Errorf("%w: the collection was replaced during the run; the next run works on the new one", ErrReplaced)
	}
	anew, _, changed := j.compare(h, r)
	// At a first look, a claim without an outline is taken even so, which gives it one.
	if changed == nil && !anew && j.isDone(h.current, r) && (j.lastLook != nil || h.current.Outline != "") {
		j.progress = Progress{Done: h.current.Count()}
		if j.Report != nil {
			j.progress.Total = j.progress.Done
		}
		return true, nil
	}
	switch now, blocked := h.current.Claim, cmp.Or(changed, checkCursor(h.current)); {
	case !j.Repeat && wasForgotten(j.lastLook, now):
		return false, fmt.Errorf("%w: its records were forgotten during this call; another would do every document", ErrNoJob)
	case blocked != nil:
		return false, blocked
	case !anew && hasFailed(j.lastLook, now):
		return false, fmt.Errorf("its owner failed, on host %q with PID %d: %s", now.Host, now.PID, now.Error)
	}
	return false, nil
}

// wasForgotten reports whether a job has lost its progress since an earlier look, if there was one.
func wasForgotten(before *record.Claim, now record.Claim) bool {
	return before != nil && !before.Blank() && (now.Blank() || now.Key == before.Key && now.Generation != before.Generation)
}

// hasFailed reports whether a run has failed since an earlier look, if there was one.
func hasFailed(before *record.Claim, now record.Claim) bool {
	return before != nil && now.Failed && (!before.Failed || !before.At.Equal(now.At))
}

// isDone reports whether stored has all of r done, and is not still to be marked as finished.
func (j *job) isDone(stored record.Job, r objectid.Range) bool {
	onlyPart := !j.Repeat && !stored.Covers.IsEmpty() && r != stored.Covers
	return (stored.Finished || onlyPart) && len(union(stored.Done).missing(r)) == 0
}

// standBy waits until the owner has gone, or has done all of r.
func (j *job) standBy(ctx context.Context, owner record.Job, r objectid.Range) error {
	j.Logger.InfoContext(ctx, "waiting for the job's owner", "host", owner.Host, "pid", owner.PID)
	impatient, gap := j.NoWait || j.Repeat, standbyGap
	if impatient {
		gap = noWaitGap
	}
	for reads, now := 1, owner; ; reads++ {
		alive, left := !now.Expires.Equal(owner.Expires), now.Expires.Sub(now.Now)
		// A suspended job's owner is waited out only to end its transactions sooner than the server would.
		worthWaiting := len(now.Sessions) > 0 && left < transactionLifetime
		switch {
		case now.Suspended && (alive || !worthWaiting):
			return ErrSuspended
		case alive && impatient:
			return errRunning(owner.Claim)
		case alive:
			j.liveOwner = &owner.Claim
		}
		if err := clock.Sleep(ctx, min(clock.Backoff(reads, gap), left)); err != nil {
			return err
		}
		err := retry(ctx, isOutage, func() (err error) {
			now, err = j.read(ctx, owner.Key)
			return err
		})
		if err != nil || !now.Held() || now.Epoch != owner.Epoch || j.isDone(now, r) {
			return err
		}
	}
}
