package job

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/objectid/objectid/byid/job/internal/record"
)

// Before a call acts on a job, it settles the job's history: it leaves one claim, under the
// job's own key, that holds the present UUIDs and any doubt. A doubt then follows its
// collection through later renames and copies, as progress does.
//
// There may be no transactions, so records move in two writes. The first makes a copy that
// holds all the progress, with an epoch below the original's, which therefore still counts.
// The second deletes the original or gives it to another collection, unless it has changed.
// Whoever deletes a copy first changes the original, so the two are never both lost.

// errAgain means that a step was taken, after which the records have to be read again.
var errAgain = fmt.Errorf("%w, again and again", errRaced)

// maxSteps is more than it takes to settle a history that nobody else is changing.
const maxSteps = 8

// withHistory calls f with the job's history, which is settled unless it has an owner.
// It reads that again if f has to be repeated.
func (j *job) withHistory(ctx context.Context, f func(history) error) error {
	return retry(ctx, isOutage, func() error {
		for range maxSteps {
			h, err := j.lookUp(ctx)
			if err == nil {
				err = j.settle(ctx, h)
			}
			if err == nil {
				err = f(h)
			}
			if !errors.Is(err, errAgain) {
				return err
			}
		}
		return errAgain
	})
}

// settle returns nil if h needs no change, and otherwise takes one step and returns errAgain.
func (j *job) settle(ctx context.Context, h history) (err error) {
	_, held := h.owner()
	dead := slices.IndexFunc(h.all(), h.owned)
	switch {
	case held:
		return nil
	case dead >= 0:
		err = j.evict(ctx, h.all()[dead])
	case !h.exists:
		return nil
	case h.latest.Version != 0 && !h.isSettled():
		err = j.adopt(ctx, h, h.latest, h.replaced)
	case len(h.others) > 0:
		err = j.discard(ctx, h, h.others...)
	case slices.ContainsFunc(h.strays, isNamed):
		// A new collection of that name must not find it, and take it for its own.
		err = j.setAside(ctx, h.strays[slices.IndexFunc(h.strays, isNamed)])
	default:
		return nil
	}
	return cmp.Or(err, errAgain)
}

func (h history) isSettled() bool {
	c := h.latest
	return c.Key == h.key && len(h.others) == 0 && c.Replaced == h.replaced && !differ(c.UUID, h.uuid) && !h.copied(c)
}

// evict takes a claim from an owner whose time has run out, ends that owner's transactions,
// and releases the claim. If it is cut short, the claim still looks expired.
func (j *job) evict(ctx context.Context, c record.Job) error {
	epoch, token := c.LastEpoch+1, rand.Text()
	if err := j.change(ctx, unchanged(c.Claim), bson.M{"$set": bson.M{"epoch": epoch, "token": token, "expires": c.Now}}); err != nil {
		return err
	}
	j.killSessions(ctx, c.Sessions)
	if _, err := j.State.UpdateMany(ctx, records(c.Key, 1), stamp(epoch)); err != nil {
		return err
	}
	return j.change(ctx, bson.M{"_id": c.Key, "token": token}, bson.M{"$set": bson.M{"token": ""}, "$unset": bson.M{"sessions": ""}})
}

// adopt makes c the collection's only records, with the given doubt or none.
func (j *job) adopt(ctx context.Context, h history, c record.Job, replaced string) error {
	if differ(c.UUID, h.uuid) {
		if err := j.leave(ctx, h, c); err != nil {
			return err
		}
	}
	before := unchanged(c.Claim)
	c.LastEpoch++
	c.Epoch, c.Token, c.Sessions, c.Replaced = c.LastEpoch, "", nil, replaced
	c.Contested = replaced != "" && len(h.strays) > 0
	c.UUID, c.StateUUID = cmp.Or(h.uuid, c.UUID), cmp.Or(h.stateUUID, c.StateUUID)
	if c.Key.DB == j.key.DB { // Under another key, the old home is what shows whose it is.
		c.Home = h.home
	}
	if err := j.replace(ctx, before, c.Claim); err != nil {
		return err
	}
	if err := j.discard(ctx, h, h.others...); err != nil || c.Key == j.key {
		return err
	}
	moved := fold(c)
	moved.Key, moved.Home = j.key, h.home
	if err := j.insert(ctx, moved); err != nil {
		return err
	}
	return j.remove(ctx, c)
}

// discard deletes records that the collection has no more use for.
func (j *job) discard(ctx context.Context, h history, stored ...record.Job) error {
	for _, c := range stored {
		if err := j.leave(ctx, h, c); err != nil {
			return err
		}
		if err := j.remove(ctx, c); err != nil {
			return err
		}
	}
	return nil
}

// leave copies c for its own collection, if that lives on under another name.
func (j *job) leave(ctx context.Context, h history, c record.Job) error {
	name := h.livesOn(c)
	if name == "" {
		return nil
	}
	return j.copyTo(ctx, c, name, name+spareSuffix(c))
}

// setAside moves c to a key that is not the name of a collection.
func (j *job) setAside(ctx context.Context, c record.Job) error {
	if err := j.copyTo(ctx, c, c.Key.Collection+spareSuffix(c)); err != nil {
		return err
	}
	return j.remove(ctx, c)
}

// copyTo copies c under the first of names whose key is free, or holds an older copy of c.
// The last name must be one that only c can have. So if every key is taken, that one already
// holds a copy at least as new, and there is nothing to do.
func (j *job) copyTo(ctx context.Context, c record.Job, names ...string) error {
	// If the claim is still there, its checkpoints were not being deleted while they were read.
	if _, err := j.reread(ctx, c); err != nil {
		return err
	}
	claim := fold(c)
	for _, claim.Key.Collection = range names {
		earlier := bson.M{"_id": claim.Key, "uuid": c.UUID, "epoch": bson.M{"$lt": c.Epoch}}
		if _, err := j.State.ReplaceOne(ctx, earlier, claim, options.Replace().SetUpsert(true)); !mongo.IsDuplicateKeyError(err) {
			return err
		}
	}
	return nil
}

// fold returns a copy of c's claim that holds the progress of its checkpoints too.
func fold(c record.Job) record.Claim {
	claim := c.Claim
	claim.Epoch, claim.Generation, claim.Token, claim.Sessions = c.Epoch-1, nextEpoch(c), "", nil
	claim.Inherited = &record.Inheritance{Done: union(c.Done).texts(), Documents: c.Count()}
	return claim
}

// spareSuffix is added to a collection's name to make a key for c that no other records have.
func spareSuffix(c record.Job) string { return "~" + c.UUID }

// collectionOf returns the name of the collection that c was last known to be for.
func collectionOf(c record.Job) string { return strings.TrimSuffix(c.Key.Collection, spareSuffix(c)) }

// isNamed reports whether c has not been set aside.
func isNamed(c record.Job) bool { return collectionOf(c) == c.Key.Collection }
