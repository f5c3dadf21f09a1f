package job

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.mongodb.org/mongo-driver/v2/mongo"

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
	minWindow = 20_000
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

// find returns the first batch of r. It fails with errSlow where that batch would
// be too long for a transaction.
func (j *job) find(ctx context.Context, r objectid.Range, size int) (b batch, err error) {
	inTime := ctx
	if !j.Idempotent && j.index.Filter != nil {
		var cancel context.CancelFunc
		inTime, cancel = context.WithTimeout(ctx, findLimit+2*j.roundTrip)
		defer cancel()
	}
	var full bool
	b.Range, full, err = j.index.Batch(inTime, r, size)
	if mongo.IsTimeout(err) && inTime != ctx && ctx.Err() == nil {
		return b, errSlow
	}
	b.documents = int64(size)
	if err == nil && !full {
		b.documents, err = j.index.Count(ctx, b.Range)
	}
	return b, err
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
