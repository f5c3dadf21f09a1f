// Package job works through a collection, and keeps its progress in MongoDB. [Run] does a
// range of _ids in batches, as for a backfill, a purge or an export. [Follow] does each new
// document, as for a total or a webhook.
//
// A job can be killed, frozen or started twice, and still does each document once. Every
// replica of a service makes the same call: one owns the job, the others stand by, and if
// the owner dies, the next goes on where it stopped. It uses version 2 of the MongoDB driver.
//
// What Run records as done is IDs, not documents. It does not visit a document that
// arrives among them later, or comes to match its filter later.
//
// A job is one process with workers. For more than that, give the ranges of
// byid.Partition to a workflow engine.
package job

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/byid/job/internal/record"
	"github.com/objectid/objectid/internal/durable"
	"github.com/objectid/objectid/internal/idindex"
	"github.com/objectid/objectid/internal/mongodriver"
	"github.com/objectid/objectid/internal/mongoerr"
	"github.com/objectid/objectid/internal/mongoinfo"
)

var (
	// ErrRunning reports a job that has another owner. It does not mean that the
	// job will finish.
	ErrRunning = errors.New("the job is running elsewhere")

	// ErrChanged reports another filter or a wider range than the job began with, or a name
	// that is used for both [Run] and [Follow].
	ErrChanged = errors.New("the job has changed since it began")

	// ErrReplaced reports progress that may have been made on other data than the
	// collection now holds. Answer it with [Keep] or [Forget].
	ErrReplaced = errors.New("the job's progress may be for other data")

	// ErrSuspended reports a job that [Suspend] has stopped.
	ErrSuspended = errors.New("the job is suspended")

	// ErrNoJob reports a job that has never run, or has been forgotten.
	ErrNoJob = errors.New("no such job")
)

const (
	defaultState = "objectid_jobs"
	maxWorkers   = 1000
	defaultTTL   = 10 * time.Second
	minTTL       = 2 * time.Second

	// maxLosses is how often in a row a run may lose the job with no batch recorded.
	maxLosses = 5
)

// A Spec describes a job. Only Name is required.
type Spec struct {
	// Name identifies the job, together with the collection. Progress follows a
	// collection that is renamed, and a database that is copied with its records.
	// Where it cannot tell that the data is the same, the job gives [ErrReplaced].
	Name string

	// State is where progress is kept. If it is nil, that is the collection
	// objectid_jobs in the job's database. Unless the job is Idempotent, it must be
	// on the collection's client.
	State *mongo.Collection

	// Filter narrows the job to the documents that match it. A nil map or slice is
	// an error, since it is likely a failed lookup. Without Repeat the filter must be
	// the same in every run, so keep the present time out of it.
	Filter any

	// Size is the number of matching documents in a batch. By default it is 1,000, or
	// fewer where those would hold over 4 MiB. Workers is the number of batches at once,
	// from the default of 1 up to 1,000. Both may change between runs. Workers leave two
	// connections of the client's pool to the job itself, so with the default
	// maxPoolSize there are at most 98.
	Size, Workers int

	// Pause is each worker's rest between batches, outside any transaction.
	Pause time.Duration

	// TTL is how long an owner that has died holds the job: by default 10 seconds,
	// and at least 2. A batch may take longer.
	TTL time.Duration

	// Idempotent says that a batch may be cut short and done again, so that it needs no
	// transaction. That suits a plain purge, an export, and work outside the database.
	// A fault then repeats at most one batch for each worker.
	Idempotent bool

	// Repeat makes a job start anew, as a purge needs, if its last run finished, had
	// another filter or was on other data. It implies NoWait, since another's pass began
	// too early to count as this run's own. But if an owner with the same filter ends
	// before it is seen to live, the run does only what that owner left.
	Repeat bool

	// NoWait makes Run return [ErrRunning] on seeing that the job's owner lives, which
	// takes up to a sixth of its TTL. Run still waits out an owner that has died.
	NoWait bool

	// Incremental lets a later run give a wider range, of which it does only what is
	// new. The range must not end in the future. It is an error beside Repeat.
	Incremental bool

	// TrustTimes takes the times in the collection's _ids as they are. Without it, a
	// range of whole seconds is refused if some _id is over a year ahead, as random IDs
	// are, or if the range holds one from 1970, as IDs that were typed by hand are.
	TrustTimes bool

	// SkipOtherIDs leaves out the documents whose _id is not an ObjectId. Without
	// it, any such document in the collection is byid.ErrOtherIDs.
	SkipOtherIDs bool

	// Report, if it is set, is called after each batch, outside any transaction, one
	// call at a time.
	Report func(Progress)

	// Throttle, if it is set, is called by each worker before each batch, outside any
	// transaction. It may block for longer than the TTL. Its error ends the run.
	Throttle func(ctx context.Context) error

	// Logger, if it is set, gets a line for each event, such as waiting for an owner,
	// taking over, losing the job or halving a batch.
	Logger *slog.Logger

	// Record tells [Keep] which progress to keep, by one of the names that [ErrReplaced]
	// gave. It is needed only if there were several, and other calls ignore it.
	Record string
}

