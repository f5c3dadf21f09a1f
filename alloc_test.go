//go:build !race

// The race detector changes what allocates, and is too slow for a billion IDs.

package objectid

import (
	"os/exec"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/objectid/objectid/internal/bsonvalue"
)

func TestUsualPathsDoNotAllocate(t *testing.T) {
	ctx, ids, buf := t.Context(), make([]ID, 100), make([]byte, 0, hexLen)
	text, quoted := []byte(sampleHex), []byte(`"`+sampleHex+`"`)
	sharded, cached := newGenerator(t, WithShards(16)), newGenerator(t, WithCachedClock())
	leased := newGenerator(t, WithLease(fixedLease(1)))
	for name, f := range map[string]func(){
		"New":           func() { ids[0] = New() },
		"New, sharded":  func() { ids[0] = sharded.New() },
		"New, cached":   func() { ids[0] = cached.New() },
		"Next, leased":  func() { ids[0], _ = leased.Next(ctx) },
		"Fill":          func() { Fill(ids) },
		"NewAt":         func() { ids[0], _ = NewAt(sampleTime) },
		"NewSecure":     func() { ids[0] = NewSecure() },
		"NewPrecise":    func() { ids[0] = NewPrecise() },
		"Parse":         func() { ids[0], _ = Parse(sampleHex) },
		"AppendText":    func() { buf, _ = sample.AppendText(buf[:0]) },
		"UnmarshalText": func() { _ = ids[0].UnmarshalText(text) },
		"UnmarshalJSON": func() { _ = ids[0].UnmarshalJSON(quoted) },
	} {
		require.Zero(t, testing.AllocsPerRun(1000, f), name)
	}
}

func TestHugeInputIsRefusedWithoutAllocatingForIt(t *testing.T) {
	text := strings.Repeat("a", 16<<20)
	raw, quoted := []byte(text), []byte(`"`+text+`"`)
	stringType, stringData := bsonValue(t, text)
	nested := bson.Raw{5, 0, 0, 0, 0}
	for range 2000 {
		var err error
		nested, err = bson.Marshal(bson.D{{Key: "_id", Value: nested}})
		require.NoError(t, err)
	}
	var id ID
	for name, read := range map[string]func() error{
		"Parse":                func() error { _, err := Parse(text); return err },
		"FromBytes":            func() error { _, err := FromBytes(raw); return err },
		"From, bytes":          func() error { _, err := From(raw); return err },
		"From, a document":     func() error { _, err := From(nested); return err },
		"UnmarshalText":        func() error { return id.UnmarshalText(raw) },
		"UnmarshalJSON":        func() error { return id.UnmarshalJSON(quoted) },
		"UnmarshalBinary":      func() error { return id.UnmarshalBinary(raw) },
		"UnmarshalParam":       func() error { return id.UnmarshalParam(text) },
		"UnmarshalGQL":         func() error { return id.UnmarshalGQL(text) },
		"a BSON string":        func() error { return id.UnmarshalBSONValue(stringType, stringData) },
		"another type of BSON": func() error { return id.UnmarshalBSONValue(bsonvalue.Document, raw) },
		"Scan":                 func() error { return id.Scan(text) },
		"Binary.Scan":          func() error { return new(Binary).Scan(raw) },
		"Binary.ScanRedis":     func() error { return new(Binary).ScanRedis(text) },
	} {
		var start, end runtime.MemStats
		runtime.ReadMemStats(&start)
		err := read()
		runtime.ReadMemStats(&end)
		require.ErrorIs(t, err, ErrInvalid, name)
		require.Less(t, end.TotalAlloc-start.TotalAlloc, uint64(1<<20), name)
	}
}

// requireNextRises checks n IDs without keeping them: rising, they are unique.
func requireNextRises(t *testing.T, n int, next func() ID) {
	t.Helper()
	var last ID
	for i := range n {
		id := next()
		if id.Compare(last) <= 0 || secondOf(id) != secondOf(sample) {
			t.Fatalf("ID %d is %v, after %v", i, id, last)
		}
		last = id
	}
}

func TestRealSizeFortyMillionInOneSecond(t *testing.T) {
	g := newGenerator(t, WithClock(func() time.Time { return sampleTime }), WithMachineID(1))
	requireNextRises(t, 40_000_000, g.New)
	require.Equal(t, Stats{Generated: 40_000_000, Overflows: 1, Spares: 2}, g.Stats())
}

func TestRealSizeBackfillOfOneInstant(t *testing.T) {
	requireNextRises(t, 17_000_000, func() ID {
		id, _ := NewAt(sampleTime) // an error gives the zero ID
		return id
	})
}

func TestRealSizeMemoryIsFlatOverABillion(t *testing.T) {
	heap := func() int64 {
		runtime.GC()
		var m runtime.MemStats
		runtime.ReadMemStats(&m)
		return int64(m.HeapAlloc)
	}
	c := newFakeClock()
	g, ids := newGenerator(t, WithClock(c.now)), make([]ID, 10_000)
	start := heap()
	for i := range 100_000 {
		g.Fill(ids)
		if i >= 10_000 { // first overflow many times, then use many seconds
			c.step(time.Second)
		}
	}
	require.Less(t, heap()-start, int64(256<<10))
	require.EqualValues(t, 1_000_000_000, g.Stats().Generated)
	runtime.KeepAlive(ids)
}

// A small edit can push a function over the compiler's budget, and nothing else
// would notice. The methods here would then allocate, and the rest would slow their
// callers by a third or more.
func TestFastPathsAreInlined(t *testing.T) {
	if runtime.GOARCH != "amd64" {
		t.Skip("the budget depends on the architecture's intrinsics")
	}
	out, err := exec.CommandContext(t.Context(), "go", "build", "-gcflags=-m", ".").CombinedOutput()
	require.NoError(t, err, "%s", out)
	for _, name := range []string{
		"ID.String", "ID.Hex", "ID.MarshalText", "ID.MarshalBSONValue", "eightDigits", "eightValues", "(*wallClock).second",
	} {
		require.True(t, strings.Contains(string(out), ": can inline "+name+"\n"), "%s is not inlined", name)
	}
}
