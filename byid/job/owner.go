package job

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/objectid/objectid/internal/backoff"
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

// errLost means that the job has to be taken again.
var errLost = errors.New("the claim on the job could not be renewed")

const (
	renewals = 6               // in each TTL
	lookGap  = time.Second / 5 // between looks at another owner's claim
)

// records returns the filter for the job's records from the given worker's on.
func (j *job) records(from int32) bson.M {
	return bson.M{"_id": bson.M{"$gte": j.key.Of(from), "$lte": j.key.Of(math.MaxInt32)}}
}

// read returns the job's records, which are the zero Job if there are none.
func (j *job) read(ctx context.Context) (durable.Job, error) {
	jobs, err := durable.ReadJobs(ctx, j.State, j.records(0))
	if err != nil || len(jobs) == 0 {
		return durable.Job{}, err
	}
	if other := jobs[0].Key; other != j.key {
		return durable.Job{}, fmt.Errorf("the collation of Spec.State makes it the same job as %q on %q", other.Name, other.Collection)
	}
	return jobs[0], jobs[0].Err
}

func errRunning(c durable.Claim) error {
	return fmt.Errorf("%w, on host %q with PID %d", ErrRunning, c.Host, c.PID)
}

// take waits until the job has no other owner, and claims it.
func (j *job) take(ctx context.Context) (t *term, err error) {
	var seen durable.Job
	for {
		err := retry(ctx, isOutage, func() error {
			stored, err := j.read(ctx)
			if err != nil {
				return err
			}
			if !stored.Held() || stored.Token == j.token {
				t, err = j.claim(ctx, stored)
				return err
			}
			if stored.Epoch == seen.Epoch && !stored.Expires.Equal(seen.Expires) {
				return errRunning(stored.Claim)
			}
			seen = stored
			return nil
		})
		j.mayRestart = false
		if t != nil || err != nil {
			return t, err
		}
		if err := clock.Sleep(ctx, backoff.Jitter(lookGap)); err != nil {
			return nil, err
		}
	}
}

// unchanged returns the filter that matches c unless it has been taken or renewed.
func unchanged(c durable.Claim) bson.M {
	return bson.M{"_id": c.Key, "v": c.Version, "epoch": c.Epoch, "expires": c.Expires}
}

// expiry is an expression for one TTL from now, on the server's clock.
func (j *job) expiry() bson.M { return bson.M{"$add": bson.A{"$$NOW", j.TTL.Milliseconds()}} }

// claim replaces the stored claim with j's own. It returns nil if another did so first.
func (j *job) claim(ctx context.Context, stored durable.Job) (*term, error) {
	t := &term{job: j, renewed: time.Now()}
	// The time keeps an epoch from coming again after Forget, which leaves no record of it.
	t.epoch, t.generation = max(stored.LastEpoch+1, t.renewed.UnixMilli()), stored.Generation
	if stored.Version == 0 || stored.Finished && j.mayRestart {
		t.generation = t.epoch
	} else if stored.Filter != j.digest {
		return nil, ErrChanged
	}
	host, _ := os.Hostname() // only for people to read
	claim := durable.Claim{JobHeader: t.header(0), Filter: j.digest, Token: j.token, Host: host, PID: int64(os.Getpid())}
	stored.Key, j.claimed = j.key, true
	result, err := j.State.UpdateOne(ctx, unchanged(stored.Claim), bson.A{
		bson.M{"$replaceWith": bson.M{"$literal": claim}},
		bson.M{"$set": bson.M{"at": "$$NOW", "expires": j.expiry()}},
	}, options.UpdateOne().SetUpsert(stored.Version == 0))
	if mongo.IsDuplicateKeyError(err) || err == nil && result.MatchedCount+result.UpsertedCount == 0 {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return t, nil
}

func (t *term) header(worker int32) durable.JobHeader {
	return durable.JobHeader{Key: t.key.Of(worker), Version: durable.JobVersion, Epoch: t.epoch, Generation: t.generation}
}

// update sets fields of the claim or a checkpoint, unless another owner has taken it.
func (t *term) update(ctx context.Context, worker int32, fields bson.M) error {
	result, err := t.State.UpdateOne(ctx, bson.M{"_id": t.key.Of(worker), "epoch": t.epoch}, bson.A{bson.M{"$set": fields}})
	if err == nil && result.MatchedCount == 0 {
		return errLost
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
	writes = append(writes, mongo.NewUpdateManyModel().SetFilter(t.records(1)).SetUpdate(bson.M{"$max": bson.M{"epoch": t.epoch}}))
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
		err = errLost
	}
	return stored, err
}

// keep renews the claim until ctx ends or a renewal comes too late.
func (t *term) keep(ctx context.Context) {
	for clock.Sleep(ctx, time.Until(t.renewed.Add(t.TTL/renewals))) == nil {
		inTime, cancel := context.WithDeadline(ctx, t.renewed.Add(t.TTL))
		err := retry(inTime, isOutage, func() error {
			t.renewed = time.Now()
			return t.update(inTime, 0, bson.M{"expires": t.expiry()})
		})
		cancel()
		if err != nil {
			return
		}
	}
}

// release gives up the claim, if it is still j's.
func (j *job) release(ctx context.Context, finished bool) error {
	return retry(ctx, isOutage, func() error {
		_, err := j.State.UpdateOne(ctx, bson.M{"_id": j.key, "token": j.token}, bson.M{"$set": bson.M{"token": "", "finished": finished}})
		return err
	})
}

// forget deletes the claim, and with it the generation that the checkpoints belong
// to. Deleting those afterwards only tidies up.
func (j *job) forget(ctx context.Context) error {
	stored, err := j.read(ctx)
	if err != nil {
		return err
	}
	if stored.Held() {
		return errRunning(stored.Claim)
	}
	result, err := j.State.DeleteOne(ctx, unchanged(stored.Claim))
	if err != nil {
		return err
	}
	if stored.Version != 0 && result.DeletedCount == 0 {
		return j.forget(ctx) // it has changed since it was read
	}
	old := j.records(1)
	old["epoch"] = bson.M{"$lte": stored.LastEpoch}
	_, err = j.State.DeleteMany(ctx, old)
	return err
}
