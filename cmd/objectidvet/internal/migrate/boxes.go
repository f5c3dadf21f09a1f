package migrate

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"
	"golang.org/x/tools/go/types/typeutil"
)

// The compiler cannot tell the two types apart inside an interface, and what
// the driver decodes into one always has the driver's type. This file follows
// IDs through interfaces, roughly: all values of one container type count as one.

// A box is a value on its way into an interface.
type box struct {
	walker
	expr ast.Expr
	to   target
}

// A holder is a place that holds interfaces. One of its fields is set.
type holder struct {
	object    token.Pos // a variable, a field, or a function for its results
	container string    // a map, slice or struct type
	pkg       string    // another module's package that keeps values, as context does
}

type holderSet map[holder]bool

// box records that the value of e goes into an interface.
func (w walker) box(e ast.Expr, to target) {
	b := box{w, e, to}
	w.boxes = append(w.boxes, b)
	for _, h := range b.destinations() {
		w.byHolder[h] = append(w.byHolder[h], b)
	}
}

// boxesInto returns the boxes whose values may end up in holders, by way of any others.
// It passes over the holders in seen, and adds to it those that it meets.
func (m *migration) boxesInto(holders []holder, seen holderSet) (found []box) {
	for _, h := range holders {
		if seen[h] {
			continue
		}
		seen[h] = true
		for _, b := range m.byHolder[h] {
			if !b.onlySent() {
				found = append(append(found, b), m.boxesInto(b.origins(b.expr), seen)...)
			}
		}
	}
	return found
}

// holderFor returns the holder that obj stands for, if any.
func (m *migration) holderFor(obj types.Object) []holder {
	if obj == nil || obj.Pkg() == nil {
		return nil
	}
	if v, ok := obj.(*types.Var); ok && v.IsField() || m.fileAt(obj.Pos()) != nil {
		return []holder{{object: obj.Pos()}}
	}
	if path := obj.Pkg().Path(); !within(path, driverPath) && !testPackage.MatchString(path) {
		return []holder{{pkg: path}}
	}
	return nil
}

// destinations returns the holders that b's value goes into.
func (b box) destinations() []holder {
	list := b.holderFor(b.to.object)
	if b.to.container != nil {
		list = append(list, holder{container: types.Unalias(b.to.container).String()})
	}
	return list
}

// origins returns the holders that the interfaces in the value of e may come from.
func (w walker) origins(e ast.Expr) (list []holder) {
	if !mayHold(w.typeOf(e), isAny) {
		return nil
	}
	mayHold(w.typeOf(e), func(t types.Type) bool {
		if !isInterface(t) {
			list = append(list, holder{container: types.Unalias(t).String()})
		}
		return false
	})
	switch e := ast.Unparen(e).(type) {
	case *ast.IndexExpr:
		return append(list, w.origins(e.X)...)
	case *ast.TypeAssertExpr:
		return append(list, w.origins(e.X)...)
	case *ast.CallExpr:
		if w.info.Types[e.Fun].IsType() {
			return append(list, w.origins(e.Args[0])...)
		}
		return append(list, w.holderFor(w.objectOf(e.Fun))...)
	}
	return append(list, w.holderFor(w.objectOf(e))...)
}

// inspect records that the program looks at the types in the interfaces of e.
func (w walker) inspect(e ast.Expr) { w.inspected = append(w.inspected, w.origins(e)...) }

// convertInspected converts IDs back to the driver's type on their way into
// interfaces that are inspected, so that they still equal decoded ones.
func (m *migration) convertInspected() {
	for _, f := range m.sources() {
		w := walker{m, f, f.info}
		for c := range f.root.Preorder((*ast.TypeAssertExpr)(nil)) {
			if n := c.Node().(*ast.TypeAssertExpr); n.Type != nil && isDriverID(w.typeOf(n.Type)) && !m.isMoved(w.typeOf(n.Type)) {
				w.inspect(n.X)
			}
		}
	}
	for _, b := range m.boxesInto(m.inspected, holderSet{}) {
		if isDriverID(b.typeOf(b.expr)) {
			b.toDriver(b.expr)
		}
	}
}

