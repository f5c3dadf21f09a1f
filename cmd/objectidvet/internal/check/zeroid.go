package check

import (
	"go/ast"
	"go/types"
	"slices"

	"golang.org/x/tools/go/analysis"

	"github.com/objectid/objectid/cmd/objectidvet/internal/gotype"
)

var zeroIDCheck = &analysis.Analyzer{
	Name: "zeroid",
	Doc: `report a zero ID that can reach a filter or a write unnoticed

Text that does not parse gives the zero ID, so this stores a reference to nothing:

	owner, _ := bson.ObjectIDFromHex(text)
	coll.InsertOne(ctx, bson.M{"owner": owner})

Check the error, before anything overwrites it. And in a struct that is a filter,
omitempty leaves out a zero ID, so this then deletes everything:

	type byID struct {
		ID bson.ObjectID ` + "`bson:\"_id,omitempty\"`" + `
	}
	coll.DeleteMany(ctx, byID{id})

Drop omitempty there, or use a bson.M. Tests are not reported, and nor is an ID
that the code compares with zero or text that it has validated.`,
	Requires: []*analysis.Analyzer{flowAnalyzer},
	Run:      checkZeroIDs,
}

func checkZeroIDs(pass *analysis.Pass) (any, error) {
	f := pass.ResultOf[flowAnalyzer].(*flow)
	met := map[*ast.CallExpr]bool{}
	for _, s := range f.sent() {
		if inTestFile(pass, s.value) {
			continue
		}
		t := tracer{flow: f, onExpr: func(e ast.Expr, _ path) bool {
			if call, ok := e.(*ast.CallExpr); ok && isParser(gotype.Callee(f.info, call)) && !met[call] {
				met[call] = true
				if how := f.howErrorIsLost(call); how != "" && !f.isValid(call.Args[0]) && !inTestFile(pass, call) {
					report(pass, call, "the error of %s is %s, so bad text sends the zero ID to the database: check it", types.ExprString(call.Fun), how)
				}
			}
			return !f.isTested(e)
		}}
		t.trace(s.value, path{everyStep})

		if fields, ok := gotype.Underlying(gotype.Deref(f.info.TypeOf(s.value))).(*types.Struct); ok && s.param == "filter" {
			for i := range fields.NumFields() {
				_, options := BSONTag(fields.Tag(i))
				if gotype.IsEitherID(fields.Field(i).Type()) && slices.Contains(options, "omitempty") && f.mayBeSetToZero(s.value, fieldKey(fields, i)) {
					report(pass, s.value, "omitempty leaves %s out of this filter if it is the zero ID, and the filter then matches more: "+
						"drop omitempty, or use a bson.M", fields.Field(i).Name())
				}
			}
		}
	}
	return nil, nil
}

func isParser(fn *types.Func) bool {
	return gotype.IsDriverObject(fn, "ObjectIDFromHex") ||
		gotype.IsOurs(gotype.PathOf(fn)) && slices.Contains([]string{"Parse", "ParseAny", "ParseBase62"}, fn.Name())
}

// howErrorIsLost returns "dropped" or "never read" if nothing can see the error of a parse:
//
//	a, _ := objectid.Parse(x)   // dropped
//	b, err := objectid.Parse(y) // never read
//	c, err := objectid.Parse(z)
func (f *flow) howErrorIsLost(parse *ast.CallExpr) string {
	c, _ := f.root.FindNode(parse)
	names, _ := Sides(c.Parent().Node())
	if names == nil {
		return ""
	}
	name, ok := names[len(names)-1].(*ast.Ident)
	if !ok {
		return ""
	} else if name.Name == "_" {
		return "dropped"
	}
	err, _ := f.info.ObjectOf(name).(*types.Var)
	home := f.bodyAt(parse.Pos())
	if home == nil || err.Parent() == err.Pkg().Scope() {
		return "" // any function may read it
	}
	if isClosure := f.bodyAt(home.Pos()-1) != nil; isClosure && f.bodyAt(err.Pos()) != home {
		return "" // the function around this one may read it
	}
	for n := range ast.Preorder(home.BlockStmt) {
		if !f.mayRead(n, err) {
			continue
		}
		seen, _ := f.reaching(err, n.Pos(), nil)
		runsLater := f.bodyAt(n.Pos()) != home // as a deferred function does
		if runsLater || slices.ContainsFunc(seen, func(w *write) bool { return w.from == parse }) {
			return ""
		}
	}
	return "never read"
}

// mayRead reports whether n is a bare return, or names v without assigning to it.
func (f *flow) mayRead(n ast.Node, v *types.Var) bool {
	switch n := n.(type) {
	case *ast.ReturnStmt:
		return n.Results == nil
	case *ast.Ident:
		return f.info.Uses[n] == v && !slices.ContainsFunc(f.writes[v], func(w *write) bool {
			assign, ok := w.at.Node().(*ast.AssignStmt)
			return ok && slices.Contains(assign.Lhs, ast.Expr(n))
		})
	}
	return false
}

// isValid reports whether text may be a constant, an ID's own text, or validated.
func (f *flow) isValid(text ast.Expr) bool {
	return f.comesFrom(text, nil, func(e ast.Expr, _ path) bool {
		return f.info.Types[e].Value != nil || f.isIDText(e) || f.isTested(e)
	})
}

// isTested reports whether the function around e checks that variable, or that part of
// one: by IsZero or IsValidObjectID, by comparing it with another ID, or by parsing it
// and reading the error.
func (f *flow) isTested(e ast.Expr) bool {
	b := f.bodyAt(e.Pos())
	if v, _ := variable(f.info, e); v == nil || b == nil {
		return false
	}
	for n := range ast.Preorder(b.BlockStmt) {
		switch n := n.(type) {
		case *ast.BinaryExpr:
			if gotype.IsEitherID(f.info.TypeOf(n.X)) && (f.same(n.X, e) || f.same(n.Y, e)) {
				return true
			}
		case *ast.CallExpr:
			if f.same(f.testedBy(n), e) {
				return true
			}
		}
	}
	return false
}

// testedBy returns the x of x.IsZero(), IsValidObjectID(x), or a Parse(x) whose error is read.
func (f *flow) testedBy(call *ast.CallExpr) ast.Expr {
	switch fn := gotype.Callee(f.info, call); {
	case fn == nil:
	case fn.Name() == "IsZero":
		return receiver(call)
	case len(call.Args) != 1:
	case fn.Name() == "IsValidObjectID", isParser(fn) && f.howErrorIsLost(call) == "":
		return call.Args[0]
	}
	return nil
}

// mayBeSetToZero reports whether the code sets a field of filter to an ID that is
// neither new nor tested.
func (f *flow) mayBeSetToZero(filter ast.Expr, key string) bool {
	isSet := func(_ ast.Expr, rest path) bool { return len(rest) == 0 }
	isSafe := func(e ast.Expr, rest path) bool {
		fn := gotype.Callee(f.info, e)
		isNew := (gotype.InDriver(gotype.PathOf(fn)) || gotype.IsOurs(gotype.PathOf(fn))) && !isParser(fn)
		return len(rest) == 0 && (isNew || f.isTested(e))
	}
	return f.comesFrom(filter, path{key}, isSet) && !f.comesFrom(filter, path{key}, isSafe)
}
