package migrate

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/inspector"
	"golang.org/x/tools/go/types/typeutil"

	"github.com/objectid/objectid/cmd/objectidvet/internal/check"
)

// This file holds the rule that makes the command safe: where it cannot show that a
// change keeps behaviour, the declaration keeps the driver's type. The compiler shows
// it for most code, and ties.go keeps what would not compile. That leaves code that looks
// for the driver's type while the program runs: reflection, generated code and libraries.

// followRuntimeTests keeps the types that the code at c may look for at run time.
func (w walker) followRuntimeTests(c inspector.Cursor) {
	var call *ast.CallExpr
	switch n := c.Node().(type) {
	case *ast.CallExpr:
		call = n
	case *ast.Ident:
		w.followTypeArguments(n)
	case *ast.TypeAssertExpr:
		if n.Type != nil && spellsOut(w.typeOf(n.Type), isDriverID) && w.callsReflect(n.X, "Interface") {
			w.keepFields(n)
		}
	case *ast.BasicLit: // as in t.Name() == "ObjectID" or t.String() == "*bson.ObjectID"
		name := strings.Trim(n.Value, `"*[]`)
		if w.file.importOf("reflect") != nil && (n.Value == `"ObjectID"` || name == "bson.ObjectID" || name == "primitive.ObjectID") {
			w.keepFields(n)
		}
	}
	if call == nil || len(call.Args) == 0 {
		return
	}
	switch arg := call.Args[0]; {
	case w.callsReflect(call, "TypeOf", "ValueOf") && spellsOut(w.typeOf(arg), isDriverID):
		w.keepFields(call, w.typeOf(arg))
	case w.callsReflect(call, "Set", "SetMapIndex") && w.file.importsBelow(driverPath):
		// What it stores may be an ID that the driver decoded, such as an InsertedID.
		if value := w.reflected(c, call.Args[len(call.Args)-1]); value != nil && isInterface(w.typeOf(value)) {
			w.keepFields(call)
		}
	}
}

func (w walker) callsReflect(e ast.Expr, names ...string) bool {
	call, ok := ast.Unparen(e).(*ast.CallExpr)
	return ok && isObject(typeutil.Callee(w.info, call), "reflect", names...)
}

// reflected returns the x of e, if e is reflect.ValueOf(x) or a variable that the
// declaration around c sets to that.
func (w walker) reflected(c inspector.Cursor, e ast.Expr) ast.Expr {
	if w.callsReflect(e, "ValueOf") {
		return ast.Unparen(e).(*ast.CallExpr).Args[0]
	}
	for set := range declarationOf(c).Preorder((*ast.AssignStmt)(nil)) {
		assign := set.Node().(*ast.AssignStmt)
		if v := w.objectOf(e); v != nil && w.objectOf(assign.Lhs[0]) == v && w.callsReflect(assign.Rhs[0], "ValueOf") {
			return w.reflected(c, assign.Rhs[0])
		}
	}
	return nil
}

// followTypeArguments keeps the type arguments that id gives to reflection or a library.
func (w walker) followTypeArguments(id *ast.Ident) {
	for arg := range w.info.Instances[id].TypeArgs.Types() {
		if generic := w.info.Uses[id]; isObject(generic, "reflect", "TypeFor") && spellsOut(arg, isDriverID) {
			w.keepFields(id, arg)
		} else if w.knowsDriverType(generic) {
			w.keepForLibrary(arg, generic, id.Pos())
		}
	}
}

// keepFields records reflection that knows the driver's type. There is no telling which
// struct it will be given, so every field keeps that type, and so do the types shown.
func (w walker) keepFields(at ast.Node, shown ...types.Type) {
	if check.Ignored(w.fset, w.file.syntax, at.Pos()) {
		return
	}
	w.reasons[at.Pos()] = "reflection here may set or match a field by the driver's type; " +
		"make it handle objectid.ID too, mark the line //objectidvet:ignore, and run the command again"
	for _, t := range shown {
		w.pin(t, at.Pos())
	}
	if !w.reflection.IsValid() {
		w.reflection = at.Pos()
	}
}

