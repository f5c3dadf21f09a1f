package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/internal/idindex"
)

// A filterFlag is --filter.
type filterFlag struct {
	doc  bson.Raw // nil if the flag is not given
	text string   // doc as canonical Extended JSON, on one line
}

func addFilter(cmd *cobra.Command) *filterFlag {
	f := new(filterFlag)
	cmd.Flags().Var(f, "filter", "only the documents that match this filter, in Extended JSON")
	return f
}

func (f *filterFlag) String() string { return f.text }
func (f *filterFlag) Type() string   { return "JSON" }

func (f *filterFlag) Set(s string) error {
	if f.doc != nil {
		return errors.New("it is given twice; join the filters with $and")
	}
	// The driver's parser ignores whatever follows the document, and does not say where it failed.
	var syntax *json.SyntaxError
	if errors.As(json.Unmarshal([]byte(s), new(json.RawMessage)), &syntax) {
		return fmt.Errorf(`at byte %d: %w; want Extended JSON, like {"shop": {"$oid": "65f1a2b3c4d5e6f708192a3b"}}`, syntax.Offset, syntax)
	}
	if !strings.HasPrefix(strings.TrimSpace(s), "{") {
		return errors.New("at byte 1: want a document, which begins with {")
	}
	var doc bson.Raw
	if err := bson.UnmarshalExtJSON([]byte(s), false, &doc); err != nil {
		return fmt.Errorf("in the field %q: %w", badField(s), err)
	}
	text, err := bson.MarshalExtJSON(doc, true, false)
	f.doc, f.text = doc, escapeUnprintable(string(text))
	return err
}

// badField returns a field of the JSON object s that is not Extended JSON.
func badField(s string) string {
	var fields map[string]json.RawMessage
	_ = json.Unmarshal([]byte(s), &fields) // the caller has checked it
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if bson.UnmarshalExtJSON(fmt.Appendf(nil, `{"v":%s}`, fields[name]), false, new(bson.Raw)) != nil {
			return name
		}
	}
	return ""
}

// on returns the documents of coll that match f, once the server has accepted it. It warns
// if there are none in r.
func (f *filterFlag) on(cmd *cobra.Command, coll *mongo.Collection, r objectid.Range) (idindex.Index, error) {
	if f.doc == nil {
		return idindex.Index{Coll: coll}, nil
	}
	f.warnOfOpaqueIDs(cmd)
	index := idindex.Index{Coll: coll, Filter: f.doc}
	_, found, err := index.Batch(cmd.Context(), r, 1)
	if refusal := (mongo.CommandError{}); errors.As(err, &refusal) && refusal.Code != 0 {
		// The filter is at fault if the same query works without it.
		if _, _, err := (idindex.Index{Coll: coll}).Batch(cmd.Context(), r, 1); err == nil {
			return index, usagef("--filter: %s", escapeUnprintable(refusal.Message))
		}
	}
	if err == nil && !found {
		warn(cmd, `no document in the range matches --filter; if it has an ObjectId, write that as {"$oid": "…"}`)
	}
	return index, err
}

// warnOfOpaqueIDs gives the stored form of each string in f that the keys open.
func (f *filterFlag) warnOfOpaqueIDs(cmd *cobra.Command) {
	for text := range strings.SplitSeq(f.text, `"`) {
		if id, err := openOpaque(text); err == nil {
			warn(cmd, `--filter has the text %q, which matches no ObjectId; for that ID, write {"$oid": "%v"}`, text, id)
		}
	}
}

// and returns the filter for what matches both inRange and f, in inRange's format.
func (f *filterFlag) and(inRange, format string) string {
	switch {
	case f.doc == nil:
		return inRange
	case format == "shell":
		quoted, _ := json.Marshal(f.text) // a string cannot fail
		return fmt.Sprintf(`{ $and: [%s, EJSON.parse(%s, { relaxed: false })] }`, inRange, quoted)
	}
	return fmt.Sprintf(`{"$and":[%s,%s]}`, inRange, f.text)
}
