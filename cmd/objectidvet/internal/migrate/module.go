package migrate

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"
)

// A module is the module being migrated.
type module struct {
	dir, path    string
	work         string // the go.work file in use, if any
	goos, goarch string

	changes []change // to go.mod and go.sum; nil if objectid can be imported as things are
	notes   []note   // about those changes
}

// goCommand runs the go command. Its error holds what the command printed.
func goCommand(dir string, env []string, args ...string) ([]byte, error) {
	cmd := exec.Command("go", args...)
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(), env...)
	out, err := cmd.Output()
	if exit := new(exec.ExitError); errors.As(err, &exit) && len(exit.Stderr) > 0 {
		err = errors.New(strings.TrimSpace(string(exit.Stderr)))
	}
	return out, err
}

func goJSON(v any, dir string, args ...string) error {
	out, err := goCommand(dir, nil, args...)
	if err != nil {
		return err
	}
	return json.Unmarshal(out, v)
}

func findModule(dir string) (*module, error) {
	var env struct{ GOMOD, GOWORK, GOOS, GOARCH string }
	if err := goJSON(&env, dir, "env", "-json", "GOMOD", "GOWORK", "GOOS", "GOARCH"); err != nil {
		return nil, err
	}
	if env.GOMOD == "" || env.GOMOD == os.DevNull {
		return nil, errors.New("there is no go.mod in this directory or above it; run the command inside a module")
	}
	text, err := os.ReadFile(env.GOMOD)
	if err != nil {
		return nil, err
	}
	mod := &module{dir: filepath.Dir(env.GOMOD), path: modfile.ModulePath(text), goos: env.GOOS, goarch: env.GOARCH}
	if env.GOWORK != "off" {
		mod.work = env.GOWORK
	}
	return mod, nil
}

// flags returns the build flags that keep the go command from writing go.mod,
// whatever GOFLAGS says. It passes over a vendor directory that lacks what
// require added.
func (mod *module) flags() []string {
	workVendored := mod.work != "" && exists(filepath.Join(filepath.Dir(mod.work), "vendor", "modules.txt"))
	if (mod.vendored() || workVendored) && mod.changes == nil {
		return []string{"-mod=vendor"}
	}
	return []string{"-mod=readonly"}
}

// neighbours returns the go.mod files of the workspace's other modules.
func (mod *module) neighbours() ([]string, error) {
	if mod.work == "" {
		return nil, nil
	}
	out, err := goCommand(mod.dir, nil, slices.Concat([]string{"list", "-m", "-f={{.GoMod}}"}, mod.flags())...)
	all := strings.FieldsFunc(string(out), func(r rune) bool { return r == '\n' })
	return slices.DeleteFunc(all, func(path string) bool { return filepath.Dir(path) == mod.dir }), err
}

func (mod *module) vendored() bool {
	return mod.work == "" && exists(filepath.Join(mod.dir, "vendor", "modules.txt"))
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
