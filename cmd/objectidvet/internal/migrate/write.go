package migrate

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/aymanbagabas/go-udiff"
)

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
	var drafts []draft
	defer func() {
		for _, d := range drafts {
			_ = os.Remove(d.temp) // It is gone if it was renamed.
		}
	}()
	for _, c := range changes {
		d, err := writeDraft(c)
		if err != nil {
			return err
		}
		drafts = append(drafts, d)
	}
	for i, d := range drafts {
		if err := os.Rename(d.temp, d.target); err != nil {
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

// A draft is a temporary file that is ready to replace its target.
type draft struct{ temp, target string }

func writeDraft(c change) (draft, error) {
	target, mode := c.path, fs.FileMode(0o644)
	if c.before != nil {
		var err error
		if target, err = filepath.EvalSymlinks(c.path); err != nil {
			return draft{}, err
		}
		info, err := os.Stat(target)
		if err != nil {
			return draft{}, err
		}
		mode = info.Mode().Perm()
		if now, err := os.ReadFile(target); err != nil || !bytes.Equal(now, c.before) {
			return draft{}, errors.Join(fmt.Errorf("%s changed while the command ran", c.path), err)
		}
	}
	temp, err := os.CreateTemp(filepath.Dir(target), ".objectidvet")
	if err != nil {
		return draft{}, err
	}
	_, err = temp.Write(c.after)
	if err = errors.Join(err, temp.Chmod(mode), temp.Close()); err != nil {
		return draft{}, errors.Join(err, os.Remove(temp.Name()))
	}
	return draft{temp.Name(), target}, nil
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
