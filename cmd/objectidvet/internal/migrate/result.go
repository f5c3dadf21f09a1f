package migrate

import (
	"fmt"
	"go/ast"
	"go/parser"
	"slices"
	"strings"

	"golang.org/x/tools/go/analysis/checker"

	"github.com/objectid/objectid/cmd/objectidvet/internal/check"
	"github.com/objectid/objectid/cmd/objectidvet/internal/load"
)

// This file checks the result of the edits.

// A finding is a line on disk that one of the checks reports.
type finding struct {
	check string
	file  *file
	line  int
}

// findings runs the checks on the module as it was last type-checked, and returns their messages.
func (m *migration) findings() (map[finding]string, error) {
	graph, err := checker.Analyze(check.Analyzers(), m.units, nil)
	if err != nil {
		return nil, err
	}
	found := map[finding]string{}
	for _, action := range graph.Roots {
		if action.Err != nil {
			return nil, fmt.Errorf("%v: %w", action, action.Err)
		}
		for _, d := range action.Diagnostics {
			f := m.fileAt(d.Pos)
			found[finding{action.Analyzer.Name, f, f.lineOnDisk(d.Pos)}] = d.Message
		}
	}
	return found, nil
}

// checkResult type-checks the module as the edits leave it.
func (m *migration) checkResult() error {
	for _, f := range m.sources() {
		if f.result != nil {
			f.current, f.parseErr = parser.ParseFile(m.fset, f.path, f.result, load.ParseMode)
		}
	}
	m.checkAgain()
	for _, u := range m.units {
		for i, err := range u.TypeErrors {
			if f := m.fileAt(err.Pos); f != nil {
				u.Errors[i].Pos = fmt.Sprint(f.path, ":", f.lineOnDisk(err.Pos))
			}
		}
	}
	return m.failure("the result would not compile; change these lines by hand, and run the command again")
}

// keepReported runs the checks on the result, and keeps the IDs on each line that they did
// not report before. It returns whether there were any. If that keeps nothing more, it fails.
func (m *migration) keepReported(before map[finding]string) (bool, error) {
	after, err := m.findings()
	if err != nil {
		return false, err
	}
	var lines []string
	moving := m.countMoving()
	for at, message := range after {
		if before[at] != "" {
			continue
		}
		lines = append(lines, fmt.Sprintf("%s:%d: %s", m.relative(at.file.path), at.line, message))
		cause := at.file.syntax.FileEnd
		for n := range ast.Preorder(at.file.syntax) {
			if e, ok := n.(ast.Expr); ok && m.fset.PositionFor(e.Pos(), false).Line == at.line && at.file.info.TypeOf(e) != nil {
				cause = min(cause, e.Pos())
				m.keepInside(at.file.info.TypeOf(e), cause, "objectidvet would otherwise report this line: "+message+", or "+unlessIgnored, mayHold)
			}
		}
	}
	if lines != nil && m.countMoving() == moving {
		slices.Sort(lines)
		return false, fmt.Errorf("objectidvet would report the result; mend these lines, or %s:\n%s", unlessIgnored, strings.Join(lines, "\n"))
	}
	return lines != nil, nil
}

func (m *migration) countMoving() (n int) {
	for _, s := range m.sites {
		if s.moves() {
			n++
		}
	}
	return n
}
