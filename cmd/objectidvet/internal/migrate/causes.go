package migrate

import (
	"fmt"
	"go/ast"
	"go/token"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
)

// This file tells why declarations keep the driver's type. With -partial, each cause is a note.
// Otherwise the causes are obstacles, and the command writes nothing while there is one.

// A cause is one reason for which declarations keep the driver's type.
type cause struct {
	lines map[token.Pos]bool // the code to change or accept
	kept  map[*site]bool
}

// causes returns the present causes, by their reasons.
func (m *migration) causes() map[string]cause {
	all := map[string]cause{}
	for _, s := range m.sites {
		for pos := range s.leader().pins {
			if s.value != nil && m.reasons[pos] != byErrors {
				continue
			}
			at, why := pos, m.reasons[pos]
			f := m.fileAt(pos)
			if why == "" && f != nil && ast.IsGenerated(f.syntax) {
				why = "the generated " + m.relative(f.path) + " uses it; change it by hand, here and in the generator's input, and generate again"
			} else if why == "" {
				why = "no conversion can join it to code that is not rewritten (see " + m.describe(pos) + "); move that code first, or copy the values by hand"
			}
			if m.reasons[pos] == "" || !f.editable && m.partial {
				at = s.expr.Pos()
			}
			if all[why].lines == nil {
				all[why] = cause{map[token.Pos]bool{}, map[*site]bool{}}
			}
			all[why].lines[at], all[why].kept[s] = true, true
		}
	}
	return all
}

// describe names the declaration around pos. A line number would go stale.
func (m *migration) describe(pos token.Pos) string {
	f := m.fileAt(pos)
	if f == nil {
		name := m.fset.Position(pos).Filename
		return path.Join(filepath.Base(filepath.Dir(name)), filepath.Base(name))
	}
	for _, decl := range f.syntax.Decls {
		if fn, ok := decl.(*ast.FuncDecl); ok && fn.Pos() <= pos && pos < fn.End() {
			return fn.Name.Name + " in " + m.relative(f.path)
		}
	}
	return m.relative(f.path)
}

// listKept notes each line of each cause. Of the declarations that other code holds back, the first stands for all.
func (m *migration) listKept() {
	for why, c := range m.causes() {
		for i, pos := range slices.Sorted(maps.Keys(c.lines)) {
			if i == 0 || m.reasons[pos] == why {
				m.note(pos, "the driver's type is kept in %s, as %s", count(len(c.kept), "place"), why)
			}
		}
	}
}

// obstruct records an obstacle to a whole move.
func (m *migration) obstruct(pos token.Pos, why string) {
	if !m.partial {
		m.obstacles[why] = append(m.obstacles[why], pos)
	}
}

// collectObstacles makes obstacles of the present causes. It then drops those that the user can
// accept, since the checks may report the move that they hold back, and that is an obstacle too.
func (m *migration) collectObstacles() {
	for why, c := range m.causes() {
		for pos := range c.lines {
			m.obstruct(pos, why)
		}
	}
	if len(m.obstacles) == 0 {
		return
	}
	for _, s := range m.sites {
		maps.DeleteFunc(s.pins, func(pos token.Pos, _ bool) bool { return m.acceptable[pos] })
	}
}

// refusal returns the error that lists every obstacle, or nil if there is none.
func (m *migration) refusal() error {
	if len(m.obstacles) == 0 {
		return nil
	}
	var text strings.Builder
	for _, why := range slices.Sorted(maps.Keys(m.obstacles)) {
		var lines []note
		for _, pos := range m.obstacles[why] {
			f := m.fileAt(pos)
			line := f.line(pos, false)
			code := strings.FieldsFunc(strings.Split(string(f.src), "\n")[line-1], func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) })
			lines = append(lines, note{path: f.path, line: line, text: fmt.Sprintf("%.100s", strings.Join(code, " "))})
		}
		fmt.Fprintf(&text, "\nBecause %s:\n", why)
		m.print(&text, lines)
	}
	return fmt.Errorf("some declarations would keep the driver's type.\n%s\nDeal with %s, or give -partial to move only what can move now",
		&text, count(len(m.obstacles), "cause"))
}
