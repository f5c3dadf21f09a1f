package byid

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/internal/idindex"
)

const maxLimit = 10_000

// A Query chooses one page of a list.
type Query struct {
	// Filter is a filter for Find, which items must match as well as the range.
	// Nil, or a nil map or slice, is no filter. For a filter on a field to be
	// fast, the index to have is {field: 1, _id: 1}.
	Filter any

	// After asks for the items that follow the one with this ID, in the list's
	// order. Before asks for those that just precede it. Set at most one; with
	// neither, the page is the list's first. The item need not exist any more.
	After, Before objectid.ID

	// Limit is the most items to return, from 1 to 10,000.
	Limit int

	// NewestFirst makes the list's order that of falling _id.
	NewestFirst bool
}

// List returns one page of the documents of coll whose _id is in r, decoded as T.
// The items are in the list's order, whichever cursor q gives, and the slice is
// never nil. More reports whether there are other items in the direction of travel:
// before the page if q.Before is set, and otherwise after it.
//
// For the next page, set After to the last item's ID; for the previous page, set
// Before to the first item's. A deep page costs no more than the first.
//
// A document whose _id is not an ObjectId is in no range, and is left out with no
// error. The cursor is an _id, so documents that share one may be skipped. That can
// happen across shards, in a view and in a time series.
func List[T any](ctx context.Context, coll *mongo.Collection, r objectid.Range, q Query) (items []T, more bool, err error) {
	if coll == nil {
		return []T{}, false, errNilCollection
	}
	filter, order, err := q.plan(r)
	if err != nil {
		return []T{}, false, err
	}
	// One more than a page shows whether another follows.
	cursor, err := coll.Find(ctx, filter, options.Find().SetSort(order.Sort()).SetLimit(int64(q.Limit)+1).SetBatchSize(int32(q.Limit)+1))
	if err == nil {
		items, more, err = readPage[T](ctx, cursor, q.Limit)
		err = errors.Join(err, cursor.Close(ctx))
	}
	if err != nil {
		return []T{}, false, fmt.Errorf("byid: listing: %w", err)
	}
	if !q.Before.IsZero() {
		slices.Reverse(items)
	}
	return items, more, nil
}

// readPage decodes up to limit documents, and reports whether another follows.
func readPage[T any](ctx context.Context, cursor *mongo.Cursor, limit int) (items []T, more bool, err error) {
	items = make([]T, 0, min(limit, cursor.RemainingBatchLength()))
	for cursor.Next(ctx) {
		if len(items) == limit {
			return items, true, nil
		}
		var item T
		if err := cursor.Decode(&item); err != nil {
			return nil, false, err
		}
		items = append(items, item)
	}
	return items, false, cursor.Err()
}

// plan returns the filter and the order that read q's page outward from its cursor.
func (q Query) plan(r objectid.Range) (bson.D, idindex.Order, error) {
	if q.Limit < 1 || q.Limit > maxLimit {
		return nil, 0, fmt.Errorf("byid: Query.Limit is %d, want 1 to %d", q.Limit, maxLimit)
	}
	cursor, rising := q.After, !q.NewestFirst
	if !q.Before.IsZero() {
		if !q.After.IsZero() {
			return nil, 0, errors.New("byid: Query.After and Query.Before are both set, want at most one")
		}
		cursor, rising = q.Before, !rising
	}
	order := idindex.Descending
	if rising {
		r, order = r.Above(cursor), idindex.Ascending
	} else if !cursor.IsZero() {
		r = r.Below(cursor)
	}
	filter, err := idindex.CheckFilter(q.Filter)
	if err != nil {
		return nil, 0, fmt.Errorf("byid: Query.Filter %w", err)
	}
	return idindex.Index{Filter: filter}.In(r), order, nil
}
