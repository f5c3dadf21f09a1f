// Package projecttest tests the project as a whole: what an importer gets, and the manual.
package projecttest

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const modulePath = "github.com/objectid/objectid"

// goCommand runs the go command in dir and returns its standard output.
func goCommand(t *testing.T, dir string, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), "go", args...)
	cmd.Dir, cmd.Stderr, cmd.Env = dir, &stderr, append(os.Environ(), "GOWORK=off")
	out, err := cmd.Output()
	require.NoError(t, err, "go %v: %s", args, &stderr)
	return string(out)
}

// newImporter returns the folder of a module that has a program that imports
// the root package from this checkout.
func newImporter(t *testing.T) string {
	t.Helper()
	if testing.Short() {
		t.Skip("may download modules")
	}
	root, err := filepath.Abs("../../..")
	require.NoError(t, err)
	dir := t.TempDir()
	program := `package main; import ("fmt"; "` + modulePath + `"); func main() { fmt.Print(objectid.New()) }`
	require.NoError(t, os.WriteFile(filepath.Join(dir, "main.go"), []byte(program), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "go.mod"), []byte("module example.com/importer\ngo 1.24\n"), 0o600))
	goCommand(t, dir, "mod", "edit", "-replace", modulePath+"="+root)
	return dir
}

func TestImporterGetsOnlyTheStandardLibrary(t *testing.T) {
	dir := newImporter(t)
	goCommand(t, dir, "mod", "tidy")

	require.Regexp(t, "^[0-9a-f]{24}$", goCommand(t, dir, "run", "."))
	for module := range strings.FieldsSeq(goCommand(t, dir, "list", "-deps", "-f", "{{with .Module}}{{.Path}}{{end}}")) {
		require.Contains(t, []string{modulePath, "example.com/importer"}, module)
	}
	sum, err := os.ReadFile(filepath.Join(dir, "go.sum"))
	require.NoError(t, err)
	require.NotContains(t, string(sum), "testcontainers")
}
