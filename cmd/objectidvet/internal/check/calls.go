package check

import (
	"go/ast"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/inspector"

	"github.com/objectid/objectid/cmd/objectidvet/internal/gotype"
)

// This file finds the calls that matter: those that send a value to the database, and those
// that compare two values.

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
			if gotype.IsDriverObject(fn, "SetDocument") {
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
	field, ok := gotype.ObjectOf(f.info, key).(*types.Var)
	if !ok || !field.IsField() {
		return
	}
	if gotype.IsObject(field, gotype.Root+"/byid/job", "Name") {
		f.jobNames = append(f.jobNames, value)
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

// driverCalls returns the package's calls of the drivers' functions that have this name.
func (f *flow) driverCalls(name string) (all []*ast.CallExpr) {
	for fn, calls := range f.callers {
		if gotype.IsDriverObject(fn, name) {
			all = append(all, calls...)
		}
	}
	return all
}

// registersEncoder reports whether the package gives some type an encoder of its own.
func (f *flow) registersEncoder() bool { return f.driverCalls("RegisterTypeEncoder") != nil }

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
		return gotype.IsDriverObject(gotype.Callee(f.info, parent), "UpdateByID")
	}
	return false
}

// comparers lists, by package, the functions that compare two values with their types.
// Those of testify also have forms that end in "f".
var comparers = map[string][]string{
	"reflect":                 {"DeepEqual"},
	"slices":                  {"Equal", "Contains", "Index"},
	"maps":                    {"Equal"},
	GoCmp:                     {"Equal", "Diff"},
	"github.com/go-test/deep": {"Equal"},
	"github.com/matryer/is":   {"Equal"},
	"gotest.tools/v3/assert":  {"Equal", "DeepEqual"},

	"github.com/stretchr/testify/assert":       testifyComparers,
	"github.com/stretchr/testify/require":      testifyComparers,
	"github.com/smartystreets/goconvey/convey": {"So"},
	Gomega: {"Equal", "BeIdenticalTo", "BeComparableTo", "ContainElement", "ContainElements", "ConsistOf", "HaveKey"},
}

var testifyComparers = []string{
	"Equal", "NotEqual", "Exactly", "IsType", "ElementsMatch", "NotElementsMatch", "Contains", "NotContains", "Subset", "NotSubset",
	"ObjectsAreEqual", "EqualValues", "NotEqualValues", "EqualExportedValues", "Same", "NotSame",
}

// These are the import paths of two libraries for tests.
const (
	GoCmp  = "github.com/google/go-cmp/cmp"
	Gomega = "github.com/onsi/gomega"
)

// A Comparison is a call that compares X with Y, or looks for Y in X.
type Comparison struct {
	Func *types.Func
	X, Y ast.Expr

	// Converts is set if the call may convert the values first, as testify's
	// EqualValues does, and go-cmp with options.
	Converts bool
}

// Compared returns the comparison that the call at c makes, if it makes one.
func Compared(info *types.Info, c inspector.Cursor) (Comparison, bool) {
	call := c.Node().(*ast.CallExpr)
	fn := gotype.Callee(info, call)
	names := comparers[gotype.PathOf(fn)]
	if names == nil || !slices.Contains(names, fn.Name()) && !slices.Contains(names, strings.TrimSuffix(fn.Name(), "f")) {
		return Comparison{}, false
	}
	args := call.Args
	switch {
	case fn.Signature().Params().At(0).Name() == "t":
		args = args[1:]
	case fn.Name() == "So" && len(args) > 2: // So(x, ShouldEqual, y)
		args = []ast.Expr{args[0], args[2]}
	case gotype.PathOf(fn) == Gomega: // Expect(x).To(Equal(y))
		for outer := range c.Enclosing((*ast.CallExpr)(nil)) {
			if expect, ok := receiver(outer.Node().(*ast.CallExpr)).(*ast.CallExpr); ok && len(expect.Args) > 0 {
				args = append([]ast.Expr{expect.Args[0]}, args...)
				break
			}
		}
	}
	if len(args) < 2 {
		return Comparison{}, false
	}
	converts := strings.Contains(fn.Name(), "EqualValues") || fn.Pkg().Name() == "cmp" && len(args) > 2
	return Comparison{fn, args[0], args[1], converts}, true
}

// argument returns the argument that call passes for parameter i, or nil if it
// passes no single one.
func argument(info *types.Info, call *ast.CallExpr, i int) ast.Expr {
	fn := gotype.Callee(info, call)
	if fn == nil || fn.Signature().Variadic() && i == fn.Signature().Params().Len()-1 && !call.Ellipsis.IsValid() {
		return nil
	}
	if sel, ok := ast.Unparen(call.Fun).(*ast.SelectorExpr); ok {
		if s := info.Selections[sel]; s != nil && s.Kind() == types.MethodExpr {
			i++ // the receiver comes first
		}
	}
	if i >= len(call.Args) {
		return nil
	}
	if _, ok := info.TypeOf(call.Args[i]).(*types.Tuple); ok {
		return nil
	}
	return call.Args[i]
}

// receiver returns the x of a call x.f(), or nil.
func receiver(call *ast.CallExpr) ast.Expr {
	if sel, ok := ast.Unparen(call.Fun).(*ast.SelectorExpr); ok {
		return sel.X
	}
	return nil
}
