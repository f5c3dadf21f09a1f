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

// Where trail.go follows a value forward, this file looks back from a library's argument, to tell
// whether a value whose trail was lost may be inside it:
//
//	page.Execute(w, view)                     // may, if view has a field of type any
//	fiber.New(fiber.Config{AppName: "shop"})  // cannot, though Config has such fields

// mayCarry reports whether the value of e may hold one whose trail was lost. Seen holds the
// variables that are being looked into.
func (w walker) mayCarry(e ast.Expr, seen map[token.Pos]bool) bool {
	t := w.typeOf(e)
	isBox := func(t types.Type) bool {
		named, _ := types.Unalias(t).(*types.Named)
		return isOpenInterface(t) || gotype.IsTypeParam(t) || gotype.IsInterface(t) && named != nil && w.owns(named.Obj())
	}
	if !gotype.Reaches(t, w.given, isBox) {
		return false
	}
	anyOf := func(list []ast.Expr) bool {
		return slices.ContainsFunc(list, func(e ast.Expr) bool {
			if pair, ok := e.(*ast.KeyValueExpr); ok {
				e = pair.Value
			}
			return w.mayAdd(e, seen)
		})
	}
	switch e := ast.Unparen(e).(type) {
	case *ast.UnaryExpr:
		return e.Op != token.AND || w.mayCarry(e.X, seen)
	case *ast.CompositeLit:
		return anyOf(e.Elts) || slices.ContainsFunc(w.methodsOf(gotype.Deref(t)), func(sig types.Type) bool { return gotype.Reaches(sig, w.given, isBox) })
	case *ast.CallExpr: // A library's constructor holds only what it is given.
		fn := gotype.Callee(w.info, e)
		isNew := w.builtin(e) == "make" || fn != nil && !w.owns(fn) && fn.Signature().Recv() == nil && !gotype.IsAny(t)
		holdsID := func(arg ast.Expr) bool { return mayHold(w.typeOf(arg), gotype.IsDriverID) } // to match with others
		return !isNew || fn != nil && (anyOf(e.Args) || slices.ContainsFunc(e.Args, holdsID))
	case *ast.Ident, *ast.SelectorExpr:
		v, ok := w.objectOf(e).(*types.Var)
		switch {
		case !ok || v.IsField() || v.Exported() && w.owns(v):
			return true
		case !w.owns(v) || seen[v.Pos()]:
			return false
		}
		seen[v.Pos()] = true
		return slices.ContainsFunc(w.mentions[v.Pos()], func(use place) bool { return use.mayFill(use.Cursor, seen) })
	}
	return true
}

// mayAdd is mayCarry for a value that is put inside another. If it holds an ID, its own trail may be lost there.
func (w walker) mayAdd(e ast.Expr, seen map[token.Pos]bool) bool {
	t := w.typeOf(e)
	return !gotype.IsDriverID(t) && w.mayShow(t, gotype.IsDriverID) || w.mayCarry(e, seen)
}

// mayFill reports whether the mention of a variable at c may put a lost value in it.
func (w walker) mayFill(c inspector.Cursor, seen map[token.Pos]bool) bool {
	switch parent := c.Parent(); role(c) {
	case edge.ParenExpr_X, edge.UnaryExpr_X, edge.StarExpr_X, edge.SelectorExpr_X, edge.IndexExpr_X, edge.KeyValueExpr_Value, edge.CompositeLit_Elts:
		return w.mayFill(parent, seen)
	case edge.AssignStmt_Lhs, edge.ValueSpec_Names:
		_, values := check.Sides(parent.Node())
		if values == nil { // An interface that is declared without a value is there to be filled.
			return gotype.IsInterface(w.typeOf(c.Node().(ast.Expr)))
		}
		return w.mayAdd(values[min(c.ParentEdgeIndex(), len(values)-1)], seen)
	case edge.CallExpr_Fun, edge.CallExpr_Args: // What a library is given is judged at that call.
		fn := gotype.Callee(w.info, parent.Node())
		return fn == nil || w.owns(fn) || w.riskOfCall(parent, fn) < inspected
	}
	return true
}

// given returns the types of what a library can get out of a t, also by calling it or its methods.
func (m *migration) given(t types.Type) []types.Type {
	switch u := t.Underlying().(type) {
	case *types.Signature:
		return parts(u.Results())
	case *types.Chan:
		return parts(u)
	}
	return append(held(t), m.methodsOf(t)...)
}

// mayShow is mayHold for a template, which also calls functions and methods, and ranges over channels.
func (m *migration) mayShow(t types.Type, match func(types.Type) bool) bool {
	return gotype.Reaches(t, func(t types.Type) []types.Type {
		if sig, ok := t.Underlying().(*types.Signature); ok {
			return parts(sig)
		}
		return m.given(t)
	}, match)
}

// methodsOf returns the signatures of t's exported methods, if it is one of the module's types.
func (m *migration) methodsOf(t types.Type) (list []types.Type) {
	named, ok := types.Unalias(t).(*types.Named)
	if !ok || !m.owns(named.Obj()) {
		return nil
	}
	methods := named.Origin().Methods() // An instance's could lead to ever new ones.
	if iface, ok := named.Underlying().(*types.Interface); ok {
		methods = iface.Methods()
	}
	for method := range methods {
		if method.Exported() {
			list = append(list, method.Type())
		}
	}
	return append(list, parts(named)...)
}