// knowsDriverType reports whether obj is of a library that names the driver's type, itself
// or through its imports, and so may look for that type inside what it is given.
func (m *migration) knowsDriverType(obj types.Object) bool {
	return obj != nil && obj.Pkg() != nil && m.libraries[obj.Pkg().Path()]
}

// keepForLibrary keeps every ID inside a t, which the code at pos gives to obj.
func (m *migration) keepForLibrary(t types.Type, obj types.Object, pos token.Pos) {
	if m.reasons[pos] == "" {
		m.reasons[pos] = fmt.Sprintf("package %s may look for the driver's type inside what it is given; "+
			"if it handles objectid.ID too, change them by hand", obj.Pkg().Name())
	}
	mayHold(t, func(t types.Type) bool {
		m.pin(t, pos)
		return false
	})
}

// keepInspected runs when all values have been followed, and applies the rule.
func (m *migration) keepInspected() {
	if m.reflection.IsValid() {
		for _, f := range m.sources() {
			for c := range f.root.Preorder((*ast.StructType)(nil)) {
				m.pin(f.info.TypeOf(c.Node().(*ast.StructType)), m.reflection)
			}
		}
	}
	seen := holderSet{}
	for _, b := range m.boxes {
		// No conversion can be put in a file that is not edited, and such code asserts
		// an ID back to the type that it had, as gqlgen's does.
		if !b.file.editable {
			m.pin(b.typeOf(b.expr), b.expr.Pos())
		}
		if m.reflection.IsValid() && isDriverID(b.typeOf(b.expr)) && !b.onlySent() {
			b.toDriver(b.expr) // Reflection may set a field to it.
		}
		if m.knowsDriverType(b.to.object) {
			for _, from := range append(m.boxesInto(b.origins(b.expr), seen), b) {
				if t := from.typeOf(from.expr); isDriverID(deref(t)) {
					from.toDriver(from.expr)
				} else {
					m.keepForLibrary(t, b.to.object, b.expr.Pos())
				}
			}
		}
	}
}

// listKept notes each cause for which declarations keep the driver's type, once.
func (m *migration) listKept() {
	type group struct {
		at    token.Pos
		count int
	}
	groups := map[string]*group{}
	for _, s := range slices.SortedFunc(maps.Values(m.sites), func(a, b *site) int { return int(a.ident.Pos() - b.ident.Pos()) }) {
		cause := s.leader().pinned
		if !cause.IsValid() || s.value != nil {
			continue
		}
		at, why := cause, m.reasons[cause]
		if f := m.fileAt(cause); why == "" && f != nil && ast.IsGenerated(f.syntax) {
			why = "the generated " + m.relative(f.path) + " uses it; change it by hand, here and in the generator's input, and generate again"
		} else if why == "" {
			why = "no conversion can join it to code that is not rewritten (see " + m.describe(cause) + "); move that code first, or copy the values by hand"
		}
		if f := m.fileAt(cause); m.reasons[cause] == "" || !f.editable {
			at = s.expr.Pos()
		}
		if groups[why] == nil {
			groups[why] = &group{at: at}
		}
		groups[why].count++
	}
	for why, g := range groups {
		m.note(g.at, "the driver's type is kept in %s, as %s", count(g.count, "place"), why)
	}
}

// describe names the declaration around pos. A line number would go stale.
func (m *migration) describe(pos token.Pos) string {
	f := m.fileAt(pos)
	if f == nil {
		name := m.fset.Position(pos).Filename
		return path.Join(filepath.Base(filepath.Dir(name)), filepath.Base(name))
	}
	for _, decl := range f.syntax.Decls {
		if fn, ok := decl.(*ast.FuncDecl); ok && fn.Pos() <= pos && pos < fn.End() {
			return fn.Name.Name + " in " + m.relative(f.path)
		}
	}
	return m.relative(f.path)
}
