package migrate

import (
	"fmt"
	"go/ast"
	"go/types"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/inspector"
	"golang.org/x/tools/go/packages"

	"github.com/objectid/objectid/cmd/objectidvet/internal/check"
	"github.com/objectid/objectid/cmd/objectidvet/internal/gotype"
)

// This file says what another module's code may do with a value that it takes in an interface.
// A library is known by its import path. Any other is taken to look inside the value.

// A library is some functions and methods, and the risk to a value that they are given.
type library struct {
	paths string // the import paths, with those below them, less any version such as /v2
	names *regexp.Regexp
	risk  risk
}

// named returns an expression that matches only whole names.
func named(pattern string) *regexp.Regexp { return regexp.MustCompile("^(" + pattern + ")$") }

var every = named(".*")

// loggers only write logs, or make errors and the messages of failed tests.
var loggers = []library{
	{"log errors testing github.com/pkg/errors google.golang.org/grpc/status", every, harmless},
	{"go.uber.org/zap github.com/rs/zerolog github.com/sirupsen/logrus github.com/go-logr/logr", every, harmless},
	{"fmt", named("Errorf|Print.*"), harmless},
}

// knownLibraries is searched in order.
var knownLibraries = []library{
	// These read and write JSON, XML, YAML or text, which are the same for both types. gin's
	// binding of forms is not among them: it fills an objectid.ID, and fails on the driver's type.
	{"encoding/json encoding/xml gopkg.in/yaml go.yaml.in/yaml github.com/goccy/go-json github.com/json-iterator/go", every, harmless},
	{"github.com/gin-gonic/gin github.com/labstack/echo github.com/go-chi/render", named(".*(JSON|XML|YAML).*"), harmless},
	{"github.com/labstack/echo github.com/go-chi/render", named("Bind.*"), harmless},
	{"github.com/gofiber/fiber", named("JSONP?|XML|.*Parser|Body|Query"), harmless},
	{"github.com/stretchr/testify", named("(Not)?(Empty|Nil|Zero)f?|(No)?Errorf?|(True|False|Len)f?"), harmless},

	{"fmt github.com/spf13/cast", every, printed},
	{"github.com/gin-gonic/gin", named("String"), printed},
	{"github.com/stretchr/testify", named("(Not)?Regexpf?"), printed},
	{"text/template html/template", named("Execute.*|Funcs"), rendered},
	{"github.com/gin-gonic/gin github.com/labstack/echo github.com/gofiber github.com/unrolled/render", named("HTML|Render|SetFuncMap|AddFunc(Map)?"), rendered},

	// These store a value, or compare it whole.
	{"github.com/gin-gonic/gin github.com/labstack/echo github.com/gofiber/fiber", named("Set|(Must)?Get|Locals|Validate"), lost},
	{"google.golang.org/grpc google.golang.org/protobuf github.com/golang/protobuf", every, lost},
	{"github.com/go-playground/validator", named("(Struct|Var).*"), lost},
	{"github.com/golang-jwt/jwt github.com/stretchr/testify github.com/onsi/ginkgo github.com/smartystreets/goconvey", every, lost},
	{"go.uber.org/mock github.com/golang/mock", named("InAnyOrder"), inspected},
	{"go.uber.org/mock github.com/golang/mock", every, lost},
	{check.Gomega, named("(Expect|Eventually|Consistently|To|Should).*|Ω|NotTo|Not|And|Or|Equal|MatchError"), lost},
}

// binaryPackage matches libraries that would use objectid.ID's binary and SQL methods.
// It may match too much, since what they are given is listed.
var binaryPackage = regexp.MustCompile(`^(encoding/gob|net/rpc|database/sql)$|msgpack|cbor|redis|/cache|ugorji|sessions|securecookie|gorm|pgx|sqlx|/bun(/|$)`)

var majorVersion = regexp.MustCompile(`[/.]v\d+\b`)

// unversionedPath returns the import path of fn's package, less any version.
func unversionedPath(fn *types.Func) string {
	return majorVersion.ReplaceAllString(gotype.PathOf(fn), "")
}

// holds reports whether an unversioned path is that of one of l's packages.
func (l library) holds(path string) bool {
	return slices.ContainsFunc(strings.Fields(l.paths), func(root string) bool { return gotype.Within(path, root) })
}

// find returns the first of the libraries that has fn.
func find(libraries []library, fn *types.Func) *library {
	path := unversionedPath(fn)
	for i, l := range libraries {
		if l.holds(path) && l.names.MatchString(fn.Name()) {
			return &libraries[i]
		}
	}
	return nil
}

