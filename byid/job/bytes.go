package job

import (
	"context"
	"math"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/internal/idindex"
)

// A transaction keeps what it writes in the server's cache, and one that fills that holds up the
// writes to every collection. So with Size unset, a batch is bounded by bytes too.
//
// Counting its bytes would cost a job on small documents a tenth of its speed. So that is left
// out while nothing suggests large ones: the last few documents of this batch and of the one
// before are small, and the collection's average is about the same as theirs.
const (
	defaultSize = 1000
	maxBytes    = 4 << 20
	sampleSize  = 10
	smallBytes  = maxBytes / defaultSize / 2
)

// batches cuts the ranges into batches of the spec's size, and calls f with each in turn.
func (j *job) batches(ctx context.Context, ranges []objectid.Range, f func(batch) error) error {
	if j.Size != 0 {
		return j.tile(ctx, ranges, j.Size, f)
	}
	overall := j.collectionAverage(ctx)
	var previous float64
	return j.tile(ctx, ranges, defaultSize, func(b batch) error {
		sample, err := j.averageBytes(ctx, b, sampleSize)
		allSmall := err == nil && max(sample, previous) <= smallBytes && overall <= 1.5*sample
		previous = sample
		if allSmall {
			return f(b)
		}
		return j.limitBytes(ctx, b, f)
	})
}

// limitBytes calls f with b, or if that holds more than maxBytes, with each of its parts.
func (j *job) limitBytes(ctx context.Context, b batch, f func(batch) error) error {
	if b.documents <= 1 {
		return f(b)
	}
	average, err := j.averageBytes(ctx, b, b.documents)
	bytes := average * float64(b.documents)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case mongo.IsTimeout(err): // It is too much to read within the client's time limit.
		bytes = 10 * maxBytes
	case err != nil: // Automatic encryption refuses the query, and the job can do without it.
		j.Logger.DebugContext(ctx, "cannot count a batch's bytes", "batch", b.Range, "error", err)
	}
	if bytes <= maxBytes {
		return f(b)
	}
	size := 0.75 * float64(b.documents) * maxBytes / bytes // with room to spare, since documents differ
	return j.tile(ctx, []objectid.Range{b.Range}, max(int(size), 1), func(part batch) error { return j.limitBytes(ctx, part, f) })
}

// averageBytes returns the average size of the last n of b's documents, or 0 if there are none.
func (j *job) averageBytes(ctx context.Context, b batch, n int64) (average float64, err error) {
	if b.documents == 0 {
		return 0, nil
	}
	pipeline := bson.A{bson.M{"$match": j.index.In(b.Range)}}
	if n < b.documents {
		pipeline = append(pipeline, bson.M{"$sort": idindex.Descending.Sort()}, bson.M{"$limit": n})
	}
	pipeline = append(pipeline, bson.M{"$project": bson.M{"bytes": bson.M{"$bsonSize": "$$ROOT"}}})
	err = retry(ctx, isOutageButNoTimeout, func() (err error) {
		average, err = j.average(ctx, pipeline)
		return err
	})
	return average, err
}

// collectionAverage returns the average size of all the collection's documents, from the server's
// statistics. It is infinite if those cannot be read, as for a view.
func (j *job) collectionAverage(ctx context.Context) float64 {
	average, err := j.average(ctx, bson.A{
		bson.M{"$collStats": bson.M{"storageStats": bson.M{}}},
		bson.M{"$project": bson.M{"bytes": "$storageStats.avgObjSize"}},
	})
	if err != nil {
		return math.Inf(1)
	}
	return average
}

// average returns the average of the field "bytes" over the results of pipeline.
func (j *job) average(ctx context.Context, pipeline bson.A) (average float64, err error) {
	cursor, err := j.index.Coll.Aggregate(ctx, append(pipeline, bson.M{"$group": bson.M{"_id": nil, "average": bson.M{"$avg": "$bytes"}}}))
	if err != nil {
		return 0, err
	}
	defer cursor.Close(ctx)
	if cursor.Next(ctx) {
		average, _ = cursor.Current.Lookup("average").DoubleOK()
	}
	return average, cursor.Err()
}
