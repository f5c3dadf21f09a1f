package migrate

import (
	"bytes"
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"

	"github.com/objectid/objectid/cmd/objectidvet/internal/check"
)

// A program is the module's source, with its types.
//
// The go command only lists the packages. They are type-checked here, because
// the module is checked three times against the same dependencies.
type program struct {
	dir  string // where the command runs
	mod  *module
	fset *token.FileSet

	files        map[string]*file // the module's Go files, by path
	otherModules []string         // go.mod files that are nested in this one, or share its workspace
	builds       []*build
	units        []*unit // of all builds, each after those that it imports

	libraries map[string]bool // by path: the dependencies that name the driver's type, or import one that does

	checked map[string]*unit // by unitKey
	round   int              // counts the checks of the module
}

// A unit is a type-checked package. A file belongs to several, since a package
// is compiled again with its tests, and in each build.
type unit struct {
	pkg   *packages.Package
	build *build
	types *types.Package
	errs  []error

	// These are set only for the module's own packages.
	files   []*file
	info    *types.Info
	imports []*unit
}

func load(dir string, patterns []string) (*program, error) {
	mod, err := findModule(dir)
	if err != nil {
		return nil, err
	}
	p := &program{dir: dir, mod: mod, fset: token.NewFileSet(), files: map[string]*file{}, libraries: map[string]bool{}, checked: map[string]*unit{}}
	paths, nested, err := mod.walk()
	if err != nil {
		return nil, err
	}
	neighbours, err := mod.neighbours()
	if err != nil {
		return nil, err
	}
	p.otherModules = append(nested, neighbours...)
	for _, path := range paths {
		if p.files[path], err = readFile(p.fset, path); err != nil {
			return nil, err
		}
	}
	needed := p.neededPackages()
	if len(needed) > 0 {
		if err := mod.require(needed); err != nil {
			return nil, err
		}
	}

	if err := p.addBuild(&build{}, patterns, needed); err != nil {
		return nil, err
	}
	if err := p.failure("the code does not compile"); err != nil {
		return nil, err
	}
	if err := p.addOtherBuilds(patterns, needed); err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(p.sources(), func(f *file) bool { return f.matched }) {
		return nil, fmt.Errorf("no package of module %s matches %s", mod.path, strings.Join(patterns, " "))
	}
	return p, nil
}

// neededPackages returns the packages that edits may import. There are none if
// the module shows no sign of using IDs.
func (p *program) neededPackages() []string {
	var ids, v1, v2 bool
	for _, f := range p.files {
		ids = ids || f.importsBelow(objectidPath) || f.importsBelow(driverPath) &&
			(bytes.Contains(f.src, []byte("ObjectID")) || bytes.Contains(f.src, []byte("ErrInvalidHex")))
		v1 = v1 || f.importsDriverV1()
		v2 = v2 || f.importOf(driverV2Path+"/mongo") != nil
	}
	if !ids {
		return nil
	}
	needed := []string{objectidPath}
	if v1 {
		needed = append(needed, mongov1Path)
	}
	if v2 {
		needed = append(needed, mongov2Path)
	}
	return needed
}

