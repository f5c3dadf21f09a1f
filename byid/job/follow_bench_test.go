package job_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/objectid/objectid/byid/job"
)

// benchmarkFollowing calls measure for a bare change stream, and for a job of each kind. Each is at
// the present, and calls the function that prepare returns for every insert.
func benchmarkFollowing(b *testing.B, prepare func(*mongo.Collection) entryFunc, measure func(*testing.B, *mongo.Collection)) {
	b.Run("stream", func(b *testing.B) {
		coll := newEntries(b, 1)
		do := prepare(coll)
		stream, err := coll.Watch(b.Context(), bson.A{bson.M{"$match": bson.M{"operationType": "insert"}}})
		require.NoError(b, err)
		ended := make(chan struct{})
		b.Cleanup(func() { <-ended })
		go func() {
			defer close(ended)
			defer stream.Close(context.Background())
			var event struct {
				Entry entry `bson:"fullDocument"`
			}
			for stream.Next(b.Context()) && stream.Decode(&event) == nil {
				_ = do(b.Context(), event.Entry) // It fails only as the benchmark ends.
			}
		}()
		measure(b, coll)
	})
	for i, name := range []string{"Follow", "Idempotent"} {
		b.Run(name, func(b *testing.B) {
			coll := newEntries(b, 1)
			follow(b, coll, job.Spec{Name: "j", Idempotent: i == 1}, prepare(coll))
			awaitDone(b, coll, 1)
			measure(b, coll)
		})
	}
}

// BenchmarkFollow measures until 5,000 inserts have each been added to a total.
func BenchmarkFollow(b *testing.B) {
	const n = 5000
	done := make(chan struct{}, 1)
	benchmarkFollowing(b, func(coll *mongo.Collection) entryFunc {
		totals := addEntries(b, coll.Database().Collection("totals"), 0, 1)
		return func(ctx context.Context, e entry) error {
			_, err := totals.UpdateByID(ctx, 0, bson.M{"$inc": bson.M{"n": 1}})
			if e.N > 0 && e.N%n == 0 {
				done <- struct{}{}
			}
			return err
		}
	}, func(b *testing.B, coll *mongo.Collection) {
		for from := 1; b.Loop(); from += n {
			addEntries(b, coll, from, from+n)
			<-done
		}
	})
}

// BenchmarkFollowWake measures from the start of an insert until the function is called.
func BenchmarkFollowWake(b *testing.B) {
	called := make(chan struct{}, 1)
	benchmarkFollowing(b, func(*mongo.Collection) entryFunc {
		return func(_ context.Context, e entry) error {
			if e.N > 0 {
				called <- struct{}{}
			}
			return nil
		}
	}, func(b *testing.B, coll *mongo.Collection) {
		for n := 1; b.Loop(); n++ {
			b.StopTimer()
			time.Sleep(20 * time.Millisecond) // for the last insert to be done with
			b.StartTimer()
			addEntries(b, coll, n, n+1)
			<-called
		}
	})
}
