package byid_test

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/objectid/objectid/byid"
	"github.com/objectid/objectid/internal/testenv/servertest"
)

// watch opens a bare change stream of coll's inserts after token, or for nil at the present.
func watch(b *testing.B, coll *mongo.Collection, token bson.Raw, more ...bson.D) *mongo.ChangeStream {
	opts := options.ChangeStream()
	if token != nil {
		opts.SetResumeAfter(token)
	}
	stream, err := coll.Watch(b.Context(), append(mongo.Pipeline{stage("$match", bson.M{"operationType": "insert"})}, more...), opts)
	require.NoError(b, err)
	return stream
}

func nextOrder(b *testing.B, stream *mongo.ChangeStream) {
	var event struct {
		Order order `bson:"fullDocument"`
	}
	if !stream.Next(b.Context()) || stream.Decode(&event) != nil {
		b.Error("no event", stream.Err())
	}
}

func follow(b *testing.B, coll *mongo.Collection, q *byid.FeedQuery) int {
	feed, err := byid.Follow[order](b.Context(), coll, *q)
	assert.NoError(b, err)
	q.Cursor = feed.Next
	return len(feed.Items)
}

// present returns a bare stream's token and a feed's query, both of which begin now.
func present(b *testing.B, coll *mongo.Collection) (bson.Raw, byid.FeedQuery) {
	stream, q := watch(b, coll, nil), byid.FeedQuery{Limit: 100, Sealer: sealer(b, "cursor", 1), SkipExisting: true}
	defer stream.Close(b.Context())
	follow(b, coll, &q)
	return stream.ResumeToken(), q
}

// benchmarkCatchUp reads the n orders that insert adds, by a bare stream by Tail, and by Follow at each limit.
func benchmarkCatchUp(b *testing.B, n int, insert func(*mongo.Collection), limits ...int) {
	coll := fill(b, plainCollection(b), history(b, 1))
	_, err := coll.DeleteMany(b.Context(), bson.M{})
	require.NoError(b, err)
	token, start := present(b, coll)
	insert(coll)
	b.Run("stream", func(b *testing.B) {
		for b.Loop() {
			stream := watch(b, coll, token)
			for range n {
				nextOrder(b, stream)
			}
			require.NoError(b, stream.Close(b.Context()))
		}
	})
	b.Run("Tail-Limit100", func(b *testing.B) {
		for b.Loop() {
			left := n
			for feed, err := range byid.Tail[order](b.Context(), coll, start) {
				require.NoError(b, err)
				if left -= len(feed.Items); left == 0 {
					break
				}
			}
		}
	})
	for _, start.Limit = range limits {
		b.Run(fmt.Sprint("Follow-Limit", start.Limit), func(b *testing.B) {
			for b.Loop() {
				for q, left := start, n; left > 0 && !b.Failed(); {
					left -= follow(b, coll, &q)
				}
			}
		})
	}
}

func BenchmarkFeedCatchUp(b *testing.B) {
	const n = 100_000
	benchmarkCatchUp(b, n, func(coll *mongo.Collection) { fill(b, coll, history(b, n)) }, 10_000, 1000, 100)
}

// The server unpacks a transaction from its start for each call that begins inside it.
func BenchmarkFeedTransaction(b *testing.B) {
	const n = 10_000
	benchmarkCatchUp(b, n, func(coll *mongo.Collection) {
		orders := make([]order, n)
		for i, id := range history(b, n) {
			orders[i].ID = id
		}
		require.NoError(b, inTransaction(b.Context(), coll, func(ctx context.Context) error {
			_, err := coll.InsertMany(ctx, orders)
			return err
		}))
	}, 1000, 50)
}

