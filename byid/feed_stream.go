package byid

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/objectid/objectid/byid/internal/feedcursor"
	"github.com/objectid/objectid/internal/clock"
	"github.com/objectid/objectid/internal/mongoerr"
)

// A changeStream gives the _ids of a collection's inserts, and if asked, of its updates.
type changeStream struct {
	changes *mongo.ChangeStream
	coll    *mongo.Collection
	session *mongo.Session

	token    bson.Raw       // follows all the changes that have been read, and can be resumed from
	size     int            // how many changes next asks for
	goal     bson.Timestamp // through mongos, the time that it must pass to have caught up
	caughtUp bool
}

// A change is a document's _id, and when it was written.
type change struct {
	id    bson.RawValue
	time  bson.Timestamp
	token bson.Raw
}

// openChangeStream opens a stream. Token is the one that opts resume after, if there is one.
func openChangeStream(ctx context.Context, coll *mongo.Collection, updates bool, token bson.Raw, opts *options.ChangeStreamOptionsBuilder) (*changeStream, error) {
	kinds := bson.A{"insert", "invalidate"}
	if updates {
		kinds = append(kinds, "update", "replace")
	}
	pipeline := bson.A{
		bson.M{"$match": bson.M{"operationType": bson.M{"$in": kinds}}},
		bson.M{"$project": bson.M{"documentKey._id": 1, "clusterTime": 1}},
	}
	session, err := coll.Database().Client().StartSession(options.Session().SetCausalConsistency(false))
	if err != nil {
		return nil, err
	}
	later, cancel := outlive(ctx)
	defer cancel()
	// With no first batch, opening takes no time, and the cursor is known before any long read.
	changes, err := coll.Watch(mongo.NewSessionContext(later, session), pipeline, opts.SetBatchSize(0))
	if err != nil {
		session.EndSession(later)
		return nil, cmp.Or(ctx.Err(), err)
	}
	s := &changeStream{changes: changes, coll: coll, session: session, token: token}
	changes.TryNext(later) // which passes the empty first batch
	s.moveToken()
	return s, nil
}

// outlive returns a context for an operation that may leave a cursor on the server. The driver
// forgets the cursor of one that is cut short, so this ends a little after ctx. It has a deadline
// if ctx has, since that takes the place of the client's timeoutMS.
func outlive(ctx context.Context) (context.Context, context.CancelFunc) {
	later, cancel := clock.WithGrace(ctx, closeGrace)
	deadline, ok := ctx.Deadline()
	if !ok {
		return later, cancel
	}
	later, cancelDeadline := context.WithDeadline(later, deadline.Add(closeGrace))
	return later, func() {
		cancelDeadline()
		cancel()
	}
}

func (s *changeStream) close() {
	ctx, cancel := context.WithTimeout(context.Background(), 2*closeGrace)
	defer cancel()
	_ = s.changes.Close(ctx) // The server times out a cursor that it cannot be told of.
	s.session.EndSession(ctx)
}

// kill ends a cursor, and any read of it. Among several mongos it may reach the wrong one.
func (s *changeStream) kill(cursor int64) {
	ctx, cancel := context.WithTimeout(context.Background(), closeGrace)
	defer cancel()
	_ = s.coll.Database().RunCommand(ctx, bson.D{{Key: "killCursors", Value: s.coll.Name()}, {Key: "cursors", Value: bson.A{cursor}}})
}

// moveToken moves s.token on to the server's latest, unless that names an event. Mongos can give
// the token of an event that it keeps to itself, such as a shard's getting its first chunk, and then
// refuses to resume from it. The only events that are sure to be found again are those that it gave.
// A new feed has no token to stay on, so it takes the first that it is given.
func (s *changeStream) moveToken() {
	latest := s.changes.ResumeToken()
	if s.token == nil || !feedcursor.NamesEvent(latest) && !feedcursor.Before(latest, s.token) {
		s.token = slices.Clone(latest)
	}
}

// batch returns up to n changes, from one reply of the server's.
func (s *changeStream) batch(ctx context.Context, n int) (changes []change, err error) {
	later, cancel := outlive(ctx)
	defer cancel()
	cursor, killed := s.changes.ID(), make(chan struct{})
	keep := context.AfterFunc(ctx, func() {
		defer close(killed)
		s.kill(cursor)
	})
	defer func() {
		if !keep() {
			<-killed
		} else if mongo.IsTimeout(err) {
			s.kill(cursor)
		}
	}()

	s.changes.SetBatchSize(int32(n))
	for ctx.Err() == nil && s.changes.TryNext(later) {
		event := slices.Clone(s.changes.Current)
		c := change{id: event.Lookup("documentKey", "_id"), token: event.Lookup("_id").Value}
		if c.id.IsZero() {
			return nil, errCollectionGone
		}
		c.time.T, c.time.I, _ = event.Lookup("clusterTime").TimestampOK()
		changes, s.token = append(changes, c), c.token
		if s.changes.RemainingBatchLength() == 0 {
			break
		}
	}
	s.moveToken()
	return changes, cmp.Or(ctx.Err(), s.changes.Err())
}

