package main

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"strconv"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/byid"
)

// sorts are the values of ?sort=. A large collection needs the indexes
// {item: 1, _id: 1} and {quantity: 1, _id: 1} for them.
var sorts = map[string]bson.D{
	"item": {{Key: "item", Value: 1}}, "quantity": {{Key: "quantity", Value: 1}},
	"-item": {{Key: "item", Value: -1}}, "-quantity": {{Key: "quantity", Value: -1}},
}

// shopZone is the time zone of the days in a query.
var shopZone = time.UTC

// withShelf adds to each order of a page the shelf on which its item lies.
var withShelf = mongo.Pipeline{
	{{Key: "$lookup", Value: bson.M{"from": "stock", "localField": "item", "foreignField": "_id", "as": "shelf"}}},
	{{Key: "$set", Value: bson.M{"shelf": bson.M{"$first": "$shelf.shelf"}}}},
}

// badf returns an error that matches byid.ErrBadQuery. The %.0w wraps that without printing it.
func badf(format string, args ...any) error {
	return fmt.Errorf("%.0w%w", byid.ErrBadQuery, fmt.Errorf(format, args...))
}

// listOrders answers a query whose parameters are all optional: the days from and to,
// which are both included; after or before; limit; and order=newest or sort.
func listOrders(ctx context.Context, orders *mongo.Collection, query string) (page, error) {
	v, queryErr := url.ParseQuery(query)
	created, daysErr := objectid.ParseDays(cmp.Or(v.Get("from"), "0001-01-01"), cmp.Or(v.Get("to"), "9999-12-31"), shopZone)
	limit, _ := strconv.Atoi(cmp.Or(v.Get("limit"), strconv.Itoa(maxPage)))
	after, before, direction, sort := v.Get("after"), v.Get("before"), v.Get("order"), v.Get("sort")
	switch {
	case queryErr != nil:
		return page{}, badf("query: %w", queryErr)
	case daysErr != nil:
		return page{}, badf("from and to: %w", daysErr)
	case after != "" && before != "":
		return page{}, badf("give after or before, not both")
	case limit < 1 || limit > maxPage:
		return page{}, badf("limit: %.40q is not from 1 to %d", v.Get("limit"), maxPage)
	case direction != "" && direction != "oldest" && direction != "newest":
		return page{}, badf("order: %.40q is not oldest or newest", direction)
	case sort == "":
		return listByID(ctx, orders, created, after, before, byid.Query{Limit: limit, NewestFirst: direction == "newest"})
	case sorts[sort] == nil || direction != "":
		return page{}, badf("sort: want item, -item, quantity or -quantity, and no order")
	}
	p, err := byid.Paginate[order](ctx, orders, byid.PageQuery{
		Filter: bson.M{"_id": created}, Sort: sorts[sort], Join: withShelf,
		Cursor: cmp.Or(after, before), Limit: limit, Sealer: cursors,
		Scope: created.String(),
	})
	return page{p.Items, p.Previous, p.Next}, err
}

// listByID lists in _id order, where any order's ID is a cursor.
func listByID(ctx context.Context, orders *mongo.Collection, created objectid.Range, after, before string, q byid.Query) (p page, err error) {
	if err := (*orderID)(&q.After).UnmarshalParam(after); err != nil {
		return p, badf("after: %w", err)
	}
	if err := (*orderID)(&q.Before).UnmarshalParam(before); err != nil {
		return p, badf("before: %w", err)
	}
	var more bool // in the direction that was read; in the other lies the cursor's page
	p.Orders, more, err = byid.List[order](ctx, orders, created, q)
	if len(p.Orders) > 0 && (after != "" || before != "" && more) {
		p.Previous = p.Orders[0].ID.String()
	}
	if len(p.Orders) > 0 && (before != "" || more) {
		p.Next = p.Orders[len(p.Orders)-1].ID.String()
	}
	return p, err
}
