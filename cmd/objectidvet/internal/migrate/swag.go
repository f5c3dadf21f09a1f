package migrate

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/objectid/objectid/cmd/objectidvet/internal/gotype"
)

// swagRoute matches the comment by which swaggo/swag knows a handler.
var swagRoute = regexp.MustCompile(`(?mi)^\s*//\s*@Router\s`)

// setUpSwag returns the change, if one is needed, that keeps IDs strings in a document
// made by swag. That takes any type named ObjectID for a string, and ours for an array.
func (m *migration) setUpSwag() ([]change, error) {
	if !slices.ContainsFunc(m.sources(), func(f *file) bool { return swagRoute.Match(f.src) }) {
		return nil, nil
	}
	c := change{path: filepath.Join(m.mod.dir, ".swaggo")}
	var err error
	if c.before, err = os.ReadFile(c.path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	style := styleOf(c.before)
	text := bytes.Clone(style.strip(c.before))
	for _, f := range m.sources() {
		for _, im := range f.added {
			if im.path == gotype.Root && !regexp.MustCompile(`(?m)^\s*(replace|skip)\s+`+im.name+`\.ID\b`).Match(text) {
				if len(text) > 0 && !bytes.HasSuffix(text, []byte("\n")) {
					text = append(text, '\n')
				}
				text = append(text, "replace "+im.name+".ID string\n"...)
				c.after = style.restore(text)
			}
		}
	}
	if c.after == nil {
		return nil, nil
	}
	m.notes = append(m.notes, note{path: c.path, line: bytes.Count(text, []byte("\n")),
		text: "this keeps IDs strings in swag's document; if you run swag init in another folder, move it there"})
	return []change{c}, nil
}
