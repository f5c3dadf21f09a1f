package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/objectid/objectid/byid"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/byid/job"
	"github.com/objectid/objectid/internal/testenv/servertest"
)

func TestJobsListsEachState(t *testing.T) {
	coll := collectionWith(t, "2024-03-01T00:00:00Z", "2024-03-02T00:00:00Z", "2024-03-03T00:00:00Z")
	db, state := coll.Database().Name(), coll.Database().Collection("objectid_jobs")
	jobs := func(args ...string) result { return jobsIn(t, coll)("", args...) }
	require.Equal(t, result{stderr: "objectid: no jobs there\n"}, jobs())
	require.Contains(t, jobs("--collection", "typo").stderr, `no collection "typo"`)
	require.Regexp(t, "not that of a job's record; --collection is where the jobs keep their records", jobs("--collection", "c").stderr)
	require.NoError(t, coll.Database().CreateCollection(t.Context(), "empty"))
	require.Contains(t, jobs("--collection", "empty").stderr, "no jobs there; --collection is where")

	run := func(name string, do func() error) error {
		_, err := job.Run(t.Context(), coll, objectid.All(), job.Spec{Name: name, Size: 2, Idempotent: true, SkipOtherIDs: true, Report: func(job.Progress) {}},
			func(context.Context, bson.D) error { return do() })
		return err
	}
	set := func(name string, fields bson.M) {
		_, err := state.UpdateOne(t.Context(), bson.M{"_id.name": name, "_id.worker": 0}, bson.M{"$set": fields})
		require.NoError(t, err)
	}
	for _, name := range []string{"a", "b\n\x1b[2J", "newer"} {
		require.NoError(t, run(name, func() error { return nil }))
	}
	set("b\n\x1b[2J", bson.M{"token": "T", "expires": time.Unix(0, 0), "host": "web-1", "pid": 42})
	set("newer", bson.M{"v": 2})
	require.Error(t, run("c", func() error { return errors.New("no\n\x1b[2J\u009b\xff") }))
	var table, lines result
	require.NoError(t, run("d", func() error {
		table, lines = jobs(), jobs("--json", "--tz", "+09:00")
		return nil
	}))

	const at = `\d{4}-\S+`
	require.Equal(t, 1, table.status)
	require.Contains(t, table.stderr, `name: "newer"`)
	require.Regexp(t, strings.ReplaceAll(`^COLLECTION NAME STATE OWNER DONE CHECKPOINT TOTAL ERROR
`+db+`.c a finished - 3 `+at+` 3 -
\S+ "b\\n\\x1b\[2J" expired web-1:42 3 `+at+` 3 -
\S+ c stopped - 0 - 3 "batch .*: no\\n\\x1b\[2J\\u009b\?"
\S+ d running \S+:`+fmt.Sprint(os.Getpid())+` 2 `+at+" 3 -\n$", " ", " +"), table.stdout)
	require.Regexp(t, `\n\{"db":"`+db+`","collection":"c","name":"b\\n\\u001b\[2J","state":"expired","host":"web-1","pid":42,"done":3,"checkpoint":"`+at+`\+09:00","total":3\}\n`, lines.stdout)
	require.Contains(t, lines.stdout, `: no\n\u001b[2J\u009b?"}`)

	require.Equal(t, result{}, jobs("suspend", "c"))
	require.ErrorIs(t, run("c", nil), job.ErrSuspended)
	require.Regexp(t, ` c +suspended `, jobs().stdout)
	require.Equal(t, result{}, jobs("resume", db+".c", "c"))
	require.NoError(t, run("c", func() error { return nil }))
}

