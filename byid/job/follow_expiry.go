package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/objectid/objectid/byid"
	"github.com/objectid/objectid/byid/internal/feedcursor"
	"github.com/objectid/objectid/byid/job/internal/record"
	"github.com/objectid/objectid/internal/trait"
)

// A cursor that can go no further leaves a gap, which only the user may choose to pass over or to do
// again. So the owner writes the cause beside the cursor, and every call gives it until it is answered.

// recordExpiry returns the feed's error, after recording it if it is the end of the cursor.
func (f *follower) recordExpiry(ctx context.Context, cause error) error {
	if errors.Is(cause, byid.ErrBadQuery) { // A cursor is bound to its collection's name.
		cause = fmt.Errorf("%w: it was made before the collection was renamed or copied", byid.ErrExpired)
	}
	if !errors.Is(cause, byid.ErrExpired) {
		return cause
	}
	checkpoint := f.checkpointAt(place{cursor: f.cursor, documents: f.progress.Done})
	checkpoint["expired"] = bson.M{"$literal": cause.Error()}
	err := retry(ctx, isOutage, func() error {
		if err := f.checkCollection(ctx); err != nil { // If the collection was replaced, the user hears of that first.
			return err
		}
		return f.update(ctx, 1, checkpoint)
	})
	return cmp.Or(err, errExpired(cause.Error(), f.cursor, f.progress.Done))
}

// errExpired returns the error for a recorded expiry, with the cost of each way on.
func errExpired(cause, cursor string, done int64) error {
	_, at, _ := feedcursor.Open(cursor)
	since := at.Reached().Format(time.RFC3339)
	return fmt.Errorf("%.0w%s. Forget (objectid jobs forget) does every document, also the %d that are done. "+
		"Keep (objectid jobs keep) goes on from the present, and passes over those that were inserted since %s",
		byid.ErrExpired, cause, done, since)
}

// checkCursor returns why a job that follows cannot go on from what is stored, if there is a reason.
func checkCursor(stored record.Job) error {
	switch {
	case stored.Expired != "":
		return errExpired(stored.Expired, stored.Cursor, stored.Count())
	case stored.Follows() && stored.Cursor == "" && stored.Inherited != nil && stored.Inherited.Documents > 0:
		return errors.New("an older program moved its records, and dropped its cursor; Forget does every document again")
	}
	return nil
}

// passGap answers an expiry. It moves the cursor's stream to the present, and keeps the place of its scan.
func (j *job) passGap(ctx context.Context, stored record.Job) error {
	if trait.SparesDocuments(ctx) {
		return checkCursor(stored)
	}
	cursor, err := j.presentCursor(ctx, stored.Cursor)
	if err != nil {
		return err
	}
	expired := bson.M{"_id": stored.Key.Of(1), "generation": stored.Generation, "cursor": stored.Cursor, "expired": stored.Expired}
	return j.change(ctx, expired, bson.M{"$set": bson.M{"cursor": cursor}, "$unset": bson.M{"expired": ""}})
}

// presentCursor returns a cursor whose stream is at the present, and whose scan is where old's is.
func (j *job) presentCursor(ctx context.Context, old string) (string, error) {
	if old == "" { // The scan has not begun.
		return "", nil
	}
	q := j.feedQuery("")
	q.SkipExisting = true
	now, err := byid.Follow[bson.Raw](ctx, j.coll, q)
	if err != nil {
		return "", err
	}
	_, was, _ := feedcursor.Open(old)
	digest, at, _ := feedcursor.Open(now.Next)
	at.Scanned = was.Scanned
	data, err := feedcursor.Encode(digest, at)
	if err != nil {
		return "", err
	}
	return byid.Unsealed.Seal(data)
}