// Progress counts a job's matching documents, including those of earlier runs. Total
// is an estimate. It takes a query, so it is 0 unless [Spec.Report] is set, and also if
// that query runs out of time.
type Progress struct{ Done, Total int64 }

// Run calls do for each batch of the documents of coll that are in r, match the
// spec's filter and are not yet done. A batch is a whole filter, to give to DeleteMany,
// UpdateMany or Find. If the error is nil, all of r is done. Whatever do does, its
// batches count as done, so for a dry run use [Remaining]. If coll does not exist, Run
// records nothing and returns nil.
//
// Each batch is a transaction, so the writes that do makes with its context, on coll's
// client, happen exactly once. It must return their errors, and must not begin a transaction
// of its own. A batch that the server aborts is done again in halves, down to one document.
// If do returns nil without using its context's session, its batch is recorded and the run
// ends with an error. All that needs a replica set or mongos; [Spec.Idempotent] does without.
//
// Unless the spec has Repeat or Incremental, a job keeps the range of its first run, and
// a wider one is [ErrChanged].
//
// If the job has another owner, Run stands by, for about one small read a second. It
// returns nil once r is done, and takes over if the owner dies or the owner's context ends.
// If the owner fails or panics, Run returns the error that it recorded, and only a later
// call tries that batch again. The wait also ends with [ErrSuspended], or with [ErrNoJob]
// after [Forget]. If ctx ends after the owner was seen to live, the error also matches
// [ErrRunning].
//
// If Run cannot renew its own claim in time, it cancels do's context and tries to take
// the job again. It waits for a primary until ctx ends. It repeats its own queries after
// other passing faults too, but a query or a document that fails for 100 seconds on end
// is an error. It ignores any session in ctx.
//
// An error from do stops the other workers, and is returned wrapped. A panic in do
// goes on in the caller's goroutine. However Run ends, it releases the job, which can
// take up to 5 seconds after ctx has ended.
func Run(ctx context.Context, coll *mongo.Collection, r objectid.Range, spec Spec, do func(ctx context.Context, batch bson.D) error) (Progress, error) {
	j, err := newJob(coll, spec)
	if err != nil {
		return Progress{}, err
	}
	if do == nil {
		return Progress{}, j.named(errors.New("do is nil"))
	}
	err = j.run(mongodriver.WithoutSession(ctx), r, func(ctx context.Context, t *term, stored record.Job) error {
		return t.doRange(ctx, stored, r, do)
	})
	return j.progress, j.named(err)
}

// A job is one call of Run or Follow, or of another function that takes a Spec.
type job struct {
	Spec  // with its defaults filled in, except for Size
	coll  *mongo.Collection
	key   record.Key
	token string

	follows     bool // it is a call of Follow
	sessionSeen bool // Follow's function has used its transaction, or the Logger was told that it has not

	// These are set by prepare.
	index     idindex.Index
	digest    string // of the filter, as a claim's Filter has it
	outline   string // likewise, for its Outline
	server    mongoinfo.Server
	roundTrip time.Duration      // of a query that reads nothing
	found     mongoinfo.Identity // the collection's

	lastLook  *record.Claim // the current claim when this call last looked or wrote; nil before that
	liveOwner *record.Claim // one that this call has seen renewed, while it waits to take the job

	joined   bool             // this call has seen the job unfinished under its own filter
	claimed  bool             // this call may have written its token
	sessions []*mongo.Session // those in its latest claim, one for each worker; none if Idempotent
	progress Progress
}

