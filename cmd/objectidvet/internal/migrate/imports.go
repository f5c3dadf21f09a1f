package migrate

import (
	"bytes"
	"go/ast"
	"go/token"
	"go/types"
	"path"
	"slices"
	"strconv"
	"strings"
)

// A newImport is an import that edits add to a file.
type newImport struct{ name, path string }

func (im newImport) String() string {
	switch im.name {
	case path.Base(im.path):
		return strconv.Quote(im.path)
	case "_":
		return "_ " + strconv.Quote(im.path) + " // lets driver v1 read and write IDs"
	}
	return im.name + " " + strconv.Quote(im.path)
}

func importPath(spec *ast.ImportSpec) string {
	path, _ := strconv.Unquote(spec.Path.Value) // A bad path is a parse error.
	return path
}

func isStandard(path string) bool {
	first, _, _ := strings.Cut(path, "/")
	return !strings.Contains(first, ".")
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
	return f.findImport(func(p string) bool { return within(p, root) }) != nil
}

func (f *file) importsDriverV1() bool {
	return f.findImport(func(p string) bool { return within(p, driverPath) && !within(p, driverV2Path) }) != nil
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
	for n := 1; f.taken[local] || inScopes(f.scope, local); n++ {
		local = path.Base(pkgPath) + "pkg"
		if n > 1 {
			local += strconv.Itoa(n)
		}
	}
	f.taken[local] = true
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

// editImports adds the imports that the other edits need, and removes those
// that they leave unused.
func (f *file) editImports() {
	unused := f.unusedImports()
	var block, last *ast.GenDecl
	for _, decl := range f.syntax.Decls {
		decl, ok := decl.(*ast.GenDecl)
		if !ok || decl.Tok != token.IMPORT {
			continue
		}
		last = decl
		if block == nil && len(decl.Specs) > 0 && f.startsLine(decl.Specs[0].Pos()) && f.startsLine(decl.Rparen) {
			block = decl
		}
		gone := slices.DeleteFunc(slices.Clone(decl.Specs), func(s ast.Spec) bool { return !unused[s] })
		if len(gone) > 0 && len(gone) == len(decl.Specs) && (decl != block || len(f.added) == 0) {
			f.remove(decl)
			continue
		}
		for _, spec := range gone {
			f.remove(spec)
		}
	}

	switch {
	case len(f.added) == 0:
	case block != nil:
		f.addToBlock(block)
	default:
		after := f.syntax.Name.End()
		if last != nil {
			after = last.End()
		}
		text := "\nimport " + f.added[0].String() + "\n"
		if len(f.added) > 1 {
			text = "\nimport (\n"
			for _, im := range f.added {
				text += "\t" + im.String() + "\n"
			}
			text += ")\n"
		}
		at := f.nextLine(after)
		f.splice(at, at, text)
	}
}

// addToBlock puts a standard package at the top of the block, and any other
// beside the driver's imports, or else at the bottom.
func (f *file) addToBlock(block *ast.GenDecl) {
	bottom, gap := f.lineStart(block.Rparen), "\n"
	for _, spec := range block.Specs {
		spec := spec.(*ast.ImportSpec)
		if !isStandard(importPath(spec)) {
			gap = ""
		}
		if within(importPath(spec), driverPath) && spec.Doc == nil && f.startsLine(spec.Pos()) {
			bottom = f.lineStart(spec.Pos())
			break
		}
	}
	for _, im := range f.added {
		at, text := f.nextLine(block.Lparen), "\t"+im.String()+"\n"
		if !isStandard(im.path) {
			at, text, gap = bottom, gap+text, ""
		} else if !isStandard(importPath(block.Specs[0].(*ast.ImportSpec))) {
			text += "\n"
		}
		f.splice(at, at, text)
	}
}

// unusedImports returns the imports whose every use is edited away.
func (f *file) unusedImports() map[ast.Spec]bool {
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
	unused := map[ast.Spec]bool{}
	for _, spec := range f.syntax.Imports {
		name := f.info.PkgNameOf(spec)
		var key any = name
		if name != nil && name.Name() == "." {
			key = name.Imported()
		}
		unused[spec] = removed[key] && !kept[key] && !f.needed[spec]
	}
	return unused
}

// remove deletes n, and its line if nothing else is on it.
func (f *file) remove(n ast.Node) {
	start, end := f.offset(n.Pos()), f.offset(n.End())
	switch rest := bytes.TrimSpace(f.src[end:f.nextLine(n.End())]); {
	case len(rest) == 0 && f.startsLine(n.Pos()):
		start, end = f.lineStart(n.Pos()), f.nextLine(n.End())
	case bytes.HasPrefix(rest, []byte(";")):
		end += bytes.IndexByte(f.src[end:], ';') + 1
	}
	f.splice(start, end, "")
}

func (f *file) lineStart(pos token.Pos) int {
	return bytes.LastIndexByte(f.src[:f.offset(pos)], '\n') + 1
}

func (f *file) nextLine(pos token.Pos) int {
	if i := bytes.IndexByte(f.src[f.offset(pos):], '\n'); i >= 0 {
		return f.offset(pos) + i + 1
	}
	return len(f.src)
}

func (f *file) startsLine(pos token.Pos) bool {
	return pos.IsValid() && len(bytes.TrimSpace(f.src[f.lineStart(pos):f.offset(pos)])) == 0
}
