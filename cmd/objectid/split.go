package main

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/internal/idindex"
)

func splitCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "split -n N",
		Short: "Print filters that cut a collection into equal parts",
		Long: `Print filters that cut a collection into N parts with equal numbers of documents,
one filter a line, for working on the parts in parallel.

Together the filters match every ObjectId in the span that the time flags give, or
in all time without them. With fewer than N documents, there is a filter for each.
The bounds format is the least and the greatest ID, with a space between.

With --filter, the parts hold equal numbers of the matching documents, and each
line includes that filter.

It only reads. ` + indexHelp + "\n\n" + timeHelp,
		Example: `  objectid split -n 8 --uri mongodb://localhost/shop --collection orders
  objectid split -n 4 --db shop --collection orders --to 2024-01-01 --format shell
  objectid split -n 4 --db shop --collection orders --filter '{"tenant": "acme"}'`,
		Args: cobra.NoArgs,
	}
	server, times, format, asJSON := addMongoFlags(cmd), addTimeFlags(cmd), addFilterFormat(cmd), addJSON(cmd)
	filter := addFilter(cmd)
	n := cmd.Flags().IntP("parts", "n", 0, "cut into `N` parts")
	skipOthers := cmd.Flags().Bool("skip-other-ids", false, "leave out the _ids that are not ObjectIds, and do not fail")
	trustTimes := cmd.Flags().Bool("trust-times", false, "take the _ids' times as they are, even if some are far ahead or from 1970")
	cobra.CheckErr(cmd.MarkFlagRequired("parts"))
	cmd.MarkFlagsMutuallyExclusive("format", "json")

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *n < 1 {
			return usagef("-n %d: want 1 or more", *n)
		}
		r, err := times.idRange()
		if err != nil {
			return err
		}
		if filter.doc != nil && format.value == "bounds" {
			return usagef("--format bounds would leave out --filter; use ejson or shell")
		}
		ctx := cmd.Context()
		return server.withCollection(ctx, func(coll *mongo.Collection) error {
			index, err := filter.on(cmd, coll, r)
			if err == nil && !*skipOthers {
				err = idindex.CheckTypes(ctx, coll)
			}
			if err == nil && !*trustTimes {
				err = idindex.CheckTimes(ctx, coll, r, "--trust-times")
			}
			if errors.Is(err, idindex.ErrOtherIDs) {
				return fmt.Errorf("%w; no filter would match it. See 'objectid check', or pass --skip-other-ids", err)
			} else if err != nil {
				return err
			}
			progress := startProgress(cmd)
			progress.setf("finding %d parts", *n)
			parts, err := index.Partition(ctx, r, *n)
			progress.stop()
			for i := 0; i < len(parts) && err == nil; i++ {
				err = printResult(cmd.OutOrStdout(), newPart(i+1, parts[i], filter, format.value), *asJSON)
			}
			if err == nil && len(parts) < *n {
				warn(cmd, "there are too few documents for %d parts, so there are %d", *n, len(parts))
			}
			return err
		})
	}
	return cmd
}

// A part is one line of split's output.
type part struct {
	Number int             `json:"part"`
	Min    objectid.ID     `json:"min"`
	Max    objectid.ID     `json:"max"`
	Range  objectid.Range  `json:"range"`
	Filter json.RawMessage `json:"filter"`

	text string
}

func newPart(number int, r objectid.Range, filter *filterFlag, format string) part {
	whole := func(format string) string { return filter.and(formatFilter(format, "_id", r, " "), format) }
	return part{number, r.Min(), r.Max(), r, json.RawMessage(whole("ejson")), whole(format)}
}

func (p part) String() string { return p.text }
