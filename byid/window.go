package byid

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
)

// A window is a run of a list's items, in the list's order. Pages and connections are
// both made from one.
type window[T any] struct {
	items       []T       // never nil
	keys        []sortKey // one for each item
	first, last sortKey   // the ends before Join dropped anything; nil if there were no items
	more        bool      // other items follow, in the direction that was read
}

// read returns up to n of the items that lie beyond from, and short of end if there is one.
func read[T any](ctx context.Context, p *pager, from cursor, end sortKey, n int) (w window[T], err error) {
	joining := len(p.Join) > 0
	// One more than was asked for shows whether others follow.
	w.items = []T{}
	err = p.scan(ctx, from, end, n+1, func(c *mongo.Cursor) error {
		key, err := p.order.keyOf(c.Current)
		if w.keys = append(w.keys, key); err != nil || len(w.keys) > n || joining {
			return err
		}
		return appendDecoded(&w.items, c)
	})
	if err != nil {
		return w, err
	}
	n = min(n, p.order.beforeRepeat(w.keys))
	if w.more = n < len(w.keys); w.more && n > 0 {
		if err := p.checkEdge(ctx, w.keys[n-1], w.keys[n]); err != nil {
			return w, err
		}
	}
	w.keys, w.items = w.keys[:n], w.items[:min(n, len(w.items))]
	if n == 0 {
		return w, nil
	}
	if from.backward {
		slices.Reverse(w.keys)
		slices.Reverse(w.items)
	}
	w.first, w.last = w.keys[0], w.keys[n-1]
	if joining {
		err = w.join(ctx, p)
	}
	return w, err
}

// checkEdge fails if a window's last item ties with the next, which a cursor would pass.
func (p *pager) checkEdge(ctx context.Context, last, next sortKey) error {
	a, b := p.order.id(last), p.order.id(next)
	// Stages promise distinct _ids, and asking would run them again.
	trusted := len(p.Stages) > 0 && p.Collation == nil
	if !a.Equal(b) && (a.Type == bson.TypeObjectID || trusted) {
		return nil
	}
	// Only the server knows which other values are equal, such as 1 and 1.0, or "a" and "A".
	both, err := allOf(append(p.order.equal(last), p.order.equal(next)...)...)
	if err != nil {
		return err
	}
	return p.find(ctx, query{match: both, order: p.order, limit: 1}, func(*mongo.Cursor) error {
		return fmt.Errorf("two items at the page's edge are equal in all of %q, so no cursor can fall between them", p.order.paths())
	})
}

// join fetches the items for w's keys through Join, and drops the keys that get none.
func (w *window[T]) join(ctx context.Context, p *pager) error {
	ids, results := make([]bson.RawValue, len(w.keys)), make(map[string]*T, len(w.keys))
	for i, key := range w.keys {
		ids[i] = p.order.id(key)
		results[bytesOf(ids[i])] = nil
	}
	match, err := allOf(hasID(ids))
	if err != nil {
		return err
	}
	err = p.find(ctx, query{match: match, limit: len(ids), join: p.Join}, func(c *mongo.Cursor) error {
		id := bytesOf(c.Current.Lookup("_id"))
		switch earlier, wanted := results[id]; {
		case !wanted:
			return errors.New("a result's _id is missing, or is not that of an item on the page")
		case earlier != nil:
			return errors.New("it gave two results for one item, as $unwind does for a list of two")
		}
		results[id] = new(T)
		return c.Decode(results[id])
	})
	if err != nil {
		return fmt.Errorf("PageQuery.Join: %w", err)
	}
	keys := w.keys
	w.keys = nil
	for i, id := range ids {
		if item := results[bytesOf(id)]; item != nil {
			w.keys, w.items = append(w.keys, keys[i]), append(w.items, *item)
		}
	}
	return nil
}

// hasID returns the condition for an _id to be one of ids.
func hasID(ids []bson.RawValue) bson.M {
	// A group's _id may be a value that $in would refuse, or take for a pattern or an operator.
	odd := slices.ContainsFunc(ids, func(id bson.RawValue) bool {
		return id.Type == bson.TypeUndefined || id.Type == bson.TypeRegex || id.Type == bson.TypeEmbeddedDocument
	})
	if !odd {
		return bson.M{"_id": bson.M{"$in": ids}}
	}
	var either []bson.M
	for _, id := range ids {
		either = append(either, bson.M{"$and": sortOrder{{path: "_id"}}.equal(sortKey{id})})
	}
	return bson.M{"$or": either}
}
