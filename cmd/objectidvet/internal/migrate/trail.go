package migrate

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/objectid/objectid/cmd/objectidvet/internal/check"
	"github.com/objectid/objectid/cmd/objectidvet/internal/gotype"
)

// This file follows a value that has entered an interface, to show that it is harmless
// there. It follows literals, variables and the module's own functions, as here:
//
//	filter := bson.M{"_id": id}
//	filter["owner"] = owner
//	return s.findOne(ctx, filter) // which only gives it to the driver
//
// Whatever it does not know, such as a channel, a field that is set from outside, or an
// interface's method, loses the trail. A lost value may come up anywhere.

// A risk is a way in which code may tell the two types apart. They are in rising order.
type risk int

const (
	harmless  risk = iota
	printed        // made into text for the program's own use
	encoded        // by a library that would use methods which only objectid.ID has
	lost           // no longer followed
	tested         // compared, used as a key, or asserted to an ID
	reflected      // given to package reflect
	inspected      // given to a library that may look for IDs inside it
	rendered       // given to a template, which can also call its functions and methods
)

// A hazard is a risk at one place in the code.
type hazard struct {
	risk risk
	pos  token.Pos
	pkg  *types.Package // the library that is given it, if one is
}

// A place is a node in a file.
type place struct {
	walker
	inspector.Cursor
}

type trail struct {
	seen    map[token.Pos]bool // the variables and functions that have been followed
	hazards []hazard
}

// hazards returns every risk that the value at c may run. There are none if it is harmless.
func (w walker) hazards(c inspector.Cursor) []hazard {
	t := trail{seen: map[token.Pos]bool{}}
	t.follow(w, c)
	return t.hazards
}

func (t *trail) end(r risk, c inspector.Cursor) {
	t.hazards = append(t.hazards, hazard{risk: r, pos: c.Node().Pos()})
}

// follow goes on from the expression at c, which may hold the value, to what is done with it.
func (t *trail) follow(w walker, c inspector.Cursor) {
	switch parent := c.Parent(); role(c) {
	case edge.ParenExpr_X, edge.StarExpr_X, edge.UnaryExpr_X, edge.IndexExpr_X, edge.SliceExpr_X, edge.CompositeLit_Elts, edge.CallExpr_Fun:
		t.enter(w, parent)
	case edge.KeyValueExpr_Value:
		t.enter(w, parent.Parent())
	case edge.SelectorExpr_X:
		if _, isField := w.objectOf(parent.Node().(ast.Expr)).(*types.Var); isField {
			t.enter(w, parent)
		} else {
			t.end(lost, c)
		}
	case edge.CallExpr_Args:
		t.argument(w, c)
	case edge.AssignStmt_Rhs, edge.ValueSpec_Values:
		t.assignment(w, c)
	case edge.ReturnStmt_Results:
		t.result(w, c)
	case edge.TypeAssertExpr_X:
		t.assertion(w, parent)
	case edge.BinaryExpr_X, edge.BinaryExpr_Y:
		if n := parent.Node().(*ast.BinaryExpr); w.mayBeID(n.X) && w.mayBeID(n.Y) { // and not v == nil
			t.end(tested, c)
		}
	case edge.SwitchStmt_Tag, edge.CaseClause_List, edge.IndexExpr_Index, edge.KeyValueExpr_Key:
		t.end(tested, c)
	case edge.Field_Names:
		if role(parent.Parent()) == edge.FuncType_Results { // A bare return would not be seen.
			t.end(lost, c)
		}
	case edge.AssignStmt_Lhs, edge.ValueSpec_Names, edge.FuncDecl_Name, edge.ExprStmt_X: // Nothing reads it here.
	default:
		t.end(lost, c)
	}
}

// enter is follow for an expression that may or may not have a place for an interface.
func (t *trail) enter(w walker, c inspector.Cursor) {
	typ := w.typeOf(c.Node().(ast.Expr))
	named, _ := types.Unalias(gotype.Deref(typ)).(*types.Named)
	switch {
	case !mayHold(typ, w.isCarrier):
	case named != nil && named.NumMethods() > 0 && w.owns(named.Obj()): // An encoder may call one of them.
		t.end(lost, c)
	default:
		t.follow(w, c)
	}
}

// isCarrier reports whether a t can be an interface, give one, or hold one out of mayHold's sight.
func (w walker) isCarrier(t types.Type) bool {
	switch u := t.Underlying().(type) {
	case *types.Interface, *types.Signature:
		return true
	case *types.Struct:
		return slices.ContainsFunc(slices.Collect(u.Fields()), func(f *types.Var) bool { return !f.Exported() && w.owns(f) })
	}
	return false
}

// mayBeID reports whether the value of e may be an ID, or hold one.
func (w walker) mayBeID(e ast.Expr) bool {
	return !gotype.IsError(w.typeOf(e)) && mayHold(w.typeOf(e), func(t types.Type) bool { return gotype.IsDriverID(t) || w.isCarrier(t) })
}

