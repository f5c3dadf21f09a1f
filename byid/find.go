package byid

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/objectid/objectid/internal/clock"
	"github.com/objectid/objectid/internal/idindex"
)

// closeGrace is how long a call that is cancelled may spend on closing its cursors.
const closeGrace = 500 * time.Millisecond

// first returns the options to find n documents, in one round trip if they fit. A batch
// with no room to spare could leave the server's cursor open, and cost another.
func first(n int) *options.FindOptionsBuilder {
	return options.Find().SetLimit(int64(n)).SetBatchSize(int32(n + 1))
}

// each calls f for each of cursor's documents until f fails, and closes cursor.
func each(ctx context.Context, cursor *mongo.Cursor, f func(*mongo.Cursor) error) (err error) {
	for err == nil && cursor.Next(ctx) {
		err = f(cursor)
	}
	if cursor.ID() != 0 { // The server has to be told, even if ctx has ended.
		var cancel context.CancelFunc
		ctx, cancel = clock.WithGrace(ctx, closeGrace)
		defer cancel()
	}
	return errors.Join(err, cursor.Err(), cursor.Close(ctx))
}

// appendDecoded adds the cursor's document to items.
func appendDecoded[T any](items *[]T, cursor *mongo.Cursor) error {
	var item T
	err := decode(cursor, &item)
	*items = append(slices.Grow(*items, 1+cursor.RemainingBatchLength()), item)
	return err
}

// decode decodes the cursor's document, and names it if that fails.
func decode[T any](cursor *mongo.Cursor, item *T) error {
	if err := cursor.Decode(item); err != nil {
		return fmt.Errorf("decoding the document with _id %s: %w", idindex.Describe(cursor.Current.Lookup("_id")), err)
	}
	return nil
}
