package byid

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/objectid/objectid/internal/idindex"
	"github.com/objectid/objectid/internal/mongodriver"
)

// ErrExpired reports a feed's cursor that can go no further: the oplog no longer reaches it,
// or the collection is not the one that it was made on. Start again with no cursor.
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

	// Wait is how long to wait for a first item. The calls that wait on one collection through
	// one client share a change stream, and hold no connection of their own.
	Wait time.Duration

	// SkipExisting, if there is no Cursor, begins at the present. That call returns at once.
	SkipExisting bool

	// Updates also gives a document after each update or replacement that leaves it matching,
	// as it is by then. Several changes may give it once. A cursor is bound to this choice.
	Updates bool
}

// A Feed is the next documents of a collection, and the place from which to go on.
type Feed[T any] struct {
	Items []T    `json:"items"` // never nil
	Next  string `json:"next"`  // never empty, and worth saving even if there are no items
	More  bool   `json:"more"`  // ask again at once

	cursors cursorMaker
	start   string // the cursor that it was read from
	marks   []mark // one for each item
}

// After returns the cursor from which the feed goes on after Items[i]. Where no cursor can fall
// between that item and the next, as when two shards hold one _id, it returns an earlier one.
func (f Feed[T]) After(i int) (string, error) {
	if i < 0 || i >= len(f.marks) {
		return "", fmt.Errorf("byid: Feed.After(%d) of a feed that was read with %d items", i, len(f.marks))
	}
	n := untied(f.marks[:i+1])
	if n == 0 {
		return f.start, nil
	}
	cursor, err := f.cursors.seal(f.marks[n-1])
	return cursor, explainFeedError(err)
}

// Follow returns the documents of coll that are new since q.Cursor, decoded as T. A feed gives
// the documents that exist, and then each one that is inserted, in the order of their commits.
// Each insert comes once, whatever the type or age of its _id. Deletes are not reported.
//
// The cursor holds all the state, so any process can make the next call. With an error, Next is
// q.Cursor, and the call can be made again. A bad limit, wait or cursor is [ErrBadQuery]. A
// document that cannot be decoded is an error once those before it have been returned.
//
// Follow needs a replica set or mongos, and the right to open a change stream. It reads from
// the primary what a majority has, and ignores any session in ctx.
func Follow[T any](ctx context.Context, coll *mongo.Collection, q FeedQuery) (feed Feed[T], err error) {
	for feed, err = range parts[T](ctx, coll, q) {
		break
	}
	return feed, err
}

// Tail yields what a loop over [Follow] would, but catches up faster, since it keeps its change
// stream open while it is behind. While nothing comes it yields a part with no items each q.Wait,
// by default a minute, so that the cursor can be saved. It ends when the loop does, or after
// yielding an error, such as that of ctx.
func Tail[T any](ctx context.Context, coll *mongo.Collection, q FeedQuery) iter.Seq2[Feed[T], error] {
	q.Wait = cmp.Or(q.Wait, time.Minute)
	return parts[T](ctx, coll, q)
}

// parts yields the parts of a feed from q.Cursor on, until one is an error.
func parts[T any](ctx context.Context, coll *mongo.Collection, q FeedQuery) iter.Seq2[Feed[T], error] {
	return func(yield func(Feed[T], error) bool) {
		f, err := newFollower(coll, q)
		if err != nil {
			yield(Feed[T]{Items: []T{}, Next: q.Cursor}, err)
			return
		}
		defer f.close()
		ctx := mongodriver.WithoutSession(ctx)
		for cursor := q.Cursor; ; {
			feed, err := nextPart[T](ctx, f, cursor)
			if err != nil {
				yield(Feed[T]{Items: []T{}, Next: cursor}, explainFeedError(err))
				return
			}
			if !yield(feed, nil) {
				return
			}
			cursor = feed.Next
		}
	}
}

// nextPart returns the part that follows f's place, whose cursor is start.
func nextPart[T any](ctx context.Context, f *follower, start string) (feed Feed[T], err error) {
	if err := f.next(ctx); err != nil {
		return feed, err
	}
	items := make([]T, len(f.docs))
	for i, doc := range f.docs {
		err := f.decode(doc, &items[i])
		if err == nil {
			continue
		}
		good := untied(f.marks[:i])
		if good == 0 {
			return feed, fmt.Errorf("decoding the document with _id %s: %w; mend or delete it, "+
				"or go past it with one call of Follow[bson.Raw] whose Limit is 1", idindex.Describe(f.marks[i].id), err)
		}
		items = items[:good]
		f.cutAfter(good - 1)
		break
	}
	next, err := f.cursors.seal(f.at)
	return Feed[T]{items, next, f.more || f.at.scanning, f.cursors, start, f.marks}, err
}
