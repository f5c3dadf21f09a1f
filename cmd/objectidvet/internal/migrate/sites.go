package migrate

import (
	"cmp"
	"go/ast"
	"go/token"
	"go/types"
	"maps"
	"slices"
	"strconv"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"
	"golang.org/x/tools/go/packages"

	"github.com/objectid/objectid/cmd/objectidvet/internal/gotype"
)

// A site is a place that names the driver's type, or one of the driver's
// functions or variables that gives a value of it.
//
// A nil *site stands for the driver's type in code that cannot be edited.
type site struct {
	ident *ast.Ident
	expr  ast.Expr // ident, with its package if it has one
	value ast.Expr // the call, conversion, literal, assertion or variable, if the site makes a value and declares nothing

	tiedTo *site              // leads to the one site that speaks for all that are tied together
	pins   map[token.Pos]bool // on that site: all the code that makes them keep the driver's type
	left   bool               // its only use wants the driver's type, so it is left as it is
}

func (s *site) leader() *site {
	if s.tiedTo != nil {
		s.tiedTo = s.tiedTo.leader()
	}
	return cmp.Or(s.tiedTo, s)
}

// moves reports whether s takes the new type.
func (s *site) moves() bool { return s != nil && !s.left && len(s.leader().pins) == 0 }

func (g *graph) sortedSites() []*site {
	return slices.SortedFunc(maps.Values(g.sites), func(a, b *site) int { return cmp.Compare(a.ident.Pos(), b.ident.Pos()) })
}

// driverName returns obj's name if the package that declares the driver's
// ObjectID has it at its top level, and otherwise "".
func driverName(obj types.Object) string {
	if path := gotype.PathOf(obj); path != gotype.Primitive && path != gotype.BSONV2 || obj.Parent() != obj.Pkg().Scope() {
		return ""
	}
	return obj.Name()
}

// qualified returns the expression that the identifier at c ends: the selector
// whose name it is, or itself.
func qualified(c inspector.Cursor) inspector.Cursor {
	if role(c) == edge.SelectorExpr_Sel {
		return c.Parent()
	}
	return c
}

// role says which part of its parent the node at c is.
func role(c inspector.Cursor) edge.Kind { return c.ParentEdgeKind() }

// outside returns the outermost expression that adds only parentheses to c.
func outside(c inspector.Cursor) inspector.Cursor {
	for role(c) == edge.ParenExpr_X {
		c = c.Parent()
	}
	return c
}

func (m *migration) findSites() {
	for _, f := range m.sources() {
		if !f.editable {
			m.findFixed(f)
			continue
		}
		for c := range f.root.Preorder((*ast.Ident)(nil)) {
			id := c.Node().(*ast.Ident)
			m.callsNew = m.callsNew || gotype.IsObject(f.info.Uses[id], gotype.Root, "New")
			if c = qualified(c); m.isSite(f, c, driverName(f.info.Uses[id])) {
				s := &site{ident: id, expr: c.Node().(ast.Expr), pins: map[token.Pos]bool{}}
				if role(c) == edge.CallExpr_Fun || role(c) == edge.CompositeLit_Type || role(c) == edge.TypeAssertExpr_Type {
					s.value = c.Parent().Node().(ast.Expr)
				} else if id.Name != "ObjectID" {
					s.value = s.expr
				}
				m.sites[id] = s
			}
		}
	}
}

// findFixed looks at what a file that cannot be edited takes from the driver.
func (m *migration) findFixed(f *file) {
	why := "packages that the arguments leave out name the driver's type; add them"
	if ast.IsGenerated(f.syntax) {
		why = "generated files name the driver's type; change their generator's input, and generate them again"
	}
	named := false
	for c := range f.root.Preorder((*ast.Ident)(nil)) {
		name, use := driverName(f.info.Uses[c.Node().(*ast.Ident)]), qualified(c)
		if name == "NewObjectID" {
			m.fixedGenerator = cmp.Or(m.fixedGenerator, c.Node().Pos())
		}
		isConversion := name == "ObjectID" && role(use) == edge.CallExpr_Fun
		if !named && !isConversion && slices.Contains([]string{"ObjectID", "NewObjectID", "ObjectIDFromHex"}, name) {
			named = true
			m.obstruct(c.Node().Pos(), why)
		}
	}
}

// leave notes a declaration that the command never rewrites. Unless its line is marked, that is an obstacle too.
func (m *migration) leave(pos token.Pos, what, why string) {
	m.note(pos, "%s is kept: %s", what, why)
	if !m.isIgnored(pos) {
		m.obstruct(pos, why+"; to leave it as it is, "+unlessIgnored)
	}
}

