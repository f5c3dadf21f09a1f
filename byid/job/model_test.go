package job_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/byid/job"
	"github.com/objectid/objectid/internal/testenv/servertest"
)

var seeds = flag.Uint64("seeds", 4, "how many random histories the model test tries")

// The model mixes all that can happen to a job's collections, in two databases. The data is the
// truth: a document's n says how often it was done. It leaves out only the cases that
// docs/jobs-on-call.md#what-no-record-reveals lists, which depend on whether the job has looked
// between two events. So it notes what the job has not yet seen.

const modelOrders = 60

// A modelCollection is what the model knows of one collection.
type modelCollection struct {
	suspended bool
	uuid      string // when the job last looked
	renamed   bool   // since then
	rewritten bool   // likewise
	newcomer  bool   // the job has not looked since it took a name that another had
}

type modelDatabase struct {
	*mongo.Database
	colls map[string]modelCollection
	used  map[string]bool // the names that may have records
	stale map[string]bool // those whose records were copied since the job last looked
}

type model struct {
	*testing.T
	rng   *rand.Rand
	dbs   [2]*modelDatabase
	names int
	steps []string
}

func TestEachDocumentIsDoneOnceWhateverBecomesOfItsCollection(t *testing.T) {
	t.Parallel()
	for seed := range *seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			m := &model{T: t, rng: rand.New(rand.NewPCG(seed, 0))}
			defer func() {
				if t.Failed() {
					t.Log("\n" + strings.Join(m.steps, "\n"))
				}
			}()
			for i := range m.dbs {
				m.dbs[i] = &modelDatabase{servertest.Database(t), map[string]modelCollection{}, map[string]bool{}, map[string]bool{}}
				m.load(m.dbs[i], "c")
			}
			for range 60 {
				m.step()
			}
			for _, db := range m.dbs {
				m.finish(db)
			}
		})
	}
}

func (m *model) note(db *modelDatabase, args ...any) {
	m.steps = append(m.steps, fmt.Sprint(slices.Index(m.dbs[:], db), " ", args))
}

func (m *model) pick(names []string) string { return names[m.rng.IntN(len(names))] }

func (m *model) step() {
	i := m.rng.IntN(2)
	db, otherDB := m.dbs[i], m.dbs[1-i]
	names := slices.Sorted(maps.Keys(db.colls))
	name, other := m.pick(names), m.pick(slices.Sorted(maps.Keys(db.used)))
	if m.names++; m.rng.IntN(2) == 0 {
		other = fmt.Sprint("c", m.names)
	}
	c := db.colls[name]
	_, taken := db.colls[other]
	mayMove := !c.rewritten && !db.stale[other] && name != other
	mayCopy := !slices.ContainsFunc(names, func(name string) bool { return db.colls[name].newcomer })
	switch step := m.rng.IntN(20); {
	case step < 7:
		_ = m.run(db, name, m.rng.Int32N(4)) // It has checked the error.
	case step == 7:
		m.suspend(db, name)
	case step == 8 && !db.stale[other] && len(names) < 4:
		m.load(db, other)
	case step == 9 && !db.stale[name]:
		m.load(db, name)
	case step == 10 && !c.renamed:
		m.note(db, "rewrite", name)
		rewrite(m.T, db.Collection(name))
		c.rewritten = true
		db.colls[name] = c
	case (step == 11 || step == 12) && mayMove:
		m.rename(db, name, other)
	case step == 13 && mayMove && !db.stale[name] && len(names) < 4: // an archive
		m.rename(db, name, other)
		m.load(db, name)
	case step == 14 && mayMove && taken && !db.stale[name] && !db.colls[other].rewritten: // a swap
		m.rename(db, name, "between")
		m.rename(db, other, name)
		m.rename(db, "between", other)
		delete(db.used, "between")
	case step == 15 && mayCopy:
		m.restore(db, otherDB, dump(m.T, db.Database))
	case step == 16 && mayCopy:
		m.restore(db, db, dump(m.T, db.Database))
	case step == 17 && mayCopy:
		m.note(db, "restore the records alone")
		restore(m.T, db.Database, backup{"objectid_jobs": all[bson.Raw](m.T, db.Collection("objectid_jobs"))})
		db.stale = maps.Clone(db.used)
	case step == 18 && mayCopy:
		m.copyWhileRunning(db, otherDB, name)
	case step == 19 && mayCopy:
		m.restoreOverRecords(db, otherDB)
	}
}

// load puts new data under a name.
func (m *model) load(db *modelDatabase, name string) {
	m.note(db, "load", name)
	reload(m.T, db.Collection(name), modelOrders)
	db.colls[name], db.used[name] = modelCollection{newcomer: db.used[name]}, true
}

