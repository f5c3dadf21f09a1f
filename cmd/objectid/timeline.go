package main

import (
	"context"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/internal/idindex"
)

func timelineCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "timeline",
		Short: "Chart the documents created per minute, hour, day or month",
		Long: `Chart the documents created per minute, hour, day or month, by their _ids.
An end that the time flags leave open is the first or last document.

It only reads, with one count per period, for up to 10,000 periods.
` + indexHelp + "\n\n" + timeHelp,
		Example: `  objectid timeline --uri mongodb://localhost --db shop --collection orders --last 7d
  objectid timeline --db shop --collection orders --by month --tz Asia/Tokyo --json`,
		Args: cobra.NoArgs,
	}
	server, times, filter := addMongoFlags(cmd), addTimeFlags(cmd), addFilter(cmd)
	by := addChoice(cmd, "by", "length of a period", "day", "minute", "hour", "month")
	asJSON := addJSON(cmd)

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		r, err := times.idRange()
		if err != nil {
			return err
		}
		if times.hasStart() && times.hasEnd() { // refuse without connecting
			if _, err := splitPeriods(r, by.value, times.zone.Location); err != nil {
				return err
			}
		}
		ctx := cmd.Context()
		return server.withCollection(ctx, func(coll *mongo.Collection) error {
			index, err := filter.on(cmd, coll, r)
			if err != nil {
				return err
			}
			r, err := closeEnds(ctx, index, r, times.hasStart(), times.hasEnd())
			if err != nil {
				return err
			}
			periods, err := splitPeriods(r, by.value, times.zone.Location)
			if err != nil {
				return err
			}
			others, zeros, err := countTimeline(ctx, index, periods, startProgress(cmd))
			if err != nil {
				return err
			}
			if err := printPeriods(cmd.OutOrStdout(), periods, by.value, *asJSON); err != nil {
				return err
			}
			if len(periods) == 0 {
				warn(cmd, "no documents to chart")
			}
			if others > 0 {
				warn(cmd, "not ObjectIds, and left out: %d of the collection's _ids", others)
			}
			if zeros > 0 {
				warn(cmd, "the zero ID, which has no time, and left out: %d of the collection's _ids", zeros)
			}
			return nil
		})
	}
	return cmd
}

// closeEnds narrows the open ends of r to the seconds of its first and last document.
func closeEnds(ctx context.Context, index idindex.Index, r objectid.Range, hasStart, hasEnd bool) (objectid.Range, error) {
	if hasStart && hasEnd {
		return r, nil
	}
	used, err := index.Trim(ctx, r)
	if used.IsEmpty() {
		return used, err
	}
	first, last := r.Min(), r.Max()
	if !hasStart {
		first = objectid.MinAt(used.Min().Timestamp())
	}
	if !hasEnd {
		last = objectid.MaxAt(used.Max().Timestamp())
	}
	return objectid.Span(first, last), nil
}

// countTimeline fills in the count of each period. It returns how many documents
// no period can hold: those whose _id is not an ObjectId, and those where it is zero.
func countTimeline(ctx context.Context, index idindex.Index, periods []period, progress *progress) (others, zeros int64, err error) {
	defer progress.stop()
	for i := range periods {
		p := &periods[i]
		progress.setf("counting period %d of %d", i+1, len(periods))
		if p.Count, err = index.Count(ctx, objectid.Between(p.Start, p.End)); err != nil {
			return 0, 0, err
		}
	}
	progress.setf("counting the _ids that have no time")
	err = index.EachOutside(ctx, func(id bson.RawValue) {
		if id.Type == bson.TypeObjectID {
			zeros++
		} else {
			others++
		}
	})
	return others, zeros, err
}

// printPeriods writes a line for each period: a bar of the chart, or a JSON
// object.
func printPeriods(w io.Writer, periods []period, by string, asJSON bool) error {
	const barWidth = 50
	most := int64(1)
	for _, p := range periods {
		most = max(most, p.Count)
	}
	// A time of day is shown with its offset, since it comes twice when the clocks go back.
	layout := map[string]string{"minute": "2006-01-02 15:04 -07:00", "hour": "2006-01-02 15:00 -07:00", "day": time.DateOnly, "month": "2006-01"}[by]
	var rows []chartRow
	for _, p := range periods {
		bar := strings.Repeat("█", int((p.Count*barWidth+most-1)/most))
		line := fmt.Sprintf("%s  %*d  %s", p.Start.Format(layout), len(strconv.FormatInt(most, 10)), p.Count, bar)
		rows = append(rows, chartRow{p, strings.TrimRight(line, " ")})
	}
	return printTable(w, "", rows, asJSON)
}

type chartRow struct {
	period
	line string
}

func (r chartRow) String() string { return r.line }
