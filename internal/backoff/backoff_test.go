package backoff

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestAfterDoublesToItsLimitWithJitter(t *testing.T) {
	for failures, want := range map[int]time.Duration{1: first, 2: 2 * first, 4: 8 * first, 5: time.Second, 1000: time.Second} {
		seen := map[time.Duration]bool{}
		for range 100 {
			d := After(failures, time.Second)
			require.InDelta(t, want, d, float64(want/4))
			seen[d] = true
		}
		require.Greater(t, len(seen), 50)
	}
}
