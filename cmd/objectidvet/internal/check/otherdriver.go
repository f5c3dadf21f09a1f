package check

import (
	"go/ast"
	"go/types"

	"golang.org/x/tools/go/analysis"

	"github.com/objectid/objectid/cmd/objectidvet/internal/gotype"
)

var otherDriverCheck = &analysis.Analyzer{
	Name: "otherdriver",
	Doc: `report one driver's ObjectID that is given to the other driver

Each major version of the driver takes the other's ObjectID for an array of bytes,
and writes it as binary. With a collection of driver v2, that happens here:

	coll.InsertOne(ctx, bson.M{"_id": primitive.NewObjectID()})

Convert it, or use objectid.ID, which is an ObjectId in both:

	coll.InsertOne(ctx, bson.M{"_id": bson.ObjectID(primitive.NewObjectID())})

A package that registers an encoder of its own is not reported.`,
	Requires: []*analysis.Analyzer{flowAnalyzer},
	Run:      checkOtherDriver,
}

func checkOtherDriver(pass *analysis.Pass) (any, error) {
	f := pass.ResultOf[flowAnalyzer].(*flow)
	if f.registersEncoder() {
		return nil, nil
	}
	reported := map[ast.Expr]bool{}
	for _, s := range f.sent() {
		if !gotype.InDriver(s.to) {
			continue
		}
		home, other := gotype.Primitive, gotype.BSONV2
		if !gotype.InV1(s.to) {
			home, other = other, home
		}
		isOthers := func(t types.Type) bool { return gotype.IsNamed(t, other, "ObjectID") }
		t := tracer{flow: f, onExpr: func(e ast.Expr, p path) bool {
			typ := typeAt(f.valueType(e), p)
			if !holds(typ, isOthers) {
				return holds(typ, gotype.IsInterface)
			}
			if !reported[e] {
				reported[e] = true
				var fix []analysis.TextEdit
				if name := importName(pass, e.Pos(), home); name != "" && isOthers(f.valueType(e)) && f.fillsInterface(e) {
					fix = []analysis.TextEdit{insert(e.Pos(), name+".ObjectID("), insert(e.End(), ")")}
				}
				reportFix(pass, e, fix, "this gives the ObjectID of %s to the other driver, which writes it as binary: convert it to that of %s", other, home)
			}
			return false
		}}
		t.trace(s.value, path{everyStep})
	}
	return nil, nil
}
