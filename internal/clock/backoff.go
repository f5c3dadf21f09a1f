package clock

import (
	"math/rand/v2"
	"time"
)

const firstBackoff = 100 * time.Millisecond

// Backoff returns how long to wait after the given number of failures in a row.
// It doubles from a tenth of a second up to limit, with jitter.
func Backoff(failures int, limit time.Duration) time.Duration {
	return Jitter(min(firstBackoff<<min(max(failures-1, 0), 20), limit))
}

// Jitter returns a random duration from three quarters to five quarters of d, so that
// the calls of many clients to one server drift apart.
func Jitter(d time.Duration) time.Duration { return d - d/4 + rand.N(d/2+1) }
