package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/internal/idindex"
)

// A batch is a range, and the number of matching documents that it was found to hold.
type batch struct {
	objectid.Range
	documents int64
}

// Where few documents match the filter and no index serves it, a full batch would span much
// of the collection, and its transaction would hold its first writes while it read the rest.
// The query that finds a batch reads the same documents. So if that takes the server longer
// than findLimit, the job goes on in windows of a bounded number of documents, matching or not.
const (
	findLimit = 50 * time.Millisecond
	minWindow = 10_000
)

var errSlow = errors.New("finding a batch took too long")

// tile cuts the ranges into batches of up to size documents, and calls f with each in turn.
func (j *job) tile(ctx context.Context, ranges []objectid.Range, size int, f func(batch) error) error {
	for _, rest := range ranges {
		// After each slow query come twice as many windows, so that few queries are wasted.
		for windows, nextWindows := 0, 1; !rest.IsEmpty(); {
			var b batch
			err := retry(ctx, isOutage, func() (err error) {
				if windows > 0 {
					b, err = j.findInWindow(ctx, rest, size)
				} else {
					b, err = j.find(ctx, rest, size)
				}
				return err
			})
			switch {
			case errors.Is(err, errSlow):
				windows, nextWindows = nextWindows, 2*nextWindows
				continue
			case err != nil:
				return fmt.Errorf("%v: %w", rest, err)
			case windows > 0:
				windows--
			default:
				nextWindows = 1
			}
			if err := f(b); err != nil {
				return err
			}
			rest = rest.Above(b.Max())
		}
	}
	return nil
}

// find returns the first batch of r, or errSlow if that would be too long for a transaction.
func (j *job) find(ctx context.Context, r objectid.Range, size int) (b batch, err error) {
	var full bool
	if j.Idempotent || j.index.Filter == nil {
		b.Range, full, err = j.index.Batch(ctx, r, size)
	} else {
		b.Range, full, err = j.findQuickly(ctx, r, size)
	}
	b.documents = int64(size)
	if err == nil && !full {
		b.documents, err = j.index.Count(ctx, b.Range)
	}
	return b, err
}

// findQuickly is the index's Batch with a time limit. It uses FindOne, because for Find the
// driver does not pass the limit on, and the server would go on reading.
func (j *job) findQuickly(ctx context.Context, r objectid.Range, size int) (_ objectid.Range, full bool, err error) {
	inTime, cancel := context.WithTimeout(ctx, findLimit+2*j.roundTrip)
	defer cancel()
	opts := options.FindOne().SetSort(idindex.Ascending.Sort()).SetSkip(int64(size) - 1).SetProjection(bson.M{"_id": 1})
	var last struct {
		ID objectid.ID `bson:"_id"`
	}
	switch err := j.index.Coll.FindOne(inTime, j.index.In(r), opts).Decode(&last); {
	case errors.Is(err, mongo.ErrNoDocuments):
		return r, false, nil
	case mongo.IsTimeout(err):
		return r, false, cmp.Or(ctx.Err(), errSlow)
	case err != nil:
		return r, false, err
	}
	return objectid.Span(r.Min(), last.ID), true, nil
}

// findInWindow returns the first batch of r that stays within a window.
func (j *job) findInWindow(ctx context.Context, r objectid.Range, size int) (b batch, err error) {
	if b.Range, _, err = (idindex.Index{Coll: j.index.Coll}).Batch(ctx, r, max(size, minWindow)); err != nil {
		return b, err
	}
	if b.documents, err = j.index.Count(ctx, b.Range); err != nil || b.documents <= int64(size) {
		return b, err
	}
	b.Range, _, err = j.index.Batch(ctx, b.Range, size)
	b.documents = int64(size)
	return b, err
}

// count returns how many matching documents the ranges hold. It repeats a query whose error passes.
func (j *job) count(ctx context.Context, passes func(error) bool, ranges ...objectid.Range) (total int64, err error) {
	for _, r := range ranges {
		err := retry(ctx, passes, func() error {
			n, err := j.index.Count(ctx, r)
			total += n
			return err
		})
		if err != nil {
			return 0, fmt.Errorf("%v: %w", r, err)
		}
	}
	return total, nil
}