func (m *model) rename(db *modelDatabase, from, to string) {
	m.note(db, "rename", from, to)
	rename(m.T, db.Collection(from), to)
	c := db.colls[from]
	c.renamed, c.newcomer = true, db.used[to]
	delete(db.colls, from)
	db.colls[to], db.used[to] = c, true
}

func (m *model) restore(from, to *modelDatabase, b backup) {
	m.note(from, "copy to", slices.Index(m.dbs[:], to))
	require.NoError(m, to.Drop(m.Context()))
	restore(m.T, to.Database, b)
	to.colls, to.used, to.stale = maps.Clone(from.colls), maps.Clone(from.used), maps.Clone(from.used)
}

func (m *model) copyWhileRunning(from, to *modelDatabase, name string) {
	var b backup
	spec := job.Spec{Name: "j", Throttle: func(context.Context) error {
		b = dump(m.T, from.Database)
		return errStop
	}}
	m.note(from, "begin", name)
	_, err := run(m.T, from.Collection(name), objectid.All(), spec, increment(from.Collection(name)))
	m.looked(from, name, err)
	if b != nil {
		m.restore(from, to, b)
	}
}

// restoreOverRecords replaces a database's collections, and adds their records to those that it has.
func (m *model) restoreOverRecords(from, to *modelDatabase) {
	b := dump(m.T, from.Database)
	for _, r := range b["objectid_jobs"] {
		if to.Collection("objectid_jobs").FindOne(m.Context(), bson.M{"_id": r.Lookup("_id")}).Err() == nil {
			return // it would be left out
		}
	}
	if len(to.stale) > 0 || len(from.stale) > 0 {
		return
	}
	m.note(from, "restore over the other's records")
	for name := range to.colls {
		require.NoError(m, to.Collection(name).Drop(m.Context()))
	}
	insertAll(m.T, to.Collection("objectid_jobs"), b["objectid_jobs"])
	delete(b, "objectid_jobs")
	restore(m.T, to.Database, b)
	to.colls = maps.Clone(from.colls)
	for name, c := range to.colls {
		c.newcomer = to.used[name]
		to.colls[name] = c
	}
	maps.Copy(to.used, from.used)
	to.stale = maps.Clone(from.used)
}

// looked notes that a call has seen a collection, unless the job cannot tell yet which that is.
func (m *model) looked(db *modelDatabase, name string, err error) {
	m.note(db, "  gave", err)
	c := db.colls[name]
	c.newcomer = false
	delete(db.stale, name)
	_, err = job.Remaining(m.Context(), db.Collection(name), objectid.All(), job.Spec{Name: "j"})
	uuid := uuidOf(m.T, db.Collection(name))
	if err == nil || slices.ContainsFunc(m.claims(db), func(c claim) bool { return c.UUID == uuid && !c.Contested }) {
		c = modelCollection{suspended: c.suspended, uuid: uuid}
	}
	db.colls[name] = c
}

// A claim is part of a record, as docs/formats.md describes it.
type claim struct {
	Key       struct{ DB, Collection string } `bson:"_id"`
	UUID      string
	Contested bool
}

func (m *model) claims(db *modelDatabase) []claim {
	return slices.DeleteFunc(all[claim](m.T, db.Collection("objectid_jobs")), func(c claim) bool { return c.UUID == "" })
}

func (m *model) setSuspended(db *modelDatabase, name string, suspended bool) {
	c := db.colls[name]
	c.suspended = suspended
	db.colls[name] = c
}

func (m *model) suspend(db *modelDatabase, name string) {
	m.note(db, "suspend", name)
	err := job.Suspend(m.Context(), db.Collection(name), job.Spec{Name: "j"})
	if m.looked(db, name, err); err == nil {
		m.setSuspended(db, name, true)
	} else if !errors.Is(err, job.ErrReplaced) {
		require.ErrorIs(m, err, job.ErrNoJob)
	}
}

// run runs the job until it fails after so many batches. It may answer the error, or leave that for later.
func (m *model) run(db *modelDatabase, name string, batches int32) error {
	m.note(db, "run", name, batches)
	coll, spec := db.Collection(name), job.Spec{Name: "j", Size: 1 + m.rng.IntN(20), Workers: 1 + m.rng.IntN(3)}
	before := tally(m.T, coll)
	left, dryErr := job.Remaining(m.Context(), coll, objectid.All(), spec)
	if dryErr == nil {
		require.EqualValues(m, before[0], left)
	} else {
		require.ErrorIs(m, dryErr, job.ErrReplaced)
	}

	progress, err := m.runOnReplicas(coll, spec, batches)
	m.looked(db, name, err)
	after, answers := tally(m.T, coll), m.rng.IntN(3) > 0
	require.Equal(m, modelOrders, after[0]+after[1], "some were done twice")
	switch {
	case errors.Is(err, job.ErrSuspended):
		require.Equal(m, before, after)
		if answers {
			m.note(db, "resume", name)
			require.NoError(m, job.Resume(m.Context(), coll, spec))
			m.setSuspended(db, name, false)
		}
	case errors.Is(err, job.ErrReplaced):
		require.Error(m, dryErr)
		require.Equal(m, before, after)
		if answers {
			m.answer(db, name, after[1] > 0)
		}
	default:
		require.NoError(m, dryErr)
		require.False(m, db.colls[name].suspended)
		if err == nil {
			require.Equal(m, []int{0, modelOrders}, []int{after[0], int(progress.Done)})
		} else if !errors.Is(err, context.Canceled) {
			require.ErrorIs(m, err, errStop)
		}
	}
	return err
}

