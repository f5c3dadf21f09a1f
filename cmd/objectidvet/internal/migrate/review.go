package migrate

import (
	"go/ast"
	"regexp"
	"strings"

	"golang.org/x/tools/go/ast/inspector"

	"github.com/objectid/objectid/cmd/objectidvet/internal/gotype"
)

// This file lists the lines whose behaviour may change with the type, and that a person has
// to judge. What only changes the wording of a log is left to the closing notice.

// printedForm matches the driver's ObjectID("…"), in text or in a pattern.
var printedForm = regexp.MustCompile(`ObjectID\\*\((\\*"|%q|["` + "`" + `]$)`)

func (m *migration) review() {
	for _, f := range m.sources() {
		if f.editable && m.moved { // What other files use has kept its type.
			for c := range f.root.Preorder((*ast.SelectorExpr)(nil), (*ast.BasicLit)(nil)) {
				walker{m, f, f.info}.reviewText(c)
			}
		}
	}
	for _, v := range m.shown {
		if c := m.crossed[v.expr]; !mayHold(v.typ, m.isMoved) || c != nil && !c.to.moves() {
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
		if m.moved {
			m.note(pos, "this file looks for an error of the driver's, so ObjectIDFromHex is kept, but decoding into an objectid.ID "+
				"gives another; use errors.Is(err, objectid.ErrInvalid), and run the command again")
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
		if printedForm.MatchString(n.Value) && (!w.isLogged(c) || strings.HasSuffix(w.file.path, "_test.go")) {
			w.note(n.Pos(), "this text looks like the driver's printed form of an ID, and objectid.ID prints as bare hex")
		}
	}
}
