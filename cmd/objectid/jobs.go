package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/objectid/objectid/byid/job"
	"github.com/objectid/objectid/internal/durable"
)

func jobsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "jobs",
		Short: "List, suspend or resume the jobs of package byid/job",
		Long: `List the jobs that package byid/job has run, with their progress and last error.

Listing only reads. --collection is where the jobs keep their records, by default
` + durable.JobCollection + `. A job is running, expired (its owner has not renewed in time),
stopped, finished or suspended. A record that cannot be read is reported, the other
jobs are still shown, and the exit status is 1.`,
		Example: `  objectid jobs --uri mongodb://localhost/shop
  objectid jobs --db ops --collection progress --json
  objectid jobs suspend price-in-cents`,
		Args: cobra.NoArgs,
	}
	cmd.AddCommand(
		jobControlCommand("suspend", "Stop a job at its owner's next renewal, and refuse to run it until it is resumed", job.Suspend),
		jobControlCommand("resume", "Let a suspended job's next run go on with it", job.Resume))
	server, zone, asJSON := addMongoFlags(cmd), addZone(cmd), addJSON(cmd)

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return server.withJobRecords(cmd.Context(), func(state *mongo.Collection) error {
			jobs, err := job.List(cmd.Context(), state)
			if len(jobs) > 0 {
				return errors.Join(printJobs(cmd.OutOrStdout(), jobs, zone.Location, *asJSON), err)
			}
			if err == nil {
				warn(cmd, "no jobs there")
			}
			return err
		})
	}
	return cmd
}

func jobControlCommand(verb, short string, change func(context.Context, *mongo.Collection, job.Spec) error) *cobra.Command {
	cmd := &cobra.Command{
		Use:   verb + " [COLLECTION] NAME",
		Short: short,
		Long: short + `.

COLLECTION and NAME are as "objectid jobs" lists them. The first is needed only if
several jobs have that name. --collection is where the jobs keep their records.`,
		Example: "  objectid jobs " + verb + " shop.orders price-in-cents --uri mongodb://localhost/shop",
		Args:    cobra.RangeArgs(1, 2),
	}
	server := addMongoFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		name := args[len(args)-1]
		return server.withJobRecords(cmd.Context(), func(state *mongo.Collection) error {
			jobs, err := job.List(cmd.Context(), state) // another job's damage is no reason to refuse
			jobs = slices.DeleteFunc(jobs, func(s job.Status) bool {
				return s.Name != name || len(args) == 2 && args[0] != s.DB+"."+s.Collection
			})
			if len(jobs) == 0 {
				return cmp.Or(err, fmt.Errorf("there is no job %q; 'objectid jobs' lists them", args))
			}
			s := jobs[0]
			if len(jobs) > 1 {
				return usagef("%d jobs are named %q; give the collection first, such as %q", len(jobs), name, s.DB+"."+s.Collection)
			}
			coll := state.Database().Client().Database(s.DB).Collection(s.Collection)
			return change(cmd.Context(), coll, job.Spec{Name: name, State: state})
		})
	}
	return cmd
}

// withJobRecords connects and calls use. The default collection need not exist yet.
func (f *mongoFlags) withJobRecords(ctx context.Context, use func(state *mongo.Collection) error) error {
	if f.cmd.Flags().Changed("collection") {
		return f.withCollection(ctx, use)
	}
	f.collection = durable.JobCollection
	return f.connect(ctx, use)
}

type jobRow struct {
	DB         string    `json:"db"`
	Collection string    `json:"collection"`
	Name       string    `json:"name"`
	State      job.State `json:"state"`
	Host       string    `json:"host,omitzero"`
	PID        int       `json:"pid,omitzero"`
	Done       int64     `json:"done"`
	Checkpoint string    `json:"checkpoint,omitzero"`
	Total      int64     `json:"total,omitzero"`
	Error      string    `json:"error,omitzero"`
}

func newJobRow(s job.Status, loc *time.Location) jobRow {
	row := jobRow{DB: s.DB, Collection: s.Collection, Name: s.Name, State: s.State, Done: s.Done, Total: s.Total, Error: s.Error}
	if s.State == job.Running || s.State == job.Expired {
		row.Host, row.PID = s.Host, s.PID
	}
	if !s.Checkpoint.IsZero() {
		row.Checkpoint = s.Checkpoint.In(loc).Format(time.RFC3339)
	}
	return row
}

func (r jobRow) String() string {
	owner, total, cause := "-", "-", "-"
	if r.PID != 0 {
		owner = cell(fmt.Sprintf("%s:%d", r.Host, r.PID))
	}
	if r.Total != 0 {
		total = strconv.FormatInt(r.Total, 10)
	}
	if r.Error != "" {
		cause = strconv.Quote(r.Error)
	}
	return fmt.Sprintf("%s\t%s\t%s\t%s\t%d\t%s\t%s\t%s",
		cell(r.DB+"."+r.Collection), cell(r.Name), r.State, owner, r.Done, cmp.Or(r.Checkpoint, "-"), total, cause)
}

func printJobs(w io.Writer, jobs []job.Status, loc *time.Location, asJSON bool) error {
	var rows []jobRow
	for _, s := range jobs {
		rows = append(rows, newJobRow(s, loc))
	}
	return printTable(w, "COLLECTION\tNAME\tSTATE\tOWNER\tDONE\tCHECKPOINT\tTOTAL\tERROR", rows, asJSON)
}
