package byid

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"sync/atomic"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/objectid/objectid/internal/clock"
	"github.com/objectid/objectid/internal/durable"
	"github.com/objectid/objectid/internal/idindex"
)

// An insertStream is a change stream that gives the _ids of a collection's inserts.
//
// The driver cannot close a cursor with a context that has ended, and then forgets the cursor. So
// the stream has a context of its own, which outlives the caller's a little. When the caller's
// ends, the cursor is killed, and that ends any wait.
type insertStream struct {
	*mongo.ChangeStream
	coll    *mongo.Collection
	ctx     context.Context
	id      atomic.Int64 // the cursor's, which changes if the driver resumes
	release func()

	token    bson.Raw      // follows all the inserts that have been read, and can be resumed from
	step     time.Duration // the longest that the server waits for an insert before it replies
	caughtUp bool          // it has reached the end of the oplog
}

// An insert is a document's _id, and when it was committed.
type insert struct {
	id    bson.RawValue
	time  bson.Timestamp
	token bson.Raw
}

var onlyInserts = mongo.Pipeline{
	{{Key: "$match", Value: bson.M{"operationType": bson.M{"$in": bson.A{"insert", "invalidate"}}}}},
	{{Key: "$project", Value: bson.M{"documentKey": 1, "clusterTime": 1}}},
}

// openInsertStream opens a stream after token, or for nil at the present. It is to be
// waited on until the given time. Ctx must have a session.
func openInsertStream(ctx context.Context, coll *mongo.Collection, token bson.Raw, until time.Time) (*insertStream, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	// A wait is cut into steps, so that it ends nearly on time. With no first batch, opening takes no time.
	step := max(min(time.Until(until)/10, time.Second), time.Millisecond)
	opts := options.ChangeStream().SetBatchSize(0).SetMaxAwaitTime(step)
	if token != nil {
		opts.SetResumeAfter(token)
	}
	later, cancel := clock.WithGrace(ctx, closeGrace)
	changes, err := coll.Watch(later, onlyInserts, opts)
	if err != nil {
		cancel()
		return nil, cmp.Or(ctx.Err(), err)
	}
	s := &insertStream{ChangeStream: changes, coll: coll, ctx: later, token: token, step: step}
	s.id.Store(s.ID())
	stop := context.AfterFunc(ctx, s.kill)
	s.release = func() {
		stop()
		cancel()
	}
	s.TryNext(later) // which passes the empty first batch
	s.catchUpToken()
	return s, nil
}

func (s *insertStream) kill() {
	command := bson.D{{Key: "killCursors", Value: s.coll.Name()}, {Key: "cursors", Value: bson.A{s.id.Load()}}}
	_ = s.coll.Database().RunCommand(durable.Context(s.ctx), command) // If it fails, so does the wait, when s.ctx ends.
}

func (s *insertStream) close() {
	_ = s.Close(s.ctx) // The server times out a cursor that it cannot be told of.
	s.release()
}

// tokenData returns the text of the server's latest token. Its form is not promised.
func (s *insertStream) tokenData() string {
	data, _ := s.ResumeToken().Lookup("_data").StringValueOK()
	return data
}

// eventToken matches the data of a token that names an event, and not just a time. The data is hex:
// 82 and the time, 2B and the token's version, and then its type, which for an event is 2C0100.
var eventToken = regexp.MustCompile(`^82[0-9A-F]{16}2B..2C0100`)

// catchUpToken moves s.token on to the server's latest, unless that names an event. Mongos can give
// the token of an event that it keeps to itself, such as a shard's getting its first chunk, and then
// refuses to resume from it. The only events that are sure to be found again are the inserts.
// A new feed has no token to stay on, so it takes the first that it is given.
func (s *insertStream) catchUpToken() {
	if s.token == nil || !eventToken.MatchString(s.tokenData()) {
		s.token = slices.Clone(s.ResumeToken())
	}
}

// clusterTime returns the time of the server's last reply, which no token that it gave is after.
// The session's operation time can be earlier.
func (s *insertStream) clusterTime() (ts bson.Timestamp) {
	ts.T, ts.I, _ = mongo.SessionFromContext(s.ctx).ClusterTime().Lookup("$clusterTime", "clusterTime").TimestampOK()
	return ts
}

