package migrate

import (
	"go/ast"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"
	"golang.org/x/tools/go/packages"

	"github.com/objectid/objectid/cmd/objectidvet/internal/gotype"
)

// setUpDrivers adds what each driver needs to handle IDs, and lists the
// registries that it cannot reach.
func (m *migration) setUpDrivers() {
	for _, f := range m.sources() {
		w := walker{m, f, f.info}
		for c := range f.root.Preorder((*ast.Ident)(nil)) {
			obj := f.info.Uses[c.Node().(*ast.Ident)]
			switch {
			case gotype.IsObject(obj, gotype.V2+"/mongo", "Connect") && f.editable:
				if fn, ok := obj.(*types.Func); ok && fn.Signature().Recv() == nil && !w.isSetUp(c, "Options", "Register") {
					w.addOptions(outside(qualified(c)))
				}
			case givesRegistry(obj) && !w.isSetUp(c, "Register"):
				if gotype.Within(obj.Pkg().Path(), gotype.V2) {
					m.note(c.Node().Pos(), "a registry of your own replaces the one in mongov2.Options; "+
						"call mongov2.Register on it before its first use, or IDs will be slow")
				} else {
					m.note(c.Node().Pos(), "a registry of your own cannot read IDs; call mongov1.Register on it before its first use")
				}
			}
		}
	}
	v1 := slices.IndexFunc(m.sources(), (*file).importsDriverV1)
	if v1 < 0 {
		return
	}
	m.importMongov1()
	if m.moved && slices.ContainsFunc(m.sources(), func(f *file) bool { return f.importsBelow(gotype.V2) }) {
		m.note(m.sources()[v1].syntax.Name.Pos(), "the module uses both drivers: each stored the other's ObjectID as binary, "+
			"and objectid.ID is an ObjectId in both; check whether any data was written that way")
	}
}

// givesRegistry reports whether obj makes or holds a registry other than the default.
func givesRegistry(obj types.Object) bool {
	if !gotype.InDriver(gotype.PathOf(obj)) || obj.Parent() != obj.Pkg().Scope() {
		return false
	}
	_, isType := obj.(*types.TypeName)
	return !isType && strings.Contains(obj.Name(), "Registry") &&
		(strings.HasPrefix(obj.Name(), "New") && !strings.Contains(obj.Name(), "With") || obj.Pkg().Name() == "mgocompat")
}

// isSetUp reports whether the declaration around c uses one of the named
// functions of mongov1 or mongov2.
func (w walker) isSetUp(c inspector.Cursor, names ...string) bool {
	for role(c) != edge.File_Decls {
		c = c.Parent()
	}
	for id := range c.Preorder((*ast.Ident)(nil)) {
		if obj := w.info.Uses[id.Node().(*ast.Ident)]; gotype.IsObject(obj, gotype.MongoV1, names...) || gotype.IsObject(obj, gotype.MongoV2, names...) {
			return true
		}
	}
	return false
}

// addOptions makes mongov2.Options the first argument of the Connect at c. The
// driver merges options field by field, and a later one wins, so the program's
// own settings all hold.
func (w walker) addOptions(c inspector.Cursor) {
	f := w.file
	call, ok := c.Parent().Node().(*ast.CallExpr)
	if !ok || role(c) != edge.CallExpr_Fun || len(w.valueTypes(call.Args)) != len(call.Args) {
		w.note(c.Node().Pos(), "pass mongov2.Options() to Connect as its first argument, or IDs will be slow")
		return
	}
	options := f.qualify(call.Pos(), gotype.MongoV2, "Options") + "()"
	switch {
	case len(call.Args) == 0:
		f.replaceRange(call.Rparen, call.Rparen, options)
	case call.Ellipsis.IsValid():
		typ := f.qualify(call.Pos(), gotype.V2+"/mongo/options", "ClientOptions")
		f.wrap(call.Args[0], "append([]*"+typ+"{"+options+"}, ", "...)")
	default:
		f.wrap(call.Args[0], options+", ", "")
	}
}

// importMongov1 makes every package that names objectid.ID import mongov1,
// itself or through another. Code that can hold an ID is then initialised after
// mongov1, and so cannot make the driver cache a codec that lacks it.
func (m *migration) importMongov1() {
	// A package comes before its tests, so that they share its import.
	for _, tests := range []bool{false, true} {
		has := map[*packages.Package]bool{}
		packages.Visit(m.units, nil, func(pkg *packages.Package) {
			files := m.filesOf(pkg)
			has[pkg] = pkg.PkgPath == gotype.MongoV1 || slices.ContainsFunc(files, func(f *file) bool { return f.willImport(gotype.MongoV1) })
			for _, imported := range pkg.Imports {
				has[pkg] = has[pkg] || has[imported]
			}
			i := slices.IndexFunc(files, func(f *file) bool { return f.editable && f.willImport(gotype.Root) })
			if tests == (pkg.ForTest != "") && i >= 0 && !has[pkg] {
				files[i].added, has[pkg] = append(files[i].added, newImport{"_", gotype.MongoV1}), true
			}
		})
	}
}
