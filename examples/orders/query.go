package main

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"strconv"
	"strings"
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

// withShelf adds to each order of a page the shelf on which its item lies.
var withShelf = mongo.Pipeline{
	{{Key: "$lookup", Value: bson.M{"from": "stock", "localField": "item", "foreignField": "_id", "as": "shelf"}}},
	{{Key: "$set", Value: bson.M{"shelf": bson.M{"$first": "$shelf.shelf"}}}},
}

// badf returns an error that matches byid.ErrBadQuery. The %.0w wraps that without printing it.
func badf(format string, args ...any) error {
	return fmt.Errorf("%.0w%w", byid.ErrBadQuery, fmt.Errorf(format, args...))
}

// listOrders answers a query whose parameters are all optional: from and to, after
// or before, limit, and order=newest or sort.
func listOrders(ctx context.Context, orders *mongo.Collection, query string) (page, error) {
	v, queryErr := url.ParseQuery(query)
	from, fromErr := parseTime(v, "from", time.Time{})
	to, toErr := parseTime(v, "to", time.Date(10000, 1, 1, 0, 0, 0, 0, time.UTC))
	limit, _ := strconv.Atoi(cmp.Or(v.Get("limit"), strconv.Itoa(maxPage)))
	after, before, direction, sort := v.Get("after"), v.Get("before"), v.Get("order"), v.Get("sort")
	switch {
	case queryErr != nil:
		return page{}, badf("query: %w", queryErr)
	case fromErr != nil || toErr != nil:
		return page{}, cmp.Or(fromErr, toErr)
	case to.Before(from):
		return page{}, badf("from is after to")
	case after != "" && before != "":
		return page{}, badf("give after or before, not both")
	case limit < 1 || limit > maxPage:
		return page{}, badf("limit: %.40q is not from 1 to %d", v.Get("limit"), maxPage)
	case direction != "" && direction != "oldest" && direction != "newest":
		return page{}, badf("order: %.40q is not oldest or newest", direction)
	case sort == "":
		return listByID(ctx, orders, objectid.Between(from, to), after, before, byid.Query{Limit: limit, NewestFirst: direction == "newest"})
	case sorts[sort] == nil || direction != "":
		return page{}, badf("sort: want item, -item, quantity or -quantity, and no order")
	}
	p, err := byid.Paginate[order](ctx, orders, byid.PageQuery{
		Filter: bson.M{"_id": objectid.Between(from, to)}, Sort: sorts[sort], Join: withShelf,
		Cursor: cmp.Or(after, before), Limit: limit, Sealer: cursors,
		Scope: fmt.Sprint(from.UTC(), to.UTC()),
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

func parseTime(values url.Values, name string, absent time.Time) (time.Time, error) {
	s := values.Get(name)
	if s == "" {
		return absent, nil
	}
	for _, layout := range []string{time.RFC3339, time.DateOnly} {
		// An offset's + arrives as a space unless the client escaped it.
		if t, err := time.Parse(layout, strings.ReplaceAll(s, " ", "+")); err == nil {
			return t, nil
		}
	}
	return time.Time{}, badf("%s: %.40q is not a date like 2024-03-01 or 2024-03-01T12:00:00Z", name, s)
}
