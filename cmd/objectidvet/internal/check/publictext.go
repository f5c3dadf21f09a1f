package check

import (
	"go/ast"
	"go/types"
	"slices"

	"golang.org/x/tools/go/analysis"

	"github.com/objectid/objectid/cmd/objectidvet/internal/gotype"
)

var publicTextCheck = &analysis.Analyzer{
	Name: "publictext",
	Doc: `report a typed ID's public text in a field's name, a job's name or a key for Derive

The text changes with its codec's key, and a map's keys are stored as hex. So this
makes a second entry, as it would a second job or a second document:

	bson.M{"$inc": bson.M{"visits." + shop.String(): 1}}

Use the hex form:

	bson.M{"$inc": bson.M{"visits." + objectid.ID(shop).Hex(): 1}}

It is silent about a kind whose IDCodec only returns typed.Hex.`,
	Requires:  []*analysis.Analyzer{flowAnalyzer},
	FactTypes: []analysis.Fact{new(returnsHex)},
	Run:       checkPublicText,
}

// returnsHex marks a function whose one result is typed.Hex.
type returnsHex struct{}

func (*returnsHex) AFact() {}

func checkPublicText(pass *analysis.Pass) (any, error) {
	f := pass.ResultOf[flowAnalyzer].(*flow)
	for _, fn := range f.funcs {
		returns := f.returns[fn]
		if len(returns) == 1 && len(returns[0].Results) == 1 && gotype.IsObject(gotype.ObjectOf(f.info, returns[0].Results[0]), gotype.Typed, "Hex") {
			pass.ExportObjectFact(fn, new(returnsHex))
		}
	}
	reported := map[ast.Expr]bool{}
	check := func(text ast.Expr, place string) {
		f.partsOfText(text, func(e ast.Expr) {
			if hasPublicText(pass, f.info.TypeOf(e)) && !reported[e] {
				reported[e] = true
				report(pass, e, "the text of %s changes with its key, so it must not be in %s: use objectid.ID(%[1]s).Hex()", types.ExprString(e), place)
			}
		})
	}
	for _, s := range f.sent() {
		f.fieldNames(s.value, func(name ast.Expr) { check(name, "a field's name") })
	}
	for _, name := range f.jobNames {
		check(name, "a job's name")
	}
	for _, c := range f.calls {
		if call := c.Node().(*ast.CallExpr); gotype.IsObject(gotype.Callee(f.info, call), gotype.Root, "Derive") {
			check(argument(f.info, call, 1), "a key for Derive")
		}
	}
	return nil, nil
}

// hasPublicText reports whether t is a typed ID, or a pointer to one, whose text is not known to be hex.
func hasPublicText(pass *analysis.Pass, t types.Type) bool {
	if t = gotype.Deref(t); !gotype.IsNamed(t, gotype.Typed, "ID") {
		return false
	}
	kind := types.Unalias(t).(*types.Named).TypeArgs().At(0)
	codec, _, _ := types.LookupFieldOrMethod(kind, true, nil, "IDCodec")
	return codec != nil && !pass.ImportObjectFact(codec, new(returnsHex))
}

// fieldNames yields the keys in the document doc, however deep.
func (f *flow) fieldNames(doc ast.Expr, yield func(ast.Expr)) {
	f.comesFrom(doc, path{everyStep}, func(e ast.Expr, _ path) bool {
		switch e := e.(type) {
		case *ast.CompositeLit: // bson.M{key: 1} or bson.E{key, 1}
			for i, element := range e.Elts {
				pair, isPair := element.(*ast.KeyValueExpr)
				switch isE := gotype.IsDriverType(f.info.TypeOf(e), "E"); {
				case isPair && isE && types.ExprString(pair.Key) == "Key":
					yield(pair.Value)
				case isPair && types.Identical(f.info.TypeOf(pair.Key), types.Typ[types.String]) && !isE:
					yield(pair.Key)
				case !isPair && isE && i == 0:
					yield(element)
				}
			}
		case *ast.Ident: // m[key] = 1
			v, _ := f.info.Uses[e].(*types.Var)
			for _, w := range f.writes[v] {
				targets, _ := Sides(w.at.Node())
				for _, target := range targets {
					if index, ok := target.(*ast.IndexExpr); ok && types.Identical(f.info.TypeOf(index.Index), types.Typ[types.String]) {
						yield(index.Index)
					}
				}
			}
		}
		return false
	})
}

// partsOfText yields the values that text is made from by +, String, and packages fmt and strings.
func (f *flow) partsOfText(text ast.Expr, yield func(ast.Expr)) {
	var t tracer
	t = tracer{flow: f, onExpr: func(e ast.Expr, p path) bool {
		var parts []ast.Expr
		switch fn := gotype.Callee(f.info, e); {
		case gotype.IsEitherID(gotype.Deref(f.info.TypeOf(e))):
			if len(p) == 0 { // and not one of its bytes
				yield(e)
			}
			return false
		case gotype.IsObject(fn, gotype.Typed, "String", "MarshalText"):
			parts = []ast.Expr{receiver(e.(*ast.CallExpr))}
		case slices.Contains([]string{"fmt", "strings"}, gotype.PathOf(fn)):
			parts = e.(*ast.CallExpr).Args
		}
		if sum, ok := e.(*ast.BinaryExpr); ok {
			parts = []ast.Expr{sum.X, sum.Y}
		}
		for _, part := range parts {
			t.trace(part, nil)
			t.trace(part, path{someStep}) // as in strings.Join
		}
		return true
	}}
	t.trace(text, nil)
}
