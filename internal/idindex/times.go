package idindex

import (
	"context"
	"fmt"
	"time"

	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/objectid/objectid"
)

// Year1970 holds the IDs that are typed by hand or counted from 1.
var Year1970 = objectid.Before(time.Date(1971, 1, 1, 0, 0, 0, 0, time.UTC))

// CheckTimes fails if r is a span of time, and coll's _ids do not all tell the time. The
// error names option as the way to go on regardless.
func CheckTimes(ctx context.Context, coll *mongo.Collection, r objectid.Range, option string) error {
	wholeSeconds := r == objectid.Between(r.Min().Timestamp(), r.Max().Timestamp().Add(time.Second))
	if !wholeSeconds || r.IsEmpty() || r == objectid.All() {
		return nil
	}
	// Random IDs fall anywhere, but only those far ahead can be told from real ones.
	for _, suspect := range []struct {
		in  objectid.Range
		why string
	}{
		{objectid.Since(time.Now().AddDate(1, 0, 0)), "is over a year ahead, as random IDs are"},
		{r.Intersect(Year1970), "is from 1970, as IDs that are typed by hand are"},
	} {
		ids, err := Index{Coll: coll}.read(ctx, suspect.in, Ascending, 0, 1)
		if err != nil {
			return err
		}
		if len(ids) > 0 {
			return fmt.Errorf("the _id %v %s, so a span of time may hold the wrong documents; "+
				"filter all IDs by a date field instead, or use %s to take the times as they are", ids[0], suspect.why, option)
		}
	}
	return nil
}
