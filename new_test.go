package objectid

import (
	"encoding/json"
	"fmt"
	"math/bits"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/objectid/objectid/internal/testenv/servertest"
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

func TestDeriveAgreesWithItsVectorsAndWithNode(t *testing.T) {
	data, err := os.ReadFile("testdata/derived.json")
	require.NoError(t, err)
	var vectors []struct {
		Second  int64
		Key, ID string
	}
	require.NoError(t, json.Unmarshal(data, &vectors))
	var want []string
	for _, v := range vectors {
		id, err := Derive(time.Unix(v.Second, 999_999_999).In(time.FixedZone("", 3600)), v.Key)
		require.NoError(t, err)
		require.Equal(t, v.ID, id.String())
		want = append(want, v.ID)
	}
	require.Contains(t, want, "65f1a2b3ba7816bf8f01cfea")

	if _, err := exec.LookPath("node"); err != nil && os.Getenv("CI") != "true" {
		t.Skip("install Debian's nodejs:", err)
	}
	out, err := exec.CommandContext(t.Context(), "node", "-e", `for (const { second, key } of require("./testdata/derived.json"))
  console.log(second.toString(16).padStart(8, "0") + require("crypto").createHash("sha256").update(key).digest("hex").slice(0, 16));`).CombinedOutput()
	require.NoError(t, err, "%s", out)
	require.Equal(t, want, strings.Fields(string(out)))
}

func TestDeriveRefusesAnEmptyKeyAndATimeOutOfRange(t *testing.T) {
	_, err := Derive(sampleTime, "")
	require.ErrorContains(t, err, "is empty")
	for _, at := range []time.Time{{}, time.Unix(0, -1), lastTime.Add(time.Second)} {
		_, err := Derive(at, "abc")
		require.ErrorIs(t, err, ErrTimeRange)
	}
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
