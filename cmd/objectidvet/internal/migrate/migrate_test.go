package migrate

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/mod/modfile"
	"golang.org/x/tools/txtar"

	"github.com/objectid/objectid/cmd/objectidvet/internal/gotype"
)

// A project is a module in a temporary directory, with objectid replaced by
// this repository.
type project struct {
	*testing.T
	dir string
}

func repository(t *testing.T) string {
	root, err := filepath.Abs("../../../..")
	require.NoError(t, err)
	if !exists(filepath.Join(root, "objectid.go")) {
		t.Skip("the root module is not beside this one")
	}
	return root
}

func newProject(t *testing.T, name string) project {
	if testing.Short() {
		t.Skip("loads a driver, and may build a program")
	}
	return newProjectEvenIfShort(t, name)
}

func newProjectEvenIfShort(t *testing.T, name string) project {
	root := repository(t)
	archive, err := txtar.ParseFile(filepath.Join("testdata", name+".txtar"))
	require.NoError(t, err)
	p := project{t, t.TempDir()}
	for _, f := range archive.Files {
		p.put(f.Name, string(f.Data))
	}
	sums, err := os.ReadFile(filepath.Join(root, "go.sum"))
	require.NoError(t, err)
	p.put("go.sum", string(sums))
	p.goRun("mod", "edit", "-replace", gotype.Root+"="+root)
	p.goRun("list", "-mod=mod", "-deps", "-test", "./...")
	return p
}

