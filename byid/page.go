package byid

import (
	"context"
	"fmt"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
)

// A PageQuery chooses one page of a sorted list.
type PageQuery struct {
	// Filter is as in [Query]. It applies whatever the cursor says. For the documents
	// created in a span of time, put an objectid.Range in it.
	Filter any

	// Sort is up to 8 fields, dotted or not, each with 1 or -1. Unless it names _id,
	// that is added in the last field's direction. If it is empty, _id rises.
	Sort bson.D

	// Cursor is a page's Next or Previous, or empty for the first page.
	Cursor string

	// Limit is the most items to return, from 1 to 10,000.
	Limit int

	// Sealer is required, since a cursor holds an item's raw _id and sort values. It
	// is an *opaque.Codec, or [Unsealed].
	Sealer Sealer

	// Fields are the paths of the only fields to fetch, beside _id and the sort's. Nil
	// is all. They are chosen after Stages, and before Join. To leave a field out, put
	// $unset in Join.
	Fields []string

	// Collation and Hint are as for Find. An _id is matched exactly, so Join runs without
	// the collation, unless there are Stages or a $text search.
	Collation *options.Collation
	Hint      any

	// Stages follow Filter, and the list is what they give, such as groups or matches
	// with a score. Those must have distinct _ids. They may cost the whole list on each
	// page. For a stage that must be first, such as $geoNear, leave Filter nil.
	Stages mongo.Pipeline

	// Join is run on the page's items alone, as for a $lookup. It must keep their _ids,
	// and give at most one result for each. It may drop items, which shortens the page,
	// but it changes neither the order nor the cursors.
	Join mongo.Pipeline

	// Scope, if it is set, is text that names the list, and a cursor is refused under any
	// other. Without it, a cursor is bound to Filter and Stages, less their dates, the
	// bounds of ID ranges and encrypted values. So set it if the client picks dates, or
	// if the filter changes in some other way between pages.
	Scope string

	// At, if there is no Cursor, begins the page at the item with this _id. It is only
	// ever compared with. Nil, or a nil pointer, asks for no item.
	At any

	// Last, if there is no Cursor, asks for the last page.
	Last bool
}

// A Page is part of a sorted list. Its cursors are empty at the ends of the list.
type Page[T any] struct {
	Items    []T    `json:"items"` // never nil
	Next     string `json:"next,omitempty"`
	Previous string `json:"previous,omitempty"`
}

// Paginate returns one page of the documents of coll, decoded as T, in exactly the
// order that Find gives for the same sort. That holds for null and missing values, NaN
// and mixed types. With an index on the filter's fields, the sort's and _id, a deep
// page costs no more than the first.
//
// A walk meets once each item that keeps its sort values, even if the cursor's own item
// is deleted. One whose values change may be missed, or seen again on another page.
// Without that index, the server may read by another, and like any Find it can then miss
// an item whose fields in that index are being updated.
//
// Only the direction of travel is looked up, so a page that was reached by a cursor
// always has one for the way back. From an empty page, the way back includes the item
// that the client came from. A page from At has a Previous only if something precedes it.
//
// A bad limit or cursor is [ErrBadQuery]. So is an At that is the zero ID, is not in the
// list, or comes with Last. It is an error of another kind to meet an array on a sort
// field's path, sort values too long for a cursor of 16 KiB (about 12,000 bytes of them),
// or two items on either side of a page's edge that tie even on _id, as they can under a
// collation, in a view or across shards.
func Paginate[T any](ctx context.Context, coll *mongo.Collection, q PageQuery) (Page[T], error) {
	none := Page[T]{Items: []T{}}
	p, err := newPager(coll, q)
	if err != nil {
		return none, err
	}
	from, err := p.start(ctx)
	if err != nil {
		return none, err
	}
	page, err := readPage[T](ctx, p, from)
	if err != nil {
		return none, fmt.Errorf("byid: paging: %w", err)
	}
	return page, nil
}

func readPage[T any](ctx context.Context, p *pager, from place) (page Page[T], err error) {
	w, err := read[T](ctx, p, span{from: from, shortcuts: from.tie.shortcuts(p.Limit)}, p.Limit)
	if err != nil {
		return page, err
	}
	hasNext, hasPrevious := w.more, from.key != nil
	switch {
	case from.backward:
		hasNext, hasPrevious = hasPrevious, hasNext
	case p.Cursor == "" && p.At != nil:
		hasPrevious, err = p.exists(ctx, place{key: from.key, backward: true})
	}

	next, previous := w.ahead, w.behind
	if next.key == nil { // the way back from an empty page includes the item that led to it
		next = place{key: from.key, inclusive: true}
		previous = place{key: from.key, inclusive: true, backward: true}
	}
	if hasNext && err == nil {
		page.Next, err = p.seal(next)
	}
	if hasPrevious && err == nil {
		page.Previous, err = p.seal(previous)
	}
	page.Items = w.items
	return page, err
}

// start returns the place at which p's page begins.
func (p *pager) start(ctx context.Context) (place, error) {
	switch {
	case p.At != nil && p.Last:
		return place{}, badQueryf("byid: PageQuery.At and PageQuery.Last are both set, want at most one")
	case p.Cursor != "":
		return p.open(p.Cursor)
	case p.At == nil:
		return place{backward: p.Last}, nil
	}
	key, err := p.keyAt(ctx)
	return place{key: key, inclusive: true}, err
}

var errNoItem = badQueryf("byid: the list has no item with that ID")

// keyAt returns the key of the item whose _id is p.At.
func (p *pager) keyAt(ctx context.Context) (key sortKey, err error) {
	id, ok := asID(p.At)
	if !ok {
		return nil, errNoItem
	}
	byID, unfiltered := p.byID()
	isAt := bson.M{"$eq": p.At}
	if id.Type == bson.TypeNull { // which also matches undefined before MongoDB 8.0
		isAt["$not"] = ofType(bson.TypeUndefined)
	}
	item := request{match: bson.D{{Key: "_id", Value: isAt}}, limit: 1}
	err = byID.find(ctx, item, func(c *mongo.Cursor) (err error) {
		if found := c.Current.Lookup("_id"); id.Type == bson.TypeString && !found.Equal(id) {
			return nil // only a collation makes them equal
		}
		key, err = p.order.keyOf(c.Current)
		if unfiltered {
			return nil // The error would tell of an item that may be hidden.
		}
		return err
	})
	if err == nil && key != nil && unfiltered {
		var listed map[string]bool
		listed, err = p.listed(ctx, []sortKey{key})
		if !listed[bytesOf(p.order.id(key))] {
			key = nil
		}
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("byid: finding PageQuery.At: %w", err)
	case key == nil:
		return nil, errNoItem
	}
	return key, nil
}

// asID returns v as BSON, if it is an _id that the server can compare with, that fits in a
// cursor, and that is not the zero ID.
func asID(v any) (id bson.RawValue, ok bool) {
	doc, err := bson.Marshal(bson.D{{Value: v}})
	if err != nil || len(doc) > maxCursorText {
		return id, false
	}
	values, ok := readValues(doc, maxDepth)
	if !ok {
		return id, false
	}
	oid, isObjectID := values[0].ObjectIDOK()
	isZero := isObjectID && oid.IsZero()
	return values[0], !isZero && values[0].Type != bson.TypeUndefined
}
