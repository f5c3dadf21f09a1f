package objectid

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

func TestNextWaitsWithoutTheLockAndSeesAStep(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newFakeClock()
		g := newGenerator(t, WithClock(c.now))
		g.New()
		c.step(-4 * time.Second)

		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		_, err := g.Next(ctx)
		require.Equal(t, context.DeadlineExceeded, err)

		var id ID
		var wg sync.WaitGroup
		wg.Go(func() { id, err = g.Next(t.Context()) })
		synctest.Wait()
		meanwhile := g.New()
		c.set(sampleTime)
		start := time.Now()
		wg.Wait()
		require.NoError(t, err)
		require.LessOrEqual(t, time.Since(start), 50*time.Millisecond)
		requireRising(t, []ID{meanwhile, id})
	})
}

func TestCachedClock(t *testing.T) {
	// The bubble fails the test if a goroutine outlives it.
	synctest.Test(t, func(t *testing.T) {
		c := newFakeClock()
		g := newGenerator(t, WithClock(c.now), WithCachedClock())
		c.step(time.Second)
		require.Equal(t, sampleTime, g.New().Timestamp())
		require.EqualValues(t, 1, c.reads.Load())
		time.Sleep(2 * cacheInterval)
		require.Equal(t, sampleTime.Add(time.Second), g.New().Timestamp())

		require.Equal(t, 1, cacheGoroutines())
		require.NoError(t, g.Close())
		require.Zero(t, cacheGoroutines())
		c.step(time.Second)
		require.Equal(t, sampleTime.Add(2*time.Second), g.New().Timestamp())
	})
}

func TestBubbleTimeDoesNotReachTheDefault(t *testing.T) {
	start, stats := time.Now().Truncate(time.Second), Default().Stats()
	ids := []ID{New()}
	synctest.Test(t, func(t *testing.T) {
		for range 2 {
			id, err := Default().Next(t.Context())
			require.NoError(t, err)
			ids = append(ids, id, New())
			NewPrecise()
			time.Sleep(50 * 365 * 24 * time.Hour)
		}
		require.Equal(t, time.Now().Unix(), secondOf(newGenerator(t, WithClock(time.Now)).New()))
	})
	ids = append(ids, New())
	requireRising(t, ids)
	require.WithinRange(t, ids[len(ids)-1].Timestamp(), start, time.Now())
	require.WithinRange(t, PreciseTime(NewPrecise()), start, time.Now())
	require.Equal(t, stats.Rollbacks, Default().Stats().Rollbacks)
}