func (p project) put(name, text string) {
	path := filepath.Join(p.dir, name)
	require.NoError(p, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(p, os.WriteFile(path, []byte(text), 0o644))
}

func (p project) goRun(args ...string) string {
	p.Helper()
	cmd := exec.Command("go", args...)
	cmd.Dir = p.dir
	out, err := cmd.CombinedOutput()
	require.NoError(p, err, "go %s:\n%s", args[0], out)
	return string(out)
}

// files returns the contents of each file, by name.
func (p project) files() map[string]string {
	files := map[string]string{}
	require.NoError(p, fs.WalkDir(os.DirFS(p.dir), ".", func(name string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() {
			return err
		}
		text, err := os.ReadFile(filepath.Join(p.dir, name))
		files[name] = string(text)
		return err
	}))
	return files
}

func (p project) migrate(wantStatus int, args ...string) (stdout, stderr string) {
	p.Helper()
	var out, errs bytes.Buffer
	require.Equal(p, wantStatus, Main(p.dir, args, &out, &errs), errs.String())
	return out.String(), errs.String()
}

// refuses checks that the command fails and changes no file, and returns its message.
func (p project) refuses(args ...string) string {
	p.Helper()
	before := p.files()
	_, stderr := p.migrate(1, args...)
	require.Equal(p, before, p.files())
	return stderr
}

var (
	expectation = regexp.MustCompile(`(.*)// (want|is) (.*?)\r?$`)
	listedLine  = regexp.MustCompile(`(?m)^(\S+:\d+): (.*)$`)
)

// checkExpectations reads the comments in the migrated files. A line that ends
// in "// is TEXT" must hold the text. One that ends in "// want PATTERN" must be
// listed with a note that matches, and no other line may be listed.
func (p project) checkExpectations(stderr string) {
	notes := map[string]string{}
	for _, m := range listedLine.FindAllStringSubmatch(stderr, -1) {
		if !strings.Contains(m[2], " rises from v") { // Those depend on the root module's go.mod.
			notes[m[1]] += m[2] + "\n"
		}
	}
	for name, text := range p.files() {
		for i, line := range strings.Split(text, "\n") {
			m, at := expectation.FindStringSubmatch(line), fmt.Sprintf("%s:%d", name, i+1)
			switch {
			case m == nil:
			case m[2] == "is" && !strings.Contains(m[1], m[3]):
				p.Errorf("%s: got %s", at, line)
			case m[2] == "want":
				if !regexp.MustCompile(m[3]).MatchString(notes[at]) {
					p.Errorf("%s: got the note %q for %s", at, notes[at], line)
				}
				delete(notes, at)
			}
		}
	}
	require.Empty(p, notes, "listed without need")
}

// migrateAndTest checks the edits and the notes, that the project's tests pass
// before and after, and that a second run changes nothing.
func (p project) migrateAndTest(packages string, flags ...string) map[string]string {
	p.goRun("test", "-vet=off", packages)
	if slices.Contains(flags, "-partial") {
		require.Contains(p, p.refuses(), "would keep the driver's type")
	}
	_, stderr := p.migrate(0, flags...)
	p.checkExpectations(stderr)
	p.goRun("test", "-vet=off", packages)
	p.requireSettled(flags...)
	return p.files()
}

// requireSettled checks that another run would change nothing.
func (p project) requireSettled(flags ...string) {
	p.Helper()
	diff, stderr := p.migrate(0, append(flags, "-diff")...)
	require.Empty(p, diff)
	require.Contains(p, stderr, "Would change 0 files")
}

func TestServiceOnDriverV1PassesItsTestsAfterOneRun(t *testing.T) {
	t.Parallel()
	p := newProject(t, "v1")
	before := p.files()
	after := p.migrateAndTest(".", "-partial")
	for _, name := range []string{"gen/gen.go", "lib/lib.go", "aaa/aaa.go", "tool.go"} {
		require.Equal(t, before[name], after[name])
	}
	require.Contains(t, after["model/model.go"], `_ "`+gotype.MongoV1)
	require.NotContains(t, after["shop_test.go"], gotype.MongoV1)
}

func TestServiceOnDriverV2PassesItsTestsAfterOneRun(t *testing.T) {
	t.Parallel()
	p := newProject(t, "v2")
	p.put("order.go", bom+strings.ReplaceAll(p.files()["order.go"], "\n", "\r\n"))
	after := p.migrateAndTest(".")
	require.Equal(t, style{bom: true, crlf: true}, styleOf([]byte(after["order.go"])))
	require.Contains(t, after["order.go"], "/*\r\nOrder keeps its comments.\r\n*/")
	require.NotContains(t, after["order.go"], gotype.BSONV2)
	require.Contains(t, after["go.mod"], gotype.Root+" "+replacedVersion+"\n")
}

func TestWhatGeneratedCodeUsesIsKeptAndNothingElseIsListed(t *testing.T) {
	t.Parallel()
	after := newProject(t, "generated").migrateAndTest("./...", "-partial")
	file, err := modfile.Parse("go.mod", []byte(after["go.mod"]), nil)
	require.NoError(t, err)
	for _, block := range file.Syntax.Stmt {
		if text := string(modfile.Format(&modfile.FileSyntax{Stmt: []modfile.Expr{block}})); strings.Contains(text, gotype.Root+" v") {
			require.NotContains(t, text, "// indirect")
		}
	}
}

func TestWhatMayMeetADecodedIDStaysTheDrivers(t *testing.T) {
	t.Parallel()
	newProject(t, "interfaces").migrateAndTest("./...", "-partial")
}

func TestCodeThatLooksForTheDriversErrorsKeepsItsParser(t *testing.T) {
	t.Parallel()
	p := newProject(t, "small")
	for code, kept := range map[string]bool{
		"_ = err == bson.ErrInvalidHex":                                         true,
		"_ = errors.As(err, new(hex.InvalidByteError))":                         true,
		`_ = strings.Contains(err.Error(), "not a valid ObjectID")`:             true,
		`_ = errors.New("the provided hex string is not a valid ObjectID")`:     true,
		`_ = errors.New("not a valid ObjectID")`:                                false,
		`_ = strings.Contains(err.Error(), "the user is not a valid ObjectID")`: false,
		`_ = bson.M{"error": "want a bson.ObjectID, as in ObjectID(…)"}`:        false,
		"_ = err == bson.ErrInvalidHex //objectidvet:ignore\n":                  false,
	} {
		p.put("parse.go", `package main; import ("encoding/hex"; "errors"; "strings"; "go.mongodb.org/mongo-driver/v2/bson")
			var _, _, _ = hex.Dump, errors.Is, strings.Cut
			func parse(s string) { _, err := bson.ObjectIDFromHex(s); _ = err; `+code+" }")
		diff, stderr := p.migrate(0, "-diff", "-partial")
		require.Equal(t, kept, !strings.Contains(diff, "objectid.Parse"), code)
		require.Equal(t, kept, strings.Contains(stderr, "parse.go:3: "), code)
	}
}

func TestWhatTheChecksWouldNewlyReportIsKept(t *testing.T) {
	t.Parallel()
	p := newProject(t, "small")
	p.put("find.go", `package main

import "go.mongodb.org/mongo-driver/v2/bson"

type user struct { Name string "_id" }

func byNameFilter(id bson.ObjectID) bson.M {
	return bson.M{"_id": id.Hex()} // want kept in 1 place, as objectidvet would otherwise report
}
`)
	_, stderr := p.migrate(0, "-partial")
	p.checkExpectations(stderr)
	require.Contains(t, p.files()["model/model.go"], "objectid.ID")
}

func TestAResultThatTheChecksStillReportIsRefused(t *testing.T) {
	t.Parallel()
	p := newProject(t, "small")
	p.migrate(0)
	m := &migration{graph: newGraph()}
	var err error
	p.put("id.go", `package main; import "`+gotype.Root+`"; type userID objectid.ID`)
	m.program, err = loadProgram(p.dir, []string{"./..."})
	require.NoError(t, err)
	_, err = m.keepReported(nil)
	require.ErrorContains(t, err, "objectidvet would report the result")
	require.ErrorContains(t, err, "id.go:1: userID has none of the methods")
}

func TestKeysThatTheDriverPrintsAreKept(t *testing.T) {
	t.Parallel()
	p := newProject(t, "small")
	p.put("keys.go", `package main

import "go.mongodb.org/mongo-driver/v2/bson"

var votes map[bson.ObjectID]bson.ObjectID // is map[bson.ObjectID]objectid.ID

func setUp(enc *bson.Encoder) { enc.StringifyMapKeysWithFmt() } // want kept in 1 place, as this option
`)
	_, stderr := p.migrate(0, "-partial")
	p.checkExpectations(stderr)
}

func TestReflectionKeepsTheFieldsUntilItIsMarked(t *testing.T) {
	t.Parallel()
	p := newProject(t, "reflection")
	for name, text := range p.migrateAndTest("./...", "-partial") {
		p.put(name, regexp.MustCompile(`// want`).ReplaceAllString(text, "//objectidvet:ignore "))
	}
	p.migrate(0)
	require.Contains(t, p.files()["reflectset/fill.go"], "Key objectid.ID")
}

func TestEveryFormOfReflectionKeepsTheFields(t *testing.T) {
	t.Parallel()
	p := newProject(t, "small")
	for _, code := range []string{
		"x := reflect.ValueOf(decoded); v.Set(x)", "_ = v.Interface().(bson.ObjectID)", "switch v.Interface().(type) { case bson.ObjectID: }",
		"_ = reflect.TypeFor[[]bson.ObjectID]()", `_ = v.Type().Name() == "ObjectID"`, `_ = v.Type().String() == "*bson.ObjectID"`,
	} {
		p.put("fill.go", `package main; import ("reflect"; "go.mongodb.org/mongo-driver/v2/bson")`+"\n"+`func fill(v reflect.Value, decoded any, _ bson.M) { `+code+" }")
		diff, stderr := p.migrate(0, "-diff", "-partial")
		require.NotContains(t, diff, "model/model.go", code)
		require.Contains(t, stderr, ": the driver's type is kept", code)
	}
}

func TestOtherTextBesideReflectionKeepsNothing(t *testing.T) {
	t.Parallel()
	p := newProject(t, "small")
	p.put("mask.go", `package main; import ("reflect"; "go.mongodb.org/mongo-driver/v2/bson")`+"\n"+
		`func mask(v reflect.Value, _ bson.M) { v.SetString("****" + "[][]" + "" + "no bson.ObjectID here") }`)
	diff, stderr := p.migrate(0, "-diff")
	require.Contains(t, diff, "\n+\tID    objectid.ID\n")
	require.NotContains(t, stderr, "the driver's type is kept")
}

func TestImportPathsAndMessagesOfTestsAreNotListed(t *testing.T) {
	p := newProject(t, "interfaces")
	p.put("quiet/quiet_test.go", `package quiet

import (
	"encoding/hex"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
)

func Test(t *testing.T) {
	id, err := bson.ObjectIDFromHex(hex.EncodeToString(make([]byte, 12)))
	require.NoError(t, err, fmt.Sprint(id))
	require.NotEmpty(t, fmt.Sprint(id))
}
`)
	_, stderr := p.migrate(0, "-partial", "./quiet")
	require.Equal(t, 1, strings.Count(stderr, "quiet_test.go"), stderr)
	require.Contains(t, stderr, "quiet_test.go:15: an ID prints here")
	require.Contains(t, p.files()["quiet/quiet_test.go"], "objectid.Parse(")
}

func TestOnlyWhatIsKnownByItsImportPathIsHarmless(t *testing.T) {
	t.Parallel()
	newProject(t, "libraries").migrateAndTest("./...", "-partial")
}

func TestWhatMayMeetALibraryLaterIsKept(t *testing.T) {
	t.Parallel()
	p := newProject(t, "libraries")
	for _, code := range []string{
		`gomega.Expect(order); gomega.HaveField("Owner", id)`,
		`gomega.Expect(order); gstruct.MatchFields(map[string]gomega.Matcher{"Owner": gomega.Equal(id)})`,
		`var data any; func() any { return order }(); template.New("").Execute(nil, data)`,
		`cmp.IgnoreTypes(bson.ObjectID{})`,
	} {
		p.put("later/later.go", `package later
			import ("html/template"; "github.com/google/go-cmp/cmp"; "github.com/onsi/gomega"; "github.com/onsi/gomega/gstruct")
			import "go.mongodb.org/mongo-driver/v2/bson"
			var _, _, _, _ = template.New, cmp.Diff, gomega.Equal, gstruct.MatchFields
			type Order struct{ Owner bson.ObjectID }
			func use(order Order, id bson.ObjectID) { `+code+" }")
		diff, stderr := p.migrate(0, "-diff", "-partial", "./later")
		require.NotContains(t, diff, "Owner objectid.ID", code)
		require.Contains(t, stderr, "later.go:6: the driver's type is kept", code)
	}
}

func TestSwagIsToldThatAnIDIsAString(t *testing.T) {
	t.Parallel()
	for before, want := range map[string]string{"": "replace objectid.ID string\n", "skip a.B": "skip a.B\nreplace objectid.ID string\n"} {
		p := newProject(t, "small")
		p.put("api.go", "package main\n\n// @Router /orders [get]\nfunc list() {}\n")
		if before != "" {
			p.put(".swaggo", before)
		}
		_, stderr := p.migrate(0)
		require.Equal(t, want, p.files()[".swaggo"])
		require.Contains(t, stderr, ".swaggo:")
	}
}

// This one shows that the command works under each toolchain.
func TestDiffShowsTheEditsAndWritesNothing(t *testing.T) {
	t.Parallel()
	p := newProjectEvenIfShort(t, "small")
	before := p.files()
	diff, stderr := p.migrate(0, "-diff")
	require.Equal(t, before, p.files())
	require.Contains(t, diff, "--- a/model/model.go\n+++ b/model/model.go\n@@ ")
	require.Contains(t, diff, "\n-\tID    bson.ObjectID\n")
	require.Contains(t, diff, "\n+\tID    objectid.ID\n")
	require.Contains(t, diff, "+++ b/go.mod\n")
	require.Regexp(t, `Would change 3 files; 0 lines to check. Not looked at: .*\n$`, stderr)
}

func TestPackagesOutsideThePatternsGoOnCompiling(t *testing.T) {
	t.Parallel()
	p := newProject(t, "small")
	before := p.files()
	_, stderr := p.migrate(0, "-partial", "./model")
	require.Regexp(t, `model/model.go:\d+: the driver's type is kept.*main in main.go`, stderr)
	require.Equal(t, before["main.go"], p.files()["main.go"])
	require.Contains(t, p.files()["model/model.go"], "Buyer objectid.ID")
	p.goRun("build", "./...")
}

func TestVendorDirectoryIsKeptInStep(t *testing.T) {
	t.Parallel()
	p := newProject(t, "small")
	p.goRun("mod", "vendor")
	const patched = "vendor/" + gotype.BSONV2 + "/objectid.go"
	original := p.files()[patched]
	p.put(patched, original+"// a patch\n")
	require.Contains(t, p.refuses(), "in 1 file:\n"+patched)
	p.put(patched, original)
	p.migrate(0)
	require.FileExists(t, filepath.Join(p.dir, "vendor", gotype.Root, "objectid.go"))
	p.goRun("list", "-mod=vendor", "-deps", "./...")
}

func TestWorkspaceNeighbourIsListed(t *testing.T) {
	t.Parallel()
	p := newProject(t, "small")
	p.put("tools/go.mod", "module example.com/tools\n\ngo 1.25.0\n")
	p.put("go.work", "go 1.25.0\n\nuse (\n\t.\n\t./tools\n)\n")
	_, stderr := p.migrate(0)
	require.Contains(t, stderr, "tools/go.mod:1: this is another module")
	require.Contains(t, p.files()["main.go"], "objectid.New()")
	p.goRun("list", "-deps", "./...")
}

func TestRefusalNamesTheLineAndWritesNothing(t *testing.T) {
	t.Parallel()
	const header = "package main\n\nimport \"go.mongodb.org/mongo-driver/v2/bson\"\n\n"
	for name, test := range map[string]struct{ code, want string }{
		"type error":   {"var _ int = bson.NilObjectID\n", `the code does not compile:\nbad_test.go:5:`},
		"syntax error": {"func {\n", `the code does not compile:\nbad_test.go:5:`},
		"bad result":   {"func init() {\n\tbson.NilObjectID = bson.NewObjectID()\n}\n", `the result would not compile.*\nbad_test.go:6: `},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t, "small")
			p.put("bad_test.go", header+test.code)
			require.Regexp(t, test.want, p.refuses())
		})
	}
}

