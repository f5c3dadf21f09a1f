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

// ErrBadQuery is matched by the errors of [List], [Paginate] and [Relay] for what a
// client got wrong, such as a limit or a cursor. Their text is fit to show to that client.
var ErrBadQuery = errors.New("byid: bad query")

type badQueryError struct{ error }

func (e badQueryError) Unwrap() []error { return []error{ErrBadQuery, e.error} }

func badQueryf(format string, args ...any) error { return badQueryError{fmt.Errorf(format, args...)} }

func checkLimit(field string, limit int) error {
	if limit < 1 || limit > maxLimit {
		return badQueryf("byid: %s is %d, want 1 to %d", field, limit, maxLimit)
	}
	return nil
}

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
// error; [Paginate] takes every type. The cursor is an _id, so documents that share
// one may be skipped. That can happen across shards, in a view and in a time series.
func List[T any](ctx context.Context, coll *mongo.Collection, r objectid.Range, q Query) (items []T, more bool, err error) {
	if coll == nil {
		return []T{}, false, errNilCollection
	}
	filter, order, err := q.plan(r)
	if err != nil {
		return []T{}, false, err
	}
	// One more than a page shows whether another follows.
	items = []T{}
	cursor, err := coll.Find(ctx, filter, first(q.Limit+1).SetSort(order.Sort()))
	if err == nil {
		err = each(ctx, cursor, func(cursor *mongo.Cursor) error {
			if more = len(items) == q.Limit; more {
				return nil
			}
			return appendDecoded(&items, cursor)
		})
	}
	if err != nil {
		return []T{}, false, fmt.Errorf("byid: listing: %w", err)
	}
	if !q.Before.IsZero() {
		slices.Reverse(items)
	}
	return items, more, nil
}

// first returns the options to find n documents, in one round trip if they fit. A batch
// with no room to spare could leave the server's cursor open, and cost another.
func first(n int) *options.FindOptionsBuilder {
	return options.Find().SetLimit(int64(n)).SetBatchSize(int32(n + 1))
}

// each calls f for each of cursor's documents until f fails, and closes cursor.
func each(ctx context.Context, cursor *mongo.Cursor, f func(*mongo.Cursor) error) (err error) {
	for err == nil && cursor.Next(ctx) {
		err = f(cursor)
	}
	return errors.Join(err, cursor.Err(), cursor.Close(ctx))
}

// appendDecoded adds the cursor's document to items.
func appendDecoded[T any](items *[]T, cursor *mongo.Cursor) error {
	var item T
	err := cursor.Decode(&item)
	*items = append(slices.Grow(*items, 1+cursor.RemainingBatchLength()), item)
	return err
}

// plan returns the filter and the order that read q's page outward from its cursor.
func (q Query) plan(r objectid.Range) (bson.D, idindex.Order, error) {
	if err := checkLimit("Query.Limit", q.Limit); err != nil {
		return nil, 0, err
	}
	cursor, rising := q.After, !q.NewestFirst
	if !q.Before.IsZero() {
		if !q.After.IsZero() {
			return nil, 0, badQueryf("byid: Query.After and Query.Before are both set, want at most one")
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
