package segment

import (
	"bufio"
	"context"
	"fmt"
	"math"
	"os"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"go.mongodb.org/mongo-driver/v2/mongo/writeconcern"

	"github.com/objectid/objectid/internal/testenv/devserver"
	"github.com/objectid/objectid/internal/testenv/servertest"
)

func TestMain(m *testing.M) { servertest.Main(m) }

func newSequence(t *testing.T, coll *mongo.Collection, opts ...Option) *Sequence {
	t.Helper()
	s, err := New(coll, "$orders", opts...) // a name is text, not a field path
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, s.Close()) })
	return s
}

// take returns the last of n numbers, which must be consecutive.
func take(t *testing.T, s *Sequence, n int) (last int64) {
	t.Helper()
	for i := range n {
		got, err := s.Next(t.Context())
		if err != nil || i > 0 && got != last+1 {
			t.Fatalf("got %d, %v after %d", got, err, last)
		}
		last = got
	}
	return last
}

func stored(t *testing.T, coll *mongo.Collection) bson.Raw {
	t.Helper()
	raw, err := coll.FindOne(t.Context(), bson.M{"_id": "$orders"}).Raw()
	require.NoError(t, err)
	return raw
}

func TestNewRefuses(t *testing.T) {
	_, err := New(nil, "n")
	require.ErrorContains(t, err, "nil")
	coll := servertest.Database(t).Collection("c")
	_, err = New(coll, "")
	require.ErrorContains(t, err, "empty")
	_, err = New(coll, "n", WithFloor(-1))
	require.ErrorContains(t, err, "negative")
}

func TestNextSize(t *testing.T) {
	for _, tt := range [][3]int64{{0, 0, 1000}, {4000, 14, 8000}, {4000, 15, 4000}, {4000, 31, 2000}, {1000, 99, 1000}, {600_000, 0, 1_000_000}} {
		require.Equal(t, tt[2], nextSize(tt[0], time.Duration(tt[1])*time.Minute))
	}
}

func TestTheNextBlockIsFetchedAtATenth(t *testing.T) {
	coll := servertest.Database(t).Collection("c")
	s := newSequence(t, coll)
	require.EqualValues(t, 99, take(t, s, 99))
	s.fetchers.Wait()
	require.EqualValues(t, 1000, stored(t, coll).Lookup("last").Int64())
	take(t, s, 1)
	s.fetchers.Wait()
	require.JSONEq(t, `{"_id":"$orders","v":{"$numberInt":"1"},"previous":{"$numberLong":"1000"},"last":{"$numberLong":"3000"}}`,
		stored(t, coll).String())
	require.EqualValues(t, 100_100, take(t, s, 100_000))

	require.NoError(t, s.Close())
	_, err := s.Next(t.Context())
	require.ErrorIs(t, err, ErrClosed)
}

func TestAFloorOnlyRaises(t *testing.T) {
	coll := servertest.Database(t).Collection("c")
	for _, tt := range [][2]int64{{5000, 5001}, {10, 6001}, {9000, 9001}} {
		require.Equal(t, tt[1], take(t, newSequence(t, coll, WithFloor(tt[0])), 1))
	}
}

func TestTheEndOfInt64IsAnError(t *testing.T) {
	coll := servertest.Database(t).Collection("c")
	s := newSequence(t, coll, WithFloor(math.MaxInt64-1500))
	require.EqualValues(t, int64(math.MaxInt64), take(t, s, 1500))
	for _, s := range []*Sequence{s, s, newSequence(t, coll)} {
		_, err := s.Next(t.Context())
		require.ErrorIs(t, err, ErrExhausted)
	}
	require.Equal(t, int64(math.MaxInt64), stored(t, coll).Lookup("last").Int64())
}

func TestABadRecordIsNamedAndNeverOverwritten(t *testing.T) {
	coll := servertest.Database(t).Collection("c")
	put := func(doc bson.M) {
		_, err := coll.ReplaceOne(t.Context(), bson.M{"_id": "$orders"}, doc, options.Replace().SetUpsert(true))
		require.NoError(t, err)
	}
	s := newSequence(t, coll)
	for i, doc := range []bson.M{
		{"v": 2, "last": 5}, {"last": 5}, {"v": 1}, {"v": 1, "last": "5"}, {"v": 1, "last": 5.5}, {"v": 1, "last": -5}, {"v": 1, "last": bson.A{5}},
	} {
		put(doc)
		want := stored(t, coll)
		_, err := s.Next(t.Context())
		require.ErrorIs(t, err, ErrBadRecord, "%v", doc)
		require.ErrorContains(t, err, `"$orders"`)
		require.ErrorContains(t, err, []string{"version 2 is newer", "corrupt"}[min(i, 1)])
		require.Equal(t, want, stored(t, coll))
	}
	put(bson.M{"v": 1, "previous": int64(0), "last": int64(5)}) // format version 1
	require.EqualValues(t, 6, take(t, s, 1))
}

func TestADeletedRecordDoesNotRewindARunningSequence(t *testing.T) {
	coll := servertest.Database(t).Collection("c")
	s := newSequence(t, coll)
	last := take(t, s, 1)
	require.NoError(t, coll.Drop(t.Context()))
	for range 5000 {
		n, err := s.Next(t.Context())
		require.NoError(t, err)
		require.Greater(t, n, last)
		last = n
	}
}

