package migrate

import (
	"go/ast"
	"go/format"
	"go/parser"
	"go/token"
	"go/types"
	"path"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/tools/go/ast/astutil"

	"github.com/objectid/objectid/cmd/objectidvet/internal/gotype"
	"github.com/objectid/objectid/cmd/objectidvet/internal/load"
)

// A newImport is an import that edits add to a file.
type newImport struct{ name, path string }

func importPath(spec *ast.ImportSpec) string {
	path, _ := strconv.Unquote(spec.Path.Value) // A bad path is a parse error.
	return path
}

func (f *file) findImport(match func(path string) bool) *ast.ImportSpec {
	for _, spec := range f.syntax.Imports {
		if match(importPath(spec)) {
			return spec
		}
	}
	return nil
}

func (f *file) importOf(path string) *ast.ImportSpec {
	return f.findImport(func(p string) bool { return p == path })
}

func (f *file) importsBelow(root string) bool {
	return f.findImport(func(p string) bool { return gotype.Within(p, root) }) != nil
}

func (f *file) importsDriverV1() bool {
	return f.findImport(func(p string) bool { return gotype.InDriver(p) && !gotype.Within(p, gotype.V2) }) != nil
}

// willImport reports whether f imports the package once it is edited.
func (f *file) willImport(path string) bool {
	return f.importOf(path) != nil || slices.ContainsFunc(f.added, func(im newImport) bool { return im.path == path })
}

// qualify returns the text that refers, at pos, to a name in a package. It adds
// an import if the file has none, or if a local name hides the one that it has.
func (f *file) qualify(pos token.Pos, pkgPath, name string) string {
	lookup := func(name string) types.Object {
		_, obj := f.scope.Innermost(pos).LookupParent(name, pos)
		return obj
	}
	for _, spec := range f.syntax.Imports {
		if importPath(spec) != pkgPath {
			continue
		}
		local := path.Base(pkgPath)
		if spec.Name != nil {
			local = spec.Name.Name
		}
		if _, ok := lookup(local).(*types.PkgName); ok {
			f.needed[spec] = true
			return local + "." + name
		}
		if obj := lookup(name); local == "." && obj != nil && obj.Pkg() != nil && obj.Pkg().Path() == pkgPath {
			f.needed[spec] = true
			return name
		}
	}
	for _, im := range f.added {
		if im.path == pkgPath && im.name != "_" {
			return im.name + "." + name
		}
	}
	local := path.Base(pkgPath)
	isLocal := func(im newImport) bool { return im.name == local }
	for n := 1; f.taken[local] || inScopes(f.scope, local) || slices.ContainsFunc(f.added, isLocal); n++ {
		local = path.Base(pkgPath) + "pkg"
		if n > 1 {
			local += strconv.Itoa(n)
		}
	}
	f.added = append(f.added, newImport{local, pkgPath})
	return local + "." + name
}

// inScopes reports whether scope, or one inside it, has the name.
func inScopes(scope *types.Scope, name string) bool {
	for child := range scope.Children() {
		if inScopes(child, name) {
			return true
		}
	}
	return scope.Lookup(name) != nil
}

// editImports adds the imports that the other edits need, and removes those that they
// leave unused. It prints the file's head anew, and leaves the rest of the text alone.
func (f *file) editImports() {
	unused := f.unusedImports()
	if len(unused)+len(f.added) == 0 {
		return
	}
	start, end := f.offset(f.syntax.Package), f.offset(f.endOfImports())
	fset := token.NewFileSet()
	head, _ := parser.ParseFile(fset, "", f.src[start:end], load.ParseMode) // as the whole file did
	for _, im := range f.added {
		name := im.name
		if name == path.Base(im.path) {
			name = ""
		}
		astutil.AddNamedImport(fset, head, name, im.path)
	}
	for _, spec := range unused {
		name := ""
		if spec.Name != nil {
			name = spec.Name.Name
		}
		astutil.DeleteNamedImport(fset, head, name, importPath(spec))
	}
	var text strings.Builder
	_ = format.Node(&text, fset, head) // checkResult reports a failure
	printed := strings.TrimSuffix(text.String(), "\n")
	if blank := "_ " + strconv.Quote(gotype.MongoV1); slices.Contains(f.added, newImport{"_", gotype.MongoV1}) {
		printed = strings.Replace(printed, blank, blank+" // lets driver v1 read and write IDs", 1)
	}
	if end < len(f.src) && f.src[end] == ';' {
		end, printed = end+1, printed+"\n"
	}
	f.splice(start, end, printed)
}

// endOfImports returns the end of the last import and its comment, or else of the package clause.
func (f *file) endOfImports() token.Pos {
	end := f.syntax.Name.End()
	for _, decl := range f.syntax.Decls {
		if decl, ok := decl.(*ast.GenDecl); ok && decl.Tok == token.IMPORT {
			end = decl.End()
		}
	}
	for _, spec := range f.syntax.Imports {
		if spec.Comment != nil {
			end = max(end, spec.Comment.End())
		}
	}
	return end
}

// unusedImports returns the imports whose every use is edited away.
func (f *file) unusedImports() (unused []*ast.ImportSpec) {
	// A use is known by the import's name, or by the package for a dot import.
	removed, kept := map[any]bool{}, map[any]bool{}
	for c := range f.root.Preorder((*ast.Ident)(nil)) {
		id := c.Node().(*ast.Ident)
		obj := f.info.Uses[id]
		if sel, ok := c.Parent().Node().(*ast.SelectorExpr); obj == nil || ok && sel.Sel == id {
			continue
		}
		var key any = obj
		if _, ok := obj.(*types.PkgName); !ok {
			if obj.Pkg() == nil || obj.Pkg().Scope().Lookup(obj.Name()) != obj {
				continue
			}
			key = obj.Pkg()
		}
		if f.replaced(id.Pos()) {
			removed[key] = true
		} else {
			kept[key] = true
		}
	}
	for _, spec := range f.syntax.Imports {
		name := f.info.PkgNameOf(spec)
		var key any = name
		if name != nil && name.Name() == "." {
			key = name.Imported()
		}
		if removed[key] && !kept[key] && !f.needed[spec] {
			unused = append(unused, spec)
		}
	}
	return unused
}
