package segment

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
)

// What a release has written must stay readable: see docs/formats.md.
const version = 1

const attemptTimeout = 5 * time.Second

// A record is a sequence's document, {_id: name, v: 1, previous: n, last: n}. The
// latest block is the numbers above previous, up to and including last.
type record struct {
	coll  *mongo.Collection
	name  string
	floor int64
}

// reserve takes a block of up to size numbers in one atomic update. If the reply
// is lost, the block is a gap.
func (r *record) reserve(ctx context.Context, size int64) (block, error) {
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()

	// The filter matches only a sound record. For a corrupt or newer one, the upsert
	// then tries to insert, fails on the _id, and changes nothing. The $not is there
	// because an array would match the other conditions by its elements.
	sound := bson.M{
		"_id":  r.name,
		"v":    version,
		"last": bson.M{"$type": bson.A{"int", "long"}, "$gte": 0, "$not": bson.M{"$type": "array"}},
	}
	// The $min keeps the sum from overflowing, which would turn it into a double.
	update := bson.A{
		bson.M{"$set": bson.M{"previous": bson.M{"$max": bson.A{"$last", r.floor}}}},
		bson.M{"$set": bson.M{"last": bson.M{"$add": bson.A{bson.M{"$min": bson.A{"$previous", math.MaxInt64 - size}}, size}}}},
	}
	var doc struct{ Previous, Last int64 }
	opts := options.FindOneAndUpdate().SetUpsert(true).SetReturnDocument(options.After)
	err := r.coll.FindOneAndUpdate(ctx, sound, update, opts).Decode(&doc)
	if mongo.IsDuplicateKeyError(err) {
		// Either the record is bad, or another process has just created it.
		if err = r.coll.FindOneAndUpdate(ctx, sound, update, opts.SetUpsert(false)).Decode(&doc); errors.Is(err, mongo.ErrNoDocuments) {
			return block{}, r.bad(r.diagnose(ctx))
		}
	}
	switch {
	case err != nil:
		return block{}, fmt.Errorf("segment: reserving a block of %q: %w", r.name, err)
	case doc.Previous == doc.Last:
		return block{}, fmt.Errorf("%w: %q has reached %d", ErrExhausted, r.name, doc.Last)
	}
	return block{doc.Previous, doc.Last}, nil
}

// diagnose says what is wrong with a record that the filter did not match.
func (r *record) diagnose(ctx context.Context) error {
	var doc struct{ V int }
	if r.coll.FindOne(ctx, bson.M{"_id": r.name}).Decode(&doc) == nil && doc.V > version {
		return fmt.Errorf("format version %d is newer than %d; upgrade this program", doc.V, version)
	}
	return fmt.Errorf(`corrupt: want "v" to be %d and "last" an integer from 0 up`, version)
}

func (r *record) bad(cause error) error {
	return fmt.Errorf("%w: %q in %s.%s: %w", ErrBadRecord, r.name, r.coll.Database().Name(), r.coll.Name(), cause)
}
