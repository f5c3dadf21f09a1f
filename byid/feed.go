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
	"go.mongodb.org/mongo-driver/v2/mongo/readconcern"
	"go.mongodb.org/mongo-driver/v2/mongo/readpref"

	"github.com/objectid/objectid/internal/durable"
	"github.com/objectid/objectid/internal/idindex"
)

// ErrExpired reports a feed's cursor that can go no further: the oplog no longer reaches
// it, or the collection was dropped or renamed. Start again with no cursor.
var ErrExpired = errors.New("byid: the feed's cursor has expired")

// A FeedQuery chooses the next part of a feed.
type FeedQuery struct {
	// Filter is as in [Query]. A document is matched when it is read.
	Filter any

	// Cursor is a feed's Next, or empty to begin.
	Cursor string

	// Limit is the most items to return, from 1 to 10,000.
	Limit int

	// Sealer is required, since a cursor holds raw _ids. It is an *opaque.Codec, or [Unsealed].
	Sealer Sealer

	// Scope, if it is set, is text that names the feed, and a cursor is refused under any
	// other. Without it, a cursor is bound to Filter, with its dates and ranges.
	Scope string

	// Wait is how long to wait for a first item.
	Wait time.Duration

	// SkipExisting, if there is no Cursor, begins at the present.
	SkipExisting bool
}

// A Feed is the next documents of a collection, and the place from which to go on.
type Feed[T any] struct {
	Items []T    `json:"items"` // never nil
	Next  string `json:"next"`  // never empty, and worth saving even if there are no items
	More  bool   `json:"more"`  // ask again at once
}

// Follow returns the documents of coll that are new since q.Cursor, decoded as T. A feed gives
// the documents that exist, and then each one that is inserted, in the order of their commits.
// It misses none, whatever the type or age of its _id. One comes twice only if it was inserted
// while those that existed were being read. Updates and deletes are not reported.
//
// The cursor holds all the state, so any process can make the next call. With an error, Next is
// q.Cursor, and the call can be made again. A bad limit, wait or cursor is [ErrBadQuery].
//
// Follow needs a replica set or mongos, and the right to open a change stream. It reads from
// the primary what a majority has, and ignores any session in ctx.
func Follow[T any](ctx context.Context, coll *mongo.Collection, q FeedQuery) (Feed[T], error) {
	none := Feed[T]{Items: []T{}, Next: q.Cursor}
	f, err := newFollower[T](coll, q)
	if err != nil {
		return none, err
	}
	if err := f.follow(ctx); err != nil {
		return none, explainFeedError(err)
	}
	next, err := f.at.seal(q.Sealer, f.digest)
	if err != nil {
		return none, fmt.Errorf("byid: following: %w", err)
	}
	return Feed[T]{f.items, next, f.more || f.at.Scanning}, nil
}

// A feed has two sources. A change stream gives the _ids that are inserted after its first resume
// token, and a scan in _id order gives the documents that were there by then. The scan reads only
// once all that the stream has passed is visible, so nothing falls between them.
//
// The stream moves on during the scan, or a long scan would outlast the oplog. It then gives only
// the _ids that the scan has passed, and leaves the rest for the scan to find.

// A follower is one call of Follow.
type follower[T any] struct {
	FeedQuery
	coll   *mongo.Collection
	filter bson.Raw // nil for none
	digest []byte

	at    feedPlace
	items []T
	more  bool // the stream is known to hold more
}

func newFollower[T any](coll *mongo.Collection, q FeedQuery) (f *follower[T], err error) {
	switch {
	case coll == nil:
		return nil, errNilCollection
	case q.Sealer == nil:
		return nil, errors.New("byid: FeedQuery.Sealer is nil, want an *opaque.Codec or byid.Unsealed")
	case q.Wait < 0:
		return nil, badQueryf("byid: FeedQuery.Wait is %v, want 0 or more", q.Wait)
	}
	f = &follower[T]{FeedQuery: q, items: []T{}, at: feedPlace{Scanning: !q.SkipExisting}}
	if f.filter, err = encodeFilter(coll, "FeedQuery.Filter", q.Filter); err != nil {
		return nil, err
	}
	if err := checkLimit("FeedQuery.Limit", q.Limit); err != nil {
		return nil, err
	}
	f.coll = coll.Clone(options.Collection().SetReadPreference(readpref.Primary()).SetReadConcern(readconcern.Majority()))
	if f.digest, err = feedDigest(coll, f.filter, q.Scope); err != nil || q.Cursor == "" {
		return f, err
	}
	f.at, err = openFeedPlace(q.Sealer, f.digest, q.Cursor)
	return f, err
}

func (f *follower[T]) follow(ctx context.Context) error {
	until := time.Now().Add(f.Wait)
	session, err := f.coll.Database().Client().StartSession()
	if err != nil {
		return err
	}
	defer session.EndSession(ctx)
	ctx = mongo.NewSessionContext(ctx, session)
	if f.at.Scanning {
		if err := f.readStream(ctx, time.Time{}); err != nil || len(f.items) == f.Limit {
			return err
		}
		if err := f.scan(ctx); err != nil || len(f.items) > 0 {
			return err
		}
	}
	return f.readStream(ctx, until)
}

// moveTo notes that all of s up to token has been dealt with.
func (f *follower[T]) moveTo(s *insertStream, token bson.Raw) {
	if !slices.Equal(token, f.at.Token) {
		f.at.Token, f.at.Time = token, s.clusterTime()
	}
}

var idOrder = sortOrder{{path: "_id"}}