func TestAnAbortedTransactionDoesNotUndoAReservation(t *testing.T) {
	db := servertest.Database(t)
	coll := db.Collection("c", options.Collection().SetWriteConcern(writeconcern.Unacknowledged()))
	session, err := db.Client().StartSession()
	require.NoError(t, err)
	defer session.EndSession(t.Context())
	require.NoError(t, session.StartTransaction())
	first, err := newSequence(t, coll).Next(mongo.NewSessionContext(t.Context(), session))
	require.NoError(t, err)
	require.NoError(t, session.AbortTransaction(t.Context()))
	require.Equal(t, []int64{1, 1001}, []int64{first, take(t, newSequence(t, coll), 1)})
}

func TestProcessesNeverOverlapAndACrashLeavesAGap(t *testing.T) {
	if servertest.IsChild() {
		s := newSequence(t, servertest.Connect(t, os.Getenv("URI")).Database(os.Getenv("DB")).Collection("c"))
		for {
			fmt.Println(take(t, s, 1))
		}
	}
	const processes, each = 6, 8000
	db := servertest.Database(t)
	var mu sync.Mutex
	seen := map[int64]bool{}
	var highest int64
	for range 2 { // the second round follows the crash of the first
		var wg sync.WaitGroup
		for range processes {
			child := servertest.Child(t, t.Name(), "URI="+servertest.MongoURI(t), "DB="+db.Name())
			stdout, err := child.StdoutPipe()
			require.NoError(t, err)
			require.NoError(t, child.Start())
			wg.Go(func() {
				lines, last := bufio.NewScanner(stdout), int64(0)
				for i := 0; lines.Scan(); i++ {
					if i == each {
						_ = child.Process.Kill()
					}
					n, err := strconv.ParseInt(lines.Text(), 10, 64)
					mu.Lock()
					if err != nil || n <= last || seen[n] {
						t.Errorf("%q after %d", lines.Text(), last)
					}
					seen[n], last, highest = true, n, max(highest, n)
					mu.Unlock()
				}
				if err := lines.Err(); err != nil {
					t.Error(err)
				}
				_ = child.Wait() // killed
			})
		}
		wg.Wait()
	}
	require.Greater(t, len(seen), 2*processes*each)
	require.Greater(t, highest, int64(len(seen)))
}

func TestGoroutinesShareASequence(t *testing.T) {
	s := newSequence(t, servertest.Database(t).Collection("c"))
	seen := make([]bool, 8*5000+1) // the race detector would see a number used twice
	var wg sync.WaitGroup
	for range 8 {
		wg.Go(func() {
			for range 5000 {
				n, _ := s.Next(t.Context())
				seen[n] = true
			}
		})
	}
	wg.Wait()
	require.NotContains(t, seen[1:], false)
}

func TestOutage(t *testing.T) {
	server := servertest.Private(t, devserver.StartMongod)
	proxy := servertest.NewProxy(t, server.Addr)
	opts := options.Client().SetHeartbeatInterval(500 * time.Millisecond)
	coll := servertest.Connect(t, devserver.MongoURI(proxy.Addr), opts).Database("d").Collection("c")

	wrong := options.Client().SetAuth(options.Credential{Username: "nobody", Password: "wrong"})
	_, err := newSequence(t, servertest.Connect(t, devserver.MongoURI(server.Addr), wrong).Database("d").Collection("c")).Next(t.Context())
	require.ErrorContains(t, err, "Authentication failed", "a refusal is not an outage, and is not waited for")

	var last int64
	for _, fault := range []struct{ begin, end func() }{
		{proxy.Partition, proxy.Heal},
		{func() { proxy.LoseReplies("findAndModify") }, proxy.Heal},
		{server.Kill, func() { require.NoError(t, server.Start(t.Context())) }},
	} {
		s := newSequence(t, coll)
		require.Greater(t, take(t, s, 1), last)
		take(t, s, 99)
		s.fetchers.Wait()

		fault.begin()
		held := take(t, s, 2900)
		ctx, cancel := context.WithTimeout(t.Context(), 500*time.Millisecond)
		_, err := s.Next(ctx)
		cancel()
		require.ErrorIs(t, err, context.DeadlineExceeded)

		fault.end()
		last = take(t, s, 1)
		require.Greater(t, last, held)
	}

	server.Kill()
	s, waiter := newSequence(t, coll), make(chan error)
	ctx := watched{t.Context(), make(chan struct{}, 1)}
	go func() {
		_, err := s.Next(ctx)
		waiter <- err
	}()
	<-ctx.waiting
	require.NoError(t, s.Close())
	require.ErrorIs(t, <-waiter, ErrClosed)
}

// A watched is a context that tells when a call begins to wait on it.
type watched struct {
	context.Context
	waiting chan struct{}
}

func (w watched) Done() <-chan struct{} {
	select {
	case w.waiting <- struct{}{}:
	default:
	}
	return w.Context.Done()
}

func TestServerErrorsThatPassAreWaitedOut(t *testing.T) {
	server := servertest.Private(t, devserver.StartMongodWithFailPoints)
	client := servertest.Connect(t, devserver.MongoURI(server.Addr), options.Client().SetRetryWrites(false))
	next := func(failure bson.M) error {
		failure["failCommands"] = bson.A{"findAndModify"}
		servertest.FailPoint(t, client, bson.M{"times": 2}, failure)
		s, err := New(client.Database("d").Collection("c"), "tickets")
		require.NoError(t, err)
		defer s.Close()
		_, err = s.Next(t.Context())
		return err
	}
	const badValue = 2
	require.NoError(t, next(bson.M{"errorCode": 202}))
	require.NoError(t, next(bson.M{"errorCode": 11601}))
	require.NoError(t, next(bson.M{"errorCode": badValue, "errorLabels": bson.A{"SystemOverloadedError"}}))
	require.ErrorContains(t, next(bson.M{"errorCode": badValue}), "BadValue")
}
