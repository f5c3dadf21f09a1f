package snowflake

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/objectid/objectid"
)

func TestASpentSequenceWaitsUntilTheBitsRunOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := Layout{time.Now(), time.Millisecond, 2, 0, 2}
		g := newGenerator(t, l, WithWorker(0), WithClock(time.Now))
		for want := ID(1); want < 16; want++ {
			id, err := g.Next(t.Context())
			require.NoError(t, err)
			require.Equal(t, want, id)
			require.Equal(t, time.Now().UTC(), l.Decompose(id).Time)
		}
		_, err := g.Next(t.Context())
		require.ErrorIs(t, err, objectid.ErrTimeRange)
	})
}