const (
	maxBatch = 4096 // changes that are read at once, unless Limit is more

	shardsAnswer = 10 * time.Millisecond // what shards that have little to read take
	shardsRead   = time.Minute           // what they may take at the most
)

// next returns some changes, or reports that s has moved or caught up. The more it is called, the more it reads.
//
// A replica set replies once it has a full batch or has reached the end of its oplog. Mongos
// replies before its shards have, so it is asked again until the stream moves.
func (s *changeStream) next(ctx context.Context) ([]change, error) {
	n, from, start := s.size, s.token, time.Now()
	s.size = max(n, min(2*n, maxBatch))
	for {
		changes, err := s.batch(ctx, n)
		spent, reached := time.Since(start), feedcursor.TimeOf(s.changes.ResumeToken())
		// Where even a nudge has not moved the cluster's time, no token can be later than that.
		standsStill := reached == s.goal && clusterTime(s.session) == s.goal && spent > 10*shardsAnswer
		s.caughtUp = len(changes) < n && (s.goal.IsZero() || reached.After(s.goal) || standsStill)
		switch {
		case mongo.IsTimeout(err) && spent > shardsAnswer:
			return nil, fmt.Errorf("the feed is behind, and needs a longer deadline to catch up: %w", err)
		case err != nil:
			return nil, err
		case s.caughtUp || len(changes) > 0:
			return changes, nil
		case spent > maxWork && !slices.Equal(s.token, from):
			return nil, nil
		case spent > shardsRead:
			return nil, fmt.Errorf("the change stream has not moved in %v; a shard may be down", shardsRead)
		case spent > shardsAnswer:
			s.nudge(ctx)
		}
		_ = clock.Sleep(ctx, min(spent/8, maxWork)) // The next batch reports an ended context.
	}
}

// nudge keeps idle shards from holding the stream back. Mongos gives a change only once every shard,
// and the config server, has written something later, which an idle one does every 10 to 20 seconds.
// But one that is asked to read at a time that it has not reached writes an empty entry at once.
func (s *changeStream) nudge(ctx context.Context) {
	later, cancel := outlive(ctx)
	defer cancel()
	_ = readAfter(later, s.coll, clusterTime(s.session), func(ctx context.Context) error { // If it fails, the stream is only slower.
		changes, err := s.coll.Watch(ctx, bson.A{}, options.ChangeStream().SetBatchSize(0))
		if err != nil {
			return err
		}
		return changes.Close(ctx)
	})
}

// readAfter calls f with a session whose reads see every write up to the given time.
func readAfter(ctx context.Context, coll *mongo.Collection, t bson.Timestamp, f func(context.Context) error) error {
	return coll.Database().Client().UseSession(ctx, func(ctx context.Context) error {
		if err := mongo.SessionFromContext(ctx).AdvanceOperationTime(&t); err != nil {
			return err
		}
		return f(ctx)
	})
}

// clusterTime returns the time of the last reply in a session. No write that it has seen is later.
func clusterTime(session *mongo.Session) (t bson.Timestamp) {
	t.T, t.I, _ = session.ClusterTime().Lookup("$clusterTime", "clusterTime").TimestampOK()
	return t
}

var errCollectionGone = fmt.Errorf("%w: the collection was dropped, renamed or replaced", ErrExpired)

// explainFeedError names the cause of an error, if there is one.
func explainFeedError(err error) error {
	const (
		unauthorized, notSupported, notOnView, notOnStandalone = 13, 115, 166, 40573
		positionLost, tokenNotFound, historyLost               = 136, 280, 286
	)
	cause := "following"
	switch {
	case err == nil, errors.Is(err, ErrExpired):
		return err
	case mongoerr.HasCode(err, positionLost, tokenNotFound, historyLost):
		return fmt.Errorf("%w: the oplog no longer reaches it: %w", ErrExpired, err)
	case mongoerr.HasCode(err, notOnStandalone):
		cause = "a feed needs a replica set or mongos, and this is a standalone server"
	case mongoerr.HasCode(err, notOnView, notSupported):
		cause = "a feed needs a change stream, which a view or a time series collection does not have"
	case mongoerr.HasCode(err, unauthorized):
		cause = "a feed needs the rights changeStream and find on the collection"
	}
	return fmt.Errorf("byid: %s: %w", cause, err)
}
