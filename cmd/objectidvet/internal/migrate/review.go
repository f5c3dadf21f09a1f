package migrate

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/token"
	"io"
	"regexp"
	"slices"

	"golang.org/x/tools/go/ast/inspector"

	"github.com/objectid/objectid/cmd/objectidvet/internal/gotype"
)

// This file lists the lines whose behaviour may change with the type, and that a person has
// to judge. What only changes the wording of a log is left to the closing notice.

// A note is a line for a person to check.
type note struct {
	path string
	line int
	pos  token.Pos // set in place of path and line, for a file that may be edited
	text string
}

func (m *migration) note(pos token.Pos, format string, args ...any) {
	m.notes = append(m.notes, note{pos: pos, text: fmt.Sprintf(format, args...)})
}

// printedForm matches the driver's ObjectID("…"), in text or in a pattern.
var printedForm = regexp.MustCompile(`ObjectID\\*\((\\*"|%q|["` + "`" + `]$)`)

func (m *migration) review() {
	for _, f := range m.sources() {
		if f.editable { // What other files use has kept its type.
			for c := range f.root.Preorder((*ast.SelectorExpr)(nil), (*ast.BasicLit)(nil)) {
				walker{m, f, f.info}.reviewText(c)
			}
		}
	}
	for _, v := range m.shown {
		if c := m.crossings[v.expr]; !mayHold(v.typ, m.isMoved) || c != nil && !c.to.moves() {
			continue
		}
		if v.risk == encoded { // gob.NewEncoder(w).Encode(order)
			m.note(v.pos, "package %s may encode objectid.ID in another way than the driver's type; "+
				"check that stored data, and other programs, can still be read", v.pkg.Name())
		} else { // fmt.Sprint(id)
			m.note(v.pos, `an ID prints here as bare hex, not as ObjectID("…"); check whatever reads this text`)
		}
	}
}

// reviewText lists what makes or expects the driver's printed form:
//
//	key := id.String()
//	strings.TrimPrefix(key, `ObjectID("`)
func (w walker) reviewText(c inspector.Cursor) {
	switch n := c.Node().(type) {
	case *ast.SelectorExpr:
		if n.Sel.Name == "String" && w.isMoved(gotype.Deref(w.typeOf(n.X))) && !w.isLogged(c) {
			w.note(n.Sel.Pos(), `String gives the bare hex, not ObjectID("…"); check whatever reads this text`)
		}
	case *ast.BasicLit:
		if printedForm.MatchString(n.Value) && (!w.isLogged(c) || w.file.isTest()) {
			w.note(n.Pos(), "this text looks like the driver's printed form of an ID, and objectid.ID prints as bare hex")
		}
	}
}

// report prints the notes and a summary. Line numbers are those of the files as
// they are on disk when the command ends.
func (m *migration) report(w io.Writer, changes []change) {
	for i, n := range m.notes {
		if f := m.fileAt(n.pos); f != nil {
			m.notes[i] = note{path: f.path, line: f.line(n.pos, !m.diff), text: n.text}
		}
	}
	lines := m.print(w, m.notes)
	if m.moved {
		fmt.Fprint(w, everywhere)
	}
	verb := "Changed"
	if m.diff {
		verb = "Would change"
	}
	fmt.Fprintf(w, "%s %s; %s to check. %s\n", verb, count(len(changes), "file"), count(lines, "line"), unread)
}

// print prints notes in order, each once, and returns how many that is.
func (m *migration) print(w io.Writer, notes []note) int {
	slices.SortFunc(notes, func(a, b note) int {
		return cmp.Or(cmp.Compare(a.path, b.path), cmp.Compare(a.line, b.line), cmp.Compare(a.text, b.text))
	})
	notes = slices.Compact(notes)
	for _, n := range notes {
		fmt.Fprintf(w, "%s:%d: %s\n", m.relative(n.path), n.line, n.text)
	}
	return len(notes)
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// everywhere describes the changes that belong to no single line.
const everywhere = `These change wherever an ID is used:
  - It prints as bare hex, without ObjectID("…"), also in logs and errors.
  - The error for a bad ID has another text.
  - Decoding refuses 12 raw bytes in JSON or in a BSON string, and reads empty text as the zero ID.
  - objectid.MustFrom also takes hex, a pointer to an ID or another 12-byte array, where the assertion panicked.
`

// unread ends the report.
const unread = "Not looked at: what other modules' code does, files that are not Go, and whatever reads your output or logs."
