package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/objectid/objectid/internal/trait"

	"github.com/spf13/cobra"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/objectid/objectid/byid/job"
	"github.com/objectid/objectid/internal/clock"
)

// A target is a job that a command changes.
type target struct {
	coll *mongo.Collection
	spec job.Spec
}

func newTarget(state *mongo.Collection, db, collection, name string) target {
	return target{state.Database().Client().Database(db).Collection(collection), job.Spec{Name: name, State: state}}
}

func (t target) String() string {
	return fmt.Sprintf("%q on %q", t.spec.Name, t.coll.Database().Name()+"."+t.coll.Name())
}

func (t target) is(s job.Status) bool {
	return s.Name == t.spec.Name && s.DB == t.coll.Database().Name() && s.Collection == t.coll.Name()
}

// listNamed returns the jobs with the given name. Another job's damage is no reason to refuse.
func listNamed(ctx context.Context, state *mongo.Collection, name string) ([]job.Status, error) {
	jobs, err := job.List(ctx, state)
	if jobs = slices.DeleteFunc(jobs, func(s job.Status) bool { return s.Name != name }); len(jobs) == 0 {
		return nil, cmp.Or(err, fmt.Errorf("there is no job %q; 'objectid jobs' lists them", name))
	}
	return jobs, nil
}

// findTarget returns the job that the arguments [COLLECTION] NAME give. The collection need not be
// listed, since it may have been renamed.
func findTarget(ctx context.Context, server jobFlags, state *mongo.Collection, args []string) (target, error) {
	name := args[len(args)-1]
	jobs, err := listNamed(ctx, state, name)
	if err != nil {
		return target{}, server.explain(err)
	}
	first := jobs[0].DB + "." + jobs[0].Collection
	if len(args) == 2 {
		db, collection, _ := strings.Cut(args[0], ".")
		if db == "" || collection == "" {
			return target{}, usagef("%q: give the collection with its database, such as %q", args[0], first)
		}
		return newTarget(state, db, collection, name), nil
	}
	if len(jobs) > 1 {
		return target{}, usagef("%d jobs are named %q; give the collection first, such as %q", len(jobs), name, first)
	}
	return newTarget(state, jobs[0].DB, jobs[0].Collection, name), nil
}

// controlCommand returns a command that calls change with the job that its arguments name.
func controlCommand(verb, short, long string, change func(*cobra.Command, target) error) (*cobra.Command, jobFlags) {
	cmd := &cobra.Command{
		Use:   verb + " [COLLECTION] NAME",
		Short: short,
		Long: long + `

COLLECTION and NAME are as "objectid jobs" lists them. The first is needed only if
several jobs have that name, or the collection has been renamed since it is listed.`,
		Example: "  objectid jobs " + verb + " shop.orders price-in-cents --uri mongodb://localhost/shop",
		Args:    cobra.RangeArgs(1, 2),
	}
	server := addJobFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return server.withJobRecords(cmd.Context(), func(state *mongo.Collection) error {
			t, err := findTarget(cmd.Context(), server, state, args)
			if err != nil {
				return err
			}
			return change(cmd, t)
		})
	}
	return cmd, server
}

func suspendCommand() *cobra.Command {
	var wait time.Duration
	cmd, _ := controlCommand("suspend", "Stop a job, and refuse to run it until it is resumed",
		`Stop a job, and refuse to run it until it is resumed. This returns once the job's
owner has stopped. If that takes longer than --wait, the exit status is 1, and the
job is suspended all the same.`,
		func(cmd *cobra.Command, t target) error { return suspend(cmd.Context(), t, time.Now().Add(wait)) })
	cmd.Flags().DurationVar(&wait, "wait", 20*time.Second, "wait up to `DURATION` for the owner to stop")
	return cmd
}

