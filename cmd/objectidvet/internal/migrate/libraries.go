package migrate

import (
	"go/ast"
	"go/types"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"
	"golang.org/x/tools/go/packages"

	"github.com/objectid/objectid/cmd/objectidvet/internal/check"
	"github.com/objectid/objectid/cmd/objectidvet/internal/gotype"
)

// This file says what another module's code may do with an ID. Nothing is harmless unless
// it is named here, or its signature shows it to be.

var (
	// loggerPackage matches the import paths of libraries that only write logs or make errors,
	// and loggerName the names of such functions elsewhere.
	loggerPackage = regexp.MustCompile(`(^|/)([gks]?log|logr|logrus|zerolog|zap|spew|errors)(/|$)`)
	loggerName    = regexp.MustCompile(`^(?i:print|log|debug|info|warn|error|fatal|panic|trace|msg|wrap|fail$)`)
	messageName   = regexp.MustCompile(`^(msgAndArgs|optionalDescription)$`) // testify's and Gomega's

	// printerPackage matches the libraries that make text for the program's own use.
	printerPackage = regexp.MustCompile(`^fmt$|/template$|/cast$`)

	// codecName matches functions such as json.Marshal and gin's ShouldBind, which treat both
	// types alike. binaryPackage matches the libraries whose functions do not, since they would
	// use objectid.ID's binary and SQL methods.
	codecName     = regexp.MustCompile(`JSON|Json|XML|YAML|HTML|Render|^(Unm|M)arshal|^(En|De)code|^(Must|Should)?Bind|Parser$`)
	binaryPackage = regexp.MustCompile(`^(encoding/gob|net/rpc|database/sql)$|msgpack|cbor|redis|/cache|ugorji|sessions|securecookie|gorm|pgx|sqlx|/bun(/|$)`)

	// assertPackage matches those that only judge what they are given, as assert.NotEmpty does.
	assertPackage = regexp.MustCompile(`/testify/(assert|require|suite)$`)

	// keeperPackage matches those that keep, compare or copy a struct without minding its IDs' type.
	keeperPackage = regexp.MustCompile(`testify|gomock|gomega|ginkgo|goconvey|go-cmp|/copier$`)
)

func isLogger(fn *types.Func) bool {
	return loggerPackage.MatchString(gotype.PathOf(fn)) || fn.Signature().Variadic() && loggerName.MatchString(fn.Name())
}

// riskOfCall returns the risk to the arguments of the call at c, whose fn is a library's.
func (w walker) riskOfCall(c inspector.Cursor, fn *types.Func) risk {
	path, alone := gotype.PathOf(fn), w.takesOneValue(c.Node().(*ast.CallExpr), fn)
	_, compares := check.Compared(w.info, c)
	switch {
	case gotype.InDriver(path), gotype.Within(path, gotype.Root):
		return harmless
	case w.libraries[path]:
		return pried
	case compares:
		return tested
	case path == "reflect":
		return reflected
	case isLogger(fn), printerPackage.MatchString(path) && w.isLogged(c):
		return harmless
	case printerPackage.MatchString(path):
		return printed
	case binaryPackage.MatchString(path):
		return encoded
	case alone && (codecName.MatchString(fn.Name()) || assertPackage.MatchString(path)):
		return harmless
	case keeperPackage.MatchString(path), !w.reflects[path], alone && !w.givesBack(c, fn):
		return lost
	}
	return pried
}

// takesOneValue reports whether at most one of call's arguments may bring an ID in an
// interface. With two, fn may compare their parts or copy from one to the other:
//
//	mapstructure.Decode(order, &doc)
func (w walker) takesOneValue(call *ast.CallExpr, fn *types.Func) bool {
	n := 0
	for i, arg := range call.Args {
		if spellsOut(core(w.parameter(call, fn.Signature(), i)), gotype.IsAny) && w.mayBeID(arg) {
			n++
		}
	}
	return n <= 1
}

// givesBack reports whether the call at c takes a value of any type, and may give back its parts:
//
//	structs.Map(order)["ID"]     // does
//	deepcopy.Copy(order).(Order) // does not
func (w walker) givesBack(c inspector.Cursor, fn *types.Func) bool {
	if assertion, ok := c.Parent().Node().(*ast.TypeAssertExpr); ok && isStruct(w.typeOf(assertion)) {
		return false
	}
	sig := fn.Signature()
	return spellsOut(sig.Params(), gotype.IsAny) && slices.ContainsFunc(parts(sig.Results()), func(t types.Type) bool {
		_, isBasic := core(t).(*types.Basic)
		isChained := sig.Recv() != nil && types.Identical(t, sig.Recv().Type())
		return !isBasic && !isChained && !gotype.IsError(t)
	})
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
// It also records those that use reflection, without which no other can look into a value.
func (m *migration) findLibraries() {
	packages.Visit(m.units, nil, func(pkg *packages.Package) {
		if m.isOwn(pkg) || gotype.InDriver(pkg.PkgPath) || gotype.Within(pkg.PkgPath, gotype.Root) {
			return
		}
		var knows, reflects bool
		for path, imported := range pkg.Imports {
			knows = knows || m.libraries[imported.PkgPath]
			reflects = reflects || path == "reflect" || m.reflects[imported.PkgPath]
		}
		for _, file := range pkg.Syntax {
			ast.Inspect(file, func(n ast.Node) bool {
				name, _ := n.(*ast.Ident)
				knows = knows || strings.Contains(driverName(pkg.TypesInfo.Uses[name]), "ObjectID")
				_, isFields := n.(*ast.StructType) // A package of models only declares them.
				return !isFields
			})
		}
		m.libraries[pkg.PkgPath], m.reflects[pkg.PkgPath] = knows, reflects && !isStandard(pkg.PkgPath)
	})
}

// isLogged reports whether the expression at c is part of a log, an error or a failed test's message.
func (w walker) isLogged(c inspector.Cursor) bool {
	for ; role(c) != edge.BlockStmt_List && role(c) != edge.File_Decls; c = c.Parent() {
		fn := gotype.Callee(w.info, c.Parent().Node())
		if fn == nil {
			continue
		}
		last := fn.Signature().Params().Len() - 1
		isMessage := last >= 0 && c.ParentEdgeIndex() >= last && messageName.MatchString(fn.Signature().Params().At(last).Name())
		if isMessage || isLogger(fn) || loggerName.MatchString(fn.Name()) {
			return true
		}
	}
	return false
}

func isStruct(t types.Type) bool {
	_, ok := core(gotype.Deref(t)).(*types.Struct)
	return ok
}

func isStandard(path string) bool {
	first, _, _ := strings.Cut(path, "/")
	return !strings.Contains(first, ".")
}