// lag returns how far the stream is behind the cluster. It reads the time with which a token begins,
// and is 0 if it cannot. It only decides how long to try.
func (s *insertStream) lag() time.Duration {
	var seconds int64
	if _, err := fmt.Sscanf(s.tokenData(), "82%8x", &seconds); err != nil {
		return 0
	}
	return time.Duration(int64(s.clusterTime().T)-seconds) * time.Second
}

// Mongos replies before its shards have. So it is asked again until the stream moves, but not for
// long, since an idle shard holds the stream back until it next writes. It does that every 10 to 20
// seconds. If the stream lags by more, the shards are not idle, but still reading their oplogs.
const (
	shardsAnswer = 100 * time.Millisecond
	longestIdle  = 25 * time.Second
	shardsRead   = time.Minute
)

// next returns up to n inserts.
func (s *insertStream) next(ctx context.Context, n int) ([]insert, error) {
	s.SetBatchSize(int32(n))
	from, start := s.token, time.Now()
	for tries := 1; ; tries++ {
		inserts, err := s.batch(ctx)
		spent := time.Since(start)
		if mongo.IsTimeout(err) && !s.caughtUp && spent > 2*s.step {
			return nil, fmt.Errorf("the feed is behind, and needs a longer deadline to catch up: %w", err)
		} else if err != nil {
			return nil, err
		}
		switch {
		case len(inserts) > 0 || !slices.Equal(s.token, from): // It has moved.
		case s.caughtUp, tries == 1 && !idindex.IsMongos(ctx, s.coll.Database()): // There is nothing new.
		case spent > shardsAnswer && s.lag() <= longestIdle: // An idle shard is holding it back.
		case spent > shardsRead:
			return nil, fmt.Errorf("the change stream has not moved in %v; a shard may be down", shardsRead)
		default:
			_ = clock.Sleep(ctx, min(spent/4, shardsAnswer)) // The next batch reports an ended context.
			continue
		}
		s.caughtUp = len(inserts) < n
		return inserts, nil
	}
}

// batch returns the inserts in the server's next reply.
func (s *insertStream) batch(ctx context.Context) (inserts []insert, err error) {
	for ctx.Err() == nil && s.TryNext(s.ctx) {
		in := insert{id: s.Current.Lookup("documentKey", "_id"), token: s.Current.Lookup("_id").Value}
		if in.id.IsZero() {
			return nil, fmt.Errorf("%w: the collection was dropped, renamed or replaced", ErrExpired)
		}
		in.time.T, in.time.I, _ = s.Current.Lookup("clusterTime").TimestampOK()
		inserts = append(inserts, in)
		if s.RemainingBatchLength() == 0 {
			break
		}
	}
	if len(inserts) > 0 {
		s.token = slices.Clone(inserts[len(inserts)-1].token)
	}
	s.catchUpToken()
	s.id.Store(s.ID())
	return inserts, cmp.Or(ctx.Err(), s.Err())
}

// explainFeedError names the cause of an error from the server.
func explainFeedError(err error) error {
	const (
		unauthorized, notSupported, notOnView, notOnStandalone = 13, 115, 166, 40573
		positionLost, tokenNotFound, historyLost               = 136, 280, 286
	)
	cause := "following"
	switch {
	case errors.Is(err, ErrExpired):
		return err
	case durable.HasCode(err, positionLost, tokenNotFound, historyLost):
		return fmt.Errorf("%w: the oplog no longer reaches it: %w", ErrExpired, err)
	case durable.HasCode(err, notOnStandalone):
		cause = "a feed needs a replica set or mongos, and this is a standalone server"
	case durable.HasCode(err, notOnView, notSupported):
		cause = "a feed needs a change stream, which a view or a time series collection does not have"
	case durable.HasCode(err, unauthorized):
		cause = "a feed needs the rights changeStream and find on the collection"
	}
	return fmt.Errorf("byid: %s: %w", cause, err)
}
