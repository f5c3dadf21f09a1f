// Package clock reads the system's wall clock and waits for it.
//
// Its readings are real even inside a testing/synctest bubble. Generators on
// the system clock share state across the process, and one reading of a
// bubble's time would look to all of them like a clock fault.
package clock

import (
	"context"
	"time"
)

// poll bounds one Wait. Timers follow the monotonic clock, so a waiter has to
// look again to see that the wall clock was stepped.
const poll = 20 * time.Millisecond

// Behind returns how far now is before t on the wall clock, or 0.
func Behind(now, t time.Time) time.Duration {
	return max(t.Round(0).Sub(now), 0)
}

// Wait sleeps toward a wall-clock time that is d away. It may return early;
// the caller reads the clock again.
func Wait(ctx context.Context, d time.Duration) error {
	return Sleep(ctx, min(d, poll))
}

// Sleep sleeps for d, or until ctx ends and then returns its error.
func Sleep(ctx context.Context, d time.Duration) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
