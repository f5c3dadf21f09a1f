// Package load type-checks the packages that the go command has listed.
//
// Package packages would keep the syntax of every dependency, which takes gigabytes.
// This one keeps it only where the checks need it. It can also check the user's own
// packages again, against the same dependencies, as migrate does after each change.
package load

import (
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"maps"
	"slices"
	"strconv"

	"golang.org/x/tools/go/packages"

	"github.com/objectid/objectid/cmd/objectidvet/internal/gotype"
)

// Mode lists all that a [Checker] needs to know of a package.
const Mode = packages.NeedName | packages.NeedFiles | packages.NeedImports | packages.NeedDeps |
	packages.NeedModule | packages.NeedForTest | packages.NeedTypesSizes

// ParseMode is how every file is parsed.
const ParseMode = parser.ParseComments | parser.SkipObjectResolution

// A Checker type-checks packages, each only once for the same files and imports.
type Checker struct {
	Fset *token.FileSet

	// Own reports whether a package is the user's. Only those have their type errors
	// recorded: a dependency's faults are for the compiler.
	Own func(*packages.Package) bool

	// Parse returns the syntax of one of their files. If it is nil, that is read from disk.
	Parse func(path string) (*ast.File, error)

	checked map[string]*packages.Package
	usesIDs map[string]bool // by path: it declares an ID type, or depends on a package that does
}

// Check returns copies of pkgs that have types. Their files may also import the
// packages in more, which is indexed by path.
func (c *Checker) Check(pkgs []*packages.Package, more map[string]*packages.Package) (checked []*packages.Package) {
	if c.checked == nil {
		c.checked, c.usesIDs = map[string]*packages.Package{}, map[string]bool{}
	}
	r := run{c, more, map[*packages.Package]*packages.Package{}}
	for _, pkg := range pkgs {
		checked = append(checked, r.check(pkg))
	}
	return checked
}

// Forget makes c check the user's packages anew.
func (c *Checker) Forget() {
	maps.DeleteFunc(c.checked, func(_ string, pkg *packages.Package) bool { return c.Own(pkg) })
}

// A run is one call of Check.
type run struct {
	*Checker
	more   map[string]*packages.Package
	copies map[*packages.Package]*packages.Package
}

func (r run) check(listed *packages.Package) *packages.Package {
	if pkg := r.copies[listed]; pkg != nil {
		return pkg
	}
	pkg := new(packages.Package)
	*pkg, r.copies[listed] = *listed, pkg
	pkg.Fset, pkg.Errors, pkg.Imports = r.Fset, slices.Clone(listed.Errors), map[string]*packages.Package{}
	imports := maps.Collect(maps.All(listed.Imports))
	if r.Own(pkg) {
		r.parse(pkg)
		r.addImports(imports, pkg.Syntax)
	}

	key := fmt.Sprint(pkg.ID, pkg.GoFiles)
	usesIDs := gotype.IsOurs(pkg.PkgPath) || pkg.PkgPath == gotype.Primitive || pkg.PkgPath == gotype.BSONV2
	for _, path := range slices.Sorted(maps.Keys(imports)) {
		imported := r.check(imports[path])
		pkg.Imports[path], pkg.IllTyped = imported, pkg.IllTyped || imported.IllTyped
		key += fmt.Sprintf(" %p", imported)
		usesIDs = usesIDs || r.usesIDs[imported.PkgPath]
	}
	if r.checked[key] == nil {
		r.checked[key], r.usesIDs[pkg.PkgPath] = pkg, usesIDs
		r.typeCheck(pkg)
	}
	r.copies[listed] = r.checked[key]
	return r.checked[key]
}

// addImports adds the packages that files have come to import since they were listed.
func (r run) addImports(imports map[string]*packages.Package, files []*ast.File) {
	for _, file := range files {
		for _, spec := range file.Imports {
			if path, _ := strconv.Unquote(spec.Path.Value); imports[path] == nil && r.more[path] != nil {
				imports[path] = r.more[path]
			}
		}
	}
}

func (c *Checker) parse(pkg *packages.Package) {
	own, parse := c.Own(pkg), c.Parse
	if !own || parse == nil {
		parse = func(path string) (*ast.File, error) { return parser.ParseFile(c.Fset, path, nil, ParseMode) }
	}
	paths := pkg.CompiledGoFiles // what cgo makes of the files, if the list has that
	if paths == nil {
		paths = pkg.GoFiles
	}
	for _, path := range paths {
		file, err := parse(path)
		if file != nil {
			pkg.Syntax = append(pkg.Syntax, file)
		}
		if err != nil && own {
			pkg.Errors = append(pkg.Errors, packages.Error{Msg: err.Error(), Kind: packages.ParseError})
		}
	}
}

// needsBodies reports whether the checks have something to learn from a dependency's
// functions: what they do with IDs, or that they never return.
func (c *Checker) needsBodies(path string) bool {
	return c.usesIDs[path] && !gotype.InDriver(path) || path == "os" || path == "log" || path == "testing"
}

// typeCheck fills in pkg, whose imports have been done.
func (c *Checker) typeCheck(pkg *packages.Package) {
	pkg.Types, pkg.TypesInfo = types.Unsafe, new(types.Info)
	if pkg.PkgPath == "unsafe" {
		return
	}
	own := c.Own(pkg)
	if !own {
		c.parse(pkg)
	}
	var errs []types.Error
	config := types.Config{
		Importer: importer{pkg}, Sizes: pkg.TypesSizes, FakeImportC: true, IgnoreFuncBodies: !own && !c.needsBodies(pkg.PkgPath),
		Error: func(err error) { errs = append(errs, err.(types.Error)) }, //nolint:errorlint // it is documented to be one
	}
	if own && pkg.Module != nil && pkg.Module.GoVersion != "" {
		config.GoVersion = "go" + pkg.Module.GoVersion
	}
	if !config.IgnoreFuncBodies {
		pkg.TypesInfo = &types.Info{
			Types: map[ast.Expr]types.TypeAndValue{}, Defs: map[*ast.Ident]types.Object{}, Uses: map[*ast.Ident]types.Object{},
			Implicits: map[ast.Node]types.Object{}, Instances: map[*ast.Ident]types.Instance{},
			Scopes: map[ast.Node]*types.Scope{}, Selections: map[*ast.SelectorExpr]*types.Selection{},
		}
	}
	pkg.Types, _ = config.Check(pkg.PkgPath, c.Fset, pkg.Syntax, pkg.TypesInfo) // errs has them all

	pkg.IllTyped = pkg.IllTyped || len(pkg.Errors) > 0
	switch {
	case !own && (config.IgnoreFuncBodies || len(errs) > 0):
		pkg.Syntax, pkg.TypesInfo = nil, new(types.Info)
	case len(errs) > 0 && !pkg.IllTyped: // or else they only follow from an earlier fault
		pkg.TypeErrors, pkg.IllTyped = errs, true
		for _, err := range errs {
			pkg.Errors = append(pkg.Errors, packages.Error{Pos: c.Fset.Position(err.Pos).String(), Msg: err.Msg, Kind: packages.TypeError})
		}
	}
}

type importer struct{ from *packages.Package }

func (im importer) Import(path string) (*types.Package, error) {
	if pkg := im.from.Imports[path]; pkg != nil && pkg.Types != nil {
		return pkg.Types, nil
	}
	return nil, errors.New("no module provides it")
}