// uses follows each mention of the variable or function that is declared at pos.
func (t *trail) uses(w walker, pos token.Pos) {
	if !t.seen[pos] {
		t.seen[pos] = true
		for _, use := range w.mentions[pos] {
			t.enter(use.walker, use.Cursor)
		}
	}
}

// assignment follows v in "x = v", and in "x[k] = v" or "x.f = v" if nothing else refers to
// what x holds. It loses an exported variable, which another module may read.
func (t *trail) assignment(w walker, c inspector.Cursor) {
	names, _ := check.Sides(c.Parent().Node())
	target, isPart := names[c.ParentEdgeIndex()], true
	switch e := target.(type) {
	case *ast.IndexExpr:
		target = e.X
	case *ast.SelectorExpr:
		target = e.X
	default:
		isPart = false
	}
	switch name, ok := target.(*ast.Ident); {
	case ok && name.Name == "_":
	case !ok || name.IsExported() || isPart && !w.isFresh(w.objectOf(name)):
		t.end(lost, c)
	default:
		t.uses(w, w.objectOf(name).Pos())
	}
}

// isFresh reports whether v is a variable that is only ever given a literal, or a call of make.
func (w walker) isFresh(v types.Object) bool {
	isNew := func(e ast.Expr) bool {
		if pointer, ok := e.(*ast.UnaryExpr); ok {
			e = pointer.X
		}
		call, isCall := e.(*ast.CallExpr)
		_, isLiteral := e.(*ast.CompositeLit)
		return isLiteral || isCall && types.ExprString(call.Fun) == "make"
	}
	for _, use := range w.mentions[v.Pos()] {
		switch kind, i := use.ParentEdge(); kind {
		case edge.AssignStmt_Lhs, edge.ValueSpec_Names:
			if _, values := check.Sides(use.Parent().Node()); values != nil && (i >= len(values) || !isNew(values[i])) {
				return false
			}
		case edge.Field_Names, edge.RangeStmt_Key, edge.RangeStmt_Value:
			return false
		}
	}
	_, isVar := v.(*types.Var)
	return isVar
}

// result follows the one result of a private function to its callers. It loses a method's,
// since that may be called through an interface.
func (t *trail) result(w walker, c inspector.Cursor) {
	decl, ok := check.EnclosingFunc(c).(*ast.FuncDecl)
	if ok && decl.Recv == nil && !decl.Name.IsExported() && decl.Type.Results.NumFields() == 1 {
		t.uses(w, decl.Name.Pos())
	} else {
		t.end(lost, c)
	}
}

// assertion follows the subject of the assertion at c, which may be that of a type switch.
func (t *trail) assertion(w walker, c inspector.Cursor) {
	n := c.Node().(*ast.TypeAssertExpr)
	wanted := []ast.Expr{n.Type}
	if n.Type == nil {
		wanted = check.CaseValues(c.Parent().Parent().Node().(*ast.TypeSwitchStmt).Body)
	}
	for _, e := range wanted {
		if typ := w.typeOf(e); spellsOut(typ, gotype.IsDriverID) {
			t.end(tested, c)
		} else if gotype.IsInterface(typ) || spellsOut(typ, gotype.IsTypeParam) {
			t.end(lost, c)
		}
	}
	if n.Type != nil {
		t.enter(w, c)
	} else if assign, ok := c.Parent().Node().(*ast.AssignStmt); ok {
		t.uses(w, assign.Lhs[0].Pos()) // where each case's variable is declared
	}
}

// argument follows the argument at c into its call.
func (t *trail) argument(w walker, c inspector.Cursor) {
	call := c.Parent().Node().(*ast.CallExpr)
	fn, builtin := gotype.Callee(w.info, call), w.builtin(call)
	switch {
	case builtin == "len":
	case builtin == "append" || w.info.Types[call.Fun].IsType():
		t.enter(w, c.Parent())
	case fn == nil:
		t.end(lost, c)
	case !w.owns(fn):
		if r := w.riskOfCall(c.Parent(), fn); r != harmless {
			t.hazards = append(t.hazards, hazard{r, c.Node().Pos(), fn.Pkg()})
		}
	case w.hasBody(call, fn):
		params := fn.Signature().Params()
		t.uses(w, params.At(min(c.ParentEdgeIndex(), params.Len()-1)).Pos())
	default:
		t.end(lost, c)
	}
}

// hasBody reports whether call's arguments go to fn's own parameters. They do not in a call
// of an interface's method, or in T.Method(receiver, …).
func (w walker) hasBody(call *ast.CallExpr, fn *types.Func) bool {
	sel, _ := ast.Unparen(call.Fun).(*ast.SelectorExpr)
	recv := fn.Signature().Recv()
	return recv == nil || !types.IsInterface(recv.Type()) && sel != nil && !w.info.Types[sel.X].IsType()
}
