// Package record holds the stored format of a job, which docs/formats.md describes.
package record

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/objectid/objectid/byid/internal/feedcursor"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/internal/durable"
	"github.com/objectid/objectid/internal/invalid"
)

// Version is the format's version.
const Version = 1

// A Key is the _id of a job's record. MongoDB compares its fields in order, so
// the records of one job are neighbours in the index.
type Key struct {
	DB         string `bson:"db"`
	Collection string `bson:"collection"`
	Name       string `bson:"name"`
	Worker     int32  `bson:"worker"` // 0 for the Claim, and from 1 for checkpoints
}

// Of returns the key of a worker's checkpoint in k's job.
func (k Key) Of(worker int32) Key {
	k.Worker = worker
	return k
}

// A Header begins both kinds of record.
type Header struct {
	Key        Key       `bson:"_id"`
	Version    int32     `bson:"v"`
	Epoch      int64     `bson:"epoch"`      // that of the only owner who may write the record
	Generation int64     `bson:"generation"` // the epoch at which the job last started anew
	At         time.Time `bson:"at"`         // when the owner began, or the checkpoint was last written
}

// A Claim says who owns a job.
type Claim struct {
	Header   `bson:",inline"`
	Filter   string    `bson:"filter"`   // its digest.Value
	Finished bool      `bson:"finished"` // the last run covered its range
	Token    string    `bson:"token"`    // tells one call of Run from another; empty once released
	Host     string    `bson:"host"`
	PID      int64     `bson:"pid"`
	Expires  time.Time `bson:"expires"`

	// The rest is optional.
	Outline   string       `bson:"outline,omitempty"`   // the SHA-256 of the filter's outline, in hex
	Range     string       `bson:"range,omitempty"`     // the IDs that a job without Repeat is for
	UUID      string       `bson:"uuid,omitempty"`      // the collection's, in hex
	StateUUID string       `bson:"stateUuid,omitempty"` // that of the collection which the record was written in
	Home      string       `bson:"home,omitempty"`      // the database that the record was written in
	Replaced  string       `bson:"replaced,omitempty"`  // why the progress is in doubt, until that is answered
	Contested bool         `bson:"contested,omitempty"` // other records may hold the right progress instead
	Sessions  []bson.Raw   `bson:"sessions,omitempty"`  // the IDs of those that hold the owner's transactions
	Suspended bool         `bson:"suspended,omitempty"`
	Total     int64        `bson:"total,omitempty"`
	Error     string       `bson:"error,omitempty"`  // what ended the last run
	Failed    bool         `bson:"failed,omitempty"` // that was a failure, and not a cancellation or a suspension
	Inherited *Inheritance `bson:"inherited,omitempty"`
}

// Blank reports whether no run has had c, as is true of the zero Claim too.
func (c Claim) Blank() bool { return c.Filter == "" }

// FollowPrefix begins both digests of a job that follows, so that no other job's filter matches them.
const FollowPrefix = "follow:"

// Follows reports whether c is for a job that follows.
func (c Claim) Follows() bool { return strings.HasPrefix(c.Filter, FollowPrefix) }

// NoRanges is the Done of a job that follows. A checkpoint whose Done is empty holds no progress.
var NoRanges = []string{objectid.Range{}.String()}

// An Inheritance is progress that was recorded under another key. The first worker's
// checkpoint includes it, once there is one.
type Inheritance struct {
	Done      []string `bson:"done,omitempty"`
	Documents int64    `bson:"documents"`
	Cursor    string   `bson:"cursor,omitempty"`
}

// A Checkpoint is what one worker last recorded. It counts only if its generation
// is the Claim's.
type Checkpoint struct {
	Header    `bson:",inline"`
	Done      []string `bson:"done"`      // the text of all the ranges that the worker knew to be done
	Documents int64    `bson:"documents"` // in its own batches alone

	// These are for a job that follows.
	Cursor  string `bson:"cursor,omitempty"`  // its feed's, unsealed
	Expired string `bson:"expired,omitempty"` // why that can go no further, until this is answered
}

// A Job is the records of one job. If there is no Claim, its Version is 0.
type Job struct {
	Claim
	Now       time.Time      // the server's time when the records were read
	LastEpoch int64          // the highest epoch or generation in any record
	Covers    objectid.Range // the Claim's Range; empty if it has none

	// These come from the inheritance, and the checkpoints that count.
	Done      []objectid.Range // in no order, and they may overlap
	Documents map[int32]int64  // by worker
	Saved     time.Time        // when the latest batch was recorded
	Cursor    string
	Expired   string

	Err error // names each record that is damaged or too new; if set, trust nothing else
}

