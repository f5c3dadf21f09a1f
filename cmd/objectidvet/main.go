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
	"fmt"
	"os"

	"golang.org/x/tools/go/analysis/multichecker"

	"github.com/objectid/objectid/cmd/objectidvet/internal/check"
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
		os.Exit(migrate.Main(args, os.Stdout, os.Stderr))
	case "-h", "-help", "--help":
		fmt.Print(usage)
		return
	case "help":
		if len(args) == 0 {
			fmt.Print(usage, "\n")
		} else if args[0] == "migrate" {
			os.Exit(migrate.Main([]string{"-h"}, os.Stdout, os.Stderr))
		}
	}
	if status, ok := checkLeanly(os.Args[1:]); ok {
		os.Exit(status)
	}
	multichecker.Main(check.Analyzers()...)
}
