package byid

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"go.mongodb.org/mongo-driver/v2/mongo/readconcern"
	"go.mongodb.org/mongo-driver/v2/mongo/readpref"

	"github.com/objectid/objectid/byid/internal/feedcursor"
	"github.com/objectid/objectid/internal/idindex"
	"github.com/objectid/objectid/internal/mongodriver"
)

// A feed has two sources. A change stream gives the _ids that are inserted after the feed began,
// and a scan in _id order gives the documents that were there by then. Each call:
//
//  1. checks that the collection is the cursor's own (feed_origin.go);
//  2. reads a change stream of its own up to the present (feed_stream.go), and fetches the
//     documents that match (feed_fetch.go);
//  3. reads a page of the scan, if that is not over (feed_scan.go);
//  4. if it still has nothing, waits on a stream that it shares with other calls (feed_wait.go).
//
// A call whose cursor the shared stream already reaches goes straight to the last step.

// A follower is one call of Follow or Tail.
type follower struct {
	FeedQuery
	coll    *mongo.Collection // reads from the primary what a majority has, with the default encoding
	filter  bson.Raw          // nil for none
	decode  mongodriver.Decoder
	cursors cursorMaker

	at      mark
	stream  *changeStream // its own, which is open only while it is behind
	pending []change      // read from that stream, and not yet dealt with
	hub     *hub          // nil unless it may wait

	// These are the part that is being read.
	docs  []bson.Raw
	marks []mark // the place after each
	more  bool   // the stream is known to hold more
}

func newFollower(coll *mongo.Collection, q FeedQuery) (f *follower, err error) {
	switch {
	case coll == nil:
		return nil, errNilCollection
	case q.Sealer == nil:
		return nil, errors.New("byid: FeedQuery.Sealer is nil, want an *opaque.Codec or byid.Unsealed")
	case q.Wait < 0:
		return nil, badQueryf("byid: FeedQuery.Wait is %v, want 0 or more", q.Wait)
	}
	f = &follower{FeedQuery: q, at: mark{scanning: !q.SkipExisting}, cursors: cursorMaker{sealer: q.Sealer}}
	if f.filter, err = encodeFilter(coll, "FeedQuery.Filter", q.Filter); err != nil {
		return nil, err
	}
	if err := checkLimit("FeedQuery.Limit", q.Limit); err != nil {
		return nil, err
	}
	if f.decode, err = mongodriver.NewDecoder(coll); err != nil {
		return nil, fmt.Errorf("byid: %w", err)
	}
	f.coll = coll.Database().Collection(coll.Name(), options.Collection().
		SetReadPreference(readpref.Primary()).SetReadConcern(readconcern.Majority()).
		SetRegistry(defaultRegistry).SetBSONOptions(&options.BSONOptions{}))
	if f.cursors.digest, err = feedDigest(coll, f.filter, q); err != nil || q.Cursor == "" {
		return f, err
	}
	f.at, err = f.cursors.open(q.Cursor)
	return f, err
}

var defaultRegistry = bson.NewRegistry()

func (f *follower) close() {
	f.closeStream()
	if f.hub != nil {
		f.hub.leave()
	}
}

func (f *follower) closeStream() {
	if f.stream != nil {
		f.stream.close()
	}
	f.stream, f.pending = nil, nil
}

// next reads the next part.
func (f *follower) next(ctx context.Context) error {
	f.docs, f.marks, f.more = nil, nil, false
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case f.at.Token == nil && f.SkipExisting:
		defer f.closeStream()
		return f.openStream(ctx)
	case f.Wait == 0:
		return f.read(ctx)
	}
	return f.readOrWait(ctx, time.Now().Add(f.Wait))
}