// Held reports whether j has an owner whose time has not run out.
func (j Job) Held() bool { return j.Token != "" && j.Expires.After(j.Now) }

// HasProgress reports whether anything is recorded as done.
func (j Job) HasProgress() bool { return len(j.Done) > 0 || j.Cursor != "" }

// Count returns how many documents are done.
func (j Job) Count() (n int64) {
	for _, documents := range j.Documents {
		n += documents
	}
	return n
}

// Read returns the jobs in state whose records match filter, in key order.
func Read(ctx context.Context, state *mongo.Collection, filter bson.M) (jobs []Job, err error) {
	cursor, err := state.Aggregate(ctx, bson.A{
		bson.M{"$match": filter}, bson.M{"$sort": bson.M{"_id": 1}}, bson.M{"$addFields": bson.M{"now": "$$NOW"}},
	})
	if err != nil {
		return nil, err
	}
	defer cursor.Close(ctx)
	for cursor.Next(ctx) {
		var key Key
		id := cursor.Current.Lookup("_id")
		if id.Unmarshal(&key) != nil || key.Name == "" {
			return nil, fmt.Errorf("%s holds the _id %s, which is not that of a job's record", state.Name(), invalid.Quote(id.String()))
		}
		if len(jobs) == 0 || jobs[len(jobs)-1].Key != key.Of(0) {
			jobs = append(jobs, Job{Documents: map[int32]int64{}})
		}
		j := &jobs[len(jobs)-1]
		j.Key, j.Now = key.Of(0), cursor.Current.Lookup("now").Time()
		if err := j.add(cursor.Current, key.Worker); err != nil {
			j.Err = errors.Join(j.Err, fmt.Errorf("the record {db: %q, collection: %q, name: %q, worker: %d} in %s.%s %w",
				key.DB, key.Collection, key.Name, key.Worker, state.Database().Name(), state.Name(), err))
		}
	}
	return jobs, cursor.Err()
}

// add reads a record into j. The Claim must come first.
func (j *Job) add(raw bson.Raw, worker int32) error {
	if v, _ := raw.Lookup("v").AsInt64OK(); v > Version {
		return fmt.Errorf("has format version %d, which is newer than this program's %d", v, Version)
	} else if v != Version {
		return errors.New("is damaged: v is not a format version")
	}
	if worker == 0 {
		return j.addClaim(raw)
	}
	return j.addCheckpoint(raw, worker)
}

func (j *Job) addClaim(raw bson.Raw) (err error) {
	if err := decodeExactly(raw, &j.Claim); err != nil {
		return err
	}
	j.LastEpoch = max(j.Epoch, j.Generation)
	if j.Range != "" {
		if err := j.Covers.UnmarshalText([]byte(j.Range)); err != nil {
			return fmt.Errorf("is damaged: range: %w", err)
		}
	}
	if j.Inherited != nil {
		j.Done, err = parseDone(j.Inherited.Done)
		j.Documents[1], j.Cursor = j.Inherited.Documents, j.Inherited.Cursor
	}
	return cmp.Or(err, checkCursor(j.Cursor))
}

func (j *Job) addCheckpoint(raw bson.Raw, worker int32) error {
	var c Checkpoint
	if err := decodeExactly(raw, &c); err != nil {
		return err
	}
	if c.Done == nil || c.Documents < 0 {
		return errors.New("is damaged: done is null, or documents is negative")
	}
	done, err := parseDone(c.Done)
	if err := cmp.Or(err, checkCursor(c.Cursor)); err != nil {
		return err
	}
	j.LastEpoch = max(j.LastEpoch, c.Epoch)
	if j.Version != 0 && c.Generation == j.Generation && len(done) > 0 {
		j.Done, j.Documents[worker] = append(j.Done, done...), c.Documents
		j.Cursor, j.Expired = c.Cursor, c.Expired
		if c.At.After(j.Saved) {
			j.Saved = c.At
		}
	}
	return nil
}

func parseDone(texts []string) ([]objectid.Range, error) {
	done := make([]objectid.Range, len(texts))
	for i, text := range texts {
		if err := done[i].UnmarshalText([]byte(text)); err != nil {
			return nil, fmt.Errorf("is damaged: done: %w", err)
		}
	}
	return done, nil
}

func checkCursor(text string) error {
	if _, _, ok := feedcursor.Open(text); text != "" && !ok {
		return errors.New("is damaged: cursor is not a feed's")
	}
	return nil
}

func decodeExactly[T Claim | Checkpoint](raw bson.Raw, record *T) error {
	err := bson.Unmarshal(raw, record)
	if err == nil {
		err = durable.CheckExact(raw, record)
	}
	if err != nil {
		return fmt.Errorf("is damaged: %w", err)
	}
	return nil
}
