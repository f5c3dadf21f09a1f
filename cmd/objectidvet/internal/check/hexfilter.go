package check

import (
	"go/ast"
	"go/types"
	"maps"
	"slices"
	"strings"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/analysis/passes/inspect"

	"github.com/objectid/objectid/cmd/objectidvet/internal/gotype"
)

var hexFilterCheck = &analysis.Analyzer{
	Name: "hexfilter",
	Doc: `report an ID's Hex or String that a filter compares with an ObjectId

MongoDB never takes a string for an ObjectId, so this filter matches nothing,
and with $ne or $nin it matches everything:

	coll.FindOne(ctx, bson.M{"_id": id.Hex()})

Pass the ID itself:

	coll.FindOne(ctx, bson.M{"_id": id})

It looks at _id, and at any key whose every declaration in the package and its
imports is an ID. A filter that has an ObjectId as well as a string is not
reported, and nor is a key under which the package also inserts such a string.`,
	Requires: []*analysis.Analyzer{inspect.Analyzer, flowAnalyzer},
	Run:      checkHexFilters,
}

// maxFilterDepth limits how far $and, $or and $nor are followed into each other.
const maxFilterDepth = 4

func checkHexFilters(pass *analysis.Pass) (any, error) {
	f := pass.ResultOf[flowAnalyzer].(*flow)
	sent := f.sent()
	// Only its name can tell that a function builds filters for other packages.
	for _, fn := range f.funcs {
		for _, ret := range f.returns[fn] {
			if strings.Contains(fn.Name(), "Filter") && len(ret.Results) > 0 && gotype.IsDriverType(f.info.TypeOf(ret.Results[0]), "M", "D") {
				sent = append(sent, sending{value: ret.Results[0], param: "filter"})
			}
		}
	}
	if len(sent) == 0 {
		return nil, nil
	}
	keys, stringIDs := idKeys(pass)
	for _, key := range keys {
		var mistakes []*ast.CallExpr
		stored := false
		for _, s := range sent {
			v := idValues{flow: f, root: s.value, key: key}
			switch s.param {
			case "filter":
				v.filter(nil, 0)
			case "pipeline":
				v.filter(path{someStep, "$match"}, 0)
			case "id":
				if key == "_id" {
					v.condition(nil)
				}
			default:
				for _, p := range []path{{key}, {someStep, key}, {"$set", key}, {"$setOnInsert", key}} {
					v.collect(p)
				}
				stored, v.texts = stored || len(v.texts) > 0, nil
			}
			if !v.hasObjectID {
				mistakes = append(mistakes, v.texts...)
			}
		}
		for i, call := range mistakes {
			id := receiver(call)
			// Code that declares a string _id commonly fills it from the driver's generator.
			if stored || slices.Index(mistakes, call) < i || key == "_id" && stringIDs && !gotype.IsOurID(gotype.Deref(f.info.TypeOf(id))) {
				continue
			}
			var fix []analysis.TextEdit
			if f.fillsInterface(call) {
				fix = []analysis.TextEdit{replace(id.End(), call.End(), "")}
			}
			reportFix(pass, call, fix, "%s is a string, which never matches an ObjectId in %s: put %s itself in the filter",
				types.ExprString(call), key, types.ExprString(id))
		}
	}
	return nil, nil
}

// idKeys returns _id, and the BSON keys that some tag gives to an ID and that no field of
// another type has. It looks at the package's types and those of its imports. StringIDs
// reports whether one of them has an _id that is a string.
func idKeys(pass *analysis.Pass) (keys []string, stringIDs bool) {
	tagged, other := map[string]bool{}, map[string]bool{}
	look := func(t types.Type, own bool) {
		s, _ := t.Underlying().(*types.Struct)
		for i := 0; s != nil && i < s.NumFields(); i++ {
			key, field := fieldKey(s, i), s.Field(i).Type()
			if name, _ := BSONTag(s.Tag(i)); endsIn(field, gotype.IsEitherID) {
				tagged[key] = tagged[key] || name == key
			} else if own || name == key {
				other[key] = true
				stringIDs = stringIDs || key == "_id" && types.Identical(gotype.Deref(field).Underlying(), types.Typ[types.String])
			}
		}
	}
	for _, t := range definedTypes(pass) {
		look(t, true)
	}
	for _, pkg := range pass.Pkg.Imports() {
		for _, name := range pkg.Scope().Names() {
			if t, ok := pkg.Scope().Lookup(name).(*types.TypeName); ok && t.Exported() && !gotype.InDriver(pkg.Path()) {
				look(t.Type(), false)
			}
		}
	}
	maps.DeleteFunc(tagged, func(key string, isTagged bool) bool { return !isTagged || other[key] || key == "_id" })
	return append(slices.Sorted(maps.Keys(tagged)), "_id"), stringIDs
}

// idValues gathers the values with which a filter compares a key.
type idValues struct {
	*flow
	root ast.Expr
	key  string

	texts       []*ast.CallExpr // the calls of Hex and String
	hasObjectID bool
}

// filter gathers from the filter at the part p of the root.
func (v *idValues) filter(p path, depth int) {
	v.condition(p.then(v.key))
	for _, op := range []string{"$and", "$or", "$nor"} {
		if depth < maxFilterDepth && v.exists(p.then(op)) {
			v.filter(p.then(op, someStep), depth+1)
		}
	}
}

// condition gathers from a value, or from a document of operators.
func (v *idValues) condition(p path) {
	if !v.exists(p) {
		return
	}
	v.collect(p)
	for _, p := range []path{p, p.then("$not")} {
		for _, op := range []string{"$eq", "$ne", "$gt", "$gte", "$lt", "$lte"} {
			v.collect(p.then(op))
		}
		v.collect(p.then("$in", someStep))
		v.collect(p.then("$nin", someStep))
	}
}

func (v *idValues) exists(p path) bool {
	return v.comesFrom(v.root, p, func(_ ast.Expr, rest path) bool { return len(rest) == 0 })
}

func (v *idValues) collect(p path) {
	t := tracer{flow: v.flow, onExpr: func(e ast.Expr, p path) bool {
		if gotype.IsEitherID(gotype.Deref(typeAt(v.valueType(e), p))) {
			v.hasObjectID = true
			return false
		}
		if call, ok := e.(*ast.CallExpr); ok && len(p) == 0 && v.isIDText(call) {
			v.texts = append(v.texts, call)
			return false
		}
		return true
	}}
	t.trace(v.root, p)
}

// isIDText reports whether e calls an ID's Hex or String.
func (f *flow) isIDText(e ast.Expr) bool {
	fn := gotype.Callee(f.info, e)
	return fn != nil && (fn.Name() == "Hex" || fn.Name() == "String") &&
		gotype.IsEitherID(gotype.Deref(f.info.TypeOf(receiver(e.(*ast.CallExpr)))))
}
