package byid

import (
	"context"
	"fmt"

	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/internal/idindex"
)

// Partition cuts r into n ranges, in order, that tile r and hold equal numbers of
// coll's documents, to within one. If r holds fewer than n documents, there is a
// range for each, and always at least one. For an empty r there are none.
//
// It counts r's part of the _id index, then goes again over the stretches in which
// the cuts fall, and keeps nothing in memory for each document. If coll is written
// to meanwhile, the ranges still tile r, but may be fewer or uneven.
func Partition(ctx context.Context, coll *mongo.Collection, r objectid.Range, n int, opts ...Option) ([]objectid.Range, error) {
	if n < 1 {
		return nil, fmt.Errorf("byid: n is %d, want 1 or more parts", n)
	}
	if err := begin(ctx, coll, r, opts); err != nil {
		return nil, err
	}
	parts, err := idindex.Index{Coll: coll}.Partition(ctx, r, n)
	if err != nil {
		return nil, fmt.Errorf("byid: %w", err)
	}
	return parts, nil
}
