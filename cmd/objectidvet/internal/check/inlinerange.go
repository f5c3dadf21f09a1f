package check

import (
	"go/types"
	"slices"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/analysis/passes/inspect"

	"github.com/objectid/objectid/cmd/objectidvet/internal/gotype"
)

var inlineRangeCheck = &analysis.Analyzer{
	Name: "inlinerange",
	Doc: `report an objectid.Range that is tagged inline

The drivers inline a struct's exported fields, and a Range has none, so this
condition loses both of its bounds:

	type condition struct {
		Range objectid.Range ` + "`bson:\",inline\"`" + `
		After objectid.ID    ` + "`bson:\"$gt\"`" + `
	}

Make the Range the whole value of its key, and narrow it with its methods:

	bson.M{"_id": r.Above(after)}`,
	Requires: []*analysis.Analyzer{inspect.Analyzer, linksAnalyzer},
	Run:      checkInlineRange,
}

func checkInlineRange(pass *analysis.Pass) (any, error) {
	for _, field := range structFields(pass) {
		if !isRange(field.Type()) || !field.isInline() {
			continue
		}
		// A struct that only embeds a Range is encoded by the promoted method, whatever the tag.
		if _, promoted := method(field.owner, "MarshalBSON"); promoted && field.isAlone() {
			continue
		}
		report(pass, field.node, "the drivers cannot inline a Range, so the filter loses bounds: make it the whole value of a key such as _id, and narrow it with Above, Below or Intersect")
	}
	return nil, nil
}

func (f structField) isInline() bool {
	name, options := BSONTag(f.tag())
	return name == "inline" || slices.Contains(options, "inline") // the drivers take the name for an option too
}

func isRange(t types.Type) bool { return gotype.IsNamed(gotype.Deref(t), gotype.Root, "Range") }
