package storetest

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/objectid/objectid/internal/testenv/devserver"
	"github.com/objectid/objectid/internal/testenv/servertest"
	"github.com/objectid/objectid/lease"
)

const (
	// These are package lease's defaults.
	defaultTTL = 30 * time.Second
	renewEvery = 4 * time.Second

	maxTrials = 3

	residents = 10 // hold a lease from before the fault to the end
	visitors  = 2  // take a lease and close it, over and over
	newcomers = 3  // connect and ask for a lease during the outage

	// There are few slots to spare, so that slots change hands. Some must be spare,
	// since a Close that fails in the outage leaves its slot held.
	slots = residents + visitors + newcomers + 6

	// clusterPatience is how long to wait for what must happen, on however busy a machine.
	clusterPatience = 90 * time.Second
)

// A Cluster is one kind of store, on three real servers with their default timing.
type Cluster struct {
	Start func(context.Context) (*devserver.Quorum, error)

	// Open returns a store with a client of its own, which is set up as docs/stores.md
	// says and closed when the test ends. The stores of one quorum share their records.
	Open func(t *testing.T, addrs []string) lease.Store
}

// RunFailover tests that a fleet rides out the loss of its store's leader, which it kills in one
// quorum and freezes in another. With -v, it logs the figures that docs/stores.md gives.
func RunFailover(t *testing.T, b Cluster) {
	for _, fault := range servertest.Faults {
		t.Run(fault.Name, func(t *testing.T) {
			t.Parallel()
			for range maxTrials {
				repeat := false
				if !t.Run("trial", func(t *testing.T) { repeat = trial(t, b, fault) }) || !repeat {
					return
				}
			}
			t.Errorf("Next failed in %d trials in a row, each with an election too long for the TTL", maxTrials)
		})
	}
}

// trial runs a fleet through one fault. It reports whether it must be repeated.
func trial(t *testing.T, b Cluster, fault servertest.Fault) (repeat bool) {
	quorum := servertest.Quorum(t, b.Start)
	open := func() lease.Store { return b.Open(t, quorum.Addrs()) }
	f, probe := newFleet(t, defaultTTL), open()
	defer f.stop()

	// The residents start in turn over one period of renewal. So when the fault comes,
	// one of them is about to renew, and has little more than the least window left.
	for range residents {
		store := open()
		l, err := f.acquire(store)
		require.NoError(t, err)
		f.settle(l)
		time.Sleep(renewEvery / residents)
	}
	for range visitors {
		f.visit(open())
	}
	require.NoError(t, awaitWrite(t.Context(), probe))

	old, err := quorum.Leader(t.Context())
	require.NoError(t, err)
	bringBack := fault.Strike(t, old)
	struck := time.Now()
	time.Sleep(100 * time.Millisecond) // a signal takes a moment to stop every thread

	var (
		watchers         sync.WaitGroup
		election, outage time.Duration
		starts           [newcomers]time.Duration
	)
	defer watchers.Wait()
	timed := func(what string, took *time.Duration, do func() error) {
		watchers.Go(func() {
			if err := do(); err != nil {
				t.Errorf("%s: %v", what, err)
			}
			*took = time.Since(struck)
		})
	}
	timed("the election", &election, func() error {
		_, err := quorum.Leader(t.Context(), old)
		return err
	})
	timed("a write", &outage, func() error { return awaitWrite(t.Context(), probe) })
	for i := range starts {
		store := open()
		timed("an Acquire begun in the outage", &starts[i], func() error {
			l, err := f.acquire(store)
			if err == nil {
				f.settle(l)
			}
			return err
		})
	}
	watchers.Wait()
	f.awaitRenewals(struck)
	t.Logf("new leader after %.1f s; first write after %.1f s; last Acquire done after %.1f s; least window left %.1f s",
		election.Seconds(), outage.Seconds(), slices.Max(starts[:]).Seconds(), f.leastLeft().Seconds())

	// A leader that thaws believes at first that it still leads, and acts on the
	// requests that were sent to it meanwhile.
	bringBack()
	_, err = quorum.Leader(t.Context())
	require.NoError(t, err)
	f.awaitRenewals(time.Now())

	f.stop()
	// An election in which the vote is split needs a second round. The store can then be
	// down for longer than any lease of this TTL could last.
	if f.firstStall != nil && outage > defaultTTL-renewEvery-time.Second {
		t.Log(f.firstStall)
		return true
	}
	require.NoError(t, f.firstStall)
	return false
}

// awaitWrite returns once store has confirmed a write. It starts a new attempt every
// quarter of a second, so that one that hangs does not add to the time.
func awaitWrite(ctx context.Context, store lease.Store) error {
	var attempts sync.WaitGroup
	defer attempts.Wait()
	ctx, cancel := context.WithTimeout(ctx, clusterPatience)
	defer cancel()
	written := make(chan struct{}, 1)
	for {
		attempts.Go(func() {
			if write(ctx, store) == nil {
				select {
				case written <- struct{}{}:
				default:
				}
			}
		})
		select {
		case <-written:
			return nil
		case <-ctx.Done():
			return fmt.Errorf("no write was confirmed: %w", ctx.Err())
		case <-time.After(250 * time.Millisecond):
		}
	}
}

// write makes the first record of a random slot that the fleet does not use.
func write(ctx context.Context, store lease.Store) error {
	slot, now := slots+rand.Uint32N(math.MaxUint32-slots), time.Now()
	return store.CompareAndSwap(ctx, lease.Record{Slot: slot},
		lease.Record{Slot: slot, Revision: 1, Start: now, End: now, Released: true, Token: "probe"})
}
