package job

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/byid/job/internal/record"
	"github.com/objectid/objectid/internal/mongodriver"
)

// Remaining counts the documents that [Run] would give its function now, or once the
// job is resumed or its owner has stopped. It writes nothing, so it is the dry run. It
// makes the same checks as Run, and can return [ErrChanged] or [ErrReplaced].
func Remaining(ctx context.Context, coll *mongo.Collection, r objectid.Range, spec Spec) (int64, error) {
	j, err := newJob(coll, spec)
	if err != nil {
		return 0, err
	}
	n, err := j.remaining(mongodriver.WithoutSession(ctx), r)
	return n, j.named(err)
}

func (j *job) remaining(ctx context.Context, r objectid.Range) (int64, error) {
	if err := j.prepare(ctx, r); err != nil || !j.found.Exists {
		return 0, err
	}
	h, err := j.readHistory(ctx)
	if err := cmp.Or(err, j.checkDoubt(h)); err != nil {
		return 0, err
	}
	anew, _, err := j.compare(h, r)
	if err != nil {
		return 0, err
	}
	if anew {
		return j.count(ctx, isOutage, r)
	}
	return j.count(ctx, isOutage, union(h.current.Done).missing(r)...)
}

// Suspend stops a job until [Resume]. Its owner learns of that at its next renewal,
// within a sixth of the TTL, and cancels the function's context. That [Run] and every
// later one return [ErrSuspended], and [Follow] stands by. Suspend does not wait for an owner,
// but it ends the transactions of one whose TTL has run out.
//
// It needs only the spec's Name and State, and returns [ErrNoJob] if the job has never run.
func Suspend(ctx context.Context, coll *mongo.Collection, spec Spec) error {
	return control(ctx, coll, spec, func(j *job, ctx context.Context, h history) error { return j.suspend(ctx, h, true) })
}

// Resume undoes [Suspend], so that [Follow] or the next [Run] goes on with the job. It needs only
// the spec's Name and State, and returns [ErrNoJob] if the job has never run.
func Resume(ctx context.Context, coll *mongo.Collection, spec Spec) error {
	return control(ctx, coll, spec, func(j *job, ctx context.Context, h history) error { return j.suspend(ctx, h, false) })
}

// Keep answers [ErrReplaced] by saying that the data is the same, so that the job goes on
// with the progress that the error named. If it named several, [Spec.Record] has to choose.
//
// If [Follow] has given byid.ErrExpired, Keep answers that: the job goes on from the present, and
// passes over the documents that were inserted since its cursor. If it was still reading those
// that existed, it goes on with them too.
//
// Otherwise Keep changes nothing. If the job has never run, it returns [ErrNoJob].
// It needs only the spec's Name and State.
func Keep(ctx context.Context, coll *mongo.Collection, spec Spec) error {
	return control(ctx, coll, spec, (*job).keep)
}

// Forget drops the job's progress and any suspension, so that its next run starts anew with
// any filter and range. It answers [ErrReplaced] by saying that the data is new. A collection
// that had this one's name, and lives on under another, keeps its progress.
//
// It needs only the spec's Name and State, and returns [ErrRunning] if the job has an owner
// whose TTL has not run out.
func Forget(ctx context.Context, coll *mongo.Collection, spec Spec) error {
	return control(ctx, coll, spec, (*job).forget)
}

// control makes a change to the records of spec's job.
func control(ctx context.Context, coll *mongo.Collection, spec Spec, change func(*job, context.Context, history) error) error {
	j, err := newJob(coll, Spec{Name: spec.Name, State: spec.State, Record: spec.Record, Logger: spec.Logger})
	if err != nil {
		return err
	}
	ctx = mongodriver.WithoutSession(ctx)
	return j.named(retry(ctx, isOutage, func() error {
		h, err := j.settle(ctx)
		if err != nil {
			return err
		}
		return change(j, ctx, h)
	}))
}

func (j *job) errNoJob() error {
	return fmt.Errorf("%w on %s.%s in %s.%s", ErrNoJob, j.key.DB, j.key.Collection, j.State.Database().Name(), j.State.Name())
}

func (j *job) suspend(ctx context.Context, h history, suspended bool) error {
	if h.current.Blank() {
		return cmp.Or(j.checkDoubt(h), j.errNoJob())
	}
	// Any move of the claim changes its epoch, but a renewal does not.
	return j.change(ctx, bson.M{"_id": h.current.Key, "epoch": h.current.Epoch}, bson.M{"$set": bson.M{"suspended": suspended}})
}

func (j *job) keep(ctx context.Context, h history) error {
	owner, held := h.owner()
	candidates := h.candidates()
	switch {
	case !h.Exists:
		return fmt.Errorf("there is no collection %s.%s; if it was renamed, give its new name", j.key.DB, j.key.Collection)
	case h.doubt == "" && h.current.Expired != "":
		return j.passGap(ctx, h.current)
	case h.current.Version != 0 && h.doubt == "":
		return nil
	case held:
		return errRunning(owner.Claim)
	case len(candidates) == 0:
		return j.errNoJob()
	}
	chosen := slices.DeleteFunc(slices.Clone(candidates), func(c candidate) bool {
		return j.Record != "" && !strings.HasSuffix("."+c.name, "."+j.Record) // The database may be left out.
	})
	switch {
	case len(chosen) == 0:
		return fmt.Errorf("Spec.Record is %q, which is not among the records to keep: %s", j.Record, describe(candidates))
	case len(chosen) > 1:
		return fmt.Errorf("there are several records to keep: %s", describe(candidates))
	}
	h.superseded = slices.DeleteFunc(h.all(), func(c record.Job) bool { return c.Key == chosen[0].Key })
	return j.makeCurrent(ctx, h, chosen[0].Job, "")
}

func (j *job) forget(ctx context.Context, h history) (err error) {
	if owner, held := h.owner(); held {
		return errRunning(owner.Claim)
	}
	orphans := h.orphans
	if h.current.Version != 0 {
		if orphans, err = j.findOrphans(ctx, h); err != nil {
			return err
		}
	}
	if !h.Exists {
		orphans = slices.DeleteFunc(orphans, func(c record.Job) bool { return collectionOf(c) != j.key.Collection })
		return j.discard(ctx, h, append(orphans, h.all()...)...)
	}
	if err := j.discard(ctx, h, h.all()...); err != nil || len(orphans) == 0 {
		return err
	}
	return j.insertBlank(ctx, h) // The orphans may be another collection's, and this one is not asked again.
}
