package interop

import (
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/objectid/objectid"
)

func newGenerator(b *testing.B, opts ...objectid.Option) *objectid.Generator {
	b.Helper()
	g, err := objectid.NewGenerator(opts...)
	require.NoError(b, err)
	b.Cleanup(func() { require.NoError(b, g.Close()) })
	return g
}

// loop returns a benchmark of f. Every variant pays for the same indirect call.
func loop(f func()) func(*testing.B) {
	return func(b *testing.B) {
		for b.Loop() {
			f()
		}
	}
}

// Results are stored here, as a caller would store them.
var (
	ourID    objectid.ID
	driverID bson.ObjectID
	text     string
)

func BenchmarkNew(b *testing.B) {
	b.Run("driver", loop(func() { driverID = bson.NewObjectID() }))
	b.Run("objectid", loop(func() { ourID = objectid.New() }))
	b.Run("objectid-cached", func(b *testing.B) {
		g := newGenerator(b, objectid.WithCachedClock())
		loop(func() { ourID = g.New() })(b)
	})
	b.Run("objectid-Fill1000", func(b *testing.B) {
		ids := make([]objectid.ID, 1000)
		for n := b.N; n > 0; n -= len(ids) {
			objectid.Fill(ids[:min(n, len(ids))])
		}
	})
	b.Run("objectid-NewSecure", loop(func() { ourID = objectid.NewSecure() }))
	b.Run("objectid-NewPrecise", loop(func() { ourID = objectid.NewPrecise() }))
}

// sustained returns a benchmark of at least n calls of f, for work whose rate a
// short run would misjudge.
func sustained(n int, f func() error) func(*testing.B) {
	return func(b *testing.B) {
		for range b.N * n {
			if err := f(); err != nil {
				b.Fatal(err)
			}
		}
		b.ReportMetric(float64(b.Elapsed())/float64(b.N*n), "ns/op")
	}
}

// BenchmarkNext runs whole seconds of IDs, so that it includes Next's waits.
func BenchmarkNext(b *testing.B) {
	const n = 4 << 24
	ctx, g := b.Context(), newGenerator(b, objectid.WithMachineID(1))
	b.Run("driver", sustained(n, func() error { driverID = bson.NewObjectID(); return nil }))
	b.Run("objectid", sustained(n, func() (err error) { ourID, err = g.Next(ctx); return err }))
}

func BenchmarkNew2Goroutines(b *testing.B) {
	parallel := func(f func()) func(*testing.B) {
		return func(b *testing.B) {
			defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
			b.RunParallel(func(pb *testing.PB) {
				for pb.Next() {
					f()
				}
			})
		}
	}
	sharded := newGenerator(b, objectid.WithShards(16))
	b.Run("driver", parallel(func() { bson.NewObjectID() }))
	b.Run("objectid", parallel(func() { objectid.New() }))
	b.Run("objectid-16shards", parallel(func() { sharded.New() }))
}
