package migrate

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"
	"golang.org/x/tools/go/types/typeutil"

	"github.com/objectid/objectid/cmd/objectidvet/internal/check"
)

// settle leaves alone a value that would be rewritten only to be converted back.
func (m *migration) settle() {
	for _, c := range m.crossings {
		if c.from.moves() && !c.to.moves() && ast.Unparen(c.expr) == c.from.value {
			c.from.left = true
		}
	}
	m.moved = false
	for _, s := range m.sites {
		m.moved = m.moved || s.moves()
	}
}

// rewrite edits all of f but its conversions, its imports and the drivers' set-up.
func (m *migration) rewrite(f *file) {
	w := walker{m, f, f.info}
	for c := range f.root.Preorder() { // A node is edited before those inside it.
		switch n := c.Node().(type) {
		case *ast.TypeAssertExpr:
			w.rewriteAssertion(n)
		case *ast.BinaryExpr:
			w.rewriteComparison(n)
		case *ast.SwitchStmt:
			w.rewriteErrorSwitch(n)
		case *ast.CallExpr:
			w.rewriteTestify(c, n)
		case *ast.Ident:
			if !f.replaced(n.Pos()) {
				w.rewriteName(qualified(c), n)
			}
		}
	}
}

// ours returns the text for a name of package objectid, as seen from n.
func (f *file) ours(n ast.Node, name string) string { return f.qualify(n.Pos(), objectidPath, name) }

func (w walker) rewriteName(c inspector.Cursor, id *ast.Ident) {
	f, n := w.file, c.Node()
	switch driverName(w.info.Uses[id]) {
	case "ErrInvalidHex":
		f.replace(n, w.errInvalid(n))
		return
	case "IsValidObjectID":
		f.replace(n, "func(s string) bool { _, err := "+f.ours(n, "Parse")+"(s); return err == nil }")
		return
	}
	if !w.sites[id].moves() {
		return
	}
	switch id.Name {
	case "ObjectID":
		f.replace(n, f.ours(n, "ID"))
	case "NewObjectID":
		f.replace(n, f.ours(n, "New"))
	case "ObjectIDFromHex":
		f.replace(n, f.ours(n, "Parse"))
	case "NewObjectIDFromTimestamp":
		f.wrap(c.Parent().Node(), f.ours(n, "ID")+"(", ")")
	case "NilObjectID":
		switch typ := f.ours(n, "ID"); {
		case role(outside(c)) == edge.SliceExpr_X: // A literal cannot be sliced.
			f.replace(n, "new("+typ+")")
		case inHeader(c):
			f.replace(n, "("+typ+"{})")
		default:
			f.replace(n, typ+"{}")
		}
		if role(outside(c)) == edge.UnaryExpr_X {
			w.note(n.Pos(), "this pointer is to a new zero ID each time, where &NilObjectID was always the same")
		}
	}
}

// inHeader reports whether a brace at c would be read as the start of the body
// of an if, for or switch statement.
func inHeader(c inspector.Cursor) bool {
	for ; ; c = c.Parent() {
		switch c.Parent().Node().(type) {
		case *ast.IfStmt, *ast.ForStmt, *ast.RangeStmt, *ast.SwitchStmt, *ast.TypeSwitchStmt:
			return true
		case *ast.ParenExpr, *ast.CompositeLit, *ast.BlockStmt, *ast.File:
			return false
		}
		if role(c) == edge.CallExpr_Args || role(c) == edge.IndexExpr_Index {
			return false
		}
	}
}

func (w walker) rewriteAssertion(n *ast.TypeAssertExpr) {
	if n.Type == nil || !w.isMoved(w.typeOf(n.Type)) {
		return
	}
	name := "MustFrom"
	if _, commaOK := w.typeOf(n).(*types.Tuple); commaOK {
		name = "As"
	}
	w.file.wrap(n, w.file.ours(n, name)+"(", ")")
	w.file.replaceRange(n.X.End(), n.End(), "")
}

func (w walker) isErrInvalidHex(e ast.Expr) bool { return driverName(w.objectOf(e)) == "ErrInvalidHex" }

// errInvalid returns the text that stands in for the ErrInvalidHex at n.
func (w walker) errInvalid(n ast.Node) string {
	w.note(n.Pos(), "objectid.ErrInvalid has another text, matches only through errors.Is, and covers bad digits as well as a "+
		"wrong length; it does not match an error from the driver's own parser")
	return w.file.ours(n, "ErrInvalid")
}

func (w walker) rewriteComparison(n *ast.BinaryExpr) {
	f, not := w.file, ""
	if n.Op == token.NEQ {
		not = "!"
	} else if n.Op != token.EQL {
		return
	}
	for _, pair := range [][2]ast.Expr{{n.X, n.Y}, {n.Y, n.X}} {
		switch a, b := pair[0], pair[1]; {
		case w.isErrInvalidHex(b):
			f.wrap(n, not+f.qualify(n.Pos(), "errors", "Is")+"(", ", "+w.errInvalid(b)+")")
			f.removeOperand(a, b)
			return
		case w.isZeroID(b) && w.isMoved(w.typeOf(a)) && !w.isZeroID(a):
			open, end := "", ""
			switch a.(type) {
			case *ast.StarExpr, *ast.UnaryExpr:
				open, end = "(", ")"
			}
			f.wrap(n, not+open, end+".IsZero()")
			f.removeOperand(a, b)
			return
		case w.comparesInterfaceToID(a, b):
			// The interface may hold either type.
			params := "v any, id " + f.ours(n, "ID")
			if b == n.X {
				params = "id " + f.ours(n, "ID") + ", v any"
			}
			f.wrap(n, not+"func("+params+") bool { got, ok := "+f.ours(n, "As")+"(v); return ok && got == id }(", ")")
			f.replaceRange(n.OpPos, n.OpPos+token.Pos(len("==")), ",")
			return
		}
	}
}

