package objectid

import (
	"testing"
	"time"
	"unsafe"

	"github.com/stretchr/testify/require"

	"github.com/objectid/objectid/internal/testenv/servertest"
)

// leap returns t with its wall reading moved by d, and its monotonic reading as it was.
// Package time has no way to make such a value, so this reaches into it.
func leap(tb testing.TB, t time.Time, d time.Duration) time.Time {
	moved := t.Add(d)
	(*struct {
		wall      uint64
		monotonic time.Duration
	})(unsafe.Pointer(&moved)).monotonic -= d
	require.Equal(tb, []time.Duration{d, 0}, []time.Duration{moved.Round(0).Sub(t), moved.Sub(t)})
	return moved
}

func TestCopiesOfAGeneratorPartAfterALeap(t *testing.T) {
	for name, c := range map[string]struct {
		opts []Option
		part bool
	}{
		"the host's identity": {nil, true},
		"a random identity":   {[]Option{WithRandomIdentity()}, true},
		"shards":              {[]Option{WithShards(4)}, true},
		"a process ID":        {[]Option{WithProcessID(2)}, true},
		"a machine ID":        {[]Option{WithMachineID(1), WithProcessID(2)}, false},
		"a lease":             {[]Option{WithLease(fixedLease(1))}, false},
	} {
		now := time.Now()
		opts := append(c.opts, WithClock(func() time.Time { return now }), WithCounter(1))
		a, b := newGenerator(t, opts...), newGenerator(t, opts...)
		first := a.New()
		require.Equal(t, first, b.New(), name)
		for _, now = range []time.Time{now.Add(time.Hour), leap(t, now.Add(2*time.Hour), time.Second)} {
			require.Equal(t, a.New(), b.New(), "%s: neither a long wait nor a small step is a leap", name)
		}

		now = leap(t, now, time.Minute)
		fromNew := a.New()
		fromNext, err := b.Next(t.Context())
		require.NoError(t, err)
		require.Equal(t, c.part, fromNew != fromNext, name)
		require.Equal(t, c.part, identityOf(fromNew) != identityOf(first), name)
		require.Zero(t, a.Stats().Spares, name)
	}
}

// leapSystemClock makes it seem that the system's clock has leapt since it was last looked at,
// and returns when it has reached a new second.
func leapSystemClock(t *testing.T) {
	systemRegistry.leaps.last = leap(t, time.Now(), -time.Hour)
	time.Sleep(time.Until(time.Now().Truncate(time.Second).Add(time.Second)))
}

func TestALeapReseedsTheProcessWhateverIsCalledFirst(t *testing.T) {
	if !servertest.IsChild() {
		t.Parallel() // The child sets a variable, which a parallel test may not.
	}
	if !inChild(t, machineEnv+"=") {
		return
	}
	own, configured := newGenerator(t), newGenerator(t, WithMachineID(7), WithProcessID(8))
	// Each returns the part of its ID that stays the same without a leap.
	calls := []func() []byte{
		func() []byte { id := New(); return id[4:9] },
		func() []byte { id, _ := own.Next(t.Context()); return id[4:9] },
		func() []byte { id, _ := NewAt(sampleTime); return id[4:9] },
		func() []byte { id := NewPrecise(); return id[6:10] },
	}
	all := func() (parts [][]byte) {
		for _, call := range calls {
			parts = append(parts, call())
		}
		return parts
	}
	for i, first := range calls {
		before := all()
		leapSystemClock(t)
		require.NotEqual(t, before[i], first(), "call %d", i)
		for j, after := range all() {
			require.NotEqual(t, before[j], after, "call %d after call %d", j, i)
		}
		require.Equal(t, newIdentity(7, 8), identityOf(configured.New()))
	}

	before := identityOf(New())
	Reseed()
	require.NotEqual(t, before, identityOf(New()), "Reseed still works after a leap")

	t.Setenv(machineEnv, "7")
	leapSystemClock(t)
	require.EqualValues(t, 7, newGenerator(t).New().Machine())
}

func TestNewPreciseRisesThroughAStepBackAndALeap(t *testing.T) {
	t.Parallel()
	if !inChild(t) {
		return
	}
	last := currentSeed().precise.next(time.Now().Add(time.Hour)) // so the clock has since stepped back
	for range 2 {
		leapSystemClock(t)
		id := NewPrecise()
		require.NotEqual(t, last[6:10], id[6:10], "no leap was seen")
		require.Greater(t, PreciseTime(id), PreciseTime(last), "whatever was drawn")
		last = id
	}
}