func TestModuleThatCannotBeFetchedIsRefusedWithAdvice(t *testing.T) {
	p := newProject(t, "small")
	p.goRun("mod", "edit", "-dropreplace", gotype.Root)
	t.Setenv("GOPROXY", "off")
	t.Setenv("GOPRIVATE", "")
	t.Setenv("GONOPROXY", "none")
	require.Contains(t, p.refuses(), "go mod edit -replace")
}

func TestBadArgumentsAreRefused(t *testing.T) {
	t.Parallel()
	p := project{t, t.TempDir()}
	require.Contains(t, p.refuses(), "no go.mod")
	_, stderr := p.migrate(2, "./...", "-diff")
	require.Contains(t, stderr, "-diff must come before the packages")
	_, stderr = p.migrate(2, "-fix")
	require.Contains(t, stderr, "usage:")

	p.put("go.mod", "module example.com/shop\n\ngo 1.25.0\n")
	p.put("main.go", "package main\n\nfunc main() {}\n")
	require.Contains(t, p.refuses("./none"), "none")
}

func TestFailedWriteChangesNoFile(t *testing.T) {
	p := project{t, t.TempDir()}
	p.put("a.go", "a")
	p.put("b.go", "edited meanwhile")
	before := p.files()
	m := &migration{program: &program{mod: &module{}}}
	err := m.write([]change{
		{filepath.Join(p.dir, "a.go"), []byte("a"), []byte("new")},
		{filepath.Join(p.dir, "b.go"), []byte("b"), []byte("new")},
	})
	require.ErrorContains(t, err, "b.go changed while the command ran")
	require.Equal(t, before, p.files())
}

func TestRaisedVersionsAreListed(t *testing.T) {
	parse := func(requires string) *modfile.File {
		f, err := modfile.Parse("go.mod", []byte("go 1.24.0\nrequire (\n"+requires+")\n"), nil)
		require.NoError(t, err)
		return f
	}
	var mod module
	mod.listRaised(parse("a v1.0.0\nb v1.0.0\n"), parse("a v1.0.0\nb v1.1.0\nc v1.0.0\n"))
	require.Equal(t, []note{{path: "go.mod", line: 4, text: "b rises from v1.0.0 to v1.1.0"}}, mod.notes)
}

func TestARaisedGoLineIsListedWithWhatItChanges(t *testing.T) {
	before, err := modfile.Parse("go.mod", []byte("go 1.19\n"), nil)
	require.NoError(t, err)
	after, err := modfile.Parse("go.mod", []byte("go 1.25.0\n"), nil)
	require.NoError(t, err)
	var mod module
	mod.listRaised(before, after)
	require.Len(t, mod.notes, 1)
	require.Regexp(t, "GODEBUG.*vet checks that go test runs.*loop", mod.notes[0].text)
}
