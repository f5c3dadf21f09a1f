package byid

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/objectid/objectid/internal/idindex"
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

	// Fields are the only fields to fetch, beside _id and the sort's. Nil is all.
	Fields []string

	// Collation and Hint are as for Find.
	Collation *options.Collation
	Hint      any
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
// Only the direction of travel is looked up, so a page that was reached by a cursor
// always has one for the way back.
//
// A bad limit or cursor is [ErrBadQuery]. It is an error of another kind to meet an
// array on a sort field's path, sort values too long for a cursor of 16 KiB, or two
// items on either side of a page's edge that tie even on _id.
func Paginate[T any](ctx context.Context, coll *mongo.Collection, q PageQuery) (Page[T], error) {
	none := Page[T]{Items: []T{}}
	p, err := newPager(coll, q)
	if err != nil {
		return none, err
	}
	from, err := p.open(q.Cursor)
	if err != nil {
		return none, err
	}
	page, err := readPage[T](ctx, p, from)
	if err != nil {
		return none, fmt.Errorf("byid: paging: %w", err)
	}
	return page, nil
}

// A pager is a PageQuery that has been checked.
type pager struct {
	PageQuery
	coll       *mongo.Collection
	order      sortOrder
	projection bson.M // nil for all fields
	scope      []byte // ties a cursor to this list and order
}

func newPager(coll *mongo.Collection, q PageQuery) (p *pager, err error) {
	p = &pager{PageQuery: q, coll: coll}
	if coll == nil {
		return nil, errNilCollection
	}
	if q.Sealer == nil {
		return nil, errors.New("byid: PageQuery.Sealer is nil, want an *opaque.Codec or byid.Unsealed")
	}
	if p.Filter, err = idindex.CheckFilter(q.Filter); err != nil {
		return nil, fmt.Errorf("byid: PageQuery.Filter %w", err)
	}
	if p.order, err = newSortOrder(q.Sort); err != nil {
		return nil, fmt.Errorf("byid: PageQuery.Sort %w", err)
	}
	if i := slices.IndexFunc(q.Fields, isBadPath); i >= 0 {
		return nil, fmt.Errorf("byid: PageQuery.Fields has %q, which is not a field's path", q.Fields[i])
	}
	if q.Fields != nil {
		p.projection = projection(append(p.order.paths(), q.Fields...))
	}
	if p.scope, err = p.newScope(); err != nil {
		return nil, err
	}
	return p, checkLimit("PageQuery.Limit", q.Limit)
}

// projection includes each path that is not inside another, which the server would refuse.
func projection(paths []string) bson.M {
	include := bson.M{}
	for _, path := range paths {
		if !slices.ContainsFunc(paths, func(outer string) bool { return strings.HasPrefix(path, outer+".") }) {
			include[path] = 1
		}
	}
	return include
}

// find calls f for the first n documents, in the given order, that match both
// conditions and the user's filter.
func (p *pager) find(ctx context.Context, order sortOrder, conditions []bson.M, n int, f func(*mongo.Cursor) error) error {
	// As bytes, our values are out of reach of the client's registry.
	ours, err := bson.Marshal(bson.M{"$and": append(slices.Clip(conditions), bson.M{})})
	if err != nil {
		return err
	}
	opts := options.Find().SetSort(order.document()).SetCollation(p.Collation)
	if p.Hint != nil {
		opts.SetHint(p.Hint)
	}
	if p.projection != nil {
		opts.SetProjection(p.projection)
	}
	return find(ctx, p.coll, idindex.And(bson.D{{Key: "$and", Value: bson.Raw(ours).Lookup("$and")}}, p.Filter), opts, n, f)
}

func readPage[T any](ctx context.Context, p *pager, from cursor) (page Page[T], err error) {
	order := p.order
	if from.backward {
		order = order.reversed()
	}
	// Read one more than a page, which shows whether another follows.
	page.Items = []T{}
	var keys []sortKey
	for conditions := range order.after(from.key, from.inclusive) {
		err := p.find(ctx, order, conditions, p.Limit+1-len(keys), func(c *mongo.Cursor) error {
			key, err := order.keyOf(c.Current)
			if keys = append(keys, key); err != nil || len(keys) > p.Limit {
				return err
			}
			return appendDecoded(&page.Items, c)
		})
		if err != nil {
			return page, err
		}
		if len(keys) > p.Limit {
			break
		}
	}
	n := min(p.Limit, order.beforeRepeat(keys))
	page.Items = page.Items[:n]

	if n < len(keys) {
		if err := p.checkEdge(ctx, keys[n-1], keys[n]); err != nil {
			return page, err
		}
		if page.Next, err = p.seal(cursor{key: keys[n-1], backward: from.backward}); err != nil {
			return page, err
		}
	}
	if from.key != nil {
		back := cursor{key: from.key, backward: !from.backward, inclusive: true}
		if n > 0 {
			back.key, back.inclusive = keys[0], false
		}
		page.Previous, err = p.seal(back)
	}
	if from.backward {
		slices.Reverse(page.Items)
		page.Next, page.Previous = page.Previous, page.Next
	}
	return page, err
}

// checkEdge fails if a page's last item ties with the next, which a cursor would pass.
func (p *pager) checkEdge(ctx context.Context, last, next sortKey) error {
	if a, b := p.order.id(last), p.order.id(next); a.Type == bson.TypeObjectID && !a.Equal(b) {
		return nil
	}
	// Only the server knows which other values are equal, such as 1 and 1.0, or "a" and "A".
	return p.find(ctx, p.order, append(p.order.equal(last), p.order.equal(next)...), 1, func(*mongo.Cursor) error {
		return fmt.Errorf("two items at the page's edge are equal in all of %q, so no cursor can fall between them", p.order.paths())
	})
}
