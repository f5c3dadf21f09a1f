package objectid

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestInvalidOptionsAreErrors(t *testing.T) {
	for want, opts := range map[string][]Option{
		"WithMachineID(0x1000000)":             {WithMachineID(1 << 24)},
		"WithShards(0)":                        {WithShards(0)},
		"WithShards(1025)":                     {WithShards(1025)},
		"WithMaxDrift(-1ns)":                   {WithMaxDrift(-1)},
		"WithClock":                            {WithClock(nil)},
		"WithLease: ":                          {WithLease(nil)},
		"lease is nil":                         {WithLease((*fixedLease)(nil))},
		"option is nil":                        {nil},
		"WithMachineID and WithRandomIdentity": {WithMachineID(1), WithRandomIdentity()},
		"WithLease and WithMachineID":          {WithLease(fixedLease(1)), WithMachineID(1)},
		"WithRandomIdentity and WithLease":     {WithRandomIdentity(), WithLease(fixedLease(1))},
	} {
		g, err := NewGenerator(opts...)
		require.ErrorContains(t, err, want)
		require.Nil(t, g)
	}
}

func TestRandomIdentityIsDrawnOncePerProcess(t *testing.T) {
	want := newIdentity(currentSeed().machine, currentSeed().process)
	require.Equal(t, want, identityOf(newGenerator(t, WithRandomIdentity()).New()))
	t.Setenv(machineEnv, "random")
	require.Equal(t, want, identityOf(newGenerator(t).New()))
	require.Equal(t, newIdentity(currentSeed().machine, 5), identityOf(newGenerator(t, WithProcessID(5)).New()))
}

func TestWithCounter(t *testing.T) {
	_, err := NewGenerator(WithCounter(1))
	require.ErrorContains(t, err, "needs WithClock")
	epoch := WithClock(func() time.Time { return time.Unix(0, 0) })
	_, err = NewGenerator(epoch, WithCounter(1<<24))
	require.ErrorContains(t, err, "above 0xffffff")

	for first, want := range map[uint32]uint32{0: 1, 5: 5, maxCounter: maxCounter} { // 0 would make the zero ID
		g, err := NewGenerator(WithCounter(first), epoch, WithMachineID(0), WithProcessID(0))
		require.NoError(t, err)
		id := g.New()
		require.Equal(t, makeID(0, uint64(want)), id)
		require.Positive(t, g.New().Compare(id))
	}
}
