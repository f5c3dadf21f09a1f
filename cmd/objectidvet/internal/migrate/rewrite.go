package migrate

import (
	"bytes"
	"go/ast"
	"go/token"
	"go/types"

	"github.com/objectid/objectid/cmd/objectidvet/internal/check"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/objectid/objectid/cmd/objectidvet/internal/gotype"
)

// settle leaves alone a value that would be rewritten only to be converted back:
//
//	cache.Store(bson.NewObjectID(), 1)
func (m *migration) settle() {
	for _, c := range m.crossings {
		if c.from.moves() && !c.to.moves() && ast.Unparen(c.expr) == c.from.value {
			c.from.left = true
		}
	}
	m.moved = m.countMoving() > 0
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
		case *ast.CallExpr:
			if w.isConversionTo(n, isPlainID) && w.isMoved(gotype.Deref(w.typeOf(n.Args[0]))) {
				f.unwrap(c)
			}
		case *ast.Ident:
			if !f.replaced(n.Pos()) {
				w.rewriteName(qualified(c), n)
			}
		}
	}
}

// ours returns the text for a name of package objectid, as seen from n.
func (f *file) ours(n ast.Node, name string) string { return f.qualify(n.Pos(), gotype.Root, name) }

// rewriteName replaces one of the driver's names, if its site moves:
//
//	bson.ObjectID                     =>  objectid.ID
//	bson.NilObjectID                  =>  objectid.ID{}
//	bson.NewObjectIDFromTimestamp(t)  =>  objectid.ID(bson.NewObjectIDFromTimestamp(t))
func (w walker) rewriteName(c inspector.Cursor, id *ast.Ident) {
	f, n := w.file, c.Node()
	if driverName(w.info.Uses[id]) == "IsValidObjectID" {
		f.replace(n, "func(s string) bool { _, err := "+f.ours(n, "Parse")+"(s); return err == nil }")
		return
	}
	if s := w.sites[id]; s != nil && s.isGenerator() {
		w.rewriteGenerator(s)
	}
	if !w.sites[id].moves() {
		return
	}
	switch id.Name {
	case "ObjectID":
		f.replace(n, f.ours(n, "ID"))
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

// keepAssertions keeps each "id, ok := v.(bson.ObjectID)" whose v may hold something else that
// objectid.As would take. An InsertedID or an UpsertedID never does.
func (m *migration) keepAssertions() {
	if !m.lookalikes {
		return
	}
	for w, c := range m.nodes() {
		if n, ok := c.Node().(*ast.TypeAssertExpr); ok && n.Type != nil && gotype.IsDriverID(w.typeOf(n.Type)) {
			if _, commaOK := w.typeOf(n).(*types.Tuple); commaOK && !gotype.InDriver(gotype.PathOf(w.objectOf(n.X))) {
				m.keep(w.typeOf(n.Type), n.Pos(), byInterface)
			}
		}
	}
}

// rewriteAssertion has an assertion take either type:
//
//	id := v.(bson.ObjectID)      =>  id := objectid.MustFrom(v)
//	id, ok := v.(bson.ObjectID)  =>  id, ok := objectid.As(v)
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

// rewriteComparison rewrites a comparison with the zero ID:
//
//	id != bson.NilObjectID  =>  !id.IsZero()
func (w walker) rewriteComparison(n *ast.BinaryExpr) {
	id, zero := n.X, n.Y
	if w.isZeroID(id) {
		id, zero = zero, id
	}
	if n.Op != token.EQL && n.Op != token.NEQ || !w.isZeroID(zero) || w.isZeroID(id) || !w.isMoved(w.typeOf(id)) {
		return
	}
	open, end := "", ".IsZero()"
	if check.IsUnary(id) {
		open, end = "(", ")"+end
	}
	if n.Op == token.NEQ {
		open = "!" + open
	}
	w.file.wrap(n, open, end)
	if id == n.X {
		w.file.replaceRange(id.End(), zero.End(), "")
	} else {
		w.file.replaceRange(zero.Pos(), id.Pos(), "")
	}
}

// convert adds a conversion at each crossing of which only one end moves, or removes one that it makes needless.
func (m *migration) convert() {
	for _, p := range m.needless {
		p.file.unwrap(p.Cursor)
	}
	for _, c := range m.crossings {
		if c.from.moves() == c.to.moves() {
			continue
		}
		if (walker{m, c.file, c.file.info}).isConvertedBack(c.expr) {
			at, _ := c.file.root.FindNode(c.expr)
			c.file.unwrap(at)
			continue
		}
		path, name := gotype.NameOf(gotype.Deref(c.typ))
		if c.to.moves() {
			path, name = gotype.Root, "ID"
		}
		typ := c.file.qualify(c.expr.Pos(), path, name)
		if !gotype.IsDriverID(c.typ) {
			typ = "(*" + typ + ")"
		}
		c.file.wrap(c.expr, typ+"(", ")")
	}
}

func isPlainID(t types.Type) bool { return gotype.IsNamed(t, gotype.Root, "ID") }

// isConversionTo reports whether call is a conversion to a type that matches, or to a pointer to one.
func (w walker) isConversionTo(call *ast.CallExpr, match func(types.Type) bool) bool {
	return w.info.Types[call.Fun].IsType() && match(gotype.Deref(w.typeOf(call.Fun)))
}

// isConvertedBack reports whether e converts an objectid.ID to the driver's own type, as in bson.ObjectID(id).
func (w walker) isConvertedBack(e ast.Expr) bool {
	call, ok := e.(*ast.CallExpr)
	isDrivers := func(t types.Type) bool { return gotype.IsDriverID(t) && w.siteOf(t) == nil }
	return ok && w.isConversionTo(call, isDrivers) && isPlainID(gotype.Deref(w.typeOf(call.Args[0])))
}

// unwrap replaces the conversion at c by its operand, in parentheses where it may need them.
func (f *file) unwrap(c inspector.Cursor) {
	call := c.Node().(*ast.CallExpr)
	if f.replaced(call.Pos()) {
		return
	}
	isOperand := role(c) == edge.SelectorExpr_X || role(c) == edge.IndexExpr_X || role(c) == edge.SliceExpr_X
	hasBrace := bytes.ContainsRune(f.src[f.offset(call.Pos()):f.offset(call.End())], '{')
	if isOperand && check.IsUnary(call.Args[0]) || hasBrace && inHeader(c) {
		f.replace(call.Fun, "")
		return
	}
	f.replaceRange(call.Pos(), call.Args[0].Pos(), "")
	f.replaceRange(call.Args[0].End(), call.End(), "")
}
