package check

import (
	"go/ast"
	"go/types"
	"iter"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/analysis/passes/inspect"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/objectid/objectid/cmd/objectidvet/internal/gotype"
)

var definedCheck = &analysis.Analyzer{
	Name: "defined",
	Doc: `report a type that is defined from an ID or a Range, and so is stored wrongly

This type is stored as binary and served as an array of numbers:

	type UserID objectid.ID

Embed the ID, or declare an alias, which is the cure for a typed.ID, a Range
and the driver's ObjectID:

	type UserID struct{ objectid.ID }
	type OrderID = typed.ID[Order]

A type that has its own MarshalBSONValue is not reported.`,
	Requires: []*analysis.Analyzer{inspect.Analyzer, flowAnalyzer},
	Run:      checkDefined,
}

func checkDefined(pass *analysis.Pass) (any, error) {
	for spec, t := range definedTypes(pass) {
		name, from := spec.Name.Name, types.ExprString(spec.Type)
		var alias []analysis.TextEdit
		if named, ok := t.(*types.Named); ok && named.NumMethods() == 0 && named.TypeParams() == nil {
			alias = []analysis.TextEdit{insert(spec.Type.Pos(), "= ")}
		}
		const binary = "%s has none of the methods of %s, so it is stored as binary: "
		switch source := pass.TypesInfo.TypeOf(spec.Type); {
		case gotype.IsNamed(source, gotype.Root, "Binary") && !hasOwnMethod(t, "Value"):
			reportFix(pass, spec, alias, "%s loses the SQL methods of %s, so it is written as hex: write type %[1]s = %[2]s", name, from)
		case hasOwnMethod(t, "MarshalBSONValue") || hasOwnMethod(t, "MarshalBSON"):
		case gotype.IsNamed(source, gotype.Root, "ID"):
			reportFix(pass, spec, alias, binary+"write type %[1]s struct{ %[2]s }, or type %[1]s = %[2]s", name, from)
		case gotype.IsNamed(source, gotype.Typed, "ID"):
			reportFix(pass, spec, alias, binary+"write type %[1]s = %[2]s", name, from)
		case gotype.IsNamed(source, gotype.Root, "Range"):
			reportFix(pass, spec, alias, "%s has none of the methods of %s, so in a filter it is {}: write type %[1]s = %[2]s", name, from)
		case gotype.IsDriverID(source) && !pass.ResultOf[flowAnalyzer].(*flow).registersEncoder():
			reportFix(pass, spec, alias, "the driver knows only %[2]s itself, so %[1]s is stored as binary: write type %[1]s = %[2]s", name, from)
		}
	}
	return nil, nil
}

// definedTypes yields the package's type declarations, other than aliases.
func definedTypes(pass *analysis.Pass) iter.Seq2[*ast.TypeSpec, types.Type] {
	return func(yield func(*ast.TypeSpec, types.Type) bool) {
		for spec := range inspector.All[*ast.TypeSpec](pass.ResultOf[inspect.Analyzer].(*inspector.Inspector)) {
			if obj := pass.TypesInfo.Defs[spec.Name]; obj != nil && !spec.Assign.IsValid() && !yield(spec, obj.Type()) {
				return
			}
		}
	}
}
