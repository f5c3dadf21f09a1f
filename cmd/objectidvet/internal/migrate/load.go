package migrate

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"

	"github.com/objectid/objectid/cmd/objectidvet/internal/gotype"
	"github.com/objectid/objectid/cmd/objectidvet/internal/load"
)

// A program is the module's source, with its types.
type program struct {
	dir     string // where the command runs
	mod     *module
	fset    *token.FileSet
	checker *load.Checker

	files        map[string]*file // the module's Go files, by path
	otherModules []string         // go.mod files that are nested in this one, or share its workspace
	builds       []*build

	// units are the module's packages in all builds, as they were last checked. A file belongs
	// to several, since a package is compiled again with its tests, and in each build.
	units []*packages.Package
}

func loadProgram(dir string, patterns []string) (*program, error) {
	dir, err := filepath.Abs(dir)
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return nil, err
	}
	mod, err := findModule(dir)
	if err != nil {
		return nil, err
	}
	p := &program{dir: dir, mod: mod, fset: token.NewFileSet(), files: map[string]*file{}}
	p.checker = &load.Checker{Fset: p.fset, Own: p.isOwn, Parse: func(path string) (*ast.File, error) {
		return p.files[path].current, p.files[path].parseErr
	}}
	if p.otherModules, err = mod.neighbours(); err != nil {
		return nil, err
	}
	if err := filepath.WalkDir(mod.dir, p.visit); err != nil {
		return nil, err
	}
	needed := p.neededPackages()
	if err := mod.require(needed); err != nil {
		return nil, err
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

// visit reads the module's Go files, whatever their build constraints, and notes the modules that are nested in it.
func (p *program) visit(path string, d fs.DirEntry, err error) error {
	if err != nil || path == p.mod.dir {
		return nil // The go command reports a directory that matters and cannot be read.
	}
	hidden := d.Name()[0] == '.' || d.Name()[0] == '_'
	switch gomod := filepath.Join(path, "go.mod"); {
	case !d.IsDir():
		if !hidden && strings.HasSuffix(path, ".go") {
			p.files[path], err = readFile(p.fset, path)
		}
	case hidden || d.Name() == "testdata" || path == filepath.Join(p.mod.dir, "vendor"):
		return filepath.SkipDir
	case exists(gomod):
		p.otherModules = append(p.otherModules, gomod)
		return filepath.SkipDir
	}
	return err
}

// neededPackages returns the packages that edits may import. There are none if
// the module shows no sign of using IDs.
func (p *program) neededPackages() []string {
	usesIDs := false
	needed := map[string]bool{gotype.Root: true}
	for _, f := range p.files {
		namesDriverID := f.importsBelow(gotype.V1) && bytes.Contains(f.src, []byte("ObjectID"))
		usesIDs = usesIDs || namesDriverID || f.importsBelow(gotype.Root)
		if f.importsDriverV1() {
			needed[gotype.MongoV1] = true
		}
		if f.imports(gotype.V2 + "/mongo") {
			needed[gotype.MongoV2] = true
		}
	}
	if !usesIDs {
		return nil
	}
	return slices.Sorted(maps.Keys(needed))
}

// addBuild lists and checks the whole module as b builds it. Packages that the
// patterns leave out are not edited, but they have to go on compiling.
func (p *program) addBuild(b *build, patterns, needed []string) error {
	cfg := &packages.Config{
		Mode:       load.Mode,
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
		if p.isOwn(pkg) {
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
	for _, u := range p.checker.Check(b.own, b.byPath) {
		if u.IllTyped && len(p.builds) > 1 {
			// The module need not compile under every constraint. A file that is
			// left without a unit is listed.
			b.own = slices.DeleteFunc(b.own, func(pkg *packages.Package) bool { return pkg.ID == u.ID })
			continue
		}
		p.addUnit(u)
		for _, f := range p.filesOf(u) {
			if f.info == nil {
				f.info, f.scope = u.TypesInfo, u.TypesInfo.Scopes[f.syntax]
			}
			f.packages = append(f.packages, u.Types)
		}
	}
	return nil
}

func (p *program) addUnit(u *packages.Package) {
	if !slices.Contains(p.units, u) { // Builds share a package whose files and imports are the same.
		p.units = append(p.units, u)
	}
}

// isOwn reports whether pkg is made of the module's files. The main package that
// the go command writes for a test is not.
func (p *program) isOwn(pkg *packages.Package) bool {
	return pkg.Module != nil && pkg.Module.Path == p.mod.path && (pkg.Name != "main" || !strings.HasSuffix(pkg.ID, ".test"))
}

// owns reports whether obj is declared in the module.
func (p *program) owns(obj types.Object) bool { return p.fileAt(obj.Pos()) != nil }

// filesOf returns those of pkg's files that are the module's.
func (p *program) filesOf(pkg *packages.Package) (files []*file) {
	for _, path := range pkg.GoFiles {
		if f := p.files[path]; f != nil {
			files = append(files, f)
		}
	}
	return files
}

// checkAgain replaces the units by checking each file's current syntax.
func (p *program) checkAgain() {
	p.checker.Forget()
	p.units = nil
	for _, b := range p.builds {
		for _, u := range p.checker.Check(b.own, b.byPath) {
			p.addUnit(u)
		}
	}
}

const maxErrors = 20

// failure returns the errors of the units and their imports under a heading, or nil if there are none.
func (p *program) failure(heading string) error {
	var lines []string
	packages.Visit(p.units, nil, func(pkg *packages.Package) {
		for _, err := range pkg.Errors {
			line := strings.ReplaceAll(err.Error(), p.dir+string(filepath.Separator), "")
			if line = strings.TrimPrefix(line, "-: "); len(lines) < maxErrors && !slices.Contains(lines, line) {
				lines = append(lines, line)
			}
		}
	})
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

// fileAt returns the module's file that holds pos, or nil.
func (p *program) fileAt(pos token.Pos) *file {
	if f := p.fset.File(pos); f != nil {
		return p.files[f.Name()]
	}
	return nil
}

func (p *program) relative(path string) string {
	rel, _ := filepath.Rel(p.dir, path) // There is none to another volume.
	return filepath.ToSlash(cmp.Or(rel, path))
}
