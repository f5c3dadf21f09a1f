//go:build slow

package segment

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/objectid/objectid/internal/testenv/devserver"
	"github.com/objectid/objectid/internal/testenv/servertest"
)

func TestSlowNextWaitsOutTheLossOfThePrimary(t *testing.T) {
	for _, fault := range servertest.Faults {
		t.Run(fault.Name, func(t *testing.T) {
			t.Parallel()
			quorum := servertest.Quorum(t, devserver.StartMongoQuorum)
			var sequences []*Sequence
			join := func() {
				client := servertest.Connect(t, devserver.MongoQuorumURI(quorum.Addrs()))
				sequences = append(sequences, newSequence(t, client.Database("shop").Collection("sequences")))
			}
			var all []int64
			// draw takes n numbers from every sequence at once.
			draw := func(n int) {
				t.Helper()
				ctx, cancel := context.WithTimeout(t.Context(), 90*time.Second)
				defer cancel()
				numbers := make([][]int64, len(sequences))
				var draws errgroup.Group
				for i, s := range sequences {
					numbers[i] = make([]int64, n)
					draws.Go(func() (err error) {
						for j := 0; j < n && err == nil; j++ {
							numbers[i][j], err = s.Next(ctx)
						}
						return err
					})
				}
				require.NoError(t, draws.Wait())
				for _, drawn := range numbers {
					require.True(t, slices.IsSorted(drawn))
					all = append(all, drawn...)
				}
			}

			// Blocks double in size, so each draw after the first needs several new ones.
			join()
			join()
			draw(minBlock / 2)
			old, err := quorum.Leader(t.Context())
			require.NoError(t, err)
			bringBack := fault.Strike(t, old)
			struck := time.Now()
			join()
			draw(10 * minBlock)
			t.Logf("Next waited for %.1f s", time.Since(struck).Seconds())

			bringBack()
			draw(100 * minBlock)
			_, err = quorum.Leader(t.Context())
			require.NoError(t, err)
			draw(400 * minBlock)

			drawn := len(all)
			slices.Sort(all)
			require.Equal(t, drawn, len(slices.Compact(all)), "no number repeats")
		})
	}
}
