package job

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/objectid/objectid/byid/job/internal/record"
)

// This file settles a job's history, of which history.go has an overview. Records have to move to
// the key of their collection's present name, since a later copy knows them only by that. A doubt
// is stored with them, so that it too follows its collection through renames and copies.
//
// There may be no transactions, so records move in two writes. The first makes a copy that
// holds all the progress, with an epoch below the original's, which therefore still counts.
// The second deletes the original or gives it to another collection, unless it has changed.
// Whoever deletes a copy first changes the original, so the two are never both lost.

// maxSteps is more than it takes to settle a history that nobody else is changing.
const maxSteps = 8

// settle returns the job's history, which is settled unless it has an owner.
func (j *job) settle(ctx context.Context) (history, error) {
	for range maxSteps {
		h, err := j.lookUp(ctx)
		if err != nil {
			return h, err
		}
		changed, err := j.settleStep(ctx, h)
		if err != nil || !changed {
			return h, err
		}
	}
	return history{}, errRaced
}

// settleStep makes the first change that h needs, and reports whether there was one.
func (j *job) settleStep(ctx context.Context, h history) (changed bool, err error) {
	_, held := h.owner()
	dead := slices.IndexFunc(h.all(), h.isOwned)
	named := slices.IndexFunc(h.orphans, func(c record.Job) bool { return collectionOf(c) == c.Key.Collection })
	switch {
	case held:
		return false, nil
	case dead >= 0:
		return true, j.evict(ctx, h.all()[dead])
	case !h.Exists:
		return false, nil
	case h.current.Version != 0 && !h.isSettled():
		return true, j.makeCurrent(ctx, h, h.current, h.doubt)
	case len(h.superseded) > 0:
		return true, j.discard(ctx, h, h.superseded...)
	case named >= 0: // A new collection of that name must not find the orphan, and take it for its own.
		return true, j.moveToSpareKey(ctx, h.orphans[named])
	}
	return false, nil
}

func (h history) isSettled() bool {
	c := h.current
	return c.Key == h.key && len(h.superseded) == 0 && c.Replaced == h.doubt && !differ(c.UUID, h.UUID) && !h.wasCopied(c)
}

// makeCurrent makes c the collection's only records, with the given doubt or none. It gives c the
// present UUIDs, discards the superseded records, and moves c to the job's own key.
func (j *job) makeCurrent(ctx context.Context, h history, c record.Job, doubt string) error {
	if differ(c.UUID, h.UUID) {
		if err := j.copyForRenamed(ctx, h, c); err != nil {
			return err
		}
	}
	before := unchanged(c.Claim)
	c.LastEpoch++
	c.Epoch, c.Token, c.Sessions, c.Replaced = c.LastEpoch, "", nil, doubt
	c.Contested = doubt != "" && len(h.orphans) > 0
	c.UUID, c.StateUUID = cmp.Or(h.UUID, c.UUID), cmp.Or(h.stateUUID, c.StateUUID)
	if c.Key.DB == j.key.DB { // Under another key, the old home is what shows whose it is.
		c.Home = h.home
	}
	if err := j.replace(ctx, before, c.Claim); err != nil {
		return err
	}
	if err := j.discard(ctx, h, h.superseded...); err != nil || c.Key == j.key {
		return err
	}
	moved := claimWithProgress(c)
	moved.Key, moved.Home = j.key, h.home
	if err := j.insert(ctx, moved); err != nil {
		return err
	}
	return j.remove(ctx, c)
}

// discard deletes records that the collection has no more use for.
func (j *job) discard(ctx context.Context, h history, stored ...record.Job) error {
	for _, c := range stored {
		if err := j.copyForRenamed(ctx, h, c); err != nil {
			return err
		}
		if err := j.remove(ctx, c); err != nil {
			return err
		}
	}
	return nil
}

// copyForRenamed gives the collection that c was made on a copy of c, if it now has another name.
func (j *job) copyForRenamed(ctx context.Context, h history, c record.Job) error {
	name := h.renamedTo(c)
	if name == "" {
		return nil
	}
	return j.copyTo(ctx, c, name, name+spareSuffix(c))
}

// moveToSpareKey moves c to a key that is not the name of a collection.
func (j *job) moveToSpareKey(ctx context.Context, c record.Job) error {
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
	claim := claimWithProgress(c)
	for _, name := range names {
		claim.Key.Collection = name
		earlier := bson.M{"_id": claim.Key, "uuid": c.UUID, "epoch": bson.M{"$lt": c.Epoch}}
		_, err := j.State.ReplaceOne(ctx, earlier, claim, options.Replace().SetUpsert(true))
		if !mongo.IsDuplicateKeyError(err) {
			return err
		}
	}
	return nil
}

// claimWithProgress returns a copy of c's claim that holds the progress of its checkpoints too,
// so that one write can put all of it under another key.
func claimWithProgress(c record.Job) record.Claim {
	claim := c.Claim
	claim.Epoch, claim.Generation, claim.Token, claim.Sessions = c.Epoch-1, nextEpoch(c), "", nil
	claim.Inherited = &record.Inheritance{Done: union(c.Done).texts(), Documents: c.Count(), Cursor: c.Cursor}
	return claim
}

// spareSuffix is added to a collection's name to make a key for c that no other records have.
func spareSuffix(c record.Job) string { return "~" + c.UUID }

// collectionOf returns the name of the collection that c was last known to be for.
func collectionOf(c record.Job) string { return strings.TrimSuffix(c.Key.Collection, spareSuffix(c)) }
