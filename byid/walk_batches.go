package byid

import (
	"context"
	"fmt"
	"iter"

	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/internal/idindex"
)

// Batches yields consecutive ranges that tile r. Each but the last holds size
// documents of coll when it is yielded, or more if its last _id repeats across
// shards. Finding a batch takes one query, which reads only that batch's keys.
//
// No cursor is open between batches, so the loop's body may delete, update or
// sleep. To resume after a batch, pass r.Above(batch.Max()).
//
// The last batch reaches r.Max(), and so takes in whatever is inserted there
// later. A job that deletes, or resumes on a later run, must therefore pass a
// range that ends in the past.
//
// An error, such as [ErrOtherIDs] or the context's, is yielded once with an empty
// range, and ends the sequence.
func Batches(ctx context.Context, coll *mongo.Collection, r objectid.Range, size int, opts ...Option) iter.Seq2[objectid.Range, error] {
	return func(yield func(objectid.Range, error) bool) {
		if size < 1 {
			yield(objectid.Range{}, fmt.Errorf("byid: size is %d, want 1 or more", size))
			return
		}
		if err := begin(ctx, coll, r, opts); err != nil {
			yield(objectid.Range{}, err)
			return
		}
		for rest := r; !rest.IsEmpty(); {
			batch, _, err := idindex.Index{Coll: coll}.Batch(ctx, rest, size)
			if err != nil {
				yield(objectid.Range{}, fmt.Errorf("byid: %w", err))
				return
			}
			if !yield(batch, nil) {
				return
			}
			rest = rest.Above(batch.Max())
		}
	}
}
