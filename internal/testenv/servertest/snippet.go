package servertest

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const module = "github.com/objectid/objectid"

// A Snippet is a block of code in the manual.
type Snippet struct{ Page, Code string }

// Snippets returns the manual's blocks that are fenced as the given language.
func Snippets(tb testing.TB, language string) (snippets []Snippet) {
	tb.Helper()
	root := moduleRoot(tb)
	pages, err := filepath.Glob(filepath.Join(root, "docs", "*.md"))
	require.NoError(tb, err)
	fence := regexp.MustCompile("(?s)```" + language + "\r?\n(.*?)```")
	for _, page := range append(pages, filepath.Join(root, "README.md")) {
		text, err := os.ReadFile(page)
		require.NoError(tb, err)
		for _, m := range fence.FindAllStringSubmatch(string(text), -1) {
			snippets = append(snippets, Snippet{filepath.Base(page), m[1]})
		}
	}
	require.NotEmpty(tb, snippets)
	return snippets
}

// FindSnippet returns the one block in the given language that holds text.
func FindSnippet(tb testing.TB, language, text string) Snippet {
	tb.Helper()
	found := slices.DeleteFunc(Snippets(tb, language), func(s Snippet) bool { return !strings.Contains(s.Code, text) })
	require.Len(tb, found, 1, "snippets with %q", text)
	return found[0]
}

// snippetProgram surrounds a snippet that is not a whole file. It declares what such
// a snippet may use, and takes the server, the database and an address to serve from the environment.
const snippetProgram = `
type Order struct {
	ID objectid.ID ` + "`bson:\"_id\"`" + `
}

var (
	ctx, uri, tenant = context.Background(), os.Getenv("MONGODB_URI"), "acme"
	coll             *mongo.Collection
	from, to         time.Time
	id               = objectid.New()
	mux              http.Handler
	addr             = cmp.Or(os.Getenv("ADDR"), "127.0.0.1:0")
	cursors, _       = opaque.New("cursor", make([]byte, 32))
)

func main() {
	client, err := mongo.Connect(options.Client().ApplyURI(uri))
	if err == nil {
		coll = client.Database(os.Getenv("DB")).Collection("orders")
		err = snippet()
	}
	if err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
}

func snippet() error {
%s
return nil
}
`

// snippetImports are the packages that such a snippet may use.
var snippetImports = []string{
	"bytes", "cmp", "context", "encoding/json", "errors", "flag", "fmt", "io", "log/slog", "net/http", "net/http/httptest", "os", "time",
	"github.com/go-zookeeper/zk", "github.com/prometheus/client_golang/prometheus",
	"go.mongodb.org/mongo-driver/v2/bson", "go.mongodb.org/mongo-driver/v2/mongo", "go.mongodb.org/mongo-driver/v2/mongo/options",
	"go.mongodb.org/mongo-driver/v2/mongo/readconcern", "go.mongodb.org/mongo-driver/v2/mongo/readpref",
	"go.mongodb.org/mongo-driver/v2/mongo/writeconcern",
	module, module + "/byid", module + "/byid/job", module + "/lease", module + "/lease/mongostore", module + "/lease/zkstore",
	module + "/mongouuid", module + "/mongov2", module + "/opaque", module + "/typed", module + "/prom", module + "/requestid",
	module + "/segment", module + "/snowflake",
}

// declaration matches the variables that a snippet declares at its top level.
var declaration = regexp.MustCompile(`(?m)^(\w[\w, ]*) :=`)

// source returns s as a whole file.
func (s Snippet) source() string {
	if strings.HasPrefix(s.Code, "package ") {
		return s.Code
	}
	if strings.HasPrefix(s.Code, "import ") {
		return "package snippet\n" + s.Code
	}
	body := s.Code
	for _, m := range declaration.FindAllStringSubmatch(s.Code, -1) {
		for name := range strings.SplitSeq(m[1], ", ") {
			if name != "_" && !strings.HasPrefix(m[1], "for ") && !strings.HasPrefix(m[1], "if ") {
				body += "_ = " + name + "\n" // a result may be left for the reader to use
			}
		}
	}
	body, imports := fmt.Sprintf(snippetProgram, body), ""
	for _, pkg := range snippetImports {
		if regexp.MustCompile(`\b` + path.Base(pkg) + `\.[A-Z]`).MatchString(body) {
			imports += fmt.Sprintf("import %q\n", pkg)
		}
	}
	return "package main\n" + imports + body
}

// moduleRoot returns the folder of the main module.
func moduleRoot(tb testing.TB) string {
	tb.Helper()
	return goTool(tb, "list", "-m", "-f", "{{.Dir}}", module)
}

func goTool(tb testing.TB, args ...string) string {
	tb.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(tb.Context(), "go", args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	require.NoError(tb, err, "go %s: %s", args[0], &stderr)
	return strings.TrimSpace(string(out))
}

func (s Snippet) write(tb testing.TB) (file string) {
	tb.Helper()
	file = filepath.Join(tb.TempDir(), s.Page+".go")
	require.NoError(tb, os.WriteFile(file, []byte(s.source()), 0o600))
	return file
}

// Compile checks that the snippets compile, without the time that linking takes.
// An overlay makes each a package of the module, so that one command builds them all.
func Compile(tb testing.TB, snippets []Snippet) {
	tb.Helper()
	root := moduleRoot(tb)
	files := map[string]string{}
	var packages []string
	for i, s := range snippets {
		dir := filepath.Join(root, "snippets", fmt.Sprint(s.Page, i))
		files[filepath.Join(dir, "snippet.go")] = s.write(tb)
		packages = append(packages, dir)
	}
	text, err := json.Marshal(struct{ Replace map[string]string }{files})
	require.NoError(tb, err)
	overlay := filepath.Join(tb.TempDir(), "overlay.json")
	require.NoError(tb, os.WriteFile(overlay, text, 0o600))
	goTool(tb, append([]string{"list", "-export", "-overlay", overlay}, packages...)...)
}

// Build makes a program of s, and returns a function that makes commands to run it.
// In the program, coll is the collection "orders" of the database db at uri.
func (s Snippet) Build(tb testing.TB) func(uri, db string) *exec.Cmd {
	tb.Helper()
	program := filepath.Join(tb.TempDir(), "snippet.exe")
	goTool(tb, "build", "-o", program, s.write(tb))
	return func(uri, db string) *exec.Cmd {
		cmd := exec.CommandContext(tb.Context(), program)
		cmd.Env = append(cmd.Environ(), "MONGODB_URI="+uri, "DB="+db)
		return cmd
	}
}
