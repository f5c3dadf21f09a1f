package main

import (
	"flag"
	"fmt"
	"go/token"
	"io"
	"os"
	"slices"
	"strings"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/analysis/checker"
	"golang.org/x/tools/go/packages"

	"github.com/objectid/objectid/cmd/objectidvet/internal/check"
	"github.com/objectid/objectid/cmd/objectidvet/internal/load"
)

// checkLeanly runs the checks as multichecker would, in a fraction of its memory. It
// returns false if args ask for more than a choice of checks, such as -fix or the protocol
// of go vet.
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

	status, err := analyze(analyzers, flags.Args())
	if err != nil {
		fmt.Fprintln(os.Stderr, "objectidvet:", err)
		return 1, true
	}
	return status, true
}

// analyze prints the reports on the matching packages and their tests, and returns the exit
// status. A package that does not compile has its errors printed, and the rest are checked.
func analyze(analyzers []*analysis.Analyzer, patterns []string) (status int, err error) {
	listed, err := packages.Load(&packages.Config{Tests: true, Mode: load.Mode | packages.NeedCompiledGoFiles}, patterns...)
	if err != nil {
		return 0, err
	}
	if len(listed) == 0 {
		return 0, fmt.Errorf("%s matched no packages", strings.Join(patterns, " "))
	}
	loader := load.Checker{Fset: token.NewFileSet(), Own: func(pkg *packages.Package) bool {
		isRoot := slices.ContainsFunc(listed, func(root *packages.Package) bool { return root.ID == pkg.ID })
		return isRoot || pkg.Module != nil && pkg.Module.Main
	}}
	roots := loader.Check(listed, nil)
	failed := packages.PrintErrors(roots) > 0
	graph, err := checker.Analyze(analyzers, slices.DeleteFunc(roots, func(pkg *packages.Package) bool { return pkg.IllTyped }), nil)
	if err != nil {
		return 0, err
	}
	for _, action := range graph.Roots {
		failed = failed || action.Err != nil
		if len(action.Diagnostics) > 0 {
			status = 3
		}
	}
	if failed {
		status = 1
	}
	return status, graph.PrintText(os.Stderr, -1)
}
