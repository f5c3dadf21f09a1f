package job

import (
	"cmp"
	"context"
	"encoding/hex"
	"fmt"
	"math"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/internal/durable"
)

// A job's records are keyed by the names of its database and collection, which can
// change under it. So a claim also holds the collection's UUID, which a rename keeps, and
// the database that it was written in, which gives a copy away.
//
// A run that finds its progress under other names writes it into its own claim, in one
// step. Before any batch, it moves that to a checkpoint and deletes the old records. So
// they never come back, and a run whose claim is up to date need not search for others.

// A history is what State holds about a job, under all its names.
type history struct {
	uuid   string // the collection's; empty for a view, or if the user may not see it
	exists bool   // the collection does

	own    durable.Job   // under the job's present key; its Version is 0 if there is no claim
	former []durable.Job // under other keys
	latest durable.Job   // the one of all these that counts
}

// records returns the filter for a job's records from the given worker's on.
func records(key durable.JobKey, from int32) bson.M {
	return bson.M{"_id": bson.M{"$gte": key.Of(from), "$lte": key.Of(math.MaxInt32)}}
}

// read returns the records under the job's own key.
func (j *job) read(ctx context.Context) (stored durable.Job, err error) {
	jobs, err := durable.ReadJobs(ctx, j.State, records(j.key, 0))
	if err != nil || len(jobs) == 0 {
		stored.Key = j.key
		return stored, err
	}
	if other := jobs[0].Key; other != j.key {
		return stored, fmt.Errorf("the collation of Spec.State makes it the same job as %q on %q", other.Name, other.Collection)
	}
	return jobs[0], jobs[0].Err
}

// identify reports whether the collection exists, and if asked to, its UUID. Only that
// takes the right to list collections.
func (j *job) identify(ctx context.Context, withUUID bool) (uuid string, exists bool, err error) {
	opts := options.ListCollections().SetNameOnly(!withUUID).SetAuthorizedCollections(true)
	cursor, err := j.coll.Database().ListCollections(ctx, bson.M{"name": j.coll.Name()}, opts)
	if err != nil {
		return "", false, err
	}
	defer cursor.Close(ctx)
	if !cursor.Next(ctx) {
		return "", false, cursor.Err()
	}
	_, data, _ := cursor.Current.Lookup("info", "uuid").BinaryOK()
	return hex.EncodeToString(data), true, nil
}

// lookUp returns the job's history.
func (j *job) lookUp(ctx context.Context) (h history, err error) {
	if h.uuid, h.exists, err = j.identify(ctx, true); err != nil && !isOutage(err) {
		h.uuid, h.exists, err = j.identify(ctx, false)
	}
	if err != nil {
		return h, err
	}
	if h.own, err = j.read(ctx); err != nil {
		return h, err
	}
	h.latest = h.own
	if h.own.UUID == h.uuid && h.own.Home == j.State.Database().Name() && h.own.Inherited == nil {
		return h, nil
	}
	if h.former, err = j.readFormer(ctx, h.uuid); err != nil || len(h.former) == 0 {
		return h, err
	}
	all := append([]durable.Job{h.own}, h.former...)
	// A claim with this UUID rules out those with another: that collection was replaced.
	known := h.uuid != "" && slices.ContainsFunc(all, func(c durable.Job) bool { return c.UUID == h.uuid })
	all = slices.DeleteFunc(all, func(c durable.Job) bool { return known && c.UUID != "" && c.UUID != h.uuid })
	h.latest = slices.MaxFunc(all, func(a, b durable.Job) int { return cmp.Compare(a.Epoch, b.Epoch) })
	return h, nil
}

// readFormer returns the job's records from before a rename or a copy.
func (j *job) readFormer(ctx context.Context, uuid string) (former []durable.Job, err error) {
	filter := bson.M{"_id.name": j.Name}
	if j.State.Database().Name() != j.key.DB { // so the records are not copied with the data
		filter["_id.db"] = j.key.DB
	}
	jobs, err := durable.ReadJobs(ctx, j.State, filter)
	for _, c := range jobs {
		// A claim that was written beside its data, and is now here, came with that data.
		sameDatabase := c.Key.DB == j.key.DB || c.Key.DB == c.Home
		sameCollection := c.Key.Collection == j.key.Collection || uuid != "" && c.UUID == uuid
		if c.Key != j.key && c.Key.Name == j.Name && sameDatabase && sameCollection {
			former, err = append(former, c), cmp.Or(err, c.Err)
		}
	}
	return former, err
}

// owner returns the claim of an owner whose time has not run out, if there is one. The
// owner in a copied claim works on the original.
func (h history) owner() (durable.Claim, bool) {
	for _, c := range append([]durable.Job{h.own}, h.former...) {
		if c.Held() && c.Key.DB == h.own.Key.DB {
			return c.Claim, true
		}
	}
	return durable.Claim{}, false
}

// orphans returns the sessions to kill on replacing the job's own claim. Those in a claim
// that was restored from a backup may since have been lent to the application.
func (h history) orphans() []bson.Raw {
	if h.own.Token == "" || h.own.UUID != h.uuid {
		return nil
	}
	return h.own.Sessions
}

// inherit makes stored's inheritance a checkpoint, and deletes the records that it came from.
func (t *term) inherit(ctx context.Context, stored durable.Job) error {
	return retry(ctx, isOutage, func() error {
		if err := t.save(ctx, 1, objectid.Range{}, stored.Documents[1]); err != nil {
			return err
		}
		for _, c := range t.former {
			if err := t.drop(ctx, c, 0); err != nil {
				return err
			}
		}
		return t.update(ctx, 0, bson.M{"inherited": "$$REMOVE"})
	})
}

// drop deletes stored's records from the given worker's on, but none that a later owner has taken.
func (j *job) drop(ctx context.Context, stored durable.Job, from int32) error {
	filter := records(stored.Key, from)
	filter["epoch"] = bson.M{"$lte": stored.LastEpoch}
	_, err := j.State.DeleteMany(ctx, filter)
	return err
}
