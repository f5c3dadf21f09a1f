package check

import (
	"go/ast"
	"go/types"
	"slices"
	"strings"

	"github.com/objectid/objectid/cmd/objectidvet/internal/gotype"
)

// A sending is a value on its way to the database.
type sending struct {
	value ast.Expr
	param string // what it is for: one of sentParams, or "id"
	to    string // the path of the package that takes it
}

// sentParams are the names that the drivers, and most code that wraps them, give to
// the parameters and fields for such values.
var sentParams = []string{"filter", "pipeline", "document", "documents", "replacement", "update"}

// sent returns the values that the package gives to a driver's function, a write model or
// a query, and the driver's documents that it gives to any other function under such a name.
func (f *flow) sent() (all []sending) {
	for _, c := range f.calls {
		call := c.Node().(*ast.CallExpr)
		fn := gotype.Callee(f.info, call)
		for i := range fn.Signature().Params().Len() {
			arg, name := argument(f.info, call, i), fn.Signature().Params().At(i).Name()
			if gotype.InDriver(gotype.PathOf(fn)) && fn.Name() == "SetDocument" {
				name = "document"
			}
			isSent := slices.Contains(sentParams, name) || name == "id" && strings.HasSuffix(fn.Name(), "ByID")
			if arg != nil && isSent && (gotype.InDriver(gotype.PathOf(fn)) || gotype.IsDriverType(f.info.TypeOf(arg), "M", "D", "Pipeline")) {
				all = append(all, sending{arg, name, gotype.PathOf(fn)})
			}
		}
	}
	return append(all, f.fields...)
}

// setField records value if the field that it is put in goes to the database, as here:
//
//	mongo.DeleteOneModel{Filter: value}
//	spec.Filter = value // of a job.Spec, a byid.Query or a byid.PageQuery
func (f *flow) setField(key, value ast.Expr) {
	name, _ := key.(*ast.Ident)
	field, ok := f.info.Uses[name].(*types.Var)
	if !ok || !field.IsField() {
		return
	}
	param, to := strings.ToLower(field.Name()), gotype.PathOf(field)
	if gotype.Within(to, gotype.Root+"/byid") {
		to = gotype.V2 + "/mongo"
		if param == "stages" || param == "join" {
			param = "pipeline"
		}
	}
	if gotype.InDriver(to) && strings.HasSuffix(to, "/mongo") && slices.Contains(sentParams, param) {
		f.fields = append(f.fields, sending{value, param, to})
	}
}

// registersEncoder reports whether the package gives some type an encoder of its own.
func (f *flow) registersEncoder() bool {
	for fn := range f.callers {
		if gotype.InDriver(gotype.PathOf(fn)) && fn.Name() == "RegisterTypeEncoder" {
			return true
		}
	}
	return false
}

// fillsInterface reports whether e is an element or an argument whose place takes any
// type, so that a fix may change e's.
func (f *flow) fillsInterface(e ast.Expr) bool {
	c, _ := f.root.FindNode(e)
	if _, ok := c.Parent().Node().(*ast.KeyValueExpr); ok {
		c = c.Parent()
	}
	switch parent := c.Parent().Node().(type) {
	case *ast.CompositeLit:
		t := gotype.Deref(f.info.TypeOf(parent))
		return gotype.IsInterface(gotype.Elem(t)) || gotype.IsDriverType(t, "E")
	case *ast.CallExpr:
		return gotype.InDriver(gotype.PathOf(gotype.Callee(f.info, parent))) && gotype.Callee(f.info, parent).Name() == "UpdateByID"
	}
	return false
}
