package objectid

import (
	"math/bits"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestNewAt(t *testing.T) {
	generated := Default().Stats().Generated
	for _, at := range []time.Time{startOf(0), sampleTime, lastTime} {
		id, err := NewAt(at.Add(999 * time.Millisecond))
		require.NoError(t, err)
		require.Equal(t, at, id.Timestamp())
	}
	for _, at := range []time.Time{{}, time.Unix(0, -1), lastTime.Add(time.Second)} {
		_, err := NewAt(at)
		require.ErrorIs(t, err, ErrTimeRange)
	}
	require.Equal(t, generated, Default().Stats().Generated)
	require.WithinDuration(t, time.Now(), New().Timestamp(), time.Minute)
}

func TestPreciseRisesUnderAnyClock(t *testing.T) {
	var p preciseSequence
	at := sampleTime.Add(123 * time.Millisecond)
	var ids []ID
	for _, tt := range [][2]time.Time{
		{{}, startOf(0)},
		{at, at},
		{at, at},
		{at.Add(-time.Hour), at},
		{at.Add(time.Millisecond), at.Add(time.Millisecond)},
		{lastTime.AddDate(1, 0, 0), lastTime.Add(999 * time.Millisecond)},
	} {
		id := p.next(tt[0])
		require.Equal(t, tt[1], PreciseTime(id))
		ids = append(ids, id)
	}
	requireRising(t, ids)
	require.Equal(t, sampleTime.Add(999*time.Millisecond), PreciseTime(sample))
}

func TestNewSecureVariesEveryBitOfItsTail(t *testing.T) {
	var varied uint64
	first := NewSecure()
	for range 100 {
		varied |= tailOf(NewSecure()) ^ tailOf(first)
	}
	require.Equal(t, 64, bits.OnesCount64(varied))
	require.WithinDuration(t, time.Now(), first.Timestamp(), time.Minute)
}