// carriesID reports whether the type of e may hold an ID that moves.
func (w walker) carriesID(e ast.Expr) bool {
	return !w.convertedBack(e) && mayHold(w.typeOf(e), w.isMoved)
}

// mayGetID reports whether e carries an ID, or is an interface that one is passed to. It
// leaves out the ways through containers, which are too rough to list a line for.
func (w walker) mayGetID(e ast.Expr) bool {
	if w.carriesID(e) {
		return true
	}
	if !isInterface(w.typeOf(e)) {
		return false
	}
	containers := holderSet{}
	for h := range w.byHolder {
		containers[h] = h.container != ""
	}
	return slices.ContainsFunc(w.boxesInto(w.origins(e), containers), func(b box) bool { return b.carriesID(b.expr) })
}

// onlySent reports whether b's value goes into a document, such as a filter,
// that is only ever given to the driver. The driver stores both types alike.
func (b box) onlySent() bool {
	c, ok := b.file.root.FindNode(b.expr)
	if !ok || b.to.container == nil {
		return false
	}
	if c = outermostLiteral(c); b.isDriverArgument(c) {
		return true
	}
	assign, ok := c.Parent().Node().(*ast.AssignStmt)
	if !ok || len(assign.Lhs) != 1 {
		return false
	}
	name := assign.Lhs[0]
	if index, ok := name.(*ast.IndexExpr); ok {
		name = index.X
	}
	v, ok := b.objectOf(name).(*types.Var)
	if !ok {
		return false
	}
	// It has to be a local variable that starts as a literal.
	fresh := false
	for use := range declarationOf(c).Preorder((*ast.Ident)(nil)) {
		switch id := use.Node().(*ast.Ident); {
		case b.info.Defs[id] == v:
			def, ok := use.Parent().Node().(*ast.AssignStmt)
			if ok && len(def.Rhs) == 1 {
				_, fresh = def.Rhs[0].(*ast.CompositeLit)
			}
		case b.info.Uses[id] != v, b.isDriverArgument(outermostLiteral(use)):
		case role(use) != edge.IndexExpr_X || role(use.Parent()) != edge.AssignStmt_Lhs:
			return false
		}
	}
	return fresh
}

// declarationOf returns the top-level declaration that holds c.
func declarationOf(c inspector.Cursor) inspector.Cursor {
	for role(c) != edge.File_Decls {
		c = c.Parent()
	}
	return c
}

// outermostLiteral returns the widest composite literal that has c as an
// element, or c if there is none.
func outermostLiteral(c inspector.Cursor) inspector.Cursor {
	for role(c) == edge.CompositeLit_Elts || role(c) == edge.KeyValueExpr_Value {
		c = c.Parent()
	}
	return c
}

func (w walker) isDriverArgument(c inspector.Cursor) bool {
	if role(c) != edge.CallExpr_Args {
		return false
	}
	fn := typeutil.Callee(w.info, c.Parent().Node().(*ast.CallExpr))
	return fn != nil && fn.Pkg() != nil && within(fn.Pkg().Path(), driverPath)
}

// mayHold reports whether a value of type t may hold one whose type matches.
// Unlike spellsOut, it looks inside named types. It leaves out functions,
// channels and private fields, whose IDs no printer or encoder calls a method on.
func mayHold(t types.Type, match func(types.Type) bool) bool {
	seen := map[types.Type]bool{}
	var visit func(types.Type) bool
	visit = func(t types.Type) bool {
		if seen[t] {
			return false
		}
		if seen[t] = true; match(t) {
			return true
		}
		switch u := t.Underlying().(type) {
		case *types.Struct:
			return slices.ContainsFunc(slices.Collect(u.Fields()), func(f *types.Var) bool {
				return (f.Exported() || f.Embedded()) && visit(f.Type())
			})
		case *types.Pointer, *types.Slice, *types.Array, *types.Map, *types.Tuple:
			return slices.ContainsFunc(parts(u), visit)
		}
		return false
	}
	return visit(t)
}
