package check

import (
	"cmp"
	"go/ast"
	"go/types"
	"reflect"
	"slices"
	"strings"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/analysis/passes/inspect"

	"github.com/objectid/objectid/cmd/objectidvet/internal/gotype"
)

var v1UseAnalyzer = &analysis.Analyzer{
	Name:       "v1use",
	Doc:        "find where IDs are given to driver v1 by packages that do not depend on mongov1",
	Requires:   []*analysis.Analyzer{inspect.Analyzer, linksAnalyzer, flowAnalyzer},
	FactTypes:  []analysis.Fact{new(v1Func), new(v1Package)},
	ResultType: reflect.TypeFor[*v1Use](),
	Run:        findV1Use,
}

// A v1Func says what a function has driver v1 encode or decode before it returns.
type v1Func struct {
	ID     bool  // an ID of its own
	Params []int // these parameters
}

func (*v1Func) AFact() {}

// A v1Package describes a package and its dependencies, without their tests.
type v1Package struct {
	Links  links
	User   string // the path of a package that gives an ID to driver v1, if any
	Tagger string // the path of a package that has an ID in a field with a bson tag, if any
}

func (*v1Package) AFact() {}

type v1Use struct {
	*flow
	pkg    v1Package
	coding map[*types.Func]v1Func
}

func findV1Use(pass *analysis.Pass) (any, error) {
	u := &v1Use{flow: pass.ResultOf[flowAnalyzer].(*flow), coding: map[*types.Func]v1Func{}}
	imports := pass.ResultOf[linksAnalyzer].(importLinks)
	if imports.all()&linksIDs == 0 || gotype.InDriver(pass.Pkg.Path()) {
		return u, nil
	}
	for _, file := range pass.Files {
		for _, spec := range file.Imports {
			if name := pass.TypesInfo.PkgNameOf(spec); name != nil && !inTestFile(pass, file) {
				var dep v1Package
				pass.ImportPackageFact(name.Imported(), &dep)
				u.pkg = v1Package{u.pkg.Links | imports[name.Imported()], cmp.Or(u.pkg.User, dep.User), cmp.Or(u.pkg.Tagger, dep.Tagger)}
			}
		}
	}
	if u.pkg.Links&linksMongoV1 != 0 || pass.Pkg.Path() == gotype.MongoV1 {
		return u, nil // it is initialised after mongov1, as is all that imports it
	}
	if imports.all()&linksV1 != 0 {
		u.summarise(pass)
		if u.givesID(pass) {
			u.pkg.User = pass.Pkg.Path()
		}
	}
	for _, field := range structFields(pass) {
		if name, _ := BSONTag(field.tag()); name != "" && name != "-" && !inTestFile(pass, field.node) && holds(field.Type(), gotype.IsOurID) {
			u.pkg.Tagger = pass.Pkg.Path()
		}
	}
	if fact := u.pkg; fact.User != "" || fact.Tagger != "" {
		pass.ExportPackageFact(&fact)
	}
	return u, nil
}

// summarise fills u.coding for the functions that the package calls or declares.
func (u *v1Use) summarise(pass *analysis.Pass) {
	for fn := range u.callers {
		var fact v1Func
		if gotype.InV1(gotype.PathOf(fn)) {
			u.coding[fn] = driverV1Func(fn)
		} else if fn.Pkg() != pass.Pkg && pass.ImportObjectFact(fn, &fact) {
			u.coding[fn] = fact
		}
	}
	for changed := true; changed; {
		changed = false
		for _, fn := range u.funcs {
			fact := u.coding[fn]
			for _, call := range callsMade(u.decls[fn].Body) {
				hasID := u.codesID(call, func(from param) {
					if from.fn == fn && !slices.Contains(fact.Params, from.index) {
						fact.Params, changed = append(fact.Params, from.index), true
					}
				})
				if hasID && !fact.ID {
					fact.ID, changed = true, true
				}
			}
			u.coding[fn] = fact
		}
	}
	for _, fn := range u.funcs {
		if fact := u.coding[fn]; fn.Exported() && (fact.ID || len(fact.Params) > 0) {
			pass.ExportObjectFact(fn, &fact)
		}
	}
}

// driverV1Func describes a function of driver v1. Its setters only keep their
// arguments, and the rest encode or decode those that can be of any type.
func driverV1Func(fn *types.Func) (fact v1Func) {
	if strings.HasPrefix(fn.Name(), "Set") {
		return fact
	}
	for i := range fn.Signature().Params().Len() {
		if endsIn(fn.Signature().Params().At(i).Type(), gotype.IsAny) {
			fact.Params = append(fact.Params, i)
		}
	}
	return fact
}

// codesID reports whether call has driver v1 encode or decode one of our IDs. It
// tells onParam of each parameter of the calling function that goes to the driver.
func (u *v1Use) codesID(call *ast.CallExpr, onParam func(param)) bool {
	fact := u.coding[gotype.Callee(u.info, call)]
	found := fact.ID
	for _, i := range fact.Params {
		var hasID bool
		t := u.idTracer(&hasID)
		stopAtID := t.onExpr
		t.onExpr = func(e ast.Expr, p path) bool {
			// The argument of a generic function may be an ID too.
			return stopAtID(e, p) || holds(typeAt(u.valueType(e), p), gotype.IsTypeParam)
		}
		t.onParam = func(from param, p path) bool {
			if p.isEvery() {
				onParam(from)
			}
			return false
		}
		t.trace(argument(u.info, call, i), path{everyStep})
		found = found || hasID
	}
	return found
}

// givesID reports whether the package, outside its tests, passes an ID to driver
// v1 or puts one in a document of that driver's types.
func (u *v1Use) givesID(pass *analysis.Pass) (found bool) {
	for c := range u.root.Preorder((*ast.CallExpr)(nil), (*ast.CompositeLit)(nil)) {
		e := c.Node().(ast.Expr)
		switch call, isCall := e.(*ast.CallExpr); {
		case found || inTestFile(pass, e):
		case isCall:
			found = u.codesID(call, func(param) {})
		default:
			if from, _ := gotype.NameOf(u.info.TypeOf(e)); gotype.InV1(from) {
				u.idTracer(&found).trace(e, path{everyStep})
			}
		}
	}
	return found
}

// callsMade returns the calls that running n can make. It looks into a function
// literal only if that is called where it stands.
func callsMade(n ast.Node) (calls []*ast.CallExpr) {
	called := map[ast.Expr]bool{}
	ast.Inspect(n, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.CallExpr:
			calls, called[ast.Unparen(n.Fun)] = append(calls, n), true
		case *ast.FuncLit:
			return called[n]
		}
		return true
	})
	return calls
}
