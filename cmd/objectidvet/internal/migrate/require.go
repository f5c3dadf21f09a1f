package migrate

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"go/version"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"
	gomodule "golang.org/x/mod/module"

	"github.com/objectid/objectid/cmd/objectidvet/internal/gotype"
)

// replacedVersion is the go command's version for a module that is known only
// through a replace directive.
const replacedVersion = "v0.0.0-00010101000000-000000000000"

// required returns the version of a module that f requires, or "".
func required(f *modfile.File, path string) string {
	for _, r := range f.Require {
		if r.Mod.Path == path {
			return r.Mod.Version
		}
	}
	return ""
}

// require works out the go.mod and go.sum under which the packages can be
// imported. It edits copies, and leaves the result in mod.changes.
func (mod *module) require(pkgs []string) error {
	if len(pkgs) == 0 {
		return nil
	}
	if _, err := goCommand(mod.dir, nil, slices.Concat([]string{"list", "-deps"}, mod.flags(), pkgs)...); err == nil {
		return nil
	}
	tmp, err := os.MkdirTemp("", "objectidvet")
	if err != nil {
		return err
	}
	defer os.RemoveAll(tmp)
	changes := []change{{path: filepath.Join(mod.dir, "go.mod")}, {path: filepath.Join(mod.dir, "go.sum")}}
	for i, c := range changes {
		if changes[i].before, err = os.ReadFile(c.path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if err := os.WriteFile(filepath.Join(tmp, filepath.Base(c.path)), changes[i].before, 0o600); err != nil {
			return err
		}
	}

	before, err := modfile.Parse(changes[0].path, changes[0].before, nil)
	if err != nil {
		return err
	}
	if err := mod.addRequirement(filepath.Join(tmp, "go.mod"), changes[0].before, pkgs); err != nil {
		return fmt.Errorf("cannot add %s to go.mod; to use a clone of it, first run\n\tgo mod edit -replace %[1]s=DIRECTORY\n%w", gotype.Root, err)
	}
	for i, c := range changes {
		text, err := os.ReadFile(filepath.Join(tmp, filepath.Base(c.path)))
		if err != nil {
			return err
		}
		changes[i].after = styleOf(c.before).restore(styleOf(text).strip(text))
	}
	after, err := modfile.Parse(changes[0].path, changes[0].after, nil)
	if err != nil {
		return err
	}
	mod.listRaised(before, after)
	mod.changes = slices.DeleteFunc(changes, func(c change) bool { return bytes.Equal(c.before, c.after) })
	return nil
}

// addRequirement edits draft, a copy of the go.mod with this text. A version that is
// already required or replaced is kept, and is not looked up.
func (mod *module) addRequirement(draft string, text []byte, pkgs []string) error {
	file, err := modfile.Parse(draft, text, nil)
	if err != nil {
		return err
	}
	env := []string{"GOWORK=off"} // -modfile does not work in a workspace
	want := required(file, gotype.Root)
	for _, r := range file.Replace {
		if r.Old.Path == gotype.Root {
			want = cmp.Or(want, r.Old.Version, replacedVersion)
		}
	}
	if want == "" {
		out, err := goCommand(mod.dir, env, "list", "-mod=mod", "-modfile="+draft, "-m", "-f={{.Version}}", gotype.Root+"@latest")
		if err != nil {
			return err
		}
		want = strings.TrimSpace(string(out))
	}
	requires := slices.DeleteFunc(slices.Clone(file.Require), func(r *modfile.Require) bool { return r.Mod.Path == gotype.Root })
	file.SetRequireSeparateIndirect(append(requires, &modfile.Require{Mod: gomodule.Version{Path: gotype.Root, Version: want}}))
	file.Cleanup()
	if err := os.WriteFile(draft, modfile.Format(file.Syntax), 0o600); err != nil {
		return err
	}
	// With -mod=mod, listing packages records what they need. The module's own
	// are listed too, as a raised version needs a new checksum.
	list := []string{"list", "-mod=mod", "-modfile=" + draft, "-deps"}
	if _, err := goCommand(mod.dir, env, append(list, pkgs...)...); err != nil {
		return err
	}
	_, err = goCommand(mod.dir, env, slices.Concat(list, []string{"-e", "-test", "./..."}, pkgs)...)
	return err
}

// listRaised notes each version that the new requirement raises.
func (mod *module) listRaised(before, after *modfile.File) {
	add := func(line *modfile.Line, text string) {
		mod.notes = append(mod.notes, note{path: after.Syntax.Name, line: line.Start.Line, text: text})
	}
	old := cmp.Or(before.Go, &modfile.Go{Version: "1.16"}).Version
	if after.Go != nil && version.Lang("go"+old) != version.Lang("go"+after.Go.Version) {
		text := fmt.Sprintf("the go version rises from %s to %s; GODEBUG defaults follow it, "+
			"and so do the vet checks that go test runs, which may now fail it", old, after.Go.Version)
		if version.Compare("go"+old, "go1.22") < 0 {
			text += "; each turn of a loop also gets its own variables"
		}
		if version.Compare("go"+old, "go1.17") < 0 {
			text += "; run go mod tidy, to drop the requirements that this spells out"
		}
		add(after.Go.Syntax, text)
	}
	// They have one cause, so they share a line.
	var first *modfile.Line
	var raised []string
	for _, r := range after.Require {
		if old := required(before, r.Mod.Path); old != "" && old != r.Mod.Version {
			first, raised = cmp.Or(first, r.Syntax), append(raised, fmt.Sprintf("%s rises from %s to %s", r.Mod.Path, old, r.Mod.Version))
		}
	}
	if first != nil {
		add(first, strings.Join(raised, "; "))
	}
}
