package migrate

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/objectid/objectid/cmd/objectidvet/internal/check"
	"github.com/objectid/objectid/cmd/objectidvet/internal/gotype"
)

// The IDs of two generators do not sort together within a second. So every NewObjectID becomes
// objectid.New, whichever type its result has, or none does:
//
//	kept.ID = bson.ObjectID(objectid.New())     // if every one can be rewritten
//	moved.ID = objectid.ID(bson.NewObjectID())  // if one cannot
//
// The driver also uses its own generator for a document that has no _id, so such inserts are listed.

func (s *site) isGenerator() bool { return s.ident.Name == "NewObjectID" }

// keepGenerators looks for a NewObjectID that cannot be rewritten. If there is one, it keeps all
// those that are not called, since a function cannot be converted.
func (m *migration) keepGenerators() {
	var uncalled []*site
	for _, s := range m.sortedSites() {
		if s.isGenerator() && s.value == s.expr {
			uncalled = append(uncalled, s)
			if !s.moves() && !m.fixedGenerator.IsValid() {
				m.fixedGenerator = s.expr.Pos()
			}
		}
	}
	for _, s := range uncalled {
		if m.fixedGenerator.IsValid() && s.moves() {
			tieSites(s, nil, m.fixedGenerator)
		}
	}
}

// renews reports whether NewObjectID becomes objectid.New.
func (m *migration) renews() bool { return (m.moved || m.callsNew) && !m.fixedGenerator.IsValid() }

// rewriteGenerator rewrites the NewObjectID of a site.
func (w walker) rewriteGenerator(s *site) {
	f := w.file
	if w.renews() {
		f.replace(s.expr, f.ours(s.expr, "New"))
	}
	switch {
	case w.renews() && !s.moves():
		f.wrap(s.value, f.qualify(s.expr.Pos(), gotype.PathOf(w.objectOf(s.expr)), "ObjectID")+"(", ")")
	case !w.renews() && s.moves():
		f.wrap(s.value, f.ours(s.expr, "ID")+"(", ")")
	}
}

const twoGenerators = "the driver's IDs for an empty _id do not sort with objectid.New's within a second; " +
	"if that order matters, set it with objectid.New before each insert"

// listTwoGenerators lists what may still take IDs from the driver's generator.
func (m *migration) listTwoGenerators() {
	generators := slices.DeleteFunc(m.sortedSites(), func(s *site) bool { return !s.isGenerator() })
	if len(generators) > 0 && m.fixedGenerator.IsValid() {
		m.note(m.fixedGenerator, "this NewObjectID cannot be rewritten, so all the others are kept too, and their IDs go on sorting together")
	}
	if len(generators) == 0 || !m.renews() {
		return
	}
	outsideTests := slices.ContainsFunc(generators, func(s *site) bool { return !m.fileAt(s.ident.Pos()).isTest() })
	inserted := map[token.Pos]bool{} // the _id fields of the structs whose inserts are seen
	var optional []token.Pos
	for w, c := range m.nodes() {
		if !outsideTests && !w.file.isTest() {
			continue
		}
		if field, ok := c.Node().(*ast.Field); ok && field.Tag != nil && strings.Contains(field.Tag.Value, `bson:"_id,omitempty`) {
			optional = append(optional, field.Pos())
		}
		if doc, isInsert := w.insertAt(c); isInsert {
			if field, _ := idField(w.typeOf(doc)); field != nil {
				inserted[field.Pos()] = true
			}
			if !w.hasID(c, doc) {
				m.note(c.Node().Pos(), twoGenerators)
			}
		}
	}
	for _, pos := range optional {
		if !inserted[pos] { // It may be inserted by a library.
			m.note(pos, twoGenerators)
		}
	}
}

// insertAt reports whether the name at c is that of an insert, and returns its documents, or nil if
// they are given elsewhere. The method of an interface or another library may stand for the driver's.
func (w walker) insertAt(c inspector.Cursor) (doc ast.Expr, isInsert bool) {
	name, _ := c.Node().(*ast.Ident)
	obj := w.info.Uses[name]
	fn, _ := obj.(*types.Func)
	c = qualified(c)
	switch {
	case fn == nil && gotype.IsDriverObject(obj, "Document") && strings.HasSuffix(gotype.PathOf(obj), "/mongo"):
		if pair, ok := c.Parent().Node().(*ast.KeyValueExpr); ok {
			return pair.Value, true
		}
		return nil, role(c) == edge.AssignStmt_Lhs
	case fn == nil || fn.Signature().Recv() == nil || w.owns(fn) && !types.IsInterface(fn.Signature().Recv().Type()):
		return nil, false
	case fn.Name() != "InsertOne" && fn.Name() != "InsertMany" && !gotype.IsDriverObject(fn, "SetDocument"):
		return nil, false
	}
	if call, ok := c.Parent().Node().(*ast.CallExpr); ok && role(c) == edge.CallExpr_Fun && len(call.Args) > 0 {
		return call.Args[min(1, len(call.Args)-1)], true // after any context
	}
	return nil, true
}

