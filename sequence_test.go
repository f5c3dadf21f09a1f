package objectid

import (
	"testing"
	"time"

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

func TestAdvance(t *testing.T) {
	const own, drawn = 50, 1000 // a draw gives its floor plus drawn
	home := position{second: 100, lastOwn: 100, identity: own}
	spare := func(second int64, id identity) position {
		return position{second: second, lastOwn: 100, identity: id, spare: true}
	}
	spent := func(p position) position { p.spent = true; return p }
	unused := func(p position) position { p.lastOwn = 99; return p } // by the own identity, in second 100

	for name, tt := range map[string]struct {
		from    position
		milli   int64
		noLease bool
		want    position
	}{
		"first":                      {from: nowhere, milli: 100_000, want: home},
		"same second":                {from: home, milli: 100_999, want: home},
		"drift at the limit":         {from: home, milli: 95_000, want: home},
		"drift past the limit":       {from: home, milli: 94_999, want: spare(94, drawn)},
		"detour goes on":             {from: spare(94, 7), milli: 100_000, want: spare(100, 7)},
		"detour rides small drift":   {from: spare(94, 7), milli: 90_000, want: spare(94, 7)},
		"second rollback":            {from: spare(94, 7), milli: 10_000, want: spare(10, drawn)},
		"detour ends":                {from: spare(94, 7), milli: 101_000, want: position{second: 101, lastOwn: 101, identity: own}},
		"revisited second":           {from: spare(100, 7), milli: 100_000, want: spare(100, 7)},
		"spent":                      {from: spent(home), milli: 100_000, want: spare(100, own+1+drawn)},
		"spent during drift":         {from: spent(home), milli: 99_000, want: spare(100, own+1+drawn)},
		"spare spent":                {from: spent(spare(100, 70)), milli: 100_000, want: spare(100, 71)},
		"no lease":                   {from: home, milli: 101_000, noLease: true, want: spare(101, drawn)},
		"still no lease":             {from: unused(spare(100, 7)), milli: 101_000, noLease: true, want: unused(spare(101, 7))},
		"higher lease returns":       {from: unused(spare(100, 7)), milli: 100_000, want: home},
		"lower lease returns":        {from: unused(spare(100, 70)), milli: 100_000, want: unused(spare(100, 70))},
		"jump ahead is corrected":    {from: unused(spare(3700, 7)), milli: 100_000, want: home},
		"corrected to a used second": {from: spare(3700, 7), milli: 100_000, want: spare(100, drawn)},
	} {
		got := tt.from.advance(time.UnixMilli(tt.milli), 5*time.Second,
			func(int64) (identity, bool) { return own, !tt.noLease },
			func(floor identity) identity { return floor + drawn })
		require.Equal(t, tt.want, got, name)
	}
}
