package migrate

import (
	"go/ast"
	"go/token"
	"go/types"
	"regexp"
	"slices"

	"golang.org/x/tools/go/ast/inspector"
	"golang.org/x/tools/go/types/typeutil"

	"github.com/objectid/objectid/cmd/objectidvet/internal/check"
)

// A reviewer lists the lines whose behaviour may change with the type, and that a person
// has to judge. What only changes the wording of a log is left to the closing notice.
type reviewer struct{ walker }

func (m *migration) review() {
	for _, f := range m.sources() {
		if f.editable { // What other files use has kept its type.
			for c := range f.root.Preorder() {
				reviewer{walker{m, f, f.info}}.visit(c)
			}
		}
	}
	for _, b := range m.boxes {
		if c, ok := b.file.root.FindNode(b.expr); ok && m.isMoved(deref(b.typeOf(b.expr))) && hasMethod(b.to.typ, "String") && !b.isLogged(c) {
			m.note(b.expr.Pos(), printsDifferently)
		}
	}
}

const (
	printsDifferently = `an ID prints here as bare hex, not as ObjectID("…"); check whatever reads this text`
	mayDiffer         = "this may compare an objectid.ID with the driver's ObjectID, which is what the driver decodes into " +
		"an interface, and the two are never equal; pass that value through objectid.As"
)

var (
	// typeName matches the name of the driver's type, as %T and mocks spell it.
	typeName = regexp.MustCompile(`\b(primitive|bson)\.ObjectID\b`)
	// oldText matches the driver's printed form of an ID, and pieces of its errors.
	oldText = regexp.MustCompile(`ObjectID\\*\(|not a valid ObjectID|into an ObjectID|JSON ObjectID|encoding/hex: `)
)

func (r reviewer) visit(c inspector.Cursor) {
	switch n := c.Node().(type) {
	case *ast.SelectorExpr:
		if n.Sel.Name == "String" && r.isMoved(deref(r.typeOf(n.X))) && !r.isLogged(c) {
			r.note(n.Sel.Pos(), `String gives the bare hex, not ObjectID("…"); check whatever reads this text`)
		}
	case *ast.BasicLit:
		if r.moved && !r.file.replaced(n.Pos()) && (oldText.MatchString(n.Value) || typeName.MatchString(n.Value)) {
			r.note(n.Pos(), "this text looks like the driver's name, printed form or error for an ID, and objectid.ID has others")
		}
	case *ast.TypeAssertExpr:
		if n.Type != nil && !r.file.replaced(n.Type.Pos()) {
			r.visitTypeTest(n.X, n.Type, "assertion")
		}
	case *ast.TypeSwitchStmt:
		r.visitTypeSwitch(n)
	case *ast.BinaryExpr:
		if (n.Op == token.EQL || n.Op == token.NEQ) && !r.file.replaced(n.OpPos) && r.mayMeet(n.X, n.Y) {
			r.note(n.Pos(), mayDiffer)
		}
	case *ast.SwitchStmt:
		for _, e := range check.CaseValues(n.Body) {
			if n.Tag != nil && r.mayMeet(n.Tag, e) {
				r.note(e.Pos(), mayDiffer)
			}
		}
	case *ast.IndexExpr:
		r.visitKey(n.X, n.Index)
	case *ast.CompositeLit:
		for _, e := range n.Elts {
			if pair, ok := e.(*ast.KeyValueExpr); ok {
				r.visitKey(n, pair.Key)
			}
		}
	case *ast.CallExpr:
		r.visitCall(c, n)
	case *ast.Ident:
		r.visitInstance(n)
	}
}

// visitInstance looks for an ID as the type argument of generic code that is
// given interfaces, since it may assert them to that type.
func (r reviewer) visitInstance(id *ast.Ident) {
	inst, ok := r.info.Instances[id]
	if !ok || !slices.ContainsFunc(slices.Collect(inst.TypeArgs.Types()), r.isMoved) {
		return
	}
	generic := r.info.Uses[id].Type()
	takesAny := func(t types.Type) bool {
		sig, ok := t.(*types.Signature)
		return ok && mayHold(sig.Params(), isAny) && spellsOut(sig.Results(), isTypeParam)
	}
	suspect := takesAny(generic)
	if named, ok := generic.(*types.Named); ok {
		for method := range named.Methods() {
			suspect = suspect || takesAny(method.Type())
		}
	}
	if suspect {
		r.note(id.Pos(), "if %s asserts a value to its type parameter, objectid.ID will not match the ObjectID that the driver "+
			"decodes; use objectid.As", id.Name)
	}
}

func (r reviewer) visitKey(container, key ast.Expr) {
	if m, ok := core(r.typeOf(container)).(*types.Map); ok && isInterface(m.Key()) && r.carriesID(key) {
		r.note(key.Pos(), "as the key of this map, an objectid.ID differs from the ObjectID that the driver decodes; "+
			"use objectid.ID as the key type")
	}
}

func (r reviewer) visitTypeSwitch(n *ast.TypeSwitchStmt) {
	cases := check.CaseValues(n.Body)
	if !slices.ContainsFunc(cases, func(e ast.Expr) bool { return isOurID(r.typeOf(e)) }) {
		for _, e := range cases {
			r.visitTypeTest(check.SwitchSubject(n), e, "case of a type switch")
		}
	}
}

