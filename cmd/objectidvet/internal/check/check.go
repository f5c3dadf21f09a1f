// Package check holds the checks of objectidvet. Each has a file of its own, which
// starts with the mistake and its cure. A check says nothing where it cannot tell.
//
// Most checks ask where a value came from. They share these parts:
//
//   - flow.go indexes a package's assignments and calls, once for all checks. summary.go
//     adds what a call writes, and reaching.go says which writes a use of a variable can see.
//   - trace.go follows a part of a value back through those, and through literals
//     and calls. path.go says how a part is named, as in {"_id", "$in", 0}.
//   - calls.go finds the filters and documents that go to the database, and the
//     calls that compare two values. Package migrate uses that too.
//   - logged.go says whether a text goes only into a log or an error, also for migrate.
//   - v1use.go says where a package gives IDs to driver v1, and links.go what it depends on.
//   - report.go reports a mistake, with its fix, unless the line is marked.
//
// For example, hexfilter takes each filter from calls.go, traces its part {"_id"},
// and reports if the trace comes to a call of an ID's Hex.
package check

import (
	"golang.org/x/tools/go/analysis"
)

// Analyzers returns every check.
func Analyzers() []*analysis.Analyzer {
	return []*analysis.Analyzer{
		decodedCheck, definedCheck, driverStringCheck, embeddedCheck, hexFilterCheck,
		inlineRangeCheck, mongoV1Check, otherDriverCheck, publicTextCheck, v1InitCheck, wrapperCheck, zeroIDCheck,
	}
}
