package job_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/byid"
	"github.com/objectid/objectid/byid/job"
)

// benchmarkIncrement increments every order: first as the peer does, and then by jobs.
func benchmarkIncrement(b *testing.B, peer string, byPeer func(*testing.B, *mongo.Collection), specs ...job.Spec) {
	const n = 100_000
	coll := newOrders(b, n)
	b.Run(peer, func(b *testing.B) {
		for b.Loop() {
			byPeer(b, coll)
		}
	})
	for _, spec := range specs {
		spec.Repeat = true
		b.Run(spec.Name, func(b *testing.B) {
			for b.Loop() {
				require.Equal(b, n, mustRun(b, coll, objectid.All(), spec))
			}
		})
	}
}

func BenchmarkJobBesideBatches(b *testing.B) {
	benchmarkIncrement(b, "Batches", func(b *testing.B, coll *mongo.Collection) {
		for batch, err := range byid.Batches(b.Context(), coll, objectid.All(), 1000) {
			require.NoError(b, err)
			require.NoError(b, increment(coll)(b.Context(), bson.D{{Key: "_id", Value: batch}}))
		}
	}, job.Spec{Name: "default"}, job.Spec{Name: "Size-1000", Size: 1000}, job.Spec{Name: "Idempotent", Idempotent: true})
}

// The application's waits are measured for two seconds with no job, and then
// during each. The time of the first variant means nothing.
func BenchmarkJobBesideAnApplication(b *testing.B) {
	const n = 100_000
	coll := newOrders(b, n)
	measure := func(name string, busy bool, f func(*testing.B)) {
		b.Run(name, func(b *testing.B) {
			loop := func() {
				for b.Loop() {
					f(b)
				}
			}
			if !busy {
				loop()
				return
			}
			took := beside(b, coll, n, 100, loop)
			b.ReportMetric(took[len(took)*99/100].Seconds()*1000, "p99-ms")
			b.ReportMetric(took[len(took)-1].Seconds()*1000, "worst-ms")
		})
	}
	backfill := func(size int) func(*testing.B) {
		return func(b *testing.B) {
			require.Equal(b, n, mustRun(b, coll, objectid.All(), job.Spec{Name: "j", Size: size, Repeat: true}))
		}
	}
	measure("application", true, func(*testing.B) { time.Sleep(2 * time.Second) })
	measure("job", false, backfill(1000))
	measure("both", true, backfill(1000))
	measure("both-Size-100", true, backfill(100))
	measure("both-sparse", true, func(b *testing.B) {
		// No index serves this filter, which matches one order in 500, and the busy one among them.
		second := bson.M{"$divide": bson.A{bson.M{"$toLong": bson.M{"$toDate": "$_id"}}, 1000}}
		filter := bson.M{"$expr": bson.M{"$eq": bson.A{bson.M{"$mod": bson.A{second, 500}}, 0}}}
		require.Equal(b, n/500, mustRun(b, coll, objectid.All(), job.Spec{Name: "j", Filter: filter, Repeat: true}))
	})
}

func BenchmarkJobBesideUpdateMany(b *testing.B) {
	benchmarkIncrement(b, "UpdateMany", func(b *testing.B, coll *mongo.Collection) {
		require.NoError(b, increment(coll)(b.Context(), bson.D{}))
	}, job.Spec{Name: "4-workers", Workers: 4}, job.Spec{Name: "4-workers-Idempotent", Workers: 4, Idempotent: true})
}

// Fifty replicas wait for a live owner. The server's work is counted for five seconds without them, and five with.
func BenchmarkStandingBy(b *testing.B) {
	const replicas, period = 50, 5 * time.Second
	coll, spec := newOrders(b, 1), job.Spec{Name: "j"}
	finish := hold(b, coll, spec)
	defer func() { require.NoError(b, finish()) }()
	work := func() (requests, bytes, cpu float64) {
		status, err := coll.Database().RunCommand(b.Context(), bson.M{"serverStatus": 1}).Raw()
		require.NoError(b, err)
		read := func(path ...string) float64 { return float64(status.Lookup(path...).AsInt64()) }
		return read("network", "numRequests"), read("network", "bytesOut") - float64(len(status)),
			read("extra_info", "user_time_us") + read("extra_info", "system_time_us")
	}
	rates := func() (requests, bytes, cpu float64) {
		requests0, bytes0, cpu0 := work()
		time.Sleep(period)
		requests, bytes, cpu = work()
		return (requests - requests0) / period.Seconds(), (bytes - bytes0) / period.Seconds(), (cpu - cpu0) / period.Seconds()
	}
	for b.Loop() {
		idleRequests, idleBytes, idleCPU := rates()
		ctx, cancel := context.WithCancel(b.Context())
		var results []<-chan outcome
		for range replicas {
			results = append(results, standBy(ctx, coll, objectid.All(), spec))
		}
		time.Sleep(2 * time.Second) // The first reads come more quickly.
		requests, bytes, cpu := rates()
		cancel()
		for _, result := range results {
			require.ErrorIs(b, (<-result).err, job.ErrRunning)
		}
		b.ReportMetric((requests-idleRequests)/replicas, "requests/replica/s")
		b.ReportMetric((bytes-idleBytes)/replicas, "bytes/replica/s")
		b.ReportMetric((cpu-idleCPU)/replicas, "server-µs/replica/s")
	}
}

// A job rewrites documents of 200 KB, while the application writes to another collection.
// A Size of 1,000 is left out, since it overflows this server's cache and takes many minutes.
func BenchmarkLargeDocumentsBesideAnApplication(b *testing.B) {
	const n = 2000
	other := newOrders(b, 100)
	coll := fill(b, other.Database().Collection("large"), n, 1)
	_, err := coll.UpdateMany(b.Context(), bson.M{}, bson.M{"$set": bson.M{"padding": strings.Repeat("x", 200<<10)}})
	require.NoError(b, err)
	for _, size := range []int{20, 0} {
		b.Run(fmt.Sprint("Size-", size), func(b *testing.B) {
			took := beside(b, other, 100, 100, func() {
				for b.Loop() {
					_, err := job.Run(b.Context(), coll, objectid.All(), job.Spec{Name: "j", Size: size, Repeat: true}, func(ctx context.Context, batch bson.D) error {
						_, err := coll.UpdateMany(ctx, batch, bson.M{"$set": bson.M{"padding": strings.Repeat(rand.Text(), 200<<10/26)}})
						return err
					})
					require.NoError(b, err)
				}
			})
			b.ReportMetric(took[len(took)*99/100].Seconds()*1000, "p99-ms")
			b.ReportMetric(took[len(took)-1].Seconds()*1000, "worst-ms")
		})
	}
}
