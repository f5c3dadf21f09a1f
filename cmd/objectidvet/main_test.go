package main

import (
	"errors"
	"fmt"
	"go/build"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const (
	rootModule = "github.com/objectid/objectid"

	// asCommand, in the environment, makes the test binary act as objectidvet,
	// which saves building it again.
	asCommand = "OBJECTIDVET_TEST_AS_COMMAND"
)

func TestMain(m *testing.M) {
	if os.Getenv(asCommand) != "" {
		main()
		return
	}
	os.Exit(m.Run())
}

// run runs a program in dir, and returns all of its output and its exit status.
func run(t *testing.T, dir string, args ...string) (string, int) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), args[0], args[1:]...)
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(), asCommand+"=1", "GOWORK=off")
	out, err := cmd.CombinedOutput()
	if exit := new(exec.ExitError); !errors.As(err, &exit) {
		require.NoError(t, err)
	}
	return string(out), cmd.ProcessState.ExitCode()
}

func tool(t *testing.T) string {
	t.Helper()
	path, err := os.Executable()
	require.NoError(t, err)
	return path
}

// newApp copies testdata/app into a module that has the library from this
// checkout, and the library's own requirements, which include both drivers.
func newApp(t *testing.T) string {
	t.Helper()
	if testing.Short() {
		t.Skip("loads both drivers")
	}
	root, err := filepath.Abs("../..")
	require.NoError(t, err)
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS("testdata/app")))
	for _, name := range []string{"go.mod", "go.sum"} {
		data, err := os.ReadFile(filepath.Join(root, name))
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), data, 0o600))
	}
	out, status := run(t, dir, "go", "mod", "edit", "-module=example.com/app",
		"-require="+rootModule+"@v0.0.0", "-replace="+rootModule+"="+root)
	require.Zero(t, status, out)
	return dir
}

// wanted maps "file:line" to the text after "// want" on that line of testdata/app.
func wanted(t *testing.T) map[string]string {
	t.Helper()
	app, wants := os.DirFS("testdata/app"), map[string]string{}
	require.NoError(t, fs.WalkDir(app, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(app, path)
		for i, line := range strings.Split(string(data), "\n") {
			if _, text, ok := strings.Cut(line, "// want "); ok {
				wants[fmt.Sprintf("%s:%d", entry.Name(), i+1)] = strings.TrimSpace(text)
			}
		}
		return err
	}))
	require.NotEmpty(t, wants)
	return wants
}

func TestChecksWorkOnTheRealLibrariesAloneAndUnderGoVet(t *testing.T) {
	dir := newApp(t)
	report := regexp.MustCompile(`(?m)(\w+\.go:\d+):\d+: (.*)$`)
	for name, command := range map[string][]string{
		"alone":  {tool(t)},
		"go vet": {"go", "vet", "-vettool=" + tool(t)},
	} {
		t.Run(name, func(t *testing.T) {
			out, status := run(t, dir, append(command, "./...")...)
			require.NotZero(t, status, out)
			wants := wanted(t)
			for _, m := range report.FindAllStringSubmatch(out, -1) {
				require.Contains(t, wants, m[1], "an unexpected or repeated report: %s", m[0])
				require.Contains(t, m[2], wants[m[1]])
				delete(wants, m[1])
			}
			require.Empty(t, wants, "not reported in:\n%s", out)

			out, status = run(t, dir, append(command, "./right")...)
			require.Empty(t, out)
			require.Zero(t, status)
		})
	}
}

func TestFixAppliesEachCureThatIsOneEdit(t *testing.T) {
	dir := newApp(t)
	run(t, dir, tool(t), "-fix", "./...")
	out, status := run(t, dir, tool(t), "./...")
	require.Equal(t, 3, status, out)
	left := regexp.MustCompile(`(?m)^\S+: (.*)$`).FindAllStringSubmatch(out, -1)
	for _, m := range left {
		require.Regexp(t, "never equals|cannot inline|can be bypassed|is dropped", m[1])
	}
}