// scan fills the page with the next of the documents that exist.
func (f *follower[T]) scan(ctx context.Context) error {
	// An insert that came before the token may have been in flight, or may not have a majority yet.
	if err := mongo.SessionFromContext(ctx).AdvanceOperationTime(&f.at.Time); err != nil {
		return err
	}
	// An update can move a document within an index of the filter's, past a query that is reading it.
	// A snapshot sees no updates. Where there is none to be had, the _id index does not change.
	snapshot := &pager{coll: f.coll.Clone(options.Collection().SetReadConcern(readconcern.Snapshot())), filter: f.filter, order: idOrder}
	rest, room := span{from: place{key: f.at.scanned()}}, f.Limit-len(f.items)
	w, err := read[T](ctx, snapshot, rest, room)
	const invalidOptions, snapshotTooOld, snapshotUnavailable = 72, 239, 246
	if durable.HasCode(err, invalidOptions, snapshotTooOld, snapshotUnavailable) {
		w, err = read[T](ctx, &pager{PageQuery: PageQuery{Hint: f.idHint()}, coll: f.coll, filter: f.filter, order: idOrder}, rest, room)
	}
	if err != nil {
		return err
	}
	f.items, f.at.Scanning, f.at.Scanned = append(f.items, w.items...), w.more, bson.RawValue{}
	if w.more {
		f.at.Scanned = w.ahead.key[0]
	}
	return nil
}

// idHint returns the hint for the _id index, or nil for a text search, which takes none.
func (f *follower[T]) idHint() any {
	if hasKey(f.filter, "$text") {
		return nil
	}
	return idindex.Ascending.Sort()
}

const (
	maxChunk = 4096                   // inserts that are looked up at once, unless Limit is more
	maxWork  = 250 * time.Millisecond // after which a call that is passing over inserts returns
)

// readStream adds newly inserted documents to the page. While that is empty, it waits until the given time.
func (f *follower[T]) readStream(ctx context.Context, until time.Time) error {
	s, err := openInsertStream(ctx, f.coll, f.at.Token, until)
	if err != nil {
		return err
	}
	defer s.close()
	if f.at.Token == nil { // The feed begins here.
		f.moveTo(s, s.token)
		if f.at.Scanning || f.Wait == 0 {
			return nil
		}
	}
	work := maxWork
	if deadline, ok := ctx.Deadline(); ok {
		work = min(work, time.Until(deadline)/4)
	}
	// One more than a page shows whether others follow. The fewer match, the more are read at once.
	for chunk, start := f.Limit+1, time.Now(); ; {
		inserts, err := s.next(ctx, chunk)
		if err != nil {
			return err
		}
		taken, err := f.take(ctx, inserts)
		if err != nil {
			return err
		}
		if taken < len(inserts) {
			if taken > 0 {
				f.moveTo(s, inserts[taken-1].token)
			}
			f.more = true
			return nil
		}
		f.moveTo(s, s.token)
		f.more = len(inserts) == chunk
		waiting := len(f.items) == 0 && time.Now().Before(until)
		working := f.more && len(f.items) < f.Limit && time.Since(start) < work
		if !waiting && !working {
			return nil
		}
		if f.more {
			chunk = max(chunk, min(2*chunk, maxChunk))
		}
	}
}

// An arrival is a document, and its place among some inserts.
type arrival[T any] struct {
	item  T
	index int
}

// take adds the documents of inserts to the page, and returns how many of inserts that has dealt with.
func (f *follower[T]) take(ctx context.Context, inserts []insert) (int, error) {
	room := f.Limit - len(f.items)
	found, err := f.fetch(ctx, inserts, room+1)
	if err != nil {
		return 0, err
	}
	taken := len(inserts)
	if len(found) > room {
		taken = found[room].index
	}
	if taken == 0 && len(found) > 0 && len(f.items) == 0 {
		return 0, errors.New("more documents share an _id than the page has room for")
	}
	for _, a := range found {
		if a.index < taken {
			f.items = append(f.items, a.item)
		}
	}
	return taken, nil
}

// fetch returns the first n of the documents of inserts that match, in the order of inserts.
func (f *follower[T]) fetch(ctx context.Context, inserts []insert, n int) (found []arrival[T], err error) {
	if len(inserts) == 0 {
		return nil, nil
	}
	ids, indexes := make([]bson.RawValue, len(inserts)), make(map[string]int, len(inserts))
	for i, in := range inserts {
		ids[i], indexes[bytesOf(in.id)] = in.id, i
	}
	conditions := []bson.M{hasID(ids)}
	if f.at.Scanning {
		conditions = append(conditions, bson.M{"$expr": bson.M{"$lte": bson.A{"$_id", bson.M{"$literal": f.at.Scanned}}}})
	}
	match, err := allOf(conditions...)
	if err != nil {
		return nil, err
	}
	if err := mongo.SessionFromContext(ctx).AdvanceOperationTime(&inserts[len(inserts)-1].time); err != nil {
		return nil, err
	}
	cursor, err := f.coll.Find(ctx, and(match, f.filter), options.Find().SetHint(f.idHint()).SetBatchSize(int32(n+1)))
	if err != nil {
		return nil, err
	}
	keepFirst := func() {
		slices.SortFunc(found, func(a, b arrival[T]) int { return cmp.Compare(a.index, b.index) })
		found = found[:min(len(found), n)]
	}
	err = each(ctx, cursor, func(c *mongo.Cursor) error {
		index, inserted := indexes[bytesOf(c.Current.Lookup("_id"))]
		if !inserted { // It has taken the place of one with an equal _id, and its own insert comes later.
			return nil
		}
		if len(found) == 2*n {
			keepFirst()
		}
		found = append(found, arrival[T]{index: index})
		return c.Decode(&found[len(found)-1].item)
	})
	keepFirst()
	return found, err
}