// riskOfCall returns the risk to the arguments of the call at c, whose fn is a library's.
func (w walker) riskOfCall(c inspector.Cursor, fn *types.Func) risk {
	path, known := gotype.PathOf(fn), find(knownLibraries, fn)
	_, compares := w.compared(c)
	switch {
	case gotype.IsObject(fn, gotype.Root, "As", "MustFrom"): // An earlier run wrote it for an assertion, so it is judged as one.
		return tested
	case gotype.InDriver(path), gotype.Within(path, gotype.Root), find(loggers, fn) != nil:
		return harmless
	case renders(fn):
		return rendered
	case w.libraries[path]:
		return inspected
	case compares:
		return tested
	case path == "reflect":
		return reflected
	case known != nil && known.risk == printed && check.IsSprint(fn) && w.isLogged(c):
		return harmless
	case known != nil:
		return known.risk
	case binaryPackage.MatchString(path):
		return encoded
	case isStandard(path):
		return lost
	}
	return inspected
}

// renders reports whether fn gives values to a template.
func renders(fn *types.Func) bool {
	known := find(knownLibraries, fn)
	return known != nil && known.risk == rendered
}

// compared is check.Compared, but for a call with options of go-cmp, which may name a type inside the values.
func (w walker) compared(c inspector.Cursor) (check.Comparison, bool) {
	found, ok := check.Compared(w.info, c)
	isOption := func(t types.Type) bool { path, _ := gotype.NameOf(t); return path == check.GoCmp }
	hasOption := func(arg ast.Expr) bool { return spellsOut(w.typeOf(arg), isOption) }
	return found, ok && !slices.ContainsFunc(c.Node().(*ast.CallExpr).Args, hasOption)
}

// isOpen reports whether a library's generic function or type has an interface among what
// it takes or gives. If not, it has nothing to compare its type arguments with:
//
//	slices.Contains(ids, id)            // closed
//	lo.FromAnySlice[bson.ObjectID](all) // open
func isOpen(generic types.Type) bool {
	members := []types.Type{generic}
	if named, ok := generic.(*types.Named); ok {
		for method := range named.Methods() {
			if method.Exported() {
				members = append(members, method.Type())
			}
		}
	}
	isInterface := func(t types.Type) bool { return gotype.IsInterface(t) && !gotype.IsError(t) }
	return slices.ContainsFunc(members, func(member types.Type) bool {
		return spellsOut(member, func(t types.Type) bool { return mayHold(t, isInterface) })
	})
}

// findLibraries records the dependencies that name the driver's type, or import one that
// does. Such a library, as an ODM is, may look for that type in whatever it is given.
// It fails if the user has accepted a library that the module does not use.
func (m *migration) findLibraries() error {
	unused := slices.Clone(m.accepted)
	packages.Visit(m.units, nil, func(pkg *packages.Package) {
		unused = slices.DeleteFunc(unused, func(root string) bool { return gotype.Within(pkg.PkgPath, root) })
		if m.isOwn(pkg) || gotype.InDriver(pkg.PkgPath) || gotype.Within(pkg.PkgPath, gotype.Root) {
			return
		}
		var knows bool
		for _, imported := range pkg.Imports {
			knows = knows || m.libraries[imported.PkgPath]
		}
		for _, file := range pkg.Syntax {
			ast.Inspect(file, func(n ast.Node) bool {
				name, _ := n.(*ast.Ident)
				knows = knows || strings.Contains(driverName(pkg.TypesInfo.Uses[name]), "ObjectID")
				_, isFields := n.(*ast.StructType) // A package of models only declares them.
				return !isFields
			})
		}
		m.libraries[pkg.PkgPath] = knows
	})
	if len(unused) > 0 {
		return fmt.Errorf("-accept %q: the module imports no such package; give one import path for each -accept", unused[0])
	}
	return nil
}

// isLogged reports whether the text at c is known to go only into logs, errors and the messages of failed tests.
func (w walker) isLogged(c inspector.Cursor) bool {
	return check.IsLogged(w.info, c, func(fn *types.Func) bool { return find(loggers, fn) != nil })
}

func isStruct(t types.Type) bool {
	_, ok := core(gotype.Deref(t)).(*types.Struct)
	return ok
}

func isStandard(path string) bool {
	first, _, _ := strings.Cut(path, "/")
	return !strings.Contains(first, ".")
}
