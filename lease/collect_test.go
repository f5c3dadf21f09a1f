package lease_test

import (
	"runtime"
	"testing"
	"time"
	"weak"

	"github.com/stretchr/testify/require"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/lease"
)

func TestADroppedLeaseIsCollectedAndALiveOneKeepsItsStats(t *testing.T) {
	store := newMemoryStore()
	l, err := lease.Acquire(t.Context(), store)
	require.NoError(t, err)
	for i := range uint64(3) {
		g, err := objectid.NewGenerator(objectid.WithLease(l))
		require.NoError(t, err)
		require.Equal(t, i, g.Stats().Generated)
		g.New()
		runtime.GC()
	}
	require.NoError(t, l.Close())

	dropped := weak.Make(store)
	require.Eventually(t, func() bool {
		runtime.GC()
		return dropped.Value() == nil
	}, 10*time.Second, 10*time.Millisecond)
}
