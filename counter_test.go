package objectid

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestCounterFromSecondToSecond(t *testing.T) {
	const half = 1 << 23
	for _, tt := range []struct{ first, taken, want uint64 }{
		{100, 5, 105},
		{half - 1, 5, 4},
		{100, half, 100},
		{100, half + 1, 0},
		{100, 3 * half, 0},
	} {
		c := &counter{limit: 2 * half, first: tt.first}
		old := c.open(1, false)
		require.Equal(t, min(tt.taken, 2*half-tt.first), old.take(tt.taken).n)
		require.Equal(t, block{2, tt.want, 1}, c.open(2, false).take(1))
		require.Zero(t, old.take(1), "opening a run seals the last")
	}
}

func TestCounterStartsAtRandomInTheLowerHalf(t *testing.T) {
	seen := map[uint64]bool{}
	for range 1000 {
		seen[newCounter(0, 8).first] = true
	}
	require.Equal(t, map[uint64]bool{1: true, 2: true, 3: true}, seen)
}
