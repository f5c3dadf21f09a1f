package job

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/objectid/objectid/internal/clock"
	"github.com/objectid/objectid/internal/mongodriver"
	"github.com/objectid/objectid/internal/mongoerr"
)

// grace is how long a run that is ending may still spend on recording finished work,
// and again on releasing the job.
const grace = 2500 * time.Millisecond

// A step is given up once it has failed minTries times, and for as long as patience.
// That outlasts the locks of an abandoned transaction, which by default the server
// ends within 90 seconds. Tests shorten it.
const minTries = 10

var patience = 100 * time.Second

var errGaveUp = errors.New("gave up")

// retry calls f for as long as its error is one that passes, until ctx ends or it gives
// up. Time without a primary does not count toward that.
func retry(ctx context.Context, passes func(error) bool, f func() error) error {
	tries, spent := 0, time.Duration(0)
	var cause error // A try that ctx's deadline cuts short says less than the one before.
	for failures, last := 1, time.Now(); ; failures++ {
		err := f()
		if err == nil || !passes(err) {
			return err
		}
		if !hasNoPrimary(err) {
			tries, spent = tries+1, spent+time.Since(last)
		}
		if cause == nil || !mongo.IsTimeout(err) {
			cause = err
		}
		last = time.Now()

		const writeConflict, noSuchTransaction = 112, 251
		longest := time.Second
		switch {
		case tries >= minTries && mongoerr.HasCode(err, noSuchTransaction):
			return fmt.Errorf("%w after %d tries, which ran out of time or met an error that do did not return: %w", errGaveUp, tries, err)
		case tries >= minTries && spent >= patience:
			return fmt.Errorf("%w after %d tries in %v: %w", errGaveUp, tries, spent.Round(time.Second), err)
		case mongoerr.HasCode(err, writeConflict):
			longest /= 10 // it takes many tries to fit between the writes to a busy document
		}
		if ended := clock.Sleep(ctx, clock.Backoff(failures, longest)); ended != nil {
			return fmt.Errorf("%w, after: %w", ended, cause)
		}
	}
}

// isOutage reports whether err says that the server is out of reach for now, that it
// lost a cursor, as it does in an election, or that another writer came first.
func isOutage(err error) bool {
	const cursorNotFound, queryPlanKilled = 43, 175
	return mongoerr.IsOutage(err) || mongoerr.HasCode(err, cursorNotFound, queryPlanKilled) || errors.Is(err, errRaced)
}

// isOutageButNoTimeout is isOutage for a query that, if it outlasts the client's time limit, would do so again.
func isOutageButNoTimeout(err error) bool { return isOutage(err) && !mongo.IsTimeout(err) }

// hasNoPrimary reports whether err says that there was no primary to do the work.
func hasNoPrimary(err error) bool {
	var network *net.OpError
	refused := errors.As(err, &network) && network.Op == "dial"
	return refused || mongodriver.IsNoServer(err) || mongoerr.HasCode(err, mongoerr.NoPrimaryCodes...)
}