func TestJobsSuspendNeedsOneJob(t *testing.T) {
	db := servertest.Database(t)
	for _, name := range []string{"a", "b.c"} {
		require.NoError(t, db.CreateCollection(t.Context(), name))
		_, err := job.Run(t.Context(), db.Collection(name), objectid.All(), job.Spec{Name: "purge"}, func(context.Context, bson.D) error { return nil })
		require.NoError(t, err)
	}
	suspend := func(args ...string) result {
		return command("", append([]string{"jobs", "suspend", "--uri", servertest.MongoURI(t), "--db", db.Name()}, args...)...)
	}
	require.Equal(t, 2, suspend().status)
	require.Contains(t, suspend("purge").stderr, "2 jobs are named")
	require.Contains(t, suspend("prug").stderr, "there is no job")
	require.Equal(t, 1, suspend(db.Name()+".x", "purge").status)
	require.Equal(t, result{}, suspend(db.Name()+".b.c", "purge"))
	jobs, err := job.List(t.Context(), db.Collection("objectid_jobs"))
	require.NoError(t, err)
	require.Equal(t, []job.State{job.Finished, job.Suspended}, []job.State{jobs[0].State, jobs[1].State})
}

// jobsIn returns a function that runs "objectid jobs" on coll's database.
func jobsIn(t *testing.T, coll *mongo.Collection) func(stdin string, args ...string) result {
	return func(stdin string, args ...string) result {
		return command(stdin, append([]string{"jobs", "--uri", servertest.MongoURI(t), "--db", coll.Database().Name()}, args...)...)
	}
}

func TestJobsSuspendWaitsForTheOwnerOrSaysThatItHasNotStopped(t *testing.T) {
	coll := collectionWith(t, "2024-03-01T00:00:00Z")
	jobs, working, goOn, ended := jobsIn(t, coll), make(chan struct{}), make(chan struct{}), make(chan error, 1)
	go func() {
		spec := job.Spec{Name: "j", TTL: 2 * time.Second, Idempotent: true, SkipOtherIDs: true}
		_, err := job.Run(t.Context(), coll, objectid.All(), spec, func(context.Context, bson.D) error {
			close(working)
			<-goOn
			return nil
		})
		ended <- err
	}()
	<-working
	late := jobs("", "suspend", "j", "--wait", "3s") // longer than the TTL
	require.Equal(t, 1, late.status)
	require.Contains(t, late.stderr, "has not stopped yet")
	require.Regexp(t, ` suspended +\S+:`+fmt.Sprint(os.Getpid()), jobs("").stdout)

	close(goOn)
	require.Equal(t, result{}, jobs("", "suspend", "j"))
	require.Regexp(t, ` suspended +- `, jobs("").stdout)
	require.ErrorIs(t, <-ended, job.ErrSuspended)
}

func TestJobsKeepChoosesARecord(t *testing.T) {
	coll := collectionWith(t, "2024-03-01T00:00:00Z")
	_, err := job.Run(t.Context(), coll, objectid.All(), job.Spec{Name: "j", Idempotent: true, SkipOtherIDs: true}, func(context.Context, bson.D) error { return nil })
	require.NoError(t, err)
	_, err = coll.Aggregate(t.Context(), bson.A{bson.M{"$out": coll.Name()}})
	require.NoError(t, err)
	jobs := jobsIn(t, coll)
	require.Equal(t, 2, jobs("", "keep", "--all", "--record", "c").status)
	require.Contains(t, jobs("", "keep", "j", "--record", "other").stderr, "not among the records")
	require.Equal(t, result{}, jobs("", "keep", "j", "--record", coll.Database().Name()+".c"))
	require.Regexp(t, ` j +finished `, jobs("").stdout)
}

