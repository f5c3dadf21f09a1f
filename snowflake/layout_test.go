package snowflake

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestDecompose(t *testing.T) {
	require.Equal(t, Parts{time.Date(2022, 6, 28, 16, 7, 40, 105e6, time.UTC), 378, 0}, Twitter().Decompose(1541815603606036480))
	require.Equal(t, Parts{time.Date(2093, 9, 6, 15, 47, 35, 551e6, time.UTC), 1023, 4095}, Standard().Decompose(math.MaxInt64))
	require.Zero(t, Standard().Decompose(-1))
	require.Zero(t, Layout{}.Decompose(1))
	require.Zero(t, Layout{Unit: 1, TimeBits: 8}.Decompose(256))
}

func TestBetweenRoundsOutwardAndNeverWraps(t *testing.T) {
	l := Standard()
	at := func(micros time.Duration) time.Time { return l.Epoch.Add(micros * time.Microsecond) }
	far, empty := time.Unix(1<<60, 0), [2]ID{math.MaxInt64, 0}
	for i, tt := range []struct {
		from, to time.Time
		want     [2]ID
	}{
		{at(1000), at(3000), [2]ID{1 << 22, 3<<22 - 1}},
		{at(1999), at(3001), [2]ID{1 << 22, 4<<22 - 1}},
		{time.Time{}, far, [2]ID{0, math.MaxInt64}},
		{at(1500), at(1500), empty},
		{at(1600), at(1500), empty},
		{time.Time{}, at(0), empty},
		{l.Epoch.AddDate(70, 0, 0), far, empty},
	} {
		first, last := l.Between(tt.from, tt.to)
		require.Equal(t, tt.want, [2]ID{first, last}, i)
	}
	first, last := Layout{}.Between(at(0), far)
	require.Greater(t, first, last)
}

func TestTicksAgreeWithBigBeyondADuration(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 0))
	nanos := func(t time.Time) *big.Int {
		n := big.NewInt(t.Unix())
		return n.Add(n.Mul(n, big.NewInt(1e9)), big.NewInt(int64(t.Nanosecond())))
	}
	for range 5000 {
		l := Layout{Epoch: time.Unix(rng.Int64N(4e9)-2e9, rng.Int64N(1e9)), Unit: time.Duration(1000 + rng.Int64N(2e9))}
		at := l.Epoch.AddDate(rng.IntN(2000), 0, 0).Add(time.Duration(rng.Int64N(1e10)))
		elapsed := new(big.Int).Sub(nanos(at), nanos(l.Epoch))
		tick := l.tickAt(at)
		require.Equal(t, elapsed.Div(elapsed, big.NewInt(int64(l.Unit))).Int64(), tick)
		require.Equal(t, tick, l.tickAt(l.startOf(tick)))
		require.Equal(t, tick-1, l.tickAt(l.startOf(tick).Add(-1)))
	}
}
