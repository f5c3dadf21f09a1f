package migrate

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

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

// checkVendor fails if "go mod vendor" would overwrite or delete a file's contents.
func (mod *module) checkVendor() error {
	tmp, err := os.MkdirTemp("", "objectidvet")
	if err != nil {
		return err
	}
	defer os.RemoveAll(tmp)
	fresh, have := filepath.Join(tmp, "vendor"), os.DirFS(filepath.Join(mod.dir, "vendor"))
	if _, err := goCommand(mod.dir, nil, "mod", "vendor", "-o", fresh); err != nil {
		return fmt.Errorf("go mod vendor: %w", err)
	}
	var differing []string
	err = fs.WalkDir(have, ".", func(name string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() || name == "modules.txt" {
			return err
		}
		got, err := fs.ReadFile(have, name)
		want, missing := os.ReadFile(filepath.Join(fresh, name))
		if missing != nil || !bytes.Equal(styleOf(got).strip(got), styleOf(want).strip(want)) {
			differing = append(differing, "vendor/"+name)
		}
		return err
	})
	if len(differing) > 0 {
		return fmt.Errorf("the vendor folder has to be made anew, which would lose what differs from the modules' sources in %s:\n%s\n"+
			"move those changes to a fork with a replace directive, or discard them with go mod vendor",
			count(len(differing), "file"), strings.Join(differing[:min(len(differing), maxErrors)], "\n"))
	}
	return err
}