// benchmarkWake measures from the start of an insert until each of n calls that were waiting has it.
func benchmarkWake(b *testing.B, n int) {
	coll := servertest.Reopen(b, fill(b, plainCollection(b), history(b, 1)), options.Client().SetMaxPoolSize(0))
	measure := func(b *testing.B, wait func(i int)) {
		for b.Loop() {
			b.StopTimer()
			var waiters sync.WaitGroup
			for i := range n {
				waiters.Go(func() { wait(i) })
			}
			time.Sleep(time.Duration(10+2*n) * time.Millisecond) // for them to begin
			b.StartTimer()
			_, err := coll.InsertOne(b.Context(), bson.M{})
			require.NoError(b, err)
			waiters.Wait()
		}
	}
	b.Run("stream", func(b *testing.B) {
		streams := make([]*mongo.ChangeStream, n)
		for i := range streams {
			streams[i] = watch(b, coll, nil)
			defer streams[i].Close(b.Context())
		}
		measure(b, func(i int) { nextOrder(b, streams[i]) })
	})
	b.Run("Follow", func(b *testing.B) {
		_, q := present(b, coll)
		q.Wait = time.Minute
		queries := slices.Repeat([]byid.FeedQuery{q}, n)
		measure(b, func(i int) { assert.Equal(b, 1, follow(b, coll, &queries[i])) })
	})
}

func BenchmarkFeedWake(b *testing.B)     { benchmarkWake(b, 1) }
func BenchmarkFeedWake1000(b *testing.B) { benchmarkWake(b, 1000) }

// BenchmarkFeedWakeOneOf1000 has a thousand wait, each for its own shop, and measures until one has its order.
func BenchmarkFeedWakeOneOf1000(b *testing.B) {
	const n = 1000
	coll := servertest.Reopen(b, fill(b, plainCollection(b), history(b, 1)), options.Client().SetMaxPoolSize(0))
	// Each waiter calls next for as long as it returns true.
	measure := func(b *testing.B, waiter func(ctx context.Context, shop int) (next func() bool)) {
		ctx, cancel := context.WithCancel(b.Context())
		var waiters sync.WaitGroup
		defer waiters.Wait()
		defer cancel()
		arrived := make(chan int, n)
		for shop := range n {
			next := waiter(ctx, shop)
			waiters.Go(func() {
				for next() {
					arrived <- shop
				}
			})
		}
		time.Sleep(5 * time.Second) // for them to begin
		for shop := 0; b.Loop(); shop = (shop + 377) % n {
			_, err := coll.InsertOne(b.Context(), bson.M{"shop": shop})
			require.NoError(b, err)
			require.Equal(b, shop, <-arrived)
			b.StopTimer()
			time.Sleep(300 * time.Millisecond) // for the server to come to rest
			b.StartTimer()
		}
	}
	b.Run("stream", func(b *testing.B) {
		measure(b, func(ctx context.Context, shop int) func() bool {
			stream := watch(b, coll, nil, stage("$match", bson.M{"fullDocument.shop": shop}))
			b.Cleanup(func() { _ = stream.Close(context.Background()) })
			return func() bool { return stream.Next(ctx) }
		})
	})
	b.Run("Follow", func(b *testing.B) {
		measure(b, func(ctx context.Context, shop int) func() bool {
			q := fromNow(b, coll, bson.M{"shop": shop}).q
			return func() bool {
				feed, err := byid.Follow[order](ctx, coll, q)
				q.Cursor = feed.Next
				return err == nil
			}
		})
	})
}

// BenchmarkFeedPoll asks once for what is new, when nothing is. The bare stream is resumed and closed too.
func BenchmarkFeedPoll(b *testing.B) {
	coll := fill(b, plainCollection(b), history(b, 1))
	token, q := present(b, coll)
	b.Run("stream", func(b *testing.B) {
		for b.Loop() {
			stream := watch(b, coll, token)
			require.False(b, stream.TryNext(b.Context()))
			token = stream.ResumeToken()
			require.NoError(b, stream.Close(b.Context()))
		}
	})
	b.Run("Follow", func(b *testing.B) {
		for b.Loop() {
			require.Zero(b, follow(b, coll, &q))
		}
	})
}