// suspend suspends t, and waits until it has no owner.
func suspend(ctx context.Context, t target, deadline time.Time) error {
	for {
		// Each call also clears the claim of an owner that has died.
		if err := job.Suspend(ctx, t.coll, t.spec); err != nil {
			return err
		}
		jobs, err := listNamed(ctx, t.spec.State, t.spec.Name)
		if err != nil {
			return err
		}
		// If t is not listed, its owner began before a rename, and may be that of any of these jobs.
		if slices.ContainsFunc(jobs, t.is) {
			jobs = slices.DeleteFunc(jobs, func(s job.Status) bool { return !t.is(s) })
		}
		i := slices.IndexFunc(jobs, func(s job.Status) bool { return s.Owned && s.State == job.Suspended })
		if i < 0 {
			return nil
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("%v is suspended, but its owner has not stopped yet, on host %q with PID %d", t, jobs[i].Host, jobs[i].PID)
		}
		if err := clock.Sleep(ctx, 200*time.Millisecond); err != nil {
			return err
		}
	}
}

func resumeCommand() *cobra.Command {
	cmd, _ := controlCommand("resume", "Let a suspended job go on",
		"Let a suspended job go on. One that follows does so by itself, and any other at its next run.",
		func(cmd *cobra.Command, t target) error { return job.Resume(cmd.Context(), t.coll, t.spec) })
	return cmd
}

func keepCommand() *cobra.Command {
	var record string
	cmd, server := controlCommand("keep", "Say that a job's collection holds the same data as before",
		`Say that a job's collection holds the same data as the one that it replaced, so that
the job goes on with its progress. With --all, say so for every job that is listed.

For a job that follows and whose cursor has expired, this goes on from the present,
and passes over the documents in between. --all never does that.`,
		func(cmd *cobra.Command, t target) error {
			t.spec.Record = record
			return job.Keep(cmd.Context(), t.coll, t.spec)
		})
	all := cmd.Flags().Bool("all", false, "keep the progress of every job")
	cmd.Flags().StringVar(&record, "record", "", "keep the record with this `NAME`, where the job's error names several")
	cmd.MarkFlagsMutuallyExclusive("all", "record")
	one, keepOne := cmd.Args, cmd.RunE
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if *all {
			return cobra.ExactArgs(0)(cmd, args)
		}
		return one(cmd, args)
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if !*all {
			return keepOne(cmd, args)
		}
		return server.withJobRecords(cmd.Context(), func(state *mongo.Collection) error {
			jobs, err := job.List(cmd.Context(), state)
			if len(jobs) == 0 {
				return server.explain(cmp.Or(err, errors.New("no jobs there")))
			}
			for _, s := range jobs {
				t := newTarget(state, s.DB, s.Collection, s.Name)
				err = errors.Join(err, job.Keep(trait.SpareDocuments(cmd.Context()), t.coll, t.spec))
			}
			return err
		})
	}
	return cmd
}

func forgetCommand() *cobra.Command {
	var yes bool
	cmd, _ := controlCommand("forget", "Drop a job's progress, so that its next run starts anew",
		`Drop a job's progress, so that its next run does every document. That is the answer
when its collection holds new data. This says how much it drops, and asks first.`,
		func(cmd *cobra.Command, t target) error { return forget(cmd, t, yes) })
	cmd.Flags().BoolVar(&yes, "yes", false, "do not ask")
	return cmd
}

func forget(cmd *cobra.Command, t target, yes bool) error {
	jobs, err := listNamed(cmd.Context(), t.spec.State, t.spec.Name)
	if err != nil {
		return err
	}
	if i := slices.IndexFunc(jobs, t.is); i >= 0 {
		warn(cmd, "this drops the progress of %v: %d documents done, which its next run does again", t, jobs[i].Done)
	} else {
		most := slices.MaxFunc(jobs, func(a, b job.Status) int { return cmp.Compare(a.Done, b.Done) })
		warn(cmd, "%v is not listed; this drops any progress that it made under an earlier name: up to %d documents done", t, most.Done)
	}
	if !yes {
		cmd.PrintErr("Forget it? [y/N] ")
		answer, _ := bufio.NewReader(cmd.InOrStdin()).ReadString('\n') // No answer is no.
		if answer = strings.ToLower(strings.TrimSpace(answer)); answer != "y" && answer != "yes" {
			return errors.New("nothing was changed; answer yes, or give --yes")
		}
	}
	return job.Forget(cmd.Context(), t.coll, t.spec)
}
