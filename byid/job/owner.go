package job

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/objectid/objectid/internal/clock"
	"github.com/objectid/objectid/internal/durable"
)

// A job's records are one claim, and a checkpoint for each worker. They are separate
// documents so that renewing the claim never conflicts with a batch's transaction.
//
// Each new owner writes a higher epoch into the claim, stamps every checkpoint with
// it, confirms that the claim is still its own, and only then reads the checkpoints.
// A worker's write matches only a checkpoint of its own epoch. So whatever an earlier
// owner records, the new one reads. That rests on no clock: the TTL only decides when
// another may try.

var (
	// errLost means that the job has to be taken again.
	errLost = errors.New("lost the job")

	errReplaced = fmt.Errorf("%w, as its records were taken over or deleted", errLost)

	// errRaced means that the claim has to be read again.
	errRaced = errors.New("the job's claim changed between reading and writing it")

	// errFinished means that there is nothing for this run to do.
	errFinished = errors.New("another owner has finished the job")
)

const (
	renewals = 6               // in each TTL
	lookGap  = time.Second / 5 // between looks at another owner's claim
	maxError = 1 << 10         // bytes of a run's error that are recorded
)

func errRunning(c durable.Claim) error {
	return fmt.Errorf("%w, on host %q with PID %d", ErrRunning, c.Host, c.PID)
}

// take waits until the job has no other owner, and claims it. It returns no term and
// no error if there is nothing to do.
func (j *job) take(ctx context.Context) (t *term, err error) {
	var seen durable.Claim
	for ; ; j.waited = true {
		var h history
		err := retry(ctx, isOutage, func() (err error) {
			if h, err = j.lookUp(ctx); err != nil {
				return err
			}
			switch owner, held := h.owner(); {
			case !h.exists && j.waited:
				return errors.New("the collection was dropped or renamed during the run")
			case !h.exists:
			case h.latest.Suspended:
				return ErrSuspended
			case !held || owner.Token == j.token:
				t, err = j.claim(ctx, h)
			case owner.Epoch == seen.Epoch && !owner.Expires.Equal(seen.Expires):
				return errRunning(owner)
			default:
				seen = owner
			}
			return err
		})
		if errors.Is(err, errFinished) {
			j.progress = Progress{Done: h.latest.Count()}
			return nil, nil
		}
		if t != nil || err != nil || !h.exists {
			return t, err
		}
		if err := clock.Sleep(ctx, clock.Jitter(lookGap)); err != nil {
			return nil, err
		}
	}
}

// startsAnew reports whether a run leaves the stored progress behind.
func (j *job) startsAnew(stored durable.Job) (bool, error) {
	switch {
	case stored.Version == 0, stored.Finished && j.Repeat && !j.waited:
		return true, nil
	case stored.Filter == j.digest:
		return false, nil
	case !j.Repeat:
		return false, ErrChanged
	case stored.Finished:
		return false, errFinished
	}
	return true, nil
}

// unchanged returns the filter that matches c unless it has been taken, renewed,
// released or suspended.
func unchanged(c durable.Claim) bson.M {
	return bson.M{
		"_id": c.Key, "v": c.Version, "epoch": c.Epoch, "expires": c.Expires, "token": c.Token,
		"suspended": bson.M{"$ne": !c.Suspended},
	}
}

// expiry is an expression for one TTL from now, on the server's clock.
func (j *job) expiry() bson.M { return bson.M{"$add": bson.A{"$$NOW", j.TTL.Milliseconds()}} }

// claim replaces the claim under j's key with its own, which goes on from h.
func (j *job) claim(ctx context.Context, h history) (*term, error) {
	anew, err := j.startsAnew(h.latest)
	if err != nil {
		return nil, err
	}
	t := &term{job: j, uuid: h.uuid, former: h.former, renewed: time.Now()}
	// The time keeps an epoch from coming again after Forget, which leaves no record of it.
	t.epoch = max(h.own.LastEpoch+1, h.latest.LastEpoch+1, t.renewed.UnixMilli())
	claim := t.newClaim(h, anew)
	t.generation = claim.Generation
	if claim.Sessions, err = j.startSessions(); err != nil {
		return nil, err
	}
	if h.own.Token != j.token { // or else an earlier try replaced a claim, and its reply was lost
		j.orphans = nil
	}
	j.orphans = append(j.orphans, h.orphans()...)

	j.claimed = true
	result, err := j.State.UpdateOne(ctx, unchanged(h.own.Claim), bson.A{
		bson.M{"$replaceWith": bson.M{"$literal": claim}},
		bson.M{"$set": bson.M{"at": "$$NOW", "expires": j.expiry()}},
	}, options.UpdateOne().SetUpsert(h.own.Version == 0))
	if err != nil && !mongo.IsDuplicateKeyError(err) {
		return nil, err
	}
	j.waited = true
	if err != nil || result.MatchedCount+result.UpsertedCount == 0 {
		j.endSessions(ctx)
		return nil, errors.Join(errRaced, err)
	}
	return t, nil
}