// runOnReplicas makes one to three calls at once, and returns the result of one that did best. After
// so many batches the owner fails or panics, or it is cancelled, and so hands the job over.
func (m *model) runOnReplicas(coll *mongo.Collection, spec job.Spec, batches int32) (job.Progress, error) {
	type result struct {
		progress job.Progress
		err      error
	}
	results, ending := make([]result, 1+m.rng.IntN(3)), m.pick([]string{"fail", "fail", "panic", "cancel"})
	m.steps = append(m.steps, fmt.Sprint("    on ", len(results), " replicas, to ", ending))
	var calls, failures atomic.Int32
	var replicas, arrived sync.WaitGroup // An owner begins once each call owns the job, stands by or has returned.
	arrived.Add(len(results))
	for i := range results {
		arrive, spec := sync.OnceFunc(arrived.Done), spec
		spec.Logger = onLog(arrive)
		replicas.Go(func() {
			ctx, cancel := context.WithTimeout(m.Context(), time.Minute)
			defer cancel()
			defer arrive()
			fail := sync.OnceFunc(func() { failures.Add(1) })
			defer func() {
				if recover() != nil {
					results[i].err = errStop
				}
			}()
			results[i].progress, results[i].err = job.Run(ctx, coll, objectid.All(), spec, func(ctx context.Context, batch bson.D) error {
				arrived.Wait()
				if err := increment(coll)(ctx, batch); err != nil {
					return err
				}
				switch n := calls.Add(1); {
				case n <= batches, ending == "cancel" && n > batches+1:
					return nil
				case ending == "cancel":
					cancel()
					return errStop
				}
				if fail(); ending == "panic" {
					panic(errStop)
				}
				return errStop
			})
			if results[i].err == nil {
				assert.Equal(m, map[int]int{1: modelOrders}, tally(m.T, coll), "a call returned nil with its range undone")
			}
		})
	}
	replicas.Wait()
	require.LessOrEqual(m, failures.Load(), int32(1), "a replica that stood by tried again")
	if ending == "cancel" && len(results) > 1 && calls.Load() > 0 {
		require.True(m, slices.ContainsFunc(results, func(r result) bool { return r.err == nil }), "nobody finished: %v", results)
	}
	for _, want := range []error{nil, errStop, job.ErrSuspended, job.ErrReplaced} {
		if i := slices.IndexFunc(results, func(r result) bool { return errors.Is(r.err, want) }); i >= 0 {
			return results[i].progress, results[i].err
		}
	}
	return results[0].progress, results[0].err
}

// answer says truthfully whether the collection holds data that the job has worked on.
func (m *model) answer(db *modelDatabase, name string, same bool) {
	coll, spec := db.Collection(name), job.Spec{Name: "j"}
	if !same {
		m.note(db, "forget", name)
		require.NoError(m, job.Forget(m.Context(), coll, spec))
		m.setSuspended(db, name, false)
	} else if err := job.Keep(m.Context(), coll, spec); err != nil {
		m.note(db, "keep", name, "gave", err)
		spec.Record = m.recordOf(db, name)
		require.NoError(m, job.Keep(m.Context(), coll, spec))
	}
	_, err := job.Remaining(m.Context(), coll, objectid.All(), spec)
	require.NoError(m, err, "either answer settles it")
	m.looked(db, name, nil)
}

// recordOf returns the name of the record that holds a collection's progress, where several may.
func (m *model) recordOf(db *modelDatabase, name string) string {
	for _, c := range m.claims(db) {
		if c.UUID == db.colls[name].uuid && c.Key.Collection != name {
			return c.Key.DB + "." + c.Key.Collection
		}
	}
	return db.Name() + "." + name
}

// finish runs the job on each of db's collections until it has ended on all.
func (m *model) finish(db *modelDatabase) {
	left := slices.Sorted(maps.Keys(db.colls))
	for rounds := 0; len(left) > 0; rounds++ {
		require.Less(m, rounds, 30, "the job cannot reach its end")
		left = slices.DeleteFunc(left, func(name string) bool { return m.run(db, name, modelOrders) == nil })
	}
}
