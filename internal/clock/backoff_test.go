package clock

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestBackoffDoublesToItsLimitWithJitter(t *testing.T) {
	for failures, want := range map[int]time.Duration{1: firstBackoff, 2: 2 * firstBackoff, 4: 8 * firstBackoff, 5: time.Second, 1000: time.Second} {
		seen := map[time.Duration]bool{}
		for range 100 {
			d := Backoff(failures, time.Second)
			require.InDelta(t, want, d, float64(want/4))
			seen[d] = true
		}
		require.Greater(t, len(seen), 50)
	}
}