// read adds to the part what there is to be had without waiting.
func (f *follower) read(ctx context.Context) error {
	first := f.at.Token == nil
	if f.stream == nil {
		if err := f.openStream(ctx); err != nil {
			return err
		}
	}
	if !first {
		if err := f.catchUp(ctx); err != nil || f.more {
			return err
		}
	}
	defer f.closeStream()
	if f.at.scanning && len(f.docs) < f.Limit {
		return f.scan(ctx)
	}
	return nil
}

// openStream opens f's own stream at its place, or if it has none yet, where the feed begins.
func (f *follower) openStream(ctx context.Context) error {
	server, err := f.checkOrigin(ctx)
	if err != nil {
		return err
	}
	opts := options.ChangeStream()
	switch now := present(server); {
	case f.at.Token != nil:
		opts.SetResumeAfter(f.at.Token)
	case f.at.scanning: // The scan will see all up to now, and the stream gives what is after it.
		f.at.Time = now
		opts.SetStartAtOperationTime(&bson.Timestamp{T: now.T, I: now.I + 1})
	default: // The server's own start is also after the writes that have no majority yet.
		f.at.Time = now
	}
	if f.stream, err = openChangeStream(ctx, f.coll, f.Updates, f.at.Token, opts.SetMaxAwaitTime(time.Millisecond)); err != nil {
		return err
	}
	f.stream.size = f.Limit + 1 // One more than a part shows whether others follow.
	switch {
	case server.IsMongos() && f.at.scanning: // Each page waits for the shards, so once is enough.
		f.stream.goal = f.at.Time
	case server.IsMongos():
		f.stream.goal = server.Cluster.Time
	}
	f.at.Token = f.stream.token
	return nil
}

// maxWork is how long a call passes over changes that do not match, before it returns its place.
const maxWork = 250 * time.Millisecond

// catchUp adds the documents of f's own stream to the part, until that is full or the stream is at the present.
func (f *follower) catchUp(ctx context.Context) error {
	work := maxWork
	if deadline, ok := ctx.Deadline(); ok {
		work = min(work, time.Until(deadline)/4)
	}
	for start := time.Now(); ; {
		var err error
		if len(f.pending) == 0 {
			if f.pending, err = f.stream.next(ctx); err != nil {
				return err
			}
		}
		got, err := fetch(ctx, f.coll, f.filter, f.at.Scanned, f.pending, f.Limit-len(f.docs))
		if err == nil {
			err = f.take(got, f.pending, f.stream.token)
		}
		if err != nil {
			return err
		}
		f.pending = f.pending[got.taken:]
		f.more = f.more || !f.stream.caughtUp
		if !f.more || len(f.pending) > 0 || len(f.docs) == f.Limit || time.Since(start) > work {
			return nil
		}
	}
}

// take adds to the part what was fetched for some changes, which end at the given token.
func (f *follower) take(got fetched, changes []change, end bson.Raw) error {
	if got.taken == 0 && len(changes) > 0 && len(f.docs) == 0 {
		return fmt.Errorf("more documents have the _id %s than FeedQuery.Limit allows", idindex.Describe(changes[0].id))
	}
	for i, a := range got.arrivals {
		f.pass(changes[a.index])
		after := f.at
		after.tied = i+1 < len(got.arrivals) && got.arrivals[i+1].index == a.index
		f.docs, f.marks = append(f.docs, a.doc), append(f.marks, after)
	}
	if got.taken > 0 {
		f.pass(changes[got.taken-1])
	}
	f.more = got.taken < len(changes)
	if !f.more && !feedcursor.Before(end, f.at.Token) {
		f.at.Token = end
	}
	return nil
}

// pass moves f's place to just after c.
func (f *follower) pass(c change) {
	f.at.Token, f.at.id = c.token, c.id
	if c.time.After(f.at.Time) {
		f.at.Time = c.time
	}
}

// cutAfter ends the part with its ith document, so that the next begins with the rest.
func (f *follower) cutAfter(i int) {
	f.closeStream()
	f.at, f.docs, f.marks, f.more = f.marks[i], f.docs[:i+1], f.marks[:i+1], true
}
