package byid

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/objectid/objectid/internal/idindex"
)

// A pager is a PageQuery that has been checked. It makes the queries on its list.
type pager struct {
	PageQuery
	coll       *mongo.Collection
	order      sortOrder
	projection bson.M // nil for all fields
	digest     []byte // ties a cursor to this list and order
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
	for _, e := range slices.Concat(slices.Concat(q.Stages, q.Join)...) {
		if e.Key == "$out" || e.Key == "$merge" {
			return nil, fmt.Errorf("byid: PageQuery.Stages or Join has %s, and a page only reads", e.Key)
		}
	}
	if at := reflect.ValueOf(q.At); at.Kind() == reflect.Pointer && at.IsNil() {
		p.At = nil
	}
	if q.Fields != nil {
		p.projection = projection(append(p.order.paths(), q.Fields...))
	}
	if p.digest, err = p.newDigest(); err != nil {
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

// A query asks for some of a list's items.
type query struct {
	match bson.D
	order sortOrder // nil to look items up by _id
	limit int       // with join, only the size of a batch
	join  mongo.Pipeline
}

// allOf returns the filter for all of conditions, which may be none. As bytes, its values
// are out of reach of the client's registry.
func allOf(conditions ...bson.M) (bson.D, error) {
	doc, err := bson.Marshal(bson.M{"$and": append(slices.Clip(conditions), bson.M{})})
	return bson.D{{Key: "$and", Value: bson.Raw(doc).Lookup("$and")}}, err
}

// find calls f for each of q's results, until f fails.
func (p *pager) find(ctx context.Context, q query, f func(*mongo.Cursor) error) (err error) {
	hint := p.Hint
	if q.order == nil && len(p.Stages) == 0 {
		hint = nil // which would keep the server from the _id index
	}
	var cursor *mongo.Cursor
	if len(p.Stages) > 0 || len(q.join) > 0 {
		opts := options.Aggregate().SetCollation(p.Collation).SetHint(hint).SetBatchSize(int32(q.limit + 1))
		cursor, err = p.coll.Aggregate(ctx, p.pipeline(q), opts)
	} else {
		opts := first(q.limit).SetCollation(p.Collation).SetHint(hint)
		if q.order != nil {
			opts.SetSort(q.order.document())
		}
		if p.projection != nil {
			opts.SetProjection(p.projection)
		}
		cursor, err = p.coll.Find(ctx, idindex.And(q.match, p.Filter), opts)
	}
	if err != nil {
		return err
	}
	return each(ctx, cursor, f)
}

func (p *pager) pipeline(q query) (stages mongo.Pipeline) {
	if p.Filter != nil {
		stages = append(stages, bson.D{{Key: "$match", Value: p.Filter}})
	}
	stages = append(stages, p.Stages...)
	stages = append(stages, bson.D{{Key: "$match", Value: q.match}})
	if q.order != nil {
		stages = append(stages, bson.D{{Key: "$sort", Value: q.order.document()}})
	}
	if len(q.join) == 0 {
		stages = append(stages, bson.D{{Key: "$limit", Value: q.limit}})
	}
	if p.projection != nil {
		stages = append(stages, bson.D{{Key: "$project", Value: p.projection}})
	}
	return append(stages, q.join...)
}

// scan calls f for the first n items that lie beyond from, and short of end if there is one.
func (p *pager) scan(ctx context.Context, from cursor, end sortKey, n int, f func(*mongo.Cursor) error) (err error) {
	q := query{order: p.order, limit: n}
	if from.backward {
		q.order = q.order.reversed()
	}
	for conditions := range q.order.between(from.key, from.inclusive, end) {
		if q.match, err = allOf(conditions...); err != nil {
			return err
		}
		err = p.find(ctx, q, func(c *mongo.Cursor) error {
			q.limit--
			return f(c)
		})
		if err != nil || q.limit == 0 {
			break
		}
	}
	return err
}

// exists reports whether any item lies beyond from.
func (p *pager) exists(ctx context.Context, from cursor) (found bool, err error) {
	err = p.scan(ctx, from, nil, 1, func(*mongo.Cursor) error {
		found = true
		return nil
	})
	return found, err
}
