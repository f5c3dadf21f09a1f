package job

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/objectid/objectid/byid/internal/feedcursor"
	"github.com/objectid/objectid/internal/mongodriver"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"go.mongodb.org/mongo-driver/v2/mongo/readpref"

	"github.com/objectid/objectid/byid/job/internal/record"
)

// A State is what a job is doing.
type State string

// The states, in the words that the objectid command prints.
const (
	Running   State = "running"   // it has an owner
	Expired   State = "expired"   // its owner has not renewed in time; the next run takes it over
	Stopped   State = "stopped"   // its last run ended with an error, or was cancelled, or [ErrReplaced] awaits an answer
	Finished  State = "finished"  // its last run covered its range
	Suspended State = "suspended" // by [Suspend], whether or not its owner has seen that yet
)

// A Status is what a job's records say of it.
type Status struct {
	DB, Collection, Name string // as of its last run, but DB is the copy's if the records were copied with the data
	State                State
	Owned                bool   // an owner has not let go of it, which can be so while it is suspended
	Host                 string // of the present owner, or else the last
	PID                  int
	Done, Total          int64     // Total is 0 unless a run has counted it, as one with [Spec.Report] does
	Checkpoint           time.Time // the last; zero before the first batch
	Error                string    // what ended the last run, cut to 1 KiB; empty once a run succeeds, or [Follow] takes the job

	// These are for a job of [Follow].
	Follows  bool
	Scanning bool          // it has yet to do some of the documents that existed when it began
	Behind   time.Duration // the age of its cursor, in whole seconds; up to about 10 even if it has nothing to do
}

// Get returns the status of spec's job, or [ErrNoJob]. Unlike [List], it finds the job of a
// collection that was renamed or copied, and shows an [ErrReplaced] that no run has met yet.
// It needs only the spec's Name and State, and writes nothing.
func Get(ctx context.Context, coll *mongo.Collection, spec Spec) (Status, error) {
	j, err := newJob(coll, Spec{Name: spec.Name, State: spec.State})
	if err != nil {
		return Status{}, err
	}
	h, err := j.readHistory(mongodriver.WithoutSession(ctx))
	if err != nil {
		return Status{}, j.named(err)
	}
	c := h.current
	if c.Blank() {
		return Status{}, j.named(cmp.Or(j.checkDoubt(h), j.errNoJob()))
	}
	c.Replaced = h.doubt
	if !h.isOwned(c) {
		c.Token = ""
	}
	return statusOf(c, h.home), nil
}

// List returns the jobs whose records are in state, in order of database, collection and
// name. By default that is the collection objectid_jobs in a job's database. If some
// records are damaged or too new, it returns the other jobs and an error that names those.
func List(ctx context.Context, state *mongo.Collection) ([]Status, error) {
	if state == nil {
		return nil, errors.New("job: the collection is nil")
	}
	state = state.Database().Collection(state.Name(), options.Collection().SetReadPreference(readpref.PrimaryPreferred()))
	jobs, err := record.Read(mongodriver.WithoutSession(ctx), state, bson.M{})
	var list []Status
	for _, j := range jobs {
		err = errors.Join(err, j.Err)
		if j.Err == nil && !j.Blank() {
			list = append(list, statusOf(j, state.Database().Name()))
		}
	}
	slices.SortStableFunc(list, func(a, b Status) int {
		return cmp.Or(cmp.Compare(a.DB, b.DB), cmp.Compare(a.Collection, b.Collection), cmp.Compare(a.Name, b.Name))
	})
	return list, err
}

// statusOf returns the status of a job whose records are in the database home.
func statusOf(j record.Job, home string) Status {
	s := Status{
		DB: j.Key.DB, Collection: collectionOf(j), Name: j.Key.Name, State: Stopped, Owned: j.Token != "",
		Host: j.Host, PID: int(j.PID), Done: j.Count(), Checkpoint: j.Saved, Error: cmp.Or(j.Replaced, j.Error),
	}
	if j.Key.DB == j.Home {
		s.DB = home
	}
	if j.Follows() {
		_, at, begun := feedcursor.Open(j.Cursor)
		s.Follows, s.Scanning = true, !begun || !at.Scanned.IsZero()
		if begun {
			s.Behind = max(j.Now.Sub(at.Reached()), 0).Truncate(time.Second)
		}
	}
	if j.Total > 0 {
		s.Total = max(j.Total, s.Done) // it was an estimate
	}
	switch {
	case j.Suspended:
		s.State = Suspended
	case j.Held():
		s.State = Running
	case j.Token != "":
		s.State = Expired
	case j.Finished && j.Replaced == "":
		s.State = Finished
	}
	return s
}
