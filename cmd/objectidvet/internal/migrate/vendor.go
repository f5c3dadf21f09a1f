package migrate

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

func (mod *module) vendored() bool {
	return mod.work == "" && exists(filepath.Join(mod.dir, "vendor", "modules.txt"))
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
