package byid

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
)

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
	byID, unfiltered := p.byID()
	err = byID.find(ctx, request{match: match, limit: len(ids), join: p.Join}, func(c *mongo.Cursor) error {
		id := bytesOf(c.Current.Lookup("_id"))
		switch earlier, wanted := results[id]; {
		case !wanted:
			return errors.New("a result's _id is missing, or is not that of an item on the page")
		case earlier != nil:
			return errors.New("it gave two results for one item, as $unwind does for a list of two")
		}
		results[id] = new(T)
		return decode(c, results[id])
	})
	if err != nil {
		return fmt.Errorf("PageQuery.Join: %w", err)
	}
	if unfiltered {
		listed, err := p.listed(ctx, w.keys)
		if err != nil {
			return err
		}
		maps.DeleteFunc(results, func(id string, _ *T) bool { return !listed[id] })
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

// byID returns a pager that looks items up by _id. Under a collation, the server would match
// strings loosely, and could not use the _id index for them. So that pager has none, and then
// no filter either, which depends on it. If it is unfiltered, check its items with listed.
func (p *pager) byID() (_ *pager, unfiltered bool) {
	if p.Collation == nil || p.filterIsFirst() {
		return p, false
	}
	exact := *p
	exact.Collation, exact.filter = nil, nil
	return &exact, p.filter != nil
}

// listed returns the _ids of those of keys that are in the list.
func (p *pager) listed(ctx context.Context, keys []sortKey) (map[string]bool, error) {
	either := make([]bson.M, len(keys))
	for i, key := range keys {
		either[i] = bson.M{"$and": p.order.equal(key)}
	}
	match, err := allOf(bson.M{"$or": either})
	if err != nil {
		return nil, err
	}
	found := map[string]bool{}
	// The collation may tie other items with these.
	return found, p.find(ctx, request{match: match, order: p.order, limit: len(keys) + maxLimit}, func(c *mongo.Cursor) error {
		found[bytesOf(c.Current.Lookup("_id"))] = true
		return nil
	})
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
		either = append(either, bson.M{"$and": idOrder.equal(sortKey{id})})
	}
	return bson.M{"$or": either}
}
