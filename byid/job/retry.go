package job

import (
	"context"
	"fmt"
	"time"

	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/objectid/objectid/internal/backoff"
	"github.com/objectid/objectid/internal/clock"
	"github.com/objectid/objectid/internal/durable"
)

const (
	// grace is how long a run that is ending may still spend on recording finished
	// work, and again on releasing the job.
	grace = 2500 * time.Millisecond

	// maxOverruns is how often one call may overrun before that is taken for its own fault.
	maxOverruns = 10
)

// withGrace returns a context that ends a little after ctx does.
func withGrace(ctx context.Context) (context.Context, context.CancelFunc) {
	later, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(grace, cancel) })
	return later, func() {
		stop()
		cancel()
	}
}

// retry calls f for as long as its error is one that passes, until ctx ends.
func retry(ctx context.Context, passes func(error) bool, f func() error) error {
	for failures, overruns := 1, 0; ; failures++ {
		err := f()
		if err == nil || !passes(err) {
			return err
		}
		if isOverrun(err) {
			overruns++
		}
		if overruns == maxOverruns {
			return fmt.Errorf("timed out or aborted %d times; the cause may be a large Size, a filter with no index, "+
				"or an error that do did not return: %s", overruns, err.Error()) // as text, so that no caller tries again
		}
		if ended := clock.Sleep(ctx, backoff.After(failures, time.Second)); ended != nil {
			return fmt.Errorf("%w, after: %w", ended, err)
		}
	}
}

// isOutage reports whether err says that the server is out of reach for now, or that it
// lost a cursor, as it does in an election.
func isOutage(err error) bool {
	const cursorNotFound, queryPlanKilled = 43, 175
	return durable.IsOutage(err) || durable.HasCode(err, cursorNotFound, queryPlanKilled)
}

// isOverrun reports whether a call reached the server, and then timed out or had its
// transaction aborted. An outage can cause that, but so can the call itself, every time.
func isOverrun(err error) bool {
	const maxTimeExpired, noSuchTransaction, transactionTooOld = 50, 251, 290
	return durable.HasCode(err, maxTimeExpired, noSuchTransaction, transactionTooOld) || durable.HasLabel(err, "NetworkError") && mongo.IsTimeout(err)
}