// newClaim returns t's claim, with what it keeps of h.
func (t *term) newClaim(h history, anew bool) durable.Claim {
	host, _ := os.Hostname() // only for people to read
	c := durable.Claim{
		JobHeader: t.header(0), Filter: t.digest, Token: t.token, Host: host, PID: int64(os.Getpid()),
		UUID: h.uuid, Home: t.State.Database().Name(), Error: h.latest.Error,
	}
	c.Generation = t.epoch
	switch {
	case anew:
	case h.latest.Key == t.key:
		c.Generation, c.Total, c.Inherited = h.latest.Generation, h.latest.Total, h.latest.Inherited
	default:
		c.Total = h.latest.Total
		c.Inherited = &durable.Inheritance{Done: union(h.latest.Done).texts(), Documents: h.latest.Count()}
	}
	if c.Inherited == nil && len(h.former) > 0 {
		c.Inherited = &durable.Inheritance{} // they have to be deleted all the same
	}
	return c
}

func (t *term) header(worker int32) durable.JobHeader {
	return durable.JobHeader{Key: t.key.Of(worker), Version: durable.JobVersion, Epoch: t.epoch, Generation: t.generation}
}

// update sets fields of the claim or a checkpoint, unless another owner has taken it.
func (t *term) update(ctx context.Context, worker int32, fields bson.M) error {
	result, err := t.State.UpdateOne(ctx, bson.M{"_id": t.key.Of(worker), "epoch": t.epoch}, bson.A{bson.M{"$set": fields}})
	if err == nil && result.MatchedCount == 0 {
		return errReplaced
	}
	return err
}

// fence shuts out all earlier owners, and returns what they recorded.
func (t *term) fence(ctx context.Context) (durable.Job, error) {
	var writes []mongo.WriteModel
	for worker := range int32(t.Workers) {
		empty := durable.Checkpoint{JobHeader: t.header(worker + 1), Done: []string{}}
		writes = append(writes, mongo.NewUpdateOneModel().SetFilter(bson.M{"_id": empty.Key}).SetUpdate(bson.M{"$setOnInsert": empty}).SetUpsert(true))
	}
	writes = append(writes, mongo.NewUpdateManyModel().SetFilter(records(t.key, 1)).SetUpdate(bson.M{"$max": bson.M{"epoch": t.epoch}}))
	if _, err := t.State.BulkWrite(ctx, writes); err != nil {
		return durable.Job{}, err
	}
	// An owner that was replaced before this point may have made checkpoints that its
	// successor never stamped. It must not use them.
	if err := t.update(ctx, 0, bson.M{"at": "$$NOW"}); err != nil {
		return durable.Job{}, err
	}
	stored, err := t.read(ctx)
	if err == nil && stored.LastEpoch != t.epoch {
		err = errReplaced
	}
	return stored, err
}

// keep renews the claim for as long as it can, and returns why it stopped.
func (t *term) keep(ctx context.Context) error {
	for {
		if err := clock.Sleep(ctx, time.Until(t.renewed.Add(t.TTL/renewals))); err != nil {
			return err
		}
		var claim durable.Claim
		inTime, cancel := context.WithDeadline(ctx, t.renewed.Add(t.TTL))
		err := retry(inTime, isOutage, func() error {
			t.renewed = time.Now()
			renewal := bson.A{bson.M{"$set": bson.M{"expires": t.expiry()}}}
			return t.State.FindOneAndUpdate(inTime, bson.M{"_id": t.key, "epoch": t.epoch}, renewal).Decode(&claim)
		})
		cancel()
		switch {
		case errors.Is(err, mongo.ErrNoDocuments):
			return errReplaced
		case err != nil:
			return fmt.Errorf("%w, as its claim could not be renewed: %w", errLost, err)
		case claim.Suspended:
			return ErrSuspended
		}
	}
}

// release gives up the claim, if it is still j's, and records what ended the run. If it
// fails, the claim expires.
func (j *job) release(ctx context.Context, cause error) error {
	if !j.claimed {
		return nil
	}
	ctx, cancel := withGrace(ctx)
	defer cancel()
	text := ""
	if cause != nil {
		defer time.AfterFunc(grace, cancel).Stop() // a run that has failed does not wait out an outage
		text = strings.ToValidUTF8(cause.Error(), "?")
		text = strings.ToValidUTF8(text[:min(len(text), maxError)], "") // the cut may split a character
	}
	update := bson.M{"$set": bson.M{"token": "", "finished": cause == nil, "error": text}, "$unset": bson.M{"sessions": ""}}
	return retry(ctx, isOutage, func() error {
		result, err := j.State.UpdateOne(ctx, bson.M{"_id": j.key, "token": j.token}, update)
		if err == nil && result.MatchedCount == 1 {
			j.endSessions(ctx)
		}
		return err
	})
}
