package job

import (
	"context"
	"fmt"
	"math"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/objectid/objectid/byid/job/internal/record"
)

// records returns the filter for a job's records from the given worker's on.
func records(key record.Key, from int32) bson.M {
	return bson.M{"_id": bson.M{"$gte": key.Of(from), "$lte": key.Of(math.MaxInt32)}}
}

// read returns the records under key. If there is no claim, their Version is 0.
func (j *job) read(ctx context.Context, key record.Key) (stored record.Job, err error) {
	jobs, err := record.Read(ctx, j.State, records(key, 0))
	if err != nil || len(jobs) == 0 {
		stored.Key = key
		return stored, err
	}
	if other := jobs[0].Key; other != key {
		return stored, fmt.Errorf("the collation of Spec.State makes it the same job as %q on %q", other.Name, other.Collection)
	}
	return jobs[0], jobs[0].Err
}

// reread returns all the records of c's claim, or errRaced if that has been replaced.
func (j *job) reread(ctx context.Context, c record.Job) (record.Job, error) {
	stored, err := j.read(ctx, c.Key)
	if err == nil && (stored.Epoch != c.Epoch || stored.Generation != c.Generation) {
		err = errRaced
	}
	return stored, err
}

// search returns the claims of the job's name, without their checkpoints. It leaves out those
// that were written in this State for other collections.
func (j *job) search(ctx context.Context, h history) ([]record.Job, error) {
	filter := bson.M{"_id.name": j.Name, "_id.worker": 0}
	if h.home != j.key.DB { // so the records are not copied with the data
		filter["_id.db"] = j.key.DB
	}
	if h.UUID != "" {
		filter["$or"] = bson.A{bson.M{"stateUuid": h.stateUUID, "uuid": h.UUID}, bson.M{"stateUuid": bson.M{"$ne": h.stateUUID}}}
	}
	return record.Read(ctx, j.State, filter)
}

// prepareState reads the job's own records, to join any run that is under way. Before a job's
// first run, it also gives State the index that search needs.
func (j *job) prepareState(ctx context.Context) error {
	own, err := j.read(ctx, j.key)
	if own.UUID == j.found.UUID {
		j.join(own)
	}
	if err != nil || own.StateUUID != "" {
		return err
	}
	index := mongo.IndexModel{
		Keys:    bson.D{{Key: "_id.name", Value: 1}, {Key: "_id.db", Value: 1}, {Key: "stateUuid", Value: 1}, {Key: "uuid", Value: 1}},
		Options: options.Index().SetName("claims").SetPartialFilterExpression(bson.M{"_id.worker": 0}),
	}
	opts := options.CreateIndexes()
	if !j.server.IsStandalone() && j.State.Database().Client() == j.coll.Database().Client() {
		opts.SetCommitQuorumMajority() // The default waits for a member that is down.
	}
	ctx, cancel := context.WithTimeout(ctx, grace)
	defer cancel()
	_, _ = j.State.Indexes().CreateOne(ctx, index, opts) // It only saves time, and the user may lack the right.
	return nil
}

// change updates the claim that filter matches, or returns errRaced.
func (j *job) change(ctx context.Context, filter, update bson.M) error {
	result, err := j.State.UpdateOne(ctx, filter, update)
	if err == nil && result.MatchedCount == 0 {
		return errRaced
	}
	return err
}

// replace puts c in place of the claim that filter matches, or returns errRaced.
func (j *job) replace(ctx context.Context, filter bson.M, c record.Claim) error {
	result, err := j.State.ReplaceOne(ctx, filter, c)
	if err == nil && result.MatchedCount == 0 {
		return errRaced
	}
	return err
}

// insert adds a claim, or returns errRaced if there is one.
func (j *job) insert(ctx context.Context, c record.Claim) error {
	_, err := j.State.InsertOne(ctx, c)
	if mongo.IsDuplicateKeyError(err) {
		return fmt.Errorf("%w: %w", errRaced, err)
	}
	return err
}

// insertBlank records that the collection has no progress.
func (j *job) insertBlank(ctx context.Context, h history) error {
	header := record.Header{Key: j.key, Version: record.Version, Epoch: nextEpoch(record.Job{})}
	return j.insert(ctx, record.Claim{Header: header, UUID: h.UUID, StateUUID: h.stateUUID, Home: h.home})
}

// stamp returns the update that shuts every owner before the given epoch out of a checkpoint.
func stamp(epoch int64) bson.M { return bson.M{"$max": bson.M{"epoch": epoch}} }

// remove deletes c's claim, unless it has changed, and with it the generation that the
// checkpoints belong to. Then it deletes those, but none that a later owner has taken.
func (j *job) remove(ctx context.Context, c record.Job) error {
	result, err := j.State.DeleteOne(ctx, unchanged(c.Claim))
	if err != nil {
		return err
	}
	if result.DeletedCount == 0 {
		return errRaced
	}
	checkpoints := records(c.Key, 1)
	checkpoints["epoch"] = bson.M{"$lte": c.LastEpoch}
	_, err = j.State.DeleteMany(ctx, checkpoints)
	return err
}