func newJob(coll *mongo.Collection, spec Spec) (*job, error) {
	filter, err := idindex.CheckFilter(spec.Filter)
	switch {
	case coll == nil:
		return nil, errors.New("job: the collection is nil")
	case spec.Name == "":
		return nil, errors.New("job: Spec.Name is empty")
	case err != nil:
		return nil, fmt.Errorf("job: Spec.Filter %w", err)
	case spec.Size < 0:
		return nil, fmt.Errorf("job: Spec.Size is %d, want 0 or more", spec.Size)
	case spec.Workers < 0 || spec.Workers > maxWorkers:
		return nil, fmt.Errorf("job: Spec.Workers is %d, want 0 to %d", spec.Workers, maxWorkers)
	case spec.Pause < 0:
		return nil, fmt.Errorf("job: Spec.Pause is %v, want 0 or more", spec.Pause)
	case spec.TTL != 0 && spec.TTL < minTTL:
		return nil, fmt.Errorf("job: Spec.TTL is %v, want 0, or %v or more", spec.TTL, minTTL)
	case spec.Repeat && spec.Incremental:
		return nil, errors.New("job: Spec.Incremental does only what is new, and Spec.Repeat does everything again; set only one")
	}
	db := coll.Database()
	spec.State = durable.Collection(cmp.Or(spec.State, db.Collection(defaultState)))
	spec.Filter = filter
	spec.Workers, spec.TTL = cmp.Or(spec.Workers, 1), cmp.Or(spec.TTL, defaultTTL)
	spec.Logger = cmp.Or(spec.Logger, slog.New(slog.DiscardHandler)).With("job", spec.Name, "collection", db.Name()+"."+coll.Name())
	key := record.Key{DB: db.Name(), Collection: coll.Name(), Name: spec.Name}
	return &job{Spec: spec, coll: coll, key: key, token: rand.Text()}, nil
}

// named returns err, if there is one, with the job's name before it.
func (j *job) named(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("job %q: %w", j.Name, mongoerr.Unsupported(err))
}

// run does the job, and releases it however that ends.
func (j *job) run(ctx context.Context, r objectid.Range, work workFunc) (err error) {
	err = errExited // unless own returns
	defer func() {
		if p := recover(); p != nil {
			_ = j.release(ctx, fmt.Errorf("panic: %v", p), true)
			panic(p)
		}
		if err != nil && ctx.Err() != nil && !errors.Is(err, ctx.Err()) {
			err = fmt.Errorf("%w: %w", ctx.Err(), err)
		}
		interrupted := ctx.Err() != nil || errors.Is(err, ErrSuspended)
		failed := err != nil && !interrupted || errors.Is(err, errOutside)
		err = cmp.Or(err, j.release(ctx, err, failed))
	}()
	return j.own(ctx, r, work)
}

// own takes the job and works on it, again each time that it is lost.
func (j *job) own(ctx context.Context, r objectid.Range, work workFunc) error {
	if err := j.prepare(ctx, r); err != nil || !j.found.Exists {
		return err
	}
	if err := j.awaitEnd(ctx, r); err != nil {
		return err
	}
	if err := retry(ctx, isOutage, func() error { return j.prepareState(ctx) }); err != nil {
		return err
	}
	for losses := 1; ; losses++ {
		t, err := j.take(ctx, r)
		if t == nil {
			return err
		}
		j.Logger.InfoContext(ctx, "took the job")
		err = t.run(ctx, work)
		if !errors.Is(err, errLost) {
			j.Logger.InfoContext(ctx, "leaving the job", "done", j.progress.Done, "error", err)
			return err
		}
		j.Logger.WarnContext(ctx, "lost the job", "error", err)
		if errors.Is(err, errGone) {
			_ = j.release(ctx, err, false) // The next take reports what became of the collection.
		}
		if t.advanced {
			losses = 0
		} else if losses == maxLosses {
			left := append(t.done.missing(r), r)[0] // the first gap, or all of r if there is none
			return fmt.Errorf("%v: gave up after %d tries that recorded nothing: %s", left, losses, err.Error())
		}
	}
}
