package objectid

import (
	"encoding/json"
	"math/bits"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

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
