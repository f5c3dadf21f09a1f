package migrate

import (
	"go/ast"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"
)

// setUpDrivers adds what each driver needs to handle IDs, and lists the
// registries that it cannot reach.
func (m *migration) setUpDrivers() {
	for _, f := range m.sources() {
		w := walker{m, f, f.info}
		for c := range f.root.Preorder((*ast.Ident)(nil)) {
			obj := f.info.Uses[c.Node().(*ast.Ident)]
			switch {
			case isObject(obj, driverV2Path+"/mongo", "Connect") && f.editable:
				if fn, ok := obj.(*types.Func); ok && fn.Signature().Recv() == nil && !w.isSetUp(c, "Options", "Register") {
					w.addOptions(outside(qualified(c)))
				}
			case givesRegistry(obj) && !w.isSetUp(c, "Register"):
				if within(obj.Pkg().Path(), driverV2Path) {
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
	if m.moved && slices.ContainsFunc(m.sources(), func(f *file) bool { return f.importsBelow(driverV2Path) }) {
		m.note(m.sources()[v1].syntax.Name.Pos(), "the module uses both drivers: each stored the other's ObjectID as binary, "+
			"and objectid.ID is an ObjectId in both; check whether any data was written that way")
	}
}

// givesRegistry reports whether obj makes or holds a registry other than the default.
func givesRegistry(obj types.Object) bool {
	if obj == nil || obj.Pkg() == nil || !within(obj.Pkg().Path(), driverPath) || obj.Parent() != obj.Pkg().Scope() {
		return false
	}
	_, isType := obj.(*types.TypeName)
	return !isType && strings.Contains(obj.Name(), "Registry") &&
		(strings.HasPrefix(obj.Name(), "New") && !strings.Contains(obj.Name(), "With") || obj.Pkg().Name() == "mgocompat")
}

// isSetUp reports whether the declaration around c uses one of the named
// functions of mongov1 or mongov2.
func (w walker) isSetUp(c inspector.Cursor, names ...string) bool {
	for id := range declarationOf(c).Preorder((*ast.Ident)(nil)) {
		if obj := w.info.Uses[id.Node().(*ast.Ident)]; isObject(obj, mongov1Path, names...) || isObject(obj, mongov2Path, names...) {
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
	if ok && len(call.Args) == 1 {
		_, several := w.typeOf(call.Args[0]).(*types.Tuple)
		ok = !several
	}
	if !ok || role(c) != edge.CallExpr_Fun {
		w.note(c.Node().Pos(), "pass mongov2.Options() to Connect as its first argument, or IDs will be slow")
		return
	}
	options := f.qualify(call.Pos(), mongov2Path, "Options") + "()"
	switch {
	case len(call.Args) == 0:
		f.replaceRange(call.Rparen, call.Rparen, options)
	case call.Ellipsis.IsValid():
		typ := f.qualify(call.Pos(), driverV2Path+"/mongo/options", "ClientOptions")
		f.wrap(call.Args[0], "append([]*"+typ+"{"+options+"}, ", "...)")
	default:
		f.wrap(call.Args[0], options+", ", "")
	}
}

// importMongov1 makes every package that names objectid.ID import mongov1,
// itself or through another. Code that can hold an ID is then initialised after
// mongov1, and so cannot make the driver cache a codec that lacks it.
func (m *migration) importMongov1() {
	var hasImport func(u *unit) bool
	known := map[*unit]bool{}
	hasImport = func(u *unit) bool {
		found, ok := known[u]
		if !ok {
			found = u.pkg.PkgPath == mongov1Path || slices.ContainsFunc(u.imports, hasImport) ||
				slices.ContainsFunc(u.files, func(f *file) bool { return f.willImport(mongov1Path) })
			known[u] = found
		}
		return found
	}
	// A package comes before its tests, so that they share its import.
	for _, tests := range []bool{false, true} {
		for _, u := range m.units {
			i := slices.IndexFunc(u.files, func(f *file) bool { return f.editable && f.willImport(objectidPath) })
			if tests == (u.pkg.ForTest != "") && i >= 0 && !hasImport(u) {
				u.files[i].added = append(u.files[i].added, newImport{"_", mongov1Path})
				clear(known)
			}
		}
	}
}
