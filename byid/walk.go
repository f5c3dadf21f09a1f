package byid

import (
	"context"
	"fmt"

	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/internal/idindex"
	"github.com/objectid/objectid/internal/option"
)

// An Option configures [Partition] or [Batches].
type Option func(*config) error

type config struct{ skipOtherIDs, trustTimes bool }

// SkipOtherIDs leaves out the documents whose _id is not an ObjectId, where the
// default is to fail with [ErrOtherIDs].
func SkipOtherIDs() Option {
	return func(c *config) error {
		c.skipOtherIDs = true
		return nil
	}
}

// TrustTimes takes the times in the collection's _ids as they are. By default, a range
// of whole seconds is refused if some _id is over a year ahead, as random IDs are, or if
// the range holds one from 1970, as IDs that were typed by hand are.
func TrustTimes() Option {
	return func(c *config) error {
		c.trustTimes = true
		return nil
	}
}

// begin makes the checks that come before any work on r.
func begin(ctx context.Context, coll *mongo.Collection, r objectid.Range, opts []Option) error {
	var c config
	if err := option.Apply("byid", &c, opts); err != nil {
		return err
	}
	if coll == nil {
		return errNilCollection
	}
	if !c.skipOtherIDs {
		if err := idindex.CheckTypes(ctx, coll); err != nil {
			return err
		}
	}
	if !c.trustTimes {
		if err := idindex.CheckTimes(ctx, coll, r, "byid.TrustTimes"); err != nil {
			return fmt.Errorf("byid: %w", err)
		}
	}
	return ctx.Err()
}
