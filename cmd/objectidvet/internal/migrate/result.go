package migrate

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"golang.org/x/tools/go/analysis/checker"

	"github.com/objectid/objectid/cmd/objectidvet/internal/check"
	"github.com/objectid/objectid/cmd/objectidvet/internal/load"
)

// This file checks the result of the edits, and writes it.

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
				m.keepInside(at.file.info.TypeOf(e), cause, "objectidvet would otherwise report this line: "+message)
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

// A change gives a file new contents. For a file that does not exist, before is nil.
type change struct {
	path          string
	before, after []byte
}

func (m *migration) printDiff(w io.Writer, changes []change) error {
	for _, c := range changes {
		name := m.relative(c.path)
		if _, err := io.WriteString(w, udiff.Unified("a/"+name, "b/"+name, string(c.before), string(c.after))); err != nil {
			return err
		}
	}
	return nil
}

// write makes all of the changes or none. It first writes each file's contents
// beside it, so that a full disk or a missing right shows before any is replaced.
func (m *migration) write(changes []change) error {
	drafts, targets := make([]string, len(changes)), make([]string, len(changes))
	for i, c := range changes {
		var err error
		drafts[i], targets[i], err = writeDraft(c)
		defer os.Remove(drafts[i]) // It is gone if it was renamed.
		if err != nil {
			return err
		}
	}
	for i := range changes {
		if err := os.Rename(drafts[i], targets[i]); err != nil {
			return errors.Join(err, undo(changes[:i]))
		}
	}
	if len(changes) > 0 && m.mod.changes != nil && m.mod.vendored() {
		if _, err := goCommand(m.mod.dir, nil, "mod", "vendor"); err != nil {
			err = errors.Join(fmt.Errorf("go mod vendor: %w", err), undo(changes))
			_, again := goCommand(m.mod.dir, nil, "mod", "vendor")
			return errors.Join(err, again)
		}
	}
	return nil
}

// writeDraft makes a temporary file that is ready to replace target, where c's path leads.
func writeDraft(c change) (draft, target string, err error) {
	target, mode := c.path, fs.FileMode(0o644)
	if c.before != nil {
		info, errStat := os.Stat(c.path)
		now, errRead := os.ReadFile(c.path)
		target, err = filepath.EvalSymlinks(c.path)
		if err = cmp.Or(errStat, errRead, err); err != nil || !bytes.Equal(now, c.before) {
			return "", "", cmp.Or(err, fmt.Errorf("%s changed while the command ran", c.path))
		}
		mode = info.Mode().Perm()
	}
	temp, err := os.CreateTemp(filepath.Dir(target), ".objectidvet")
	if err != nil {
		return "", "", err
	}
	_, err = temp.Write(c.after)
	return temp.Name(), target, errors.Join(err, temp.Chmod(mode), temp.Close())
}

func undo(changes []change) (err error) {
	for _, c := range changes {
		if c.before == nil {
			err = errors.Join(err, os.Remove(c.path))
		} else {
			err = errors.Join(err, os.WriteFile(c.path, c.before, 0o644))
		}
	}
	return err
}
