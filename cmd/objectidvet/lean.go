package main

import (
	"flag"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"slices"
	"strings"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/analysis/checker"
	"golang.org/x/tools/go/packages"

	"github.com/objectid/objectid/cmd/objectidvet/internal/check"
)

// checkLeanly runs the checks as multichecker would, in a fraction of its memory. That
// keeps the syntax of every dependency, though the checks need it only for packages that
// use IDs. It returns false if args ask for more than a choice of checks, such as -fix or
// the protocol of go vet.
func checkLeanly(args []string) (status int, ok bool) {
	flags := flag.NewFlagSet("", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	analyzers := check.Analyzers()
	for _, a := range analyzers {
		flags.Bool(a.Name, false, "")
	}
	if flags.Parse(args) != nil || flags.NArg() == 0 || flags.Arg(0) == "help" || strings.HasSuffix(flags.Arg(0), ".cfg") {
		return 0, false
	}
	given, only := map[string]bool{}, false
	flags.Visit(func(f *flag.Flag) {
		given[f.Name] = f.Value.String() == "true"
		only = only || given[f.Name]
	})
	analyzers = slices.DeleteFunc(analyzers, func(a *analysis.Analyzer) bool {
		on, named := given[a.Name]
		return !on && (named || only)
	})

	roots, err := load(flags.Args())
	if err == nil && packages.PrintErrors(roots) > 0 {
		return 1, true
	}
	var graph *checker.Graph
	if err == nil {
		graph, err = checker.Analyze(analyzers, roots, nil)
	}
	if err == nil {
		err = graph.PrintText(os.Stderr, -1)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "objectidvet:", err)
		return 1, true
	}
	for _, action := range graph.Roots {
		if action.Err != nil {
			return 1, true
		} else if len(action.Diagnostics) > 0 {
			status = 3
		}
	}
	return status, true
}

// load returns the matching packages and their tests, with types. Of their dependencies,
// only those that may use IDs have syntax too.
func load(patterns []string) ([]*packages.Package, error) {
	roots, err := packages.Load(&packages.Config{Tests: true, Mode: packages.LoadImports | packages.NeedDeps | packages.NeedTypesSizes | packages.NeedModule}, patterns...)
	if err == nil && len(roots) == 0 {
		err = fmt.Errorf("%s matched no packages", strings.Join(patterns, " "))
	}
	fset, usesIDs := token.NewFileSet(), map[*packages.Package]bool{}
	packages.Visit(roots, nil, func(pkg *packages.Package) {
		usesIDs[pkg] = check.DeclaresID(pkg.PkgPath)
		for _, imported := range pkg.Imports {
			usesIDs[pkg] = usesIDs[pkg] || usesIDs[imported]
		}
		typeCheck(fset, pkg, usesIDs[pkg] || slices.Contains(roots, pkg))
	})
	return roots, err
}

// typeCheck fills in pkg, whose imports have been done. Unless whole is set, it skips the
// functions' bodies, keeps no syntax, and leaves pkg's faults to the compiler.
func typeCheck(fset *token.FileSet, pkg *packages.Package, whole bool) {
	pkg.Fset, pkg.Types, pkg.TypesInfo = fset, types.Unsafe, new(types.Info)
	if pkg.PkgPath == "unsafe" {
		return
	}
	fail := func(err error) {
		if whole {
			pkg.Errors = append(pkg.Errors, packages.Error{Msg: err.Error()})
		}
	}
	var files []*ast.File
	for _, path := range pkg.CompiledGoFiles {
		file, err := parser.ParseFile(fset, path, nil, parser.ParseComments|parser.SkipObjectResolution)
		if err != nil {
			fail(err)
			continue
		}
		files = append(files, file)
	}
	if whole {
		pkg.Syntax, pkg.TypesInfo = files, check.NewInfo()
	}
	config := types.Config{Importer: importsOf{pkg}, Sizes: pkg.TypesSizes, IgnoreFuncBodies: !whole, Error: fail}
	pkg.Types, _ = config.Check(pkg.PkgPath, fset, files, pkg.TypesInfo) // fail has the errors
}

type importsOf struct{ pkg *packages.Package }

func (im importsOf) Import(path string) (*types.Package, error) {
	if imported := im.pkg.Imports[path]; imported != nil && imported.Types != nil {
		return imported.Types, nil
	}
	return nil, fmt.Errorf("no package %s", path)
}
