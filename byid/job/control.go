package job

import (
	"context"
	"fmt"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/internal/durable"
)

// Remaining counts the documents that [Run] would give its function now, or once the
// job is resumed or its owner has stopped. It writes nothing, so it is the dry run. It
// makes the same checks as Run, and can return [ErrChanged].
func Remaining(ctx context.Context, coll *mongo.Collection, r objectid.Range, spec Spec) (int64, error) {
	j, err := newJob(coll, spec)
	if err != nil {
		return 0, err
	}
	n, err := j.remaining(withoutSession(ctx), r)
	return n, j.named(err)
}

func (j *job) remaining(ctx context.Context, r objectid.Range) (int64, error) {
	if err := j.prepare(ctx); err != nil {
		return 0, err
	}
	var done rangeSet
	err := j.withHistory(ctx, func(h history) error {
		if anew, err := j.startsAnew(h.latest); anew || err != nil {
			return err
		}
		done = union(h.latest.Done)
		return nil
	})
	if err != nil {
		return 0, err
	}
	return j.count(ctx, done.missing(r)...)
}

// Suspend stops a job until [Resume]. Its owner learns of that at its next renewal,
// within a sixth of the TTL, and cancels the function's context. That [Run] and every
// later one return [ErrSuspended]. Suspend does not wait for the owner.
//
// It needs only the spec's Name and State, and fails if the job has never run.
func Suspend(ctx context.Context, coll *mongo.Collection, spec Spec) error {
	return control(ctx, coll, spec, func(j *job, ctx context.Context, h history) error { return j.suspend(ctx, h, true) })
}

// Resume undoes [Suspend], so that the next [Run] goes on with the job. It needs only the
// spec's Name and State, and fails if the job has never run.
func Resume(ctx context.Context, coll *mongo.Collection, spec Spec) error {
	return control(ctx, coll, spec, func(j *job, ctx context.Context, h history) error { return j.suspend(ctx, h, false) })
}

// Forget drops the job's progress and any suspension, so that its next run starts anew
// with any filter. It returns [ErrRunning] if the job has an owner whose TTL has not run out.
func Forget(ctx context.Context, coll *mongo.Collection, spec Spec) error {
	return control(ctx, coll, spec, (*job).forget)
}

// control makes a change to the records of spec's job.
func control(ctx context.Context, coll *mongo.Collection, spec Spec, change func(*job, context.Context, history) error) error {
	j, err := newJob(coll, spec)
	if err != nil {
		return err
	}
	ctx = withoutSession(ctx)
	return j.named(j.withHistory(ctx, func(h history) error { return change(j, ctx, h) }))
}

// withHistory calls f with the job's history, and reads that again if f has to be repeated.
func (j *job) withHistory(ctx context.Context, f func(history) error) error {
	return retry(ctx, isOutage, func() error {
		h, err := j.lookUp(ctx)
		if err != nil {
			return err
		}
		return f(h)
	})
}

func (j *job) suspend(ctx context.Context, h history, suspended bool) error {
	if h.latest.Version == 0 {
		return fmt.Errorf("no such job on %s.%s in %s.%s", j.key.DB, j.key.Collection, j.State.Database().Name(), j.State.Name())
	}
	claim := bson.M{"_id": h.latest.Key, "v": durable.JobVersion}
	result, err := j.State.UpdateOne(ctx, claim, bson.M{"$set": bson.M{"suspended": suspended}})
	if err == nil && result.MatchedCount == 0 {
		return errRaced
	}
	return err
}

// forget deletes the claim that counts, and with it the generation that the checkpoints
// belong to. The other claims go first, so that none of them counts if it is cut short.
func (j *job) forget(ctx context.Context, h history) (err error) {
	// Even a claim that is up to date may have others beside it, left by a run that was cut short.
	if h.former, err = j.readFormer(ctx, h.uuid); err != nil {
		return err
	}
	if owner, held := h.owner(); held {
		return errRunning(owner)
	}
	for _, c := range append(h.former, h.own) {
		if c.Key == h.latest.Key {
			continue
		}
		if err := j.drop(ctx, c, 0); err != nil {
			return err
		}
	}
	result, err := j.State.DeleteOne(ctx, unchanged(h.latest.Claim))
	if err != nil {
		return err
	}
	if h.latest.Version != 0 && result.DeletedCount == 0 {
		return errRaced
	}
	j.killSessions(ctx, h.orphans())
	return j.drop(ctx, h.latest, 1)
}