// idField returns the _id field of a struct or of a list's structs, and whether it is left out when it is zero.
func idField(t types.Type) (field *types.Var, optional bool) {
	s, ok := core(gotype.Deref(t)).(*types.Struct)
	if list, isList := core(t).(*types.Slice); isList {
		s, ok = core(gotype.Deref(list.Elem())).(*types.Struct)
	}
	for i := 0; ok && i < s.NumFields() && field == nil; i++ {
		if name, options := check.BSONTag(s.Tag(i)); name == "_id" {
			field, optional = s.Field(i), slices.Contains(options, "omitempty")
		} else if slices.Contains(options, "inline") {
			field, optional = idField(s.Field(i).Type())
		}
	}
	return field, optional
}

// hasID reports whether doc, or each document in it, is sure to have an _id when the code at c runs.
func (w walker) hasID(c inspector.Cursor, doc ast.Expr) bool {
	field, optional := idField(w.typeOf(doc))
	if field != nil && !optional {
		return true
	}
	switch doc := ast.Unparen(doc).(type) {
	case *ast.UnaryExpr:
		return w.hasID(c, doc.X)
	case *ast.CompositeLit:
		if _, isList := core(w.typeOf(doc)).(*types.Slice); isList && !gotype.IsDriverType(w.typeOf(doc), "D") {
			return !slices.ContainsFunc(doc.Elts, func(e ast.Expr) bool { return !w.hasID(c, e) })
		}
		return slices.ContainsFunc(doc.Elts, func(e ast.Expr) bool { return w.setsID(e, field) })
	case *ast.Ident:
		return w.wasGivenID(c, doc, field)
	}
	return false
}

// setsID reports whether an element of a literal sets _id: the key of a map or a bson.D, or a struct's field to a new ID.
func (w walker) setsID(e ast.Expr, field *types.Var) bool {
	switch e := e.(type) {
	case *ast.KeyValueExpr:
		isKey := types.ExprString(e.Key) == "Key" && w.isIDKey(e.Value)
		return isKey || w.isIDKey(e.Key) || field != nil && w.objectOf(e.Key) == field && w.isNewID(e.Value)
	case *ast.CompositeLit:
		return gotype.IsDriverType(w.typeOf(e), "E") && len(e.Elts) > 0 && (w.isIDKey(e.Elts[0]) || w.setsID(e.Elts[0], nil))
	}
	return false
}

func (w walker) isIDKey(e ast.Expr) bool {
	value := w.info.Types[e].Value
	return value != nil && value.ExactString() == `"_id"`
}

func (w walker) isNewID(e ast.Expr) bool {
	call, ok := e.(*ast.CallExpr)
	return ok && strings.HasPrefix(driverName(w.objectOf(call.Fun)), "NewObjectID")
}

// wasGivenID reports whether a statement that must have run before c gives a variable its _id,
// and nothing since replaces the variable:
//
//	order.ID = bson.NewObjectID()
func (w walker) wasGivenID(c inspector.Cursor, name *ast.Ident, field *types.Var) (given bool) {
	v := w.objectOf(name)
	for _, use := range w.mentions[v.Pos()] {
		target := use.Cursor
		if role(target) == edge.SelectorExpr_X || role(target) == edge.IndexExpr_X {
			target = target.Parent()
		}
		stmt, _ := target.Parent().Node().(*ast.AssignStmt)
		if use.info != w.info || role(target) != edge.AssignStmt_Lhs || stmt.Pos() > name.Pos() {
			continue
		}
		value, always := stmt.Rhs[min(target.ParentEdgeIndex(), len(stmt.Rhs)-1)], target.Parent().Parent().Contains(c)
		switch target := target.Node().(type) {
		case *ast.Ident:
			_, isName := ast.Unparen(value).(*ast.Ident)
			given = always && !isName && w.hasID(c, value)
		case *ast.SelectorExpr:
			if w.objectOf(target) == field {
				given = always && w.isNewID(value)
			}
		case *ast.IndexExpr:
			given = given || always && w.isIDKey(target.Index)
		}
	}
	return given
}
