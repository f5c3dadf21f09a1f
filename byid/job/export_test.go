package job

import (
	"testing"
	"time"
)

var MayHaveCommitted = mayHaveCommitted

// SetPatience makes steps give up sooner until tb ends. The test must not be parallel.
func SetPatience(tb testing.TB, d time.Duration) {
	old := patience
	patience = d
	tb.Cleanup(func() { patience = old })
}
