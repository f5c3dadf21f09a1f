package check

import (
	"cmp"
	"go/ast"
	"go/token"
	"go/types"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/analysis/passes/ctrlflow"
	"golang.org/x/tools/go/analysis/passes/inspect"
	"golang.org/x/tools/go/ast/inspector"
	"golang.org/x/tools/go/cfg"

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

// A summary tells callers what a function does with decoded values.
type summary struct {
	Fills   []int // the parameters into which a driver decodes
	Edits   []int // the parameters in which it may replace values with our IDs
	Results []int // the results that a driver decoded
}

func (*summary) AFact() {}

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

// addCallWrites records what calls write to their arguments. That can add to
// the summary of the function that makes the call, so it repeats until nothing
// is new.
func (f *flow) addCallWrites() {
	type effect struct {
		arg     ast.Expr
		decoded bool
	}
	done := map[effect]bool{}
	for known := -1; known != len(done); {
		known = len(done)
		for _, c := range f.calls {
			call := c.Node().(*ast.CallExpr)
			apply := func(params []int, w write) {
				for _, i := range params {
					if e := (effect{argument(f.info, call, i), w.decoded}); e.arg != nil && !done[e] {
						done[e] = true
						f.store(e.arg, w)
					}
				}
			}
			s := f.paramSummary(gotype.Callee(f.info, call))
			apply(s.Fills, write{at: c, pos: call.End(), decoded: true})
			apply(s.Edits, write{at: c, pos: call.End(), path: path{someStep}})
		}
	}
}

// paramSummary returns what fn is known to write to its parameters.
func (f *flow) paramSummary(fn *types.Func) (s summary) {
	if f.decls[fn] == nil {
		return f.summaries[fn]
	}
	for i := range fn.Signature().Params().Len() {
		writes := f.writes[fn.Signature().Params().At(i)]
		if slices.ContainsFunc(writes, func(w *write) bool { return w.decoded && len(w.path) == 0 }) {
			s.Fills = append(s.Fills, i)
		}
		if slices.ContainsFunc(writes, func(w *write) bool { return len(w.path) > 0 && f.mayConvert(w) }) {
			s.Edits = append(s.Edits, i)
		}
	}
	return s
}

func (f *flow) decodedResults(fn *types.Func) (results []int) {
	for i := range fn.Signature().Results().Len() {
		var found bool
		f.decodedTracer(&found).result(fn, i, anyPart, nil)
		if found {
			results = append(results, i)
		}
	}
	return results
}

// driverSummary describes a function of either driver.
func driverSummary(fn *types.Func) summary {
	name, params := fn.Name(), fn.Signature().Params()
	if name == "Distinct" {
		return summary{Results: []int{0}}
	}
	decodes := name == "Decode" || name == "All" || strings.HasPrefix(name, "Unmarshal")
	if last := params.Len() - 1; decodes && last >= 0 && gotype.IsInterface(params.At(last).Type()) {
		return summary{Fills: []int{last}}
	}
	return summary{}
}

// enclosing returns the innermost node of one of the given types that is c or holds it, or nil.
func enclosing(c inspector.Cursor, kinds ...ast.Node) ast.Node {
	for outer := range c.Enclosing(kinds...) {
		return outer.Node()
	}
	return nil
}

// EnclosingFunc returns the innermost function declaration or literal around c, or nil.
func EnclosingFunc(c inspector.Cursor) ast.Node {
	return enclosing(c, (*ast.FuncDecl)(nil), (*ast.FuncLit)(nil))
}

// switchSubject returns the x of "switch x.(type)" or "switch v := x.(type)".
func switchSubject(s *ast.TypeSwitchStmt) ast.Expr {
	if assign, ok := s.Assign.(*ast.AssignStmt); ok {
		return ast.Unparen(assign.Rhs[0]).(*ast.TypeAssertExpr).X
	}
	return ast.Unparen(s.Assign.(*ast.ExprStmt).X).(*ast.TypeAssertExpr).X
}

// Sides returns the two sides of an assignment or a declaration, and nil for any other node.
func Sides(n ast.Node) (names, values []ast.Expr) {
	switch n := n.(type) {
	case *ast.AssignStmt:
		return n.Lhs, n.Rhs
	case *ast.ValueSpec:
		for _, name := range n.Names {
			names = append(names, name)
		}
		return names, n.Values
	}
	return nil, nil
}

// A body is the control flow of one function or function literal.
type body struct {
	*ast.BlockStmt
	blocks []*cfg.Block // the first is the entry
	preds  map[*cfg.Block][]*cfg.Block
}

func newBody(block *ast.BlockStmt, graph *cfg.CFG) *body {
	b := &body{block, graph.Blocks, map[*cfg.Block][]*cfg.Block{}}
	for _, from := range b.blocks {
		for _, to := range from.Succs {
			if from.Live {
				b.preds[to] = append(b.preds[to], from)
			}
		}
	}
	return b
}

// runs reports whether block runs the code that ends at pos or holds it. A loop's or
// a case's variables are set where its body begins.
func runs(block *cfg.Block, pos token.Pos) bool {
	switch stmt := block.Stmt.(type) {
	case *ast.RangeStmt:
		if block.Kind == cfg.KindRangeBody && pos == stmt.Body.Pos() {
			return true
		}
	case *ast.CaseClause:
		if block.Kind == cfg.KindSwitchCaseBody && pos == stmt.Colon {
			return true
		}
	}
	return slices.ContainsFunc(block.Nodes, func(n ast.Node) bool { return n.Pos() <= pos && pos <= n.End() })
}

// bodyAt returns the innermost body that holds pos, or nil.
func (f *flow) bodyAt(pos token.Pos) *body {
	for _, b := range slices.Backward(f.bodies) {
		if encloses(b, pos) {
			return b
		}
	}
	return nil
}

// reaching returns the writes to v that a use of its part p at pos may see. FromOutside
// reports whether it may also see the value that v had when the function was called.
//
// It walks the control flow back from pos, and each path ends at a write that replaces
// all of p. From the start of a function literal it goes on where the literal stands.
func (f *flow) reaching(v *types.Var, pos token.Pos, p path) (found []*write, fromOutside bool) {
	b := f.bodyAt(pos)
	if b == nil {
		return f.writes[v], true
	}
	seen := map[*cfg.Block]bool{}
	var walk func(block *cfg.Block, before token.Pos)
	walk = func(block *cfg.Block, before token.Pos) {
		for _, w := range slices.Backward(f.writes[v]) {
			if w.pos <= before && runs(block, w.pos) {
				found = append(found, w)
				if covers(w.path, p) && f.bodyAt(w.pos) == b { // a literal inside b may never run
					return
				}
			}
		}
		fromOutside = fromOutside || block == b.blocks[0]
		for _, pred := range b.preds[block] {
			if !seen[pred] {
				seen[pred] = true
				walk(pred, math.MaxInt)
			}
		}
	}
	if i := slices.IndexFunc(b.blocks, func(block *cfg.Block) bool { return runs(block, pos) }); i >= 0 {
		walk(b.blocks[i], pos)
	}
	if !fromOutside {
		return found, false
	}
	earlier, fromOutside := f.reaching(v, b.Pos()-1, p)
	isInside := func(w *write) bool { return encloses(b, w.pos) }
	return append(found, slices.DeleteFunc(slices.Clone(earlier), isInside)...), fromOutside
}
