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
)

// jobRecords is where package job keeps its records by default.
const jobRecords = "objectid_jobs"

func jobsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "jobs",
		Short: "List or control the jobs of package byid/job",
		Long: `List the jobs that package byid/job has run, with their progress and last error.

Listing only reads. --collection is where the jobs keep their records, by default
` + jobRecords + `. A job is running, expired (its owner has not renewed in time),
stopped, finished or suspended. For a job that follows, BEHIND is the age of its cursor,
or "scanning" while it does the documents that existed. A record that cannot be read is
reported, the other jobs are still shown, and the exit status is 1.`,
		Example: `  objectid jobs --uri mongodb://localhost/shop
  objectid jobs --db ops --collection progress --json
  objectid jobs suspend price-in-cents`,
		Args: cobra.NoArgs,
	}
	cmd.AddCommand(suspendCommand(), resumeCommand(), keepCommand(), forgetCommand())
	server, zone, asJSON := addJobFlags(cmd), addZone(cmd), addJSON(cmd)

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return server.withJobRecords(cmd.Context(), func(state *mongo.Collection) error {
			jobs, err := job.List(cmd.Context(), state)
			if len(jobs) > 0 {
				return errors.Join(printJobs(cmd.OutOrStdout(), jobs, zone.Location, *asJSON), err)
			}
			if err != nil {
				return server.explain(err)
			}
			warn(cmd, "%v", server.explain(errors.New("no jobs there")))
			return nil
		})
	}
	return cmd
}

// jobFlags name the collection of the jobs' records.
type jobFlags struct{ *mongoFlags }

func addJobFlags(cmd *cobra.Command) jobFlags {
	f := jobFlags{addMongoFlags(cmd)}
	cmd.Flags().Lookup("collection").Usage = "the collection `NAME` that holds the jobs' records (default " + jobRecords + ")"
	return f
}

// explain adds to an error what --collection means, if it was given, since it is easily taken for the job's own.
func (f jobFlags) explain(err error) error {
	if !f.cmd.Flags().Changed("collection") {
		return err
	}
	return fmt.Errorf("%w; --collection is where the jobs keep their records, not what they work on, so try without it", err)
}

// withJobRecords connects and calls use. The default collection need not exist yet.
func (f jobFlags) withJobRecords(ctx context.Context, use func(state *mongo.Collection) error) error {
	if f.cmd.Flags().Changed("collection") {
		return f.withCollection(ctx, use)
	}
	f.collection = jobRecords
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
	Scanning   bool      `json:"scanning,omitzero"`
	Behind     *int64    `json:"behindSeconds,omitzero"` // nil unless the job follows

	showBehind bool // the table has that column
}

func newJobRow(s job.Status, loc *time.Location) jobRow {
	row := jobRow{DB: s.DB, Collection: s.Collection, Name: s.Name, State: s.State, Done: s.Done, Total: s.Total, Error: s.Error}
	if s.Follows {
		seconds := int64(s.Behind / time.Second)
		row.Scanning, row.Behind = s.Scanning, &seconds
	}
	if s.Owned {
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
	switch {
	case r.Scanning:
		total += "\tscanning"
	case r.Behind != nil:
		total += "\t" + (time.Duration(*r.Behind) * time.Second).String()
	case r.showBehind:
		total += "\t-"
	}
	return fmt.Sprintf("%s\t%s\t%s\t%s\t%d\t%s\t%s\t%s",
		cell(r.DB+"."+r.Collection), cell(r.Name), r.State, owner, r.Done, cmp.Or(r.Checkpoint, "-"), total, cause)
}

func printJobs(w io.Writer, jobs []job.Status, loc *time.Location, asJSON bool) error {
	header := "COLLECTION\tNAME\tSTATE\tOWNER\tDONE\tCHECKPOINT\tTOTAL"
	showBehind := slices.ContainsFunc(jobs, func(s job.Status) bool { return s.Follows })
	if showBehind {
		header += "\tBEHIND"
	}
	rows := make([]jobRow, len(jobs))
	for i, s := range jobs {
		rows[i] = newJobRow(s, loc)
		rows[i].showBehind = showBehind
	}
	return printTable(w, header+"\tERROR", rows, asJSON)
}
