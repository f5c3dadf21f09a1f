package byid

import (
	"cmp"
	"context"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/objectid/objectid/internal/idindex"
)

// An arrival is a document, and its place among some changes.
type arrival struct {
	doc   bson.Raw
	index int
}

// Fetched is the documents that match among the first of some changes, in their order.
type fetched struct {
	arrivals []arrival
	taken    int // how many of the changes that has dealt with
}

// fetch returns up to n of the documents of changes that match filter, and whose _id is at most
// upTo, unless that is zero. The fewer match, the more it looks up at once.
func fetch(ctx context.Context, coll *mongo.Collection, filter bson.Raw, upTo bson.RawValue, changes []change, n int) (got fetched, err error) {
	for size := n; got.taken < len(changes) && len(got.arrivals) < n; size *= 8 {
		chunk, room := changes[got.taken:min(got.taken+size, len(changes))], n-len(got.arrivals)
		found, err := lookUp(ctx, coll, filter, upTo, chunk, room+1)
		if err != nil {
			return got, err
		}
		end := len(chunk)
		if len(found) > room {
			end = found[room].index
		}
		for _, a := range found {
			if a.index < end {
				got.arrivals = append(got.arrivals, arrival{a.doc, got.taken + a.index})
			}
		}
		got.taken += end
		if end < len(chunk) {
			break
		}
	}
	return got, nil
}

// lookUp is fetch in one query. A document that was changed several times comes at the last of them.
func lookUp(ctx context.Context, coll *mongo.Collection, filter bson.Raw, upTo bson.RawValue, changes []change, n int) (found []arrival, err error) {
	indexes := make(map[string]int, len(changes))
	for i, c := range changes {
		indexes[bytesOf(c.id)] = i
	}
	conditions := []bson.M{wasChanged(changes)}
	if !upTo.IsZero() {
		conditions = append(conditions, bson.M{"$expr": bson.M{"$lte": bson.A{"$_id", bson.M{"$literal": upTo}}}})
	}
	match, err := allOf(conditions...)
	if err != nil {
		return nil, err
	}
	keepFirst := func() {
		slices.SortFunc(found, func(a, b arrival) int { return cmp.Compare(a.index, b.index) })
		found = found[:min(len(found), n)]
	}
	err = readAfter(ctx, coll, changes[len(changes)-1].time, func(ctx context.Context) error {
		cursor, err := coll.Find(ctx, and(match, filter), options.Find().SetHint(idHint(filter)).SetBatchSize(int32(n+1)))
		if err != nil {
			return err
		}
		return each(ctx, cursor, func(c *mongo.Cursor) error {
			// If it was not changed, it has taken the place of one with an equal _id, and its own insert comes later.
			if index, changed := indexes[bytesOf(c.Current.Lookup("_id"))]; changed {
				found = append(found, arrival{slices.Clone(c.Current), index})
			}
			if len(found) > 2*n {
				keepFirst()
			}
			return nil
		})
	})
	keepFirst()
	return found, err
}

// wasChanged returns the condition for a document to be among those of changes.
func wasChanged(changes []change) bson.M {
	ids := make([]bson.RawValue, len(changes))
	for i, c := range changes {
		ids[i] = c.id
	}
	return hasID(ids)
}

// idHint returns the hint for the _id index, or nil for a text search, which takes none. In any
// other index, an update could move a document past a query that is reading it.
func idHint(filter bson.Raw) any {
	if hasKey(filter, "$text") {
		return nil
	}
	return idindex.Ascending.Sort()
}
