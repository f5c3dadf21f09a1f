package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/objectid/objectid/internal/durable"
)

func jobsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "jobs",
		Short: "List the jobs that package byid/job has run",
		Long: `List the jobs that package byid/job has run, with their progress.

It only reads. --collection is where the jobs keep their records, by default
` + durable.JobCollection + `. A job is running, expired (its owner has not renewed in time),
stopped or finished. A record that cannot be read is reported, the other jobs are
still shown, and the exit status is 1.`,
		Example: `  objectid jobs --uri mongodb://localhost/shop
  objectid jobs --db ops --collection progress --json`,
		Args: cobra.NoArgs,
	}
	server, zone, asJSON := addMongoFlags(cmd), addZone(cmd), addJSON(cmd)

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		open := server.withCollection
		if !cmd.Flags().Changed("collection") { // it need not exist yet
			open, server.collection = server.connect, durable.JobCollection
		}
		return open(cmd.Context(), func(state *mongo.Collection) error {
			jobs, err := durable.ReadJobs(cmd.Context(), state, bson.M{})
			var rows []jobRow
			for _, j := range jobs {
				if err = errors.Join(err, j.Err); j.Err == nil && j.Version != 0 {
					rows = append(rows, newJobRow(j, zone.Location))
				}
			}
			if len(rows) > 0 {
				return errors.Join(printJobs(cmd.OutOrStdout(), rows, *asJSON), err)
			}
			if err == nil {
				warn(cmd, "no jobs there")
			}
			return err
		})
	}
	return cmd
}

type jobRow struct {
	DB         string `json:"db"`
	Collection string `json:"collection"`
	Name       string `json:"name"`
	State      string `json:"state"`
	Host       string `json:"host,omitzero"`
	PID        int64  `json:"pid,omitzero"`
	Done       int64  `json:"done"`
	Checkpoint string `json:"checkpoint,omitzero"`
}

func newJobRow(j durable.Job, loc *time.Location) jobRow {
	row := jobRow{DB: j.Key.DB, Collection: j.Key.Collection, Name: j.Key.Name, State: "stopped", Done: j.Total()}
	switch {
	case j.Held():
		row.State, row.Host, row.PID = "running", j.Host, j.PID
	case j.Token != "":
		row.State, row.Host, row.PID = "expired", j.Host, j.PID
	case j.Finished:
		row.State = "finished"
	}
	if !j.Saved.IsZero() {
		row.Checkpoint = j.Saved.In(loc).Format(time.RFC3339)
	}
	return row
}

func printJobs(w io.Writer, rows []jobRow, asJSON bool) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0) // Flush reports a failed write
	if !asJSON {
		_, _ = fmt.Fprintln(table, "COLLECTION\tNAME\tSTATE\tOWNER\tDONE\tCHECKPOINT")
	}
	for _, r := range rows {
		if asJSON {
			_ = printJSON(table, r)
			continue
		}
		owner := "-"
		if r.PID != 0 {
			owner = cell(fmt.Sprintf("%s:%d", r.Host, r.PID))
		}
		_, _ = fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%d\t%s\n", cell(r.DB+"."+r.Collection), cell(r.Name), r.State, owner, r.Done, cmp.Or(r.Checkpoint, "-"))
	}
	return table.Flush()
}
