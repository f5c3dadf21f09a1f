package job

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/byid/job/internal/record"
	"github.com/objectid/objectid/internal/clock"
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

	errOusted = fmt.Errorf("%w, as its records were taken over or deleted", errLost)
	errGone   = fmt.Errorf("%w, as its collection was dropped, renamed or replaced", errLost)

	// errRaced means that the records have to be read again.
	errRaced = errors.New("the job's claim changed between reading and writing it")
)

const (
	renewals = 6       // in each TTL
	maxError = 1 << 10 // bytes of a run's error that are recorded
)

// claim makes j the owner of a job that has none.
func (j *job) claim(ctx context.Context, h history, r objectid.Range) (*term, error) {
	anew, covers, err := j.compare(h, r)
	if err != nil {
		return nil, err
	}
	t := &term{job: j, epoch: nextEpoch(h.current), renewed: time.Now()}
	claim := t.newClaim(h, anew, covers)
	if claim.Sessions, err = j.startSessions(); err != nil {
		return nil, err
	}
	j.claimed = true
	result, err := j.State.UpdateOne(ctx, unchanged(h.current.Claim), bson.A{
		bson.M{"$replaceWith": bson.M{"$literal": claim}},
		bson.M{"$set": bson.M{"at": "$$NOW", "expires": j.expiry()}},
	})
	if err != nil {
		return nil, err
	}
	if result.MatchedCount == 0 {
		j.endSessions(ctx)
		return nil, errRaced
	}
	j.joined, j.lastLook = true, &claim
	return t, nil
}

// evict takes a claim from an owner whose time has run out, ends that owner's transactions,
// and releases the claim. If it is cut short, the claim still looks expired.
func (j *job) evict(ctx context.Context, c record.Job) error {
	epoch, token := c.LastEpoch+1, rand.Text()
	if err := j.change(ctx, unchanged(c.Claim), bson.M{"$set": bson.M{"epoch": epoch, "token": token, "expires": c.Now}}); err != nil {
		return err
	}
	j.Logger.WarnContext(ctx, "taking over from an owner whose time has run out", "host", c.Host, "pid", c.PID)
	j.killSessions(ctx, c.Sessions)
	if _, err := j.State.UpdateMany(ctx, records(c.Key, 1), stamp(epoch)); err != nil {
		return err
	}
	return j.change(ctx, bson.M{"_id": c.Key, "token": token}, bson.M{"$set": bson.M{"token": ""}, "$unset": bson.M{"sessions": ""}})
}

// nextEpoch returns an epoch above all of stored's. The time keeps one from coming again
// after Forget, which leaves no record of it.
func nextEpoch(stored record.Job) int64 { return max(stored.LastEpoch+1, time.Now().UnixMilli()) }

// unchanged returns the filter that matches c unless it has been taken, renewed,
// released, moved or suspended.
func unchanged(c record.Claim) bson.M {
	return bson.M{
		"_id": c.Key, "v": c.Version, "epoch": c.Epoch, "generation": c.Generation, "expires": c.Expires, "token": c.Token,
		"suspended": bson.M{"$ne": !c.Suspended},
	}
}

// expiry is an expression for one TTL from now, on the server's clock.
func (j *job) expiry() bson.M { return bson.M{"$add": bson.A{"$$NOW", j.TTL.Milliseconds()}} }

// newClaim returns t's claim, with what it keeps of h, and sets t's generation.
func (t *term) newClaim(h history, anew bool, covers objectid.Range) record.Claim {
	host, _ := os.Hostname() // only for people to read
	last := h.current
	c := record.Claim{
		Filter: t.digest, Outline: t.outline, Token: t.token, Host: host, PID: int64(os.Getpid()), Error: last.Error,
		UUID: cmp.Or(h.UUID, last.UUID), StateUUID: cmp.Or(h.stateUUID, last.StateUUID), Home: h.home,
	}
	if t.follows { // It never succeeds, which is what clears another job's error.
		c.Error = ""
	}
	if !covers.IsEmpty() {
		c.Range = covers.String()
	}
	t.generation = t.epoch
	if !anew {
		t.generation, c.Filter, c.Total, c.Inherited = last.Generation, last.Filter, last.Total, last.Inherited
	}
	c.Header = t.header(0)
	return c
}

