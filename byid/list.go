package byid

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/internal/idindex"
)

// A Query chooses one page of a list.
type Query struct {
	// Filter is a filter for Find, which items must match as well as the range.
	// Nil is no filter, but a nil map or slice is an error, since it is likely a failed
	// lookup. So are $near and $nearSphere, whose order would be lost. For a filter on
	// a field to be fast, the index to have is {field: 1, _id: 1}.
	Filter any

	// After asks for the items that follow the one with this ID, in the list's
	// order. Before asks for those that just precede it. Set at most one; with
	// neither, the page is the list's first. The item need not exist any more.
	After, Before objectid.ID

	// Limit is the most items to return, from 1 to 10,000.
	Limit int

	// NewestFirst makes the list's order that of falling _id.
	NewestFirst bool

	// SkipOtherIDs leaves out of a list over objectid.All the documents whose _id is
	// not an ObjectId. Without it, a page that reaches one is [ErrOtherIDs].
	SkipOtherIDs bool
}

// List returns one page of the documents of coll whose _id is in r, decoded as T.
// The items are in the list's order, whichever cursor q gives, and the slice is
// never nil. More reports whether there are other items in the direction of travel:
// before the page if q.Before is set, and otherwise after it.
//
// For the next page, set After to the last item's ID; for the previous page, set
// Before to the first item's. A deep page costs no more than the first.
//
// A document whose _id is not an ObjectId is in no range; [Paginate] takes every type.
// The cursor is an _id, so documents that share one may be skipped. That can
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
	items = []T{}
	cursor, err := coll.Find(ctx, filter, first(q.Limit+1).SetSort(order.Sort()))
	if err == nil {
		err = each(ctx, cursor, func(cursor *mongo.Cursor) error {
			if id := cursor.Current.Lookup("_id"); id.Type != bson.TypeObjectID {
				return fmt.Errorf("%w: its type is %v; use Paginate, which takes every type, or set Query.SkipOtherIDs", ErrOtherIDs, id.Type)
			}
			if len(items) == q.Limit {
				more = true
				return nil
			}
			return appendDecoded(&items, cursor)
		})
	}
	if errors.Is(err, ErrOtherIDs) {
		return []T{}, false, err
	} else if err != nil {
		return []T{}, false, fmt.Errorf("byid: listing: %w", err)
	}
	if !q.Before.IsZero() {
		slices.Reverse(items)
	}
	return items, more, nil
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
	order, rest := idindex.Descending, r
	if rising {
		order, rest = idindex.Ascending, r.Above(cursor)
	} else if !cursor.IsZero() {
		rest = r.Below(cursor)
	}
	filter, err := checkFilter("Query.Filter", q.Filter)
	if err != nil {
		return nil, 0, err
	}
	if r == objectid.All() && !q.SkipOtherIDs {
		return idindex.And(anyIDBeyond(cursor, rising), filter), order, nil
	}
	return idindex.And(bson.D{{Key: "_id", Value: rest}}, filter), order, nil
}

// anyIDBeyond returns the filter for the _ids of every type that follow cursor, less the zero ID.
// A plain comparison would match only ObjectIds.
func anyIDBeyond(cursor objectid.ID, rising bool) bson.D {
	zero := bson.M{"$lt": objectid.All().Min()}
	if cursor.IsZero() {
		return bson.D{{Key: "_id", Value: bson.M{"$not": zero}}}
	}
	passed, beyond := "$lte", "$gt"
	if !rising {
		passed, beyond = "$gte", "$lt"
	}
	// Each of these two would do, but MongoDB 4.4 bounds an index only by the first, and
	// a clustered collection is bounded only by the second.
	conditions := bson.A{
		bson.M{"_id": bson.M{"$not": bson.M{passed: cursor}}},
		bson.M{"$expr": bson.M{beyond: bson.A{"$_id", cursor}}},
	}
	if !rising {
		conditions = append(conditions, bson.M{"_id": bson.M{"$not": zero}})
	}
	return bson.D{{Key: "$and", Value: conditions}}
}
