package objectid

import (
	"fmt"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/objectid/objectid/internal/servertest"
)

// inChild reports whether the test is running in a process of its own. If it is
// not, inChild runs it in one, with env added to its environment.
func inChild(t *testing.T, env ...string) bool {
	t.Helper()
	if servertest.IsChild() {
		return true
	}
	out, err := servertest.Child(t, t.Name(), env...).CombinedOutput()
	require.NoError(t, err, "%s", out)
	return false
}

func TestTwoProcessesBackfillDifferentIDs(t *testing.T) {
	if servertest.IsChild() {
		backfilled, _ := NewAt(sampleTime)
		fmt.Println(backfilled, makeID(0, tailOf(NewPrecise())<<16)) // without its time
		return
	}
	ids := runChildren(t, []*exec.Cmd{servertest.Child(t, t.Name()), servertest.Child(t, t.Name())})
	require.Len(t, ids, 4)
	requireUnique(t, ids)
}

func TestReseedMovesTheDefaultAndLaterGeneratorsOnly(t *testing.T) {
	if !inChild(t, machineEnv+"=") {
		return
	}
	g, earlier, random := Default(), newGenerator(t), newGenerator(t, WithRandomIdentity())
	first, firstRandom := g.New(), random.New()
	SetDefault(random)
	Reseed()

	require.Equal(t, identityOf(firstRandom), identityOf(New()))
	require.Equal(t, identityOf(first), identityOf(earlier.New()))
	SetDefault(nil)
	require.Same(t, g, Default())
	moved := identityOf(New())
	require.NotContains(t, []identity{identityOf(first), identityOf(firstRandom)}, moved)
	require.Equal(t, moved, identityOf(newGenerator(t).New()))
	require.Equal(t, moved, identityOf(newGenerator(t, WithRandomIdentity()).New()))
	require.Equal(t, newIdentity(7, 9), identityOf(newGenerator(t, WithMachineID(7), WithProcessID(9)).New()))
}

func TestReseedKeepsAConfiguredMachineID(t *testing.T) {
	if !inChild(t, machineEnv+"=42") {
		return
	}
	processes := map[uint16]bool{}
	for range 20 {
		Reseed()
		require.EqualValues(t, 42, New().Machine())
		processes[New().Process()] = true
	}
	require.Greater(t, len(processes), 15)
	require.EqualValues(t, 40, Default().Stats().Generated)
}

func TestReseedCuresAJumpAhead(t *testing.T) {
	if !inChild(t) {
		return
	}
	ahead := time.Now().Add(time.Hour)
	Default().seq.Load().takeSlow(&wallClock{custom: func() time.Time { return ahead }}, ahead.Unix(), 1)
	currentSeed().precise.next(ahead)
	_, err := Default().Next(t.Context())
	require.ErrorIs(t, err, ErrClockRollback)
	require.Equal(t, ahead.Unix(), secondOf(NewPrecise()))

	Reseed()
	id, err := Default().Next(t.Context())
	require.NoError(t, err)
	require.WithinDuration(t, time.Now(), id.Timestamp(), time.Minute)
	require.WithinDuration(t, time.Now(), PreciseTime(NewPrecise()), time.Minute)
	require.Equal(t, Stats{Generated: 2, Rollbacks: 1}, Default().Stats())
}
