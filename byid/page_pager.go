package byid

import (
	"context"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
)

// A pager is a PageQuery that has been checked. It makes the queries on its list.
type pager struct {
	PageQuery
	coll       *mongo.Collection
	filter     bson.Raw // nil for none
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
	if p.filter, err = encodeFilter(coll, "PageQuery.Filter", q.Filter); err != nil {
		return nil, err
	}
	if p.order, err = newSortOrder(q.Sort); err != nil {
		return nil, fmt.Errorf("byid: PageQuery.Sort %w", err)
	}
	for _, path := range q.Fields {
		if strings.HasPrefix(path, "-") {
			return nil, fmt.Errorf("byid: PageQuery.Fields has %q, but can only include fields; to leave one out, put $unset in Join", path)
		}
		if isBadPath(path) {
			return nil, fmt.Errorf("byid: PageQuery.Fields has %q, which is not a field's path", path)
		}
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
	if p.digest, err = p.digestFor(pageVersion); err != nil {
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

// A request asks for some of a list's items.
type request struct {
	match bson.D
	order sortOrder // nil to look items up by _id
	skip  int
	limit int // with join, only the size of a batch
	join  mongo.Pipeline
}

// allOf returns the filter for all of conditions, which may be none. As bytes, its values
// are out of reach of the client's registry.
func allOf(conditions ...bson.M) (bson.D, error) {
	doc, err := bson.Marshal(bson.M{"$and": append(slices.Clip(conditions), bson.M{})})
	return bson.D{{Key: "$and", Value: bson.Raw(doc).Lookup("$and")}}, err
}

// find calls f for each of q's results, until f fails.
func (p *pager) find(ctx context.Context, q request, f func(*mongo.Cursor) error) (err error) {
	hint := p.Hint
	if q.order == nil && len(p.Stages) == 0 {
		hint = nil // which would keep the server from the _id index
	}
	var cursor *mongo.Cursor
	if len(p.Stages) > 0 || len(q.join) > 0 {
		opts := options.Aggregate().SetCollation(p.Collation).SetHint(hint).SetBatchSize(int32(q.limit + 1))
		if len(p.Stages) > 0 {
			opts.SetAllowDiskUse(true) // the default only from MongoDB 6.0
		}
		cursor, err = p.coll.Aggregate(ctx, p.pipeline(q), opts)
	} else {
		opts := first(q.limit).SetCollation(p.Collation).SetHint(hint)
		if q.order != nil {
			opts.SetSort(q.order.document())
		}
		if q.skip > 0 {
			opts.SetSkip(int64(q.skip))
		}
		if p.projection != nil {
			opts.SetProjection(p.projection)
		}
		cursor, err = p.coll.Find(ctx, and(q.match, p.filter), opts)
	}
	if err != nil {
		return err
	}
	return each(ctx, cursor, f)
}

// filterIsFirst reports whether the filter has to come before any match on _id.
func (p *pager) filterIsFirst() bool { return len(p.Stages) > 0 || hasKey(p.filter, "$text") }

func (p *pager) pipeline(q request) (stages mongo.Pipeline) {
	match, filter := bson.D{{Key: "$match", Value: q.match}}, bson.D{{Key: "$match", Value: p.filter}}
	switch {
	case p.filter == nil:
		stages = append(slices.Clone(p.Stages), match)
	case p.filterIsFirst():
		stages = slices.Concat(mongo.Pipeline{filter}, p.Stages, mongo.Pipeline{match})
	default:
		// The server moves no match past a limit, so it goes by _id. In an index of the
		// filter's, an update could move an item to where the query has already been.
		stages = mongo.Pipeline{match, {{Key: "$limit", Value: math.MaxInt32}}, filter}
	}
	if q.order != nil {
		stages = append(stages, bson.D{{Key: "$sort", Value: q.order.document()}})
	}
	if q.skip > 0 {
		stages = append(stages, bson.D{{Key: "$skip", Value: q.skip}})
	}
	if len(q.join) == 0 {
		stages = append(stages, bson.D{{Key: "$limit", Value: q.limit}})
	}
	if p.projection != nil {
		stages = append(stages, bson.D{{Key: "$project", Value: p.projection}})
	}
	return append(stages, q.join...)
}