// visitTypeTest looks at the type e for which an assertion or a type switch tests subject.
func (r reviewer) visitTypeTest(subject, e ast.Expr, what string) {
	t := r.typeOf(e)
	_, isStruct := deref(t).(*types.Struct) // whose values the program made with the same types
	switch {
	case r.isMoved(t):
		r.note(e.Pos(), "this %s matches objectid.ID, and not the ObjectID that the driver decodes; use objectid.As", what)
	case spellsOut(t, r.isMoved):
		r.note(e.Pos(), "this %s matches only a value made with objectid.ID; check that none comes from code that was not rewritten", what)
	case spellsOut(t, isDriverID) && !isStruct && !r.isDecoded(subject) && !r.callsReflect(subject, "Interface"):
		r.note(e.Pos(), "this %s matches the driver's type, and not objectid.ID; if it may be given either, use objectid.As", what)
	case hasMethod(t, "MarshalJSON") && r.moved:
		r.note(e.Pos(), "this %s does not match objectid.ID, which has MarshalText in place of MarshalJSON", what)
	}
}

// isDecoded reports whether e is plainly a value of the driver's: an ID in a result, or
// an element of a container. IDs that the program puts in a container are converted back.
func (w walker) isDecoded(e ast.Expr) bool {
	_, isElement := ast.Unparen(e).(*ast.IndexExpr)
	return isElement || isResultID(w.objectOf(e))
}

var (
	// loggerName matches the names of functions that write a log or make an error.
	loggerName = regexp.MustCompile(`^(?i:print|log|debug|info|warn|error|fatal|panic|trace|msg|wrap)`)
	// loggerPackage matches the import paths of the libraries that do nothing else.
	loggerPackage = regexp.MustCompile(`(^|/)([gks]?log|logr|logrus|zerolog|zap|spew|errors)(/|$)`)
	// printerPackage matches those that make text for the program's own use.
	printerPackage = regexp.MustCompile(`^fmt$|/template$|/cast$`)
	// testPackage matches the testing packages, whose output only a person reads.
	testPackage = regexp.MustCompile(`^testing$|/testify/`)
	// encoderPackage matches the libraries that would use objectid.ID's binary and SQL
	// methods, which the driver's type lacks.
	encoderPackage = regexp.MustCompile(`^(encoding/gob|net/rpc|database/sql)$|msgpack|cbor|redis|/cache|ugorji|sessions|securecookie|gorm|pgx|sqlx|/bun(/|$)`)
)

func (r reviewer) visitCall(c inspector.Cursor, call *ast.CallExpr) {
	if found, ok := r.compared(c); ok {
		if name := r.testifyEquality(call); !found.Converts && (name == nil || !r.file.replaced(name.Pos())) && r.mayMeet(found.X, found.Y) {
			r.note(call.Pos(), mayDiffer)
		}
		return
	}
	fn := typeutil.Callee(r.info, call)
	sig, ok := core(r.typeOf(call.Fun)).(*types.Signature)
	if fn == nil || !ok || sig.Params().Len() == 0 {
		return
	}
	if fn.Pkg() == nil {
		if fn.Name() == "delete" && len(call.Args) == 2 {
			r.visitKey(call.Args[0], call.Args[1])
		}
		return
	}
	for i, arg := range call.Args {
		switch path := fn.Pkg().Path(); {
		case r.fileAt(fn.Pos()) != nil || !isAny(r.parameter(call, sig, i).typ):
		case encoderPackage.MatchString(path) && r.mayGetID(arg):
			r.note(arg.Pos(), "package %s may encode objectid.ID in another way than the driver's type; "+
				"check that stored data, and other programs, can still be read", fn.Pkg().Name())
		case printerPackage.MatchString(path) && !r.isLogged(c) && r.mayGetID(arg):
			r.note(arg.Pos(), printsDifferently)
		}
	}
}

// isLogged reports whether the expression at c is, or is part of, a call that writes a
// log or makes an error.
func (w walker) isLogged(c inspector.Cursor) bool {
	for outer := range c.Enclosing((*ast.CallExpr)(nil), (*ast.BlockStmt)(nil)) {
		call, ok := outer.Node().(*ast.CallExpr)
		if !ok {
			break
		}
		fn := typeutil.Callee(w.info, call)
		if fn != nil && (loggerName.MatchString(fn.Name()) || fn.Pkg() != nil && loggerPackage.MatchString(fn.Pkg().Path())) {
			return true
		}
	}
	return false
}

// mayMeet reports whether comparing x and y sets an ID that moves against an interface,
// which may hold the driver's type. An ID that is already inside an interface has been
// converted back, and a struct that holds one is never decoded into an interface.
func (r reviewer) mayMeet(x, y ast.Expr) bool {
	meets := func(id, other ast.Expr) bool {
		return r.isMoved(deref(r.typeOf(id))) && !r.convertedBack(id) && mayHold(r.typeOf(other), isAny)
	}
	return meets(x, y) || meets(y, x)
}
