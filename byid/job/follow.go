package job

import (
	"context"
	"errors"
	"fmt"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/byid/job/internal/record"
	"github.com/objectid/objectid/internal/clock"
	"github.com/objectid/objectid/internal/mongodriver"
)

// Follow calls do for each document of coll that matches the spec's filter: first those that exist,
// and then each one that is inserted, in the order of byid.Tail. Every replica calls it. One owns
// the job, and the others stand by, as they do in [Run]. It also stands by while the job is
// suspended or coll does not exist, unless the spec has NoWait. It returns only with an error,
// such as that of ctx.
//
// Up to [Spec.Size] documents share a transaction with the job's cursor, so the writes that do makes
// with its context happen once for each insert. Do may be called again for a document whose
// transaction was aborted, and may pass over one without writing. The document was read before
// the transaction, and one that is deleted before it is read never comes.
//
// With [Spec.Idempotent] there is no transaction, and the cursor is saved twice a second. An error
// then repeats only the document that failed, and a kill those since the last save.
//
// An error from do, or a document that cannot be decoded as T, ends the call once the documents
// before it are done. The error names its _id, and the next call begins with it. A cursor that can
// go no further is byid.ErrExpired, until [Keep] or [Forget] answers that.
//
// The filter may not change. The spec may not have several Workers, Repeat, Incremental, TrustTimes
// or SkipOtherIDs, or a Name that Run has used.
func Follow[T any](ctx context.Context, coll *mongo.Collection, spec Spec, do func(ctx context.Context, doc T) error) error {
	j, err := newJob(coll, spec)
	if err != nil {
		return err
	}
	if do == nil {
		return j.named(errors.New("do is nil"))
	}
	decode, err := mongodriver.NewDecoder(coll)
	if err != nil {
		return j.named(err)
	}
	return j.named(j.follow(mongodriver.WithoutSession(ctx), func(ctx context.Context, raw bson.Raw) error {
		var doc T
		if err := decode(raw, &doc); err != nil {
			return fmt.Errorf("decoding it: %w; mend or delete it, or give do a type that it fits, such as bson.Raw", err)
		}
		return do(ctx, doc)
	}))
}

// A docFunc decodes a document afresh, and calls the user's function.
type docFunc func(ctx context.Context, doc bson.Raw) error

// errAbsent reports that there is no collection to work on.
var errAbsent = errors.New("the collection does not exist, or was dropped or renamed during the run")

// follow runs the job over all IDs, which it never finishes, and again after each suspension.
func (j *job) follow(ctx context.Context, do docFunc) error {
	if err := j.checkFollowing(); err != nil {
		return err
	}
	j.follows = true
	j.SkipOtherIDs, j.TrustTimes = true, true // A feed takes _ids of any type and age, so Run's checks of them are left out.
	for {
		err := j.run(ctx, objectid.All(), func(ctx context.Context, t *term, stored record.Job) error {
			return newFollower(t, stored, do).work(ctx)
		})
		if err == nil { // A run ends without an error only if it finds no collection.
			err = errAbsent
		}
		if j.NoWait || ctx.Err() != nil || !errors.Is(err, ErrSuspended) && !errors.Is(err, errAbsent) {
			return err
		}
		j.Logger.InfoContext(ctx, "waiting until the job can go on", "cause", err)
		if err := j.awaitChange(ctx, errors.Is(err, errAbsent)); err != nil {
			return err
		}
	}
}

// checkFollowing refuses the fields that are only for Run.
func (s Spec) checkFollowing() error {
	switch {
	case s.Workers > 1:
		return fmt.Errorf("Spec.Workers is %d, and Follow does one document at a time, in order", s.Workers)
	case s.Repeat, s.Incremental:
		return errors.New("Spec.Repeat and Spec.Incremental are for Run; Follow does each document once, and never finishes")
	case s.TrustTimes, s.SkipOtherIDs:
		return errors.New("Spec.TrustTimes and Spec.SkipOtherIDs are for Run; Follow takes _ids of any type and age")
	}
	return nil
}

// awaitChange waits until an absent collection exists, or else until the job is no longer suspended.
// It also returns if a suspended job's owner has died, since its transaction has to be ended.
func (j *job) awaitChange(ctx context.Context, absent bool) error {
	for waiting := true; waiting; {
		if err := clock.Sleep(ctx, standbyGap); err != nil {
			return err
		}
		err := retry(ctx, isOutage, func() error {
			if absent {
				coll, _, err := j.identify(ctx)
				waiting = !coll.Exists
				return err
			}
			stored, err := j.read(ctx, j.key)
			waiting = stored.Suspended && (stored.Token == "" || stored.Held())
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}
