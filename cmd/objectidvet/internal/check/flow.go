package check

import (
	"cmp"
	"go/ast"
	"go/token"
	"go/types"
	"reflect"
	"slices"
	"strconv"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/analysis/passes/ctrlflow"
	"golang.org/x/tools/go/analysis/passes/inspect"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/objectid/objectid/cmd/objectidvet/internal/gotype"
)

// flowAnalyzer works on syntax rather than on SSA form, because it has facts and
// so runs on every dependency, for which building SSA would be slow.
var flowAnalyzer = &analysis.Analyzer{
	Name:       "flow",
	Doc:        "index the assignments and calls of a package, so that values can be traced",
	Requires:   []*analysis.Analyzer{inspect.Analyzer, ctrlflow.Analyzer, linksAnalyzer},
	FactTypes:  []analysis.Fact{new(summary)},
	ResultType: reflect.TypeFor[*flow](),
	Run:        buildFlow,
}

// A flow records how values move within a package. It is empty for a package
// that has nothing to do with objectid or the drivers. The checks share it and
// run at the same time, so nothing changes it after buildFlow.
type flow struct {
	info      *types.Info
	root      inspector.Cursor
	bodies    []*body   // in source order
	fields    []sending // the values that are set in a write model or a query
	jobNames  []ast.Expr
	calls     []inspector.Cursor
	writes    map[*types.Var][]*write // in source order
	params    map[*types.Var]param
	funcs     []*types.Func // those declared in the package, in source order
	decls     map[*types.Func]*ast.FuncDecl
	returns   map[*types.Func][]*ast.ReturnStmt
	callers   map[*types.Func][]*ast.CallExpr
	summaries map[*types.Func]summary // of the functions of other packages
}

// A param is a parameter of a function that the package declares.
type param struct {
	fn    *types.Func
	index int
}

// A write stores a value in a variable, or in a part of one.
type write struct {
	at   inspector.Cursor
	pos  token.Pos // where it takes effect
	path path      // the part of the variable that is written

	// The value is the part fromPath of from. If from is nil, the value is
	// decoded by a driver, or else unknown.
	from     ast.Expr
	fromPath path
	decoded  bool
}

func buildFlow(pass *analysis.Pass) (any, error) {
	f := &flow{
		info:      pass.TypesInfo,
		writes:    map[*types.Var][]*write{},
		root:      pass.ResultOf[inspect.Analyzer].(*inspector.Inspector).Root(),
		params:    map[*types.Var]param{},
		decls:     map[*types.Func]*ast.FuncDecl{},
		returns:   map[*types.Func][]*ast.ReturnStmt{},
		callers:   map[*types.Func][]*ast.CallExpr{},
		summaries: map[*types.Func]summary{},
	}
	if pass.ResultOf[linksAnalyzer].(importLinks).all()&linksIDs == 0 || gotype.InDriver(pass.Pkg.Path()) {
		return f, nil
	}
	for c := range f.root.Preorder() {
		f.index(c, pass.ResultOf[ctrlflow.Analyzer].(*ctrlflow.CFGs))
	}
	for fn := range f.callers {
		var s summary
		if gotype.InDriver(gotype.PathOf(fn)) {
			f.summaries[fn] = driverSummary(fn)
		} else if fn.Pkg() != pass.Pkg && pass.ImportObjectFact(fn, &s) {
			f.summaries[fn] = s
		}
	}
	f.addCallWrites()
	for _, fn := range f.funcs {
		if !fn.Exported() {
			continue
		}
		s := f.paramSummary(fn)
		s.Results = f.decodedResults(fn)
		if len(s.Fills)+len(s.Edits)+len(s.Results) > 0 {
			pass.ExportObjectFact(fn, &s)
		}
	}
	return f, nil
}

func (f *flow) index(c inspector.Cursor, graphs *ctrlflow.CFGs) {
	switch n := c.Node().(type) {
	case *ast.FuncDecl:
		if fn, ok := f.info.Defs[n.Name].(*types.Func); ok && n.Body != nil {
			f.bodies = append(f.bodies, newBody(n.Body, graphs.FuncDecl(n)))
			f.funcs, f.decls[fn] = append(f.funcs, fn), n
			for i := range fn.Signature().Params().Len() {
				f.params[fn.Signature().Params().At(i)] = param{fn, i}
			}
		}
	case *ast.FuncLit:
		f.bodies = append(f.bodies, newBody(n.Body, graphs.FuncLit(n)))
	case *ast.KeyValueExpr:
		f.setField(n.Key, n.Value)
	case *ast.ReturnStmt:
		if decl, ok := EnclosingFunc(c).(*ast.FuncDecl); ok {
			fn, _ := f.info.Defs[decl.Name].(*types.Func)
			f.returns[fn] = append(f.returns[fn], n)
		}
	case *ast.CallExpr:
		if fn := gotype.Callee(f.info, n); fn != nil {
			f.calls, f.callers[fn] = append(f.calls, c), append(f.callers[fn], n)
		}
	case *ast.AssignStmt, *ast.ValueSpec:
		if names, values := Sides(n); values != nil {
			for i, name := range names {
				f.assign(c, name, values, i)
			}
		}
	case *ast.RangeStmt:
		if n.Value != nil {
			f.store(n.Value, write{at: c.Child(n.Body), pos: n.Body.Pos(), from: n.X, fromPath: path{someStep}})
		}
	case *ast.CaseClause:
		if v, ok := f.info.Implicits[n].(*types.Var); ok {
			subject := switchSubject(c.Parent().Parent().Node().(*ast.TypeSwitchStmt))
			f.add(v, write{at: c, pos: n.Colon, from: subject})
		}
	}
}

// assign records the write to target, which is operand i of the assignment at c.
func (f *flow) assign(c inspector.Cursor, target ast.Expr, values []ast.Expr, i int) {
	w := write{at: c, pos: c.Node().End()}
	stmt, _ := c.Node().(*ast.AssignStmt)
	_, isCall := ast.Unparen(values[0]).(*ast.CallExpr)
	switch _, isTuple := f.info.TypeOf(values[0]).(*types.Tuple); {
	case stmt != nil && stmt.Tok != token.ASSIGN && stmt.Tok != token.DEFINE: // such as +=
	case isTuple && isCall:
		w.from, w.fromPath = values[0], path{strconv.Itoa(i)}
	case i < len(values): // otherwise it is the ok of "v, ok ="
		w.from = values[i]
		f.setField(target, w.from)
	}
	f.store(target, w)
}

// store records a write to target, or to its part w.path.
func (f *flow) store(target ast.Expr, w write) {
	v, p := variable(f.info, target)
	w.path = p.then(w.path...)
	for seen := map[*types.Var]bool{}; v != nil && !seen[v]; {
		seen[v] = true
		f.add(v, w)
		// If v refers to a part of another variable, that one changes too.
		first := f.writes[v][0]
		isReference := gotype.IsInterface(v.Type()) || gotype.Elem(v.Type()) != nil
		if !isReference || len(first.path) > 0 || len(w.path) == 0 && !w.decoded {
			return
		}
		v, p = variable(f.info, first.from)
		w.path = slices.Concat(p, first.fromPath, w.path)
	}
}

func (f *flow) add(v *types.Var, w write) {
	i, _ := slices.BinarySearchFunc(f.writes[v], w.pos+1, func(w *write, pos token.Pos) int { return cmp.Compare(w.pos, pos) })
	f.writes[v] = slices.Insert(f.writes[v], i, &w)
}