// addBuild lists and checks the whole module as b builds it. Packages that the
// patterns leave out are not edited, but they have to go on compiling.
func (p *program) addBuild(b *build, patterns, needed []string) error {
	cfg := &packages.Config{
		Mode:       packages.NeedName | packages.NeedFiles | packages.NeedImports | packages.NeedDeps | packages.NeedModule | packages.NeedForTest,
		Dir:        p.mod.dir,
		Env:        append(os.Environ(), b.env...),
		BuildFlags: append(p.mod.flags(), b.flags...),
		Overlay:    map[string][]byte{},
		Tests:      true,
	}
	for _, c := range p.mod.changes {
		cfg.Overlay[c.path] = c.after
	}
	roots, err := packages.Load(cfg, append([]string{"./..."}, needed...)...)
	if err != nil {
		return err
	}
	b.byPath = map[string]*packages.Package{}
	packages.Visit(roots, nil, func(pkg *packages.Package) {
		if pkg.ForTest == "" {
			b.byPath[pkg.PkgPath] = pkg
		}
		if p.owns(pkg) {
			b.own = append(b.own, pkg)
		}
	})
	for _, pkg := range b.own {
		for _, path := range pkg.GoFiles {
			if p.files[path] == nil { // in a folder that the walk passes over, though it can be imported
				if p.files[path], err = readFile(p.fset, path); err != nil {
					return err
				}
			}
		}
	}

	cfg.Dir, cfg.Mode, cfg.Tests = p.dir, packages.NeedName|packages.NeedFiles, false
	matches, err := packages.Load(cfg, patterns...)
	if err != nil {
		return err
	}
	dirs := map[string]bool{}
	for _, pkg := range matches {
		if pkg.Dir == "" && len(pkg.Errors) > 0 {
			return errors.New(pkg.Errors[0].Msg)
		}
		dirs[pkg.Dir] = true
	}
	for _, f := range p.files {
		if dirs[filepath.Dir(f.path)] {
			f.matched = true
			f.editable = !ast.IsGenerated(f.syntax)
		}
	}

	p.builds = append(p.builds, b)
	for _, u := range p.checkBuild(b) {
		if len(u.errs) > 0 && len(p.builds) > 1 {
			// The module need not compile under every constraint. A file that is
			// left without a unit is listed.
			b.own = slices.DeleteFunc(b.own, func(pkg *packages.Package) bool { return pkg.ID == u.pkg.ID })
			continue
		}
		p.units = append(p.units, u)
		for _, f := range u.files {
			f.adopt(u)
		}
	}
	return nil
}

// owns reports whether pkg is made of the module's files. The main package that
// the go command writes for a test is not.
func (p *program) owns(pkg *packages.Package) bool {
	return pkg.Module != nil && pkg.Module.Path == p.mod.path && (pkg.Name != "main" || !strings.HasSuffix(pkg.ID, ".test"))
}

// checkAgain replaces the units by checking each file's current syntax.
func (p *program) checkAgain() {
	p.round++
	p.units = nil
	for _, b := range p.builds {
		p.units = append(p.units, p.checkBuild(b)...)
	}
}

func (p *program) checkBuild(b *build) []*unit {
	b.units = map[*packages.Package]*unit{}
	var units []*unit
	for _, pkg := range b.own {
		units = append(units, p.check(b, pkg))
	}
	return units
}

// check type-checks pkg, unless it has been checked with the same files and imports.
func (p *program) check(b *build, pkg *packages.Package) *unit {
	if u := b.units[pkg]; u != nil {
		return u
	}
	u := &unit{pkg: pkg, build: b, types: types.Unsafe}
	b.units[pkg] = u
	if pkg.PkgPath == "unsafe" {
		return u
	}
	for _, path := range slices.Sorted(maps.Keys(pkg.Imports)) {
		u.imports = append(u.imports, p.check(b, pkg.Imports[path]))
	}
	key := p.unitKey(u)
	if same := p.checked[key]; same != nil {
		b.units[pkg] = same
		return same
	}
	p.checked[key] = u

	for _, err := range pkg.Errors {
		u.errs = append(u.errs, err)
	}
	for _, imported := range u.imports {
		u.errs = append(u.errs, imported.errs...)
	}
	u.errs = u.errs[:min(len(u.errs), maxErrors)]
	cfg := types.Config{
		Importer:         importer{p, u},
		Sizes:            types.SizesFor("gc", p.mod.goarch),
		FakeImportC:      true,
		IgnoreFuncBodies: true,
		Error:            func(error) {}, // A dependency's own faults are for the compiler.
	}
	var syntax []*ast.File
	if p.owns(pkg) {
		syntax = p.prepareOwn(u, &cfg)
	} else {
		syntax = p.parseDependency(pkg)
	}
	u.types, _ = cfg.Check(pkg.PkgPath, p.fset, syntax, u.info) // cfg.Error has the errors
	return u
}