// removeOperand deletes b, and the operator between it and a.
func (f *file) removeOperand(a, b ast.Expr) {
	if a.Pos() < b.Pos() {
		f.replaceRange(a.End(), b.End(), "")
	} else {
		f.replaceRange(b.Pos(), a.Pos(), "")
	}
}

// comparesInterfaceToID reports whether a is an interface, and b an ID that
// moves and is not converted back.
func (w walker) comparesInterfaceToID(a, b ast.Expr) bool {
	return isInterface(w.typeOf(a)) && w.isMoved(w.typeOf(b)) && !w.convertedBack(b)
}

func (g *graph) convertedBack(e ast.Expr) bool {
	c := g.crossed[e]
	return c != nil && !c.to.moves()
}

// rewriteErrorSwitch turns a switch on an error variable with a case for
// ErrInvalidHex into a switch with no tag, whose cases are conditions.
func (w walker) rewriteErrorSwitch(n *ast.SwitchStmt) {
	cases := check.CaseValues(n.Body)
	tag, ok := n.Tag.(*ast.Ident)
	if !ok || !slices.ContainsFunc(cases, w.isErrInvalidHex) {
		return
	}
	w.file.replaceRange(tag.Pos(), n.Body.Lbrace, "")
	for _, e := range cases {
		if w.isErrInvalidHex(e) {
			w.file.wrap(e, w.file.qualify(e.Pos(), "errors", "Is")+"("+tag.Name+", ", ")")
		} else {
			w.file.wrap(e, tag.Name+" == ", "")
		}
	}
}

const testifyPath = "github.com/stretchr/testify"

// testifyEquality returns the name in a call to testify's Equal, NotEqual, or
// their forms that take a format. It is nil for any other call.
func (w walker) testifyEquality(call *ast.CallExpr) *ast.Ident {
	sel, ok := call.Fun.(*ast.SelectorExpr)
	names := []string{"Equal", "Equalf", "NotEqual", "NotEqualf"}
	if fn := w.objectOf(call.Fun); ok && (isObject(fn, testifyPath+"/assert", names...) || isObject(fn, testifyPath+"/require", names...)) {
		return sel.Sel
	}
	return nil
}

// rewriteTestify edits the assertions that would tell the two types apart.
func (w walker) rewriteTestify(c inspector.Cursor, call *ast.CallExpr) {
	f := w.file
	if isObject(typeutil.Callee(w.info, call), testifyPath+"/mock", "AnythingOfType") && w.moved && !w.keepsDriverType() {
		if lit, ok := call.Args[0].(*ast.BasicLit); ok && typeName.MatchString(lit.Value) {
			f.replace(lit, typeName.ReplaceAllString(lit.Value, "objectid.ID"))
		}
	}
	name := w.testifyEquality(call)
	found, ok := w.compared(c)
	if name == nil || !ok {
		return
	}
	x, y := found.X, found.Y
	errorIs := strings.Replace(name.Name, "Equal", "ErrorIs", 1)
	switch {
	case w.comparesInterfaceToID(x, y) || w.comparesInterfaceToID(y, x):
		f.replace(name, strings.Replace(name.Name, "Equal", "EqualValues", 1))
	case w.isErrInvalidHex(y) && isError(w.typeOf(x)):
		f.replace(name, errorIs)
	case w.isErrInvalidHex(x) && isError(w.typeOf(y)):
		f.replace(name, errorIs)
		f.replaceRange(x.Pos(), y.Pos(), "")
		f.wrap(y, "", ", "+w.errInvalid(x))
	}
}

func isError(t types.Type) bool { return types.AssignableTo(t, types.Universe.Lookup("error").Type()) }

// keepsDriverType reports whether some of the module's declarations may still
// have the driver's type when it has been edited.
func (m *migration) keepsDriverType() bool {
	for _, s := range m.sites {
		if s.leader().pinned.IsValid() {
			return true
		}
	}
	return slices.ContainsFunc(m.sources(), func(f *file) bool { return !f.editable && f.namesDriverType() })
}

// convert adds a conversion at each crossing of which only one end moves.
func (m *migration) convert() {
	for _, c := range m.crossings {
		if c.from.moves() != c.to.moves() {
			c.file.wrap(c.expr, conversion(c.file.spell(c.expr, c.typ, c.to.moves()))+"(", ")")
		}
	}
}

// spell returns the text for t, an ID or a pointer to one, as seen from n.
func (f *file) spell(n ast.Node, t types.Type, moved bool) string {
	if !isDriverID(t) {
		return "*" + f.spell(n, deref(t), moved)
	}
	if moved {
		return f.ours(n, "ID")
	}
	return f.qualify(n.Pos(), types.Unalias(t).(*types.Named).Obj().Pkg().Path(), "ObjectID")
}

func conversion(typ string) string {
	if strings.HasPrefix(typ, "*") {
		return "(" + typ + ")"
	}
	return typ
}
