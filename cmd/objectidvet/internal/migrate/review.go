package migrate

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/token"
	"io"
	"maps"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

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
	m.listTwoGenerators()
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
				"check that stored data, and other programs, can still be read", v.pkg)
		} else { // fmt.Sprint(id)
			m.note(v.pos, `an ID prints here as bare hex, not as ObjectID("…"); check whatever reads this text`)
		}
	}
	for _, pos := range m.errorTests {
		m.note(pos, "this file looks for an error of the driver's, so ObjectIDFromHex is kept, but decoding into an objectid.ID "+
			"gives another; use errors.Is(err, objectid.ErrInvalid), and run the command again")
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

// listTwoGenerators lists each _id that the driver fills with its own generator, if others now come from New:
//
//	ID bson.ObjectID `bson:"_id,omitempty"`
func (m *migration) listTwoGenerators() {
	var newAnywhere, newOutsideTests bool // where the program calls New
	for _, s := range m.sites {
		if s.ident.Name == "NewObjectID" && s.moves() {
			newAnywhere = true
			newOutsideTests = newOutsideTests || !m.fileAt(s.ident.Pos()).isTest()
		}
	}
	if !newAnywhere {
		return
	}
	for w, c := range m.nodes() {
		field, ok := c.Node().(*ast.Field)
		if ok && field.Tag != nil && strings.Contains(field.Tag.Value, `bson:"_id,omitempty`) && (newOutsideTests || w.file.isTest()) {
			m.note(field.Pos(), "the driver's IDs for an empty _id do not sort with objectid.New's within a second; "+
				"if that order matters, set it with objectid.New before each insert")
		}
	}
}

// listKept notes each cause for which declarations keep the driver's type, once.
func (m *migration) listKept() {
	places := map[string][]token.Pos{} // by reason
	for _, s := range slices.SortedFunc(maps.Values(m.sites), func(a, b *site) int { return int(a.ident.Pos() - b.ident.Pos()) }) {
		cause := s.leader().pinned
		if !cause.IsValid() || s.value != nil || slices.Contains(m.errorTests, cause) {
			continue
		}
		at, why := cause, m.reasons[cause]
		if f := m.fileAt(cause); why == "" && f != nil && ast.IsGenerated(f.syntax) {
			why = "the generated " + m.relative(f.path) + " uses it; change it by hand, here and in the generator's input, and generate again"
		} else if why == "" {
			why = "no conversion can join it to code that is not rewritten (see " + m.describe(cause) + "); move that code first, or copy the values by hand"
		}
		if f := m.fileAt(cause); m.reasons[cause] == "" || !f.editable {
			at = s.expr.Pos()
		}
		places[why] = append(places[why], at)
	}
	for why, at := range places {
		m.note(at[0], "the driver's type is kept in %s, as %s", count(len(at), "place"), why)
	}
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

// report prints the notes and a summary. Line numbers are those of the files as
// they are on disk when the command ends.
func (m *migration) report(w io.Writer, changes []change, diff bool) {
	for i, n := range m.notes {
		if f := m.fileAt(n.pos); f != nil {
			m.notes[i] = note{path: f.path, line: f.line(n.pos, !diff), text: n.text}
		}
	}
	slices.SortFunc(m.notes, func(a, b note) int {
		return cmp.Or(cmp.Compare(a.path, b.path), cmp.Compare(a.line, b.line), cmp.Compare(a.text, b.text))
	})
	m.notes = slices.Compact(m.notes)
	for _, n := range m.notes {
		fmt.Fprintf(w, "%s:%d: %s\n", m.relative(n.path), n.line, n.text)
	}
	if m.moved {
		fmt.Fprint(w, everywhere)
	}
	verb := "Changed"
	if diff {
		verb = "Would change"
	}
	fmt.Fprintf(w, "%s %s; %s to check. %s\n", verb, count(len(changes), "file"), count(len(m.notes), "line"), unread)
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