func (t *term) header(worker int32) record.Header {
	return record.Header{Key: t.key.Of(worker), Version: record.Version, Epoch: t.epoch, Generation: t.generation}
}

// update sets fields of the claim or a checkpoint, unless another owner has taken it.
func (t *term) update(ctx context.Context, worker int32, fields bson.M) error {
	result, err := t.State.UpdateOne(ctx, bson.M{"_id": t.key.Of(worker), "epoch": t.epoch}, bson.A{bson.M{"$set": fields}})
	if err == nil && result.MatchedCount == 0 {
		return errOusted
	}
	return err
}

// fence shuts out all earlier owners, and returns what they recorded.
func (t *term) fence(ctx context.Context) (record.Job, error) {
	var writes []mongo.WriteModel
	for worker := range int32(t.Workers) {
		empty := record.Checkpoint{Header: t.header(worker + 1), Done: []string{}}
		writes = append(writes, mongo.NewUpdateOneModel().SetFilter(bson.M{"_id": empty.Key}).SetUpdate(bson.M{"$setOnInsert": empty}).SetUpsert(true))
	}
	writes = append(writes, mongo.NewUpdateManyModel().SetFilter(records(t.key, 1)).SetUpdate(stamp(t.epoch)))
	if _, err := t.State.BulkWrite(ctx, writes); err != nil {
		return record.Job{}, err
	}
	// An owner that was replaced before this point may have made checkpoints that its
	// successor never stamped. It must not use them.
	if err := t.update(ctx, 0, bson.M{"at": "$$NOW"}); err != nil {
		return record.Job{}, err
	}
	stored, err := t.read(ctx, t.key)
	if err == nil && stored.LastEpoch != t.epoch {
		err = errOusted
	}
	return stored, err
}

// renew renews the claim for as long as it can, and returns why it stopped. It calls stop
// when the job is suspended.
func (t *term) renew(ctx context.Context, stop func(error)) error {
	for {
		if err := clock.Sleep(ctx, time.Until(t.renewed.Add(t.TTL/renewals))); err != nil {
			return err
		}
		var claim record.Claim
		inTime, cancel := context.WithDeadline(ctx, t.renewed.Add(t.TTL))
		err := retry(inTime, isOutage, func() error {
			t.renewed = time.Now()
			renewal := bson.A{bson.M{"$set": bson.M{"expires": t.expiry()}}}
			return t.State.FindOneAndUpdate(inTime, bson.M{"_id": t.key, "epoch": t.epoch}, renewal).Decode(&claim)
		})
		cancel()
		switch {
		case errors.Is(err, mongo.ErrNoDocuments):
			return errOusted
		case err != nil:
			return fmt.Errorf("%w, as its claim could not be renewed: %w", errLost, err)
		case claim.Suspended && t.Idempotent:
			stop(ErrSuspended) // Nothing can undo do's writes, so the claim shows that it is at work until it returns.
		case claim.Suspended:
			return ErrSuspended
		}
	}
}

// release gives up the claim, if it is still j's, and records what ended the run. If it
// fails, the claim expires. Failed tells those who stand by not to take over.
func (j *job) release(ctx context.Context, cause error, failed bool) error {
	if !j.claimed {
		return nil
	}
	ctx, cancel := clock.WithGrace(ctx, grace)
	defer cancel()
	text := ""
	if cause != nil {
		defer time.AfterFunc(grace, cancel).Stop() // a run that has failed does not wait out an outage
		text = strings.ToValidUTF8(cause.Error(), "?")
		text = strings.ToValidUTF8(text[:min(len(text), maxError)], "") // the cut may split a character
	}
	update := bson.M{"$set": bson.M{"token": "", "finished": cause == nil, "failed": failed, "error": text}, "$unset": bson.M{"sessions": ""}}
	return retry(ctx, isOutage, func() error {
		result, err := j.State.UpdateOne(ctx, bson.M{"_id": j.key, "token": j.token}, update)
		if err == nil && result.MatchedCount == 1 {
			j.endSessions(ctx)
		}
		return err
	})
}
