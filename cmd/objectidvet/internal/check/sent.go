package check

import (
	"go/ast"
	"go/types"
	"slices"
	"strings"
)

// A sending is a value on its way to the database.
type sending struct {
	value ast.Expr
	param string // what it is for: one of sentParams
	to    string // the path of the package that takes it
}

// sentParams are the names that the drivers, and most code that wraps them, give to
// the parameters and fields for such values.
var sentParams = []string{"filter", "pipeline", "id", "document", "documents", "replacement", "update"}

// sent returns the values that the package gives to a driver's function or write model,
// and the driver's documents that it gives to any other function under such a name.
func (f *flow) sent() (all []sending) {
	for _, c := range f.calls {
		call := c.Node().(*ast.CallExpr)
		fn := callee(f.info, call)
		for i := range fn.Signature().Params().Len() {
			arg, name := argument(f.info, call, i), fn.Signature().Params().At(i).Name()
			if inDriver(pathOf(fn)) && fn.Name() == "SetDocument" {
				name = "document"
			}
			if arg != nil && slices.Contains(sentParams, name) && (name != "id" || strings.HasSuffix(fn.Name(), "ByID")) &&
				(inDriver(pathOf(fn)) || isDriverType(f.info.TypeOf(arg), "M", "D", "Pipeline")) {
				all = append(all, sending{arg, name, pathOf(fn)})
			}
		}
	}
	for _, lit := range f.models {
		path, _ := nameOf(deref(f.info.TypeOf(lit)))
		for _, element := range lit.Elts {
			if pair, ok := element.(*ast.KeyValueExpr); ok {
				if name := strings.ToLower(types.ExprString(pair.Key)); slices.Contains(sentParams, name) {
					all = append(all, sending{pair.Value, name, path})
				}
			}
		}
	}
	return all
}

func isWriteModel(t types.Type) bool {
	path, name := nameOf(deref(t))
	return inDriver(path) && strings.HasSuffix(name, "Model")
}

// registersEncoder reports whether the package gives some type an encoder of its own.
func (f *flow) registersEncoder() bool {
	for fn := range f.callers {
		if inDriver(pathOf(fn)) && fn.Name() == "RegisterTypeEncoder" {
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
		t := deref(f.info.TypeOf(parent))
		return isInterface(elem(t)) || isDriverType(t, "E")
	case *ast.CallExpr:
		return inDriver(pathOf(callee(f.info, parent))) && callee(f.info, parent).Name() == "UpdateByID"
	}
	return false
}