func TestJobsKeepAndForgetAnswerAReplacement(t *testing.T) {
	coll := collectionWith(t, "2024-03-01T00:00:00Z", "2024-03-02T00:00:00Z")
	jobs := jobsIn(t, coll)
	run := func(name string) (calls int, err error) {
		_, err = job.Run(t.Context(), coll, objectid.All(), job.Spec{Name: name, Idempotent: true, SkipOtherIDs: true}, func(context.Context, bson.D) error {
			calls++
			return nil
		})
		return calls, err
	}
	requireCalls := func(name string, want int) {
		t.Helper()
		calls, err := run(name)
		require.NoError(t, err)
		require.Equal(t, want, calls)
	}
	for _, name := range []string{"a", "b", "c"} {
		requireCalls(name, 1)
	}
	_, err := coll.Aggregate(t.Context(), bson.A{bson.M{"$out": coll.Name()}})
	require.NoError(t, err)
	_, err = run("a")
	require.ErrorIs(t, err, job.ErrReplaced)
	require.Regexp(t, ` a +stopped .*has since been replaced`, jobs("").stdout)

	require.Equal(t, result{}, jobs("", "keep", "a"))
	requireCalls("a", 0)

	for _, answer := range []string{"", "n\n", "yes please\n"} {
		refused := jobs(answer, "forget", "a")
		require.Equal(t, 1, refused.status)
		require.Regexp(t, `(?s)2 documents done.*\[y/N\].*nothing was changed`, refused.stderr)
	}
	requireCalls("a", 0)
	require.Zero(t, jobs("y\r\n", "forget", "a").status)
	requireCalls("a", 1)
	forgot := jobs("", "forget", "--yes", "b")
	require.Contains(t, forgot.stderr, "2 documents done")
	require.NotContains(t, forgot.stderr, "y/N")
	requireCalls("b", 1)

	require.Equal(t, 2, jobs("", "keep", "--all", "c").status)
	require.Equal(t, result{}, jobs("", "keep", "--all"))
	requireCalls("c", 0)
}

func TestJobsShowsAJobThatFollowsAndKeepAllPassesOverNoDocuments(t *testing.T) {
	coll := collectionWith(t, "2024-03-01T00:00:00Z")
	jobs, errStop := jobsIn(t, coll), errors.New("stop")
	follow := func(do func() error) error {
		spec := job.Spec{Name: "f", Idempotent: true}
		return job.Follow(t.Context(), coll, spec, func(context.Context, bson.Raw) error { return do() })
	}
	_, err := job.Run(t.Context(), coll, objectid.All(), job.Spec{Name: "r", Idempotent: true, SkipOtherIDs: true}, func(context.Context, bson.D) error { return nil })
	require.NoError(t, err)
	require.ErrorIs(t, follow(func() error { return errStop }), errStop)
	require.Regexp(t, `TOTAL +BEHIND +ERROR\n.* f +stopped +- +0 +- +- +scanning +".*stop"\n.* r +finished .* - +- +-\n$`, jobs("").stdout)

	existing, err := coll.CountDocuments(t.Context(), bson.M{})
	require.NoError(t, err)
	require.ErrorIs(t, follow(func() (err error) {
		if existing--; existing < 0 {
			return errStop
		}
		_, err = coll.InsertOne(t.Context(), bson.M{})
		return err
	}), errStop)
	require.Regexp(t, ` f +stopped .* - +\d+s +"`, jobs("").stdout)
	require.Regexp(t, `"name":"f".*"behindSeconds":\d+\}\n.*"checkpoint":"[^"]+"\}\n$`, jobs("", "--json").stdout)

	_, err = coll.Aggregate(t.Context(), bson.A{bson.M{"$out": coll.Name()}})
	require.NoError(t, err)
	require.Equal(t, result{}, jobs("", "keep", "--all"))
	for range 2 {
		require.ErrorIs(t, follow(nil), byid.ErrExpired)
		refused := jobs("", "keep", "--all")
		require.Equal(t, 1, refused.status)
		require.Contains(t, refused.stderr, "passes over")
	}
	require.Equal(t, result{}, jobs("", "keep", "f"))
	_, err = coll.InsertOne(t.Context(), bson.M{})
	require.NoError(t, err)
	require.ErrorIs(t, follow(func() error { return errStop }), errStop)
}
