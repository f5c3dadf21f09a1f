// Package idindex reads a collection in _id order, for byid, job and the command.
// It reads raw BSON, so a client's registry and options do not affect its results.
//
// It adds no index hint, which a view would refuse, and which would keep the server
// from using an index that serves a filter as well.
package idindex

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/internal/invalid"
)

// An Order is a direction in the index.
type Order int32

// The orders, as MongoDB writes them.
const (
	Ascending  Order = 1
	Descending Order = -1
)

// Sort returns the sort document for o.
func (o Order) Sort() bson.D { return bson.D{{Key: "_id", Value: int32(o)}} }

// An Index is the _ids of the documents of Coll that match Filter.
type Index struct {
	Coll   *mongo.Collection
	Filter any // nil for all
}

// In returns the filter for x's documents whose _id is in r.
func (x Index) In(r objectid.Range) bson.D { return And(bson.D{{Key: "_id", Value: r}}, x.Filter) }

// each calls f with each _id that filter and opts select. The value is valid only
// during the call. It leaves no cursor open.
func each(ctx context.Context, coll *mongo.Collection, filter bson.D, opts *options.FindOptionsBuilder, f func(bson.RawValue)) error {
	cursor, err := coll.Find(ctx, filter, opts.SetProjection(bson.D{{Key: "_id", Value: 1}}))
	if err == nil {
		for cursor.Next(ctx) {
			f(cursor.Current.Lookup("_id"))
		}
		err = errors.Join(cursor.Err(), cursor.Close(ctx))
	}
	if err != nil {
		return fmt.Errorf("reading the _id index: %w", err)
	}
	return nil
}

// readEnds returns the least and the greatest _id of coll, or none if it is empty.
// MongoDB sorts by type first, so if both are ObjectIds, all are.
func readEnds(ctx context.Context, coll *mongo.Collection) (ends []bson.RawValue, err error) {
	for _, order := range []Order{Ascending, Descending} {
		err := each(ctx, coll, bson.D{}, options.Find().SetSort(order.Sort()).SetLimit(1), func(id bson.RawValue) {
			ends = append(ends, bson.RawValue{Type: id.Type, Value: slices.Clone(id.Value)})
		})
		if err != nil {
			return nil, err
		}
	}
	return ends, nil
}

// ErrOtherIDs is exported to users as byid.ErrOtherIDs.
var ErrOtherIDs = errors.New("byid: the collection has an _id that is not an ObjectId")

// CheckTypes returns [ErrOtherIDs] unless every _id of coll is an ObjectId.
func CheckTypes(ctx context.Context, coll *mongo.Collection) error {
	ends, err := readEnds(ctx, coll)
	if err != nil {
		return fmt.Errorf("byid: %w", err)
	}
	for _, id := range ends {
		if id.Type != bson.TypeObjectID {
			return fmt.Errorf("%w: its type is %v", ErrOtherIDs, id.Type)
		}
	}
	return nil
}

// EachOutside calls f with each _id that no range holds: the zero ID, and other types.
func (x Index) EachOutside(ctx context.Context, f func(bson.RawValue)) error {
	// Most collections have none, and on some the query below reads every document.
	ends, err := readEnds(ctx, x.Coll)
	outside := func(id bson.RawValue) bool {
		oid, _ := id.ObjectIDOK()
		return oid.IsZero()
	}
	if !slices.ContainsFunc(ends, outside) {
		return err
	}
	// $gte matches only ObjectIds, and the server can invert its bounds in the index.
	filter := bson.D{{Key: "_id", Value: bson.M{"$not": bson.M{"$gte": objectid.All().Min()}}}}
	return each(ctx, x.Coll, And(filter, x.Filter), options.Find().SetBatchSize(10_000), f)
}

// read returns up to limit of the _ids in r, after skipping the first skip.
func (x Index) read(ctx context.Context, r objectid.Range, order Order, skip, limit int64) (ids []objectid.ID, err error) {
	skip = min(skip, math.MaxInt64-limit) // mongos adds the two
	var bad error
	err = each(ctx, x.Coll, x.In(r), options.Find().SetSort(order.Sort()).SetSkip(skip).SetLimit(limit), func(value bson.RawValue) {
		var id objectid.ID
		bad = errors.Join(bad, id.UnmarshalBSONValue(byte(value.Type), value.Value))
		ids = append(ids, id)
	})
	if err = errors.Join(err, bad); err != nil {
		return nil, err
	}
	return ids, nil
}

// Batch returns the start of r that holds size documents, or all of r if no document
// would be left over. Full reports whether the batch holds as many as size.
func (x Index) Batch(ctx context.Context, r objectid.Range, size int) (batch objectid.Range, full bool, err error) {
	// Read the batch's last _id, and one more to see whether another batch follows.
	ids, err := x.read(ctx, r, Ascending, int64(size)-1, 2)
	if len(ids) == 2 {
		r = objectid.Span(r.Min(), ids[0])
	}
	return r, len(ids) > 0, err
}

// Trim returns the part of r from its first document to its last. It is empty if r
// holds no document.
func (x Index) Trim(ctx context.Context, r objectid.Range) (objectid.Range, error) {
	first, err := x.read(ctx, r, Ascending, 0, 1)
	if len(first) == 0 {
		return objectid.Range{}, err
	}
	last, err := x.read(ctx, r, Descending, 0, 1)
	if len(last) == 0 {
		return objectid.Range{}, err
	}
	return objectid.Span(first[0], last[0]), nil
}

// Count returns how many documents r holds.
func (x Index) Count(ctx context.Context, r objectid.Range) (int64, error) {
	n, err := x.Coll.CountDocuments(ctx, x.In(r))
	if err != nil {
		return 0, fmt.Errorf("counting on the _id index: %w", err)
	}
	return n, nil
}

// Describe returns an _id as an error should name it: short, and on one line.
func Describe(id bson.RawValue) string {
	if oid, ok := id.ObjectIDOK(); ok {
		return oid.Hex()
	}
	if text, ok := id.StringValueOK(); ok {
		return invalid.Quote(text)
	}
	if id.Type == bson.TypeInt32 || id.Type == bson.TypeInt64 {
		return strconv.FormatInt(id.AsInt64(), 10)
	}
	return invalid.Quote(id.String())
}
