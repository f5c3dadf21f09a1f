// Objectidvet finds mistakes that compile in programs that use the MongoDB
// driver's ObjectID or github.com/objectid/objectid, and moves programs from
// the one to the other.
//
// Usage:
//
//	objectidvet [flags] packages
//	objectidvet migrate [-diff] packages
//	go vet -vettool="$(command -v objectidvet)" packages
//
// The checks print each mistake with its cure, and exit with a non-zero status
// if there is any. "objectidvet help" lists them.
//
// A comment that starts with //objectidvet:ignore silences the reports on its
// own line or, if it stands alone, on the next.
package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"go/token"
	"io"
	"os"
	"slices"
	"strings"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/analysis/checker"
	"golang.org/x/tools/go/analysis/multichecker"
	"golang.org/x/tools/go/packages"

	"github.com/objectid/objectid/cmd/objectidvet/internal/check"
	"github.com/objectid/objectid/cmd/objectidvet/internal/load"
	"github.com/objectid/objectid/cmd/objectidvet/internal/migrate"
)

const usage = `objectidvet finds mistakes in the use of ObjectIds, and moves code to objectid.ID.

Usage:

	objectidvet [flags] packages          report each mistake with its cure; -fix applies it
	objectidvet migrate [-diff] packages  rewrite code that uses the driver's ObjectID
	objectidvet help [check]              list the checks and flags, or describe a check
`

func main() {
	// The usage that multichecker prints would leave out migrate.
	if len(os.Args) < 2 {
		fmt.Fprint(os.Stderr, usage)
		os.Exit(2)
	}
	switch args := os.Args[2:]; os.Args[1] {
	case "migrate":
		os.Exit(migrate.Main(".", args, os.Stdout, os.Stderr))
	case "-h", "-help", "--help":
		fmt.Print(usage)
		return
	case "help":
		if len(args) == 0 {
			fmt.Print(usage, "\n")
		} else if args[0] == "migrate" {
			os.Exit(migrate.Main(".", []string{"-h"}, os.Stdout, os.Stderr))
		}
	}
	if status, ok := checkLeanly(os.Args[1:]); ok {
		os.Exit(status)
	}
	multichecker.Main(check.Analyzers()...)
}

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
	named := map[string][]string{} // the checks that are set to "true", and to "false"
	flags.Visit(func(f *flag.Flag) { named[f.Value.String()] = append(named[f.Value.String()], f.Name) })
	analyzers = slices.DeleteFunc(analyzers, func(a *analysis.Analyzer) bool {
		return slices.Contains(named["false"], a.Name) || named["true"] != nil && !slices.Contains(named["true"], a.Name)
	})
	status, err := analyze(analyzers, flags.Args())
	return status, err == nil // Otherwise multichecker meets the same fault, and reports it.
}

// analyze prints the reports on the matching packages and their tests, and returns the exit
// status. A package that does not compile has its errors printed, and the rest are checked.
func analyze(analyzers []*analysis.Analyzer, patterns []string) (status int, err error) {
	listed, err := packages.Load(&packages.Config{Tests: true, Mode: load.Mode | packages.NeedCompiledGoFiles}, patterns...)
	if err != nil || len(listed) == 0 {
		return 0, cmp.Or(err, errors.New("no package matches"))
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
	switch {
	case failed || slices.ContainsFunc(graph.Roots, func(a *checker.Action) bool { return a.Err != nil }):
		status = 1
	case slices.ContainsFunc(graph.Roots, func(a *checker.Action) bool { return len(a.Diagnostics) > 0 }):
		status = 3
	}
	return status, graph.PrintText(os.Stderr, -1)
}