func TestFlagsChooseTheChecks(t *testing.T) {
	dir := newApp(t)
	for _, flags := range [][]string{{"-defined"}, {"-defined", "-c=-1"}} { // the second takes multichecker's way
		out, status := run(t, dir, slices.Concat([]string{tool(t)}, flags, []string{"./wrong"})...)
		require.Equal(t, 3, status)
		require.Regexp(t, `^\S+types.go:\S+ Defined has none.*\n$`, out)
	}
	out, _ := run(t, dir, tool(t), "-defined=false", "./wrong")
	require.NotContains(t, out, "Defined has none")
	require.Contains(t, out, "cannot inline")
}

// checkFiles runs the command on a module of these files, which has the library's stubs.
func checkFiles(t *testing.T, goVersion string, files map[string]string) (string, int) {
	t.Helper()
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(filepath.Join(dir, "driver"), os.DirFS("internal/check/testdata/src/go.mongodb.org/mongo-driver/v2")))
	files["driver/go.mod"] = "module go.mongodb.org/mongo-driver/v2\ngo 1.24\n"
	files["go.mod"] = "module example.com/app\ngo " + goVersion + "\nrequire go.mongodb.org/mongo-driver/v2 v2.0.0\n" +
		"replace go.mongodb.org/mongo-driver/v2 => ./driver\n"
	for name, text := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	return run(t, dir, tool(t), "./...")
}

const withDriver = `package app
import ("go.mongodb.org/mongo-driver/v2/bson"; "go.mongodb.org/mongo-driver/v2/mongo")
var coll *mongo.Collection
`

func TestCodeThatDoesNotCompileIsAnErrorAndHidesNoOtherReport(t *testing.T) {
	out, status := checkFiles(t, "1.24", map[string]string{
		"broken/a.go": "package broken\nvar _ = missing\n",
		"a.go":        withDriver + "type Key bson.ObjectID\n",
	})
	require.Equal(t, 1, status)
	require.Contains(t, out, "undefined: missing")
	require.Contains(t, out, "Key is stored as binary")
}

func TestAPromotedKeyIsFollowed(t *testing.T) {
	if !slices.Contains(build.Default.ReleaseTags, "go1.27") {
		t.Skip("promoted keys need Go 1.27")
	}
	out, status := checkFiles(t, "1.27", map[string]string{"a.go": withDriver + `
type Base struct{ ID bson.ObjectID }
type Doc struct{ Base }
func insert(text string) {
	id, _ := bson.ObjectIDFromHex(text)
	coll.InsertOne(nil, Doc{ID: id})
}`})
	require.Equal(t, 3, status, out)
	require.Contains(t, out, "is dropped")
}

func TestNothingIsFollowedPastACallThatNeverReturns(t *testing.T) {
	for body, want := range map[string]int{"panic(0)": 0, "": 3} {
		out, status := checkFiles(t, "1.24", map[string]string{"a.go": withDriver + `
func stop() {` + body + `}
func find(id bson.ObjectID, bad bool) {
	var key any
	if bad {
		key = id.Hex()
		stop()
	}
	coll.FindOne(nil, bson.M{"_id": key})
}`})
		require.Equal(t, want, status, out)
	}
}

func TestUsageNamesBothJobs(t *testing.T) {
	for args, want := range map[string]int{"": 2, "-h": 0, "help": 0} {
		out, status := run(t, t.TempDir(), append([]string{tool(t)}, strings.Fields(args)...)...)
		require.Equal(t, want, status, args)
		require.Contains(t, out, "objectidvet migrate [-diff] packages")
		require.Contains(t, out, "report each mistake")
	}
}

func TestMigrateGetsItsArguments(t *testing.T) {
	out, status := run(t, t.TempDir(), tool(t), "migrate", "-nonsense")
	require.NotZero(t, status)
	require.Contains(t, out, "-nonsense")
	require.NotContains(t, out, "hexfilter", "the checks' flags were parsed instead")
}
