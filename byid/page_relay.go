package byid

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"go.mongodb.org/mongo-driver/v2/mongo"
)

// RelayArgs are the arguments of a GraphQL connection. Each may be nil.
type RelayArgs struct {
	// First or Last is how many items to take, from that end of those between the
	// cursors. With neither, First is the query's Limit.
	First, Last *int

	// After and Before are the cursors of edges. Empty text is the same as nil.
	After, Before *string
}

// A Connection is part of a sorted list, as the GraphQL Cursor Connections
// Specification describes it.
type Connection[T any] struct {
	Edges    []Edge[T] `json:"edges"` // never nil
	PageInfo PageInfo  `json:"pageInfo"`
}

// An Edge is an item with its cursor, which is the same on every page.
type Edge[T any] struct {
	Node   T      `json:"node"`
	Cursor string `json:"cursor"`
}

// PageInfo says what lies on each side of a [Connection].
type PageInfo struct {
	HasNextPage     bool `json:"hasNextPage"`
	HasPreviousPage bool `json:"hasPreviousPage"`

	// StartCursor and EndCursor are nil for an empty page. They count the items that
	// Join drops, so that a client can get past them.
	StartCursor *string `json:"startCursor"`
	EndCursor   *string `json:"endCursor"`
}

// Relay is [Paginate] for a GraphQL connection. It takes its place in the list from
// args, so q must have no Cursor, At or Last. A cursor marks a place even after its item
// is deleted, and nothing lies between two that are the wrong way round. HasNextPage and
// HasPreviousPage are both looked up, whichever way the client travels.
//
// A bad cursor is [ErrBadQuery]. So is First with Last, and a count that is negative or
// over q.Limit.
func Relay[T any](ctx context.Context, coll *mongo.Collection, q PageQuery, args RelayArgs) (Connection[T], error) {
	none := Connection[T]{Edges: []Edge[T]{}}
	p, err := newPager(coll, q)
	if err != nil {
		return none, err
	}
	n := *cmp.Or(args.First, args.Last, &q.Limit)
	switch {
	case p.Cursor != "" || p.At != nil || p.Last:
		return none, errors.New("byid: PageQuery has a Cursor, At or Last, but Relay takes its place from RelayArgs")
	case args.First != nil && args.Last != nil:
		return none, badQueryf("byid: first and last are both set, want at most one")
	case n < 0 || n > q.Limit:
		return none, badQueryf("byid: first or last is %d, want 0 to %d", n, q.Limit)
	}
	after, afterErr := p.openEdge(args.After)
	before, beforeErr := p.openEdge(args.Before)
	if err := cmp.Or(afterErr, beforeErr); err != nil {
		return none, err
	}
	s := span{from: place{key: after}, end: before}
	if args.Last != nil {
		s = span{from: place{key: before, backward: true}, end: after}
	}
	if s.from.key != nil {
		s.shortcuts = p.order.blindShortcuts()
	}
	c, err := readConnection[T](ctx, p, s, n)
	if err != nil {
		return none, fmt.Errorf("byid: paging: %w", err)
	}
	return c, nil
}

// openEdge returns the key in an edge's cursor, or nil if there is no text.
func (p *pager) openEdge(text *string) (sortKey, error) {
	if text == nil {
		return nil, nil
	}
	c, err := p.open(*text)
	if c.backward || c.inclusive {
		return nil, badQueryf("byid: the cursor is a page's, and not an edge's")
	}
	return c.key, err
}

func readConnection[T any](ctx context.Context, p *pager, s span, n int) (c Connection[T], err error) {
	w, err := read[T](ctx, p, s, n)
	behind := w.metCursor
	if err == nil && s.from.key != nil && !behind {
		behind, err = p.exists(ctx, place{key: s.from.key, backward: !s.from.backward, inclusive: true})
	}
	if err != nil {
		return c, err
	}
	c.PageInfo = PageInfo{HasNextPage: w.more, HasPreviousPage: behind}
	if s.from.backward {
		c.PageInfo = PageInfo{HasNextPage: behind, HasPreviousPage: w.more}
	}

	c.Edges = make([]Edge[T], len(w.items))
	for i, item := range w.items {
		c.Edges[i].Node = item
		if c.Edges[i].Cursor, err = p.seal(place{key: w.keys[i]}); err != nil {
			return c, err
		}
	}
	if w.ahead.key == nil {
		return c, nil
	}
	// An end has its edge's cursor, unless Join dropped that item.
	cursorOf := func(key sortKey, edge int) (*string, error) {
		if len(c.Edges) > 0 && w.keys[edge].same(key) {
			text := c.Edges[edge].Cursor
			return &text, nil
		}
		text, err := p.seal(place{key: key})
		return &text, err
	}
	if c.PageInfo.StartCursor, err = cursorOf(w.behind.key, 0); err != nil {
		return c, err
	}
	c.PageInfo.EndCursor, err = cursorOf(w.ahead.key, len(c.Edges)-1)
	return c, err
}