func (p *program) unitKey(u *unit) string {
	key := fmt.Sprint(u.pkg.ID, u.pkg.GoFiles)
	for _, imported := range u.imports {
		key += fmt.Sprintf(" %p", imported.types)
	}
	if p.owns(u.pkg) {
		key += fmt.Sprint(" ", p.round)
	}
	return key
}

// prepareOwn sets up a full check of one of the module's packages, and returns
// its syntax.
func (p *program) prepareOwn(u *unit, cfg *types.Config) (syntax []*ast.File) {
	for _, path := range u.pkg.GoFiles {
		f := p.files[path]
		u.files = append(u.files, f)
		syntax = append(syntax, f.current)
		if f.parseErr != nil {
			u.errs = append(u.errs, f.parseErr)
		}
	}
	cfg.IgnoreFuncBodies = false
	if len(u.errs) == 0 {
		cfg.Error = func(err error) { u.errs = append(u.errs, err) }
	}
	if v := u.pkg.Module.GoVersion; v != "" {
		cfg.GoVersion = "go" + v
	}
	u.info = check.NewInfo()
	return syntax
}

// parseDependency returns the syntax of another module's package, and records whether
// it is among the libraries.
func (p *program) parseDependency(pkg *packages.Package) (syntax []*ast.File) {
	knows := slices.ContainsFunc(slices.Collect(maps.Keys(pkg.Imports)), func(path string) bool { return p.libraries[path] })
	for _, path := range pkg.GoFiles {
		src, _ := os.ReadFile(path)
		if f, _ := parser.ParseFile(p.fset, path, src, parser.SkipObjectResolution); f != nil {
			syntax, knows = append(syntax, f), knows || (&file{src: src, syntax: f}).namesDriverType()
		}
	}
	p.libraries[pkg.PkgPath] = knows && !within(pkg.PkgPath, driverPath) && !within(pkg.PkgPath, objectidPath)
	return syntax
}

// An importer resolves a unit's imports, and those that edits add to it.
type importer struct {
	*program
	from *unit
}

func (im importer) Import(path string) (*types.Package, error) {
	pkg := im.from.pkg.Imports[path]
	if pkg == nil {
		pkg = im.from.build.byPath[path]
	}
	if pkg == nil {
		return nil, errors.New("no module provides it")
	}
	u := im.check(im.from.build, pkg)
	if len(u.errs) > 0 && !im.owns(pkg) {
		return nil, u.errs[0]
	}
	return u.types, nil
}

const maxErrors = 20

// failure returns the units' errors under a heading, or nil if there are none.
func (p *program) failure(heading string) error {
	var lines []string
	for _, u := range p.units {
		for _, err := range u.errs {
			line := strings.ReplaceAll(err.Error(), p.dir+string(filepath.Separator), "")
			if line = strings.TrimPrefix(line, "-: "); len(lines) < maxErrors && !slices.Contains(lines, line) {
				lines = append(lines, line)
			}
		}
	}
	if lines == nil {
		return nil
	}
	return fmt.Errorf("%s:\n%s", heading, strings.Join(lines, "\n"))
}

// sources returns the files that were type-checked, in order of path.
func (p *program) sources() []*file {
	return slices.DeleteFunc(p.allFiles(), func(f *file) bool { return f.info == nil })
}

func (p *program) allFiles() []*file {
	return slices.SortedFunc(maps.Values(p.files), func(a, b *file) int { return strings.Compare(a.path, b.path) })
}

// imports reports whether any file of the module imports the package.
func (p *program) imports(path string) bool {
	return slices.ContainsFunc(p.sources(), func(f *file) bool { return f.importOf(path) != nil })
}

// fileAt returns the module's file that holds pos, or nil.
func (p *program) fileAt(pos token.Pos) *file {
	if f := p.fset.File(pos); f != nil {
		return p.files[f.Name()]
	}
	return nil
}

func (p *program) relative(path string) string {
	if rel, err := filepath.Rel(p.dir, path); err == nil {
		return filepath.ToSlash(rel)
	}
	return path
}