// isSite reports whether the use of the driver's name at c may be rewritten.
func (m *migration) isSite(f *file, c inspector.Cursor, name string) bool {
	switch name {
	case "NewObjectID", "ObjectIDFromHex", "NilObjectID":
		return true
	case "NewObjectIDFromTimestamp":
		m.note(c.Node().Pos(), "NewObjectIDFromTimestamp is kept, as its successor depends on the purpose: "+
			"objectid.NewAt for a document, and objectid.MinAt, MaxAt or a Range for a bound")
		if role(c) != edge.CallExpr_Fun {
			return false
		}
		outer, ok := c.Parent().Parent().Node().(*ast.CallExpr)
		return !ok || !f.info.Types[outer.Fun].IsType() || !gotype.IsOurID(f.info.TypeOf(outer))
	case "ObjectID":
		return m.isTypeSite(f, c)
	}
	return false
}

func (m *migration) isTypeSite(f *file, c inspector.Cursor) bool {
	if spec, ok := c.Parent().Node().(*ast.TypeSpec); ok && !spec.Assign.IsValid() {
		m.leave(spec.Pos(), "type "+spec.Name.Name, "a type defined from an ID has none of its methods, and is stored as binary "+
			"unless it has its own; for a new type, use struct{ objectid.ID }")
		return false
	}
	name := c
	for role(c) == edge.ParenExpr_X || role(c) == edge.StarExpr_X {
		c = c.Parent()
	}
	switch parent := c.Parent().Node().(type) {
	case *ast.CaseClause: // An interface still holds the driver's type.
		return false
	case *ast.TypeAssertExpr: // Only an assertion to the bare type can be replaced by objectid.As.
		return c == name
	case *ast.CallExpr: // A conversion from the new type is there on purpose.
		return role(c) != edge.CallExpr_Fun || !gotype.IsOurID(gotype.Deref(f.info.TypeOf(parent.Args[0])))
	case *ast.Field:
		switch owner := c.Parent().Parent().Parent(); owner.Node().(type) {
		case *ast.StructType:
			if parent.Names == nil {
				m.leave(parent.Pos(), "the embedded ObjectID", "objectid.ID would rename an embedded field, and its methods "+
					"would store the whole struct as one ID; give the field a name and a bson tag")
				return false
			}
		case *ast.FuncType: // So is a function literal from one type to the other.
			lit, ok := owner.Parent().Node().(*ast.FuncLit)
			return !ok || role(owner.Parent()) != edge.CallExpr_Fun || !spellsOut(f.info.TypeOf(lit), gotype.IsOurID)
		}
	}
	return true
}

// checkWithAliases checks the module again with a different alias of the
// driver's type at each site. The type checker carries aliases along, so the
// type of any expression then tells which sites it came from.
func (m *migration) checkWithAliases() error {
	packages.Visit(m.units, nil, func(pkg *packages.Package) {
		if pkg.PkgPath == gotype.Primitive || pkg.PkgPath == gotype.BSONV2 {
			for _, s := range m.sites {
				m.declareAlias(pkg.Types, s)
			}
		}
	})
	for id, s := range m.sites {
		defer func(name string) { id.Name = name }(id.Name)
		id.Name = s.aliasName()
	}
	m.checkAgain()
	for _, u := range slices.Backward(m.units) {
		for _, f := range m.filesOf(u) {
			f.info = u.TypesInfo
		}
	}
	return m.failure("the types could not be followed")
}

func (s *site) aliasName() string { return s.ident.Name + "·" + strconv.Itoa(int(s.ident.Pos())) }

// declareAlias adds to the driver's package a copy of what s names, in which the
// type is an alias that belongs to s.
func (m *migration) declareAlias(driver *types.Package, s *site) {
	id := driver.Scope().Lookup("ObjectID")
	if id == nil {
		return
	}
	name := types.NewTypeName(token.NoPos, driver, s.aliasName(), nil)
	alias := types.NewAlias(name, id.Type())
	m.aliases[name] = s
	switch obj := driver.Scope().Lookup(s.ident.Name).(type) {
	case *types.TypeName:
		driver.Scope().Insert(name)
	case *types.Var:
		driver.Scope().Insert(types.NewVar(token.NoPos, driver, name.Name(), alias))
	case *types.Func:
		results := slices.Collect(obj.Signature().Results().Variables())
		results[0] = types.NewParam(token.NoPos, driver, "", alias)
		sig := types.NewSignatureType(nil, nil, nil, obj.Signature().Params(), types.NewTuple(results...), false)
		driver.Scope().Insert(types.NewFunc(token.NoPos, driver, name.Name(), sig))
	}
}
