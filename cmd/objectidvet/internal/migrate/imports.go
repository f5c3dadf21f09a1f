package migrate

import (
	"bytes"
	"cmp"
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

func importName(spec *ast.ImportSpec) string { return cmp.Or(spec.Name, new(ast.Ident)).Name }

func (f *file) importsAny(match func(path string) bool) bool {
	return slices.ContainsFunc(f.syntax.Imports, func(spec *ast.ImportSpec) bool { return match(importPath(spec)) })
}

func (f *file) imports(path string) bool {
	return f.importsAny(func(p string) bool { return p == path })
}

func (f *file) importsBelow(root string) bool {
	return f.importsAny(func(p string) bool { return gotype.Within(p, root) })
}

func (f *file) importsDriverV1() bool { return f.importsAny(gotype.InV1) }

// willImport reports whether f imports the package once it is edited.
func (f *file) willImport(path string) bool {
	return f.imports(path) || slices.ContainsFunc(f.added, func(im newImport) bool { return im.path == path })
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
		local := cmp.Or(importName(spec), path.Base(pkgPath))
		if _, ok := lookup(local).(*types.PkgName); ok {
			f.needed[spec] = true
			return local + "." + name
		}
		if local == "." && gotype.PathOf(lookup(name)) == pkgPath {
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
	isAdded := func(im newImport) bool { return im.name == local }
	declares := func(pkg *types.Package) bool { return pkg.Scope().Lookup(local) != nil }
	for n := 1; inScopes(f.scope, local) || slices.ContainsFunc(f.added, isAdded) || slices.ContainsFunc(f.packages, declares); n++ {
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
	inChild := func(child *types.Scope) bool { return inScopes(child, name) }
	return scope.Lookup(name) != nil || slices.ContainsFunc(slices.Collect(scope.Children()), inChild)
}

// editImports adds the imports that the other edits need, and removes those that they
// leave unused. It prints the file's head anew, and leaves the rest of the text alone.
func (f *file) editImports() {
	unused := slices.DeleteFunc(slices.Clone(f.syntax.Imports), f.keepsImport)
	if len(unused)+len(f.added) == 0 {
		return
	}
	start, end := f.syntax.Package, f.endOfImports()
	fset := token.NewFileSet()
	head, _ := parser.ParseFile(fset, "", f.src[f.offset(start):f.offset(end)], load.ParseMode) // as the whole file did
	for _, im := range f.added {
		name := im.name
		if name == path.Base(im.path) {
			name = ""
		}
		astutil.AddNamedImport(fset, head, name, im.path)
	}
	for _, spec := range unused {
		astutil.DeleteNamedImport(fset, head, importName(spec), importPath(spec))
	}
	var text strings.Builder
	_ = format.Node(&text, fset, head) // checkResult reports a failure
	printed := strings.TrimSuffix(text.String(), "\n")
	if blank := "_ " + strconv.Quote(gotype.MongoV1); slices.Contains(f.added, newImport{"_", gotype.MongoV1}) {
		printed = strings.Replace(printed, blank, blank+" // lets driver v1 read and write IDs", 1)
	}
	if bytes.HasPrefix(f.src[f.offset(end):], []byte(";")) {
		end, printed = end+1, printed+"\n"
	}
	f.replaceRange(start, end, printed)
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

// keepsImport reports false if the edits remove every use of an import.
func (f *file) keepsImport(spec *ast.ImportSpec) bool {
	name, removed := f.info.PkgNameOf(spec), false
	for c := range f.root.Preorder((*ast.Ident)(nil)) {
		obj := f.info.Uses[c.Node().(*ast.Ident)]
		isDotted := importName(spec) == "." && qualified(c) == c && obj != nil && obj.Parent() == name.Imported().Scope()
		if obj == name || isDotted {
			if removed = f.replaced(c.Node().Pos()); !removed {
				break
			}
		}
	}
	return !removed || f.needed[spec]
}
