//go:build slow

package byid_test

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/byid"
)

// This is the recipe in docs/ranges.md. Each writer has its own machine field, so
// within a second their IDs interleave as those of separate hosts do.
func TestSlowFollowingBehindTheWritersMissesNothing(t *testing.T) {
	const lag = 5 * time.Second
	coll := plainCollection(t)
	var writers errgroup.Group
	var written atomic.Int64
	stop := time.Now().Add(1500 * time.Millisecond)
	for machine := range uint32(8) {
		g, err := objectid.NewGenerator(objectid.WithMachineID(machine))
		require.NoError(t, err)
		writers.Go(func() (err error) {
			for ; time.Now().Before(stop) && err == nil; time.Sleep(20 * time.Millisecond) {
				_, err = coll.InsertOne(t.Context(), order{ID: g.New()})
				written.Add(1)
			}
			return err
		})
	}
	seen := 0
	var last objectid.ID
	for more, cutoff := true, (time.Time{}); more || cutoff.Before(stop.Add(time.Second)); time.Sleep(50 * time.Millisecond) {
		var got []objectid.ID
		cutoff = time.Now().Add(-lag)
		if got, more = page(t, coll, objectid.Before(cutoff), byid.Query{After: last, Limit: 100}); len(got) > 0 {
			seen, last = seen+len(got), got[len(got)-1]
		}
	}
	require.NoError(t, writers.Wait())
	require.Positive(t, seen)
	require.EqualValues(t, written.Load(), seen)
}
