package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/internal/idindex"
)

func checkCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check",
		Short: "Say whether a collection's _ids can be trusted as times",
		Long: `Say whether a collection's _ids can be trusted as creation times.

It counts the ObjectIds, with their first and last time, and each kind of trouble,
with an example and advice: hex strings, binaries of 12 bytes, other types, the
zero ID, times in 1970, and times more than a day ahead. If there is any, the exit
status is 1.

It only reads. ` + indexHelp,
		Example: `  objectid check --uri mongodb://localhost/shop --collection orders
  objectid check --db shop --collection orders --json`,
		Args: cobra.NoArgs,
	}
	server, zone, asJSON := addMongoFlags(cmd), addZone(cmd), addJSON(cmd)

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return server.withCollection(cmd.Context(), func(coll *mongo.Collection) error {
			if server.kind == "view" {
				return fmt.Errorf("%q is a view, which has no _id index; check the collection behind it", coll.Name())
			}
			result, err := checkIDs(cmd.Context(), coll, zone.Location, startProgress(cmd))
			if err == nil {
				err = printResult(cmd.OutOrStdout(), result, *asJSON)
			}
			if err == nil && len(result.Troubles) > 0 {
				return errReported
			}
			return err
		})
	}
	return cmd
}

// A checkResult is check's output. The zero ID is not among its ObjectIds.
type checkResult struct {
	ObjectIDs int64     `json:"objectIds"`
	First     time.Time `json:"first,omitzero"`
	Last      time.Time `json:"last,omitzero"`
	Troubles  []trouble `json:"troubles"`
}

// A trouble is the _ids of one kind that do not tell their document's time.
type trouble struct {
	Kind    string `json:"kind"`
	Count   int64  `json:"count"`
	Example string `json:"example"`
	Advice  string `json:"advice"`

	title string
}

// The kinds of trouble, in the order in which they are shown.
const (
	hexString = iota
	binaryID
	otherType
	zeroID
	earlyTime
	futureTime
)

var troubleKinds = [...]trouble{
	hexString: {Kind: "hexString", title: "hex strings",
		Advice: "No range matches a string. Mend what writes them, and convert them by the recipe in docs/importing.md."},
	binaryID: {Kind: "binary", title: "12-byte binaries",
		Advice: "These are likely ObjectIds written under a Go type that the driver did not know. Insert them again as ObjectIds."},
	otherType: {Kind: "otherType", title: "other types",
		Advice: "They hold no time, and no range matches them. Handle these documents by another field."},
	zeroID: {Kind: "zero", title: "the zero ID",
		Advice: "An _id was left unset, and no range matches it. Insert the document again with a new ID."},
	earlyTime: {Kind: "1970", title: "times in 1970",
		Advice: "These were likely typed by hand or counted from 1, so they look old whatever their age. Do not purge by _id."},
	futureTime: {Kind: "future", title: "times more than a day in the future",
		Advice: "The IDs are random, or a clock was wrong, so earlier times may be wrong too. Do not purge by _id."},
}

func (r checkResult) String() string {
	var b strings.Builder
	fmt.Fprintf(&b, "ObjectIds: %d", r.ObjectIDs)
	if !r.First.IsZero() {
		fmt.Fprintf(&b, ", from %s to %s", r.First.Format(time.RFC3339), r.Last.Format(time.RFC3339))
	}
	for _, t := range r.Troubles {
		fmt.Fprintf(&b, "\n%s: %d, such as %s\n  %s", t.title, t.Count, t.Example, t.Advice)
	}
	if len(r.Troubles) == 0 {
		b.WriteString("\nNo trouble found.")
	}
	return b.String()
}

func checkIDs(ctx context.Context, coll *mongo.Collection, loc *time.Location, progress *progress) (checkResult, error) {
	defer progress.stop()
	progress.setf("counting ObjectIds")
	index := idindex.Index{Coll: coll}
	used, err := index.Trim(ctx, objectid.All())
	if err != nil {
		return checkResult{}, err
	}
	result, troubles := checkResult{Troubles: []trouble{}}, troubleKinds
	if result.ObjectIDs, err = index.Count(ctx, used); err != nil {
		return checkResult{}, err
	}
	if !used.IsEmpty() {
		result.First, result.Last = used.Min().Timestamp().In(loc), used.Max().Timestamp().In(loc)
	}
	if troubles[earlyTime].Count, err = index.Count(ctx, used.Intersect(idindex.Year1970)); err != nil {
		return checkResult{}, err
	}
	troubles[earlyTime].Example = fmt.Sprintf("%v (%s)", used.Min(), result.First.Format(time.RFC3339))
	if troubles[futureTime].Count, err = index.Count(ctx, used.Intersect(farFuture())); err != nil {
		return checkResult{}, err
	}
	troubles[futureTime].Example = fmt.Sprintf("%v (%s)", used.Max(), result.Last.Format(time.RFC3339))

	seen := 0
	err = index.EachOutside(ctx, func(id bson.RawValue) {
		t := &troubles[troubleWith(id)]
		if t.Count++; t.Count == 1 {
			t.Example = showValue(id)
		}
		if seen++; seen%1000 == 0 {
			progress.setf("read %d _ids that are not ObjectIds", seen)
		}
	})
	for _, t := range troubles {
		if t.Count > 0 {
			result.Troubles = append(result.Troubles, t)
		}
	}
	return result, err
}

// troubleWith returns the kind of an _id that no range holds.
func troubleWith(id bson.RawValue) int {
	if s, ok := id.StringValueOK(); ok {
		if _, err := objectid.Parse(s); err == nil {
			return hexString
		}
	}
	if _, data, ok := id.BinaryOK(); ok && len(data) == len(objectid.ID{}) {
		return binaryID
	}
	if id.Type == bson.TypeObjectID {
		return zeroID
	}
	return otherType
}

// showValue returns v as Extended JSON that is short and safe to print.
func showValue(v bson.RawValue) string {
	text := v.String()
	if short := fmt.Sprintf("%.80s", text); short != text {
		text = short + "..."
	}
	return escapeUnprintable(text)
}
