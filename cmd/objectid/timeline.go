package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/objectid/objectid"
)

// otherTypes are the types that an _id can have besides objectId. The server
// finds them in the index, where for $not it would read every document.
var otherTypes = []string{
	"minKey", "null", "number", "string", "symbol", "object", "binData", "bool", "date", "timestamp",
	"dbPointer", "javascript", "javascriptWithScope", "maxKey",
}

func timelineCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "timeline",
		Short: "Chart the documents created per hour, day or month",
		Long: `Chart the documents created per hour, day or month, from _id alone.

It only reads: one count on the _id index per period, for up to 10,000 periods.
An end that the time flags leave open is the first or last document.

` + timeHelp,
		Example: `  objectid timeline --uri mongodb://localhost --db shop --collection orders --last 7d
  objectid timeline --db shop --collection orders --by month --tz Asia/Tokyo --json`,
		Args: cobra.NoArgs,
	}
	server, span := addMongoFlags(cmd), addSpanFlags(cmd)
	by := addChoice(cmd, "by", "length of a period", "day", "hour", "month")
	asJSON := addJSON(cmd)

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		r, err := span.span()
		if err != nil {
			return err
		}
		if span.hasStart() && span.hasEnd() { // refuse without connecting
			if _, err := splitPeriods(r, by.value, span.zone.Location); err != nil {
				return err
			}
		}
		ctx := cmd.Context()
		return server.withCollection(ctx, func(coll *mongo.Collection) error {
			r, err := closeEnds(ctx, coll, r, span.hasStart(), span.hasEnd())
			if err != nil {
				return err
			}
			periods, err := splitPeriods(r, by.value, span.zone.Location)
			if err != nil {
				return err
			}
			if err := countPeriods(ctx, coll, periods, progressOn(cmd.ErrOrStderr())); err != nil {
				return err
			}
			others, err := coll.CountDocuments(ctx, bson.M{"_id": bson.M{"$type": otherTypes}})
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
			return nil
		})
	}
	return cmd
}

// closeEnds narrows the open ends of r to its first and last document.
func closeEnds(ctx context.Context, coll *mongo.Collection, r objectid.Range, hasStart, hasEnd bool) (objectid.Range, error) {
	first, last := r.Min(), r.Max()
	find := func(id *objectid.ID, direction int) error {
		opts := options.FindOne().SetSort(bson.M{"_id": direction}).SetProjection(bson.M{"_id": 1})
		raw, err := coll.FindOne(ctx, bson.M{"_id": r}, opts).Raw()
		if err != nil {
			return err
		}
		return raw.Lookup("_id").Unmarshal(id)
	}
	var err error
	if !hasStart {
		err = find(&first, 1)
	}
	if !hasEnd && err == nil {
		err = find(&last, -1)
	}
	if errors.Is(err, mongo.ErrNoDocuments) {
		return objectid.Range{}, nil
	}
	return objectid.Between(first.Timestamp(), last.Timestamp().Add(time.Second)), err
}

func countPeriods(ctx context.Context, coll *mongo.Collection, periods []period, progress io.Writer) (err error) {
	defer func() { _, _ = fmt.Fprintf(progress, "\r%40s\r", "") }()
	for i := range periods {
		p := &periods[i]
		_, _ = fmt.Fprintf(progress, "\rcounting period %d of %d", i+1, len(periods))
		if p.Count, err = coll.CountDocuments(ctx, bson.M{"_id": objectid.Between(p.Start, p.End)}); err != nil {
			return err
		}
	}
	return nil
}

// progressOn returns w if it is a terminal, and otherwise discards.
func progressOn(w io.Writer) io.Writer {
	if f, ok := w.(*os.File); ok {
		if info, err := f.Stat(); err == nil && info.Mode()&os.ModeCharDevice != 0 {
			return w
		}
	}
	return io.Discard
}

func printPeriods(w io.Writer, periods []period, by string, asJSON bool) error {
	const barWidth = 50
	most := int64(1)
	for _, p := range periods {
		most = max(most, p.Count)
	}
	// The offset tells apart an hour that comes twice.
	layout := map[string]string{"hour": "2006-01-02 15:00 -07:00", "day": time.DateOnly, "month": "2006-01"}[by]
	out := bufio.NewWriter(w)
	for _, p := range periods {
		// Flush reports a failed write.
		if asJSON {
			_ = json.NewEncoder(out).Encode(p)
			continue
		}
		bar := strings.Repeat("█", int((p.Count*barWidth+most-1)/most))
		line := fmt.Sprintf("%s  %*d  %s", p.Start.Format(layout), len(strconv.FormatInt(most, 10)), p.Count, bar)
		_, _ = fmt.Fprintln(out, strings.TrimRight(line, " "))
	}
	return out.Flush()
}
