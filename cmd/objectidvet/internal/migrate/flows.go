package migrate

import (
	"go/ast"
	"go/token"
	"go/types"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/inspector"
	"golang.org/x/tools/go/types/typeutil"

	"github.com/objectid/objectid/cmd/objectidvet/internal/check"
)

// A crossing is an ID, or a pointer to one, on its way from one site's type to
// another's. It needs a conversion if only one of them moves.
type crossing struct {
	expr     ast.Expr
	file     *file
	from, to *site
	typ      types.Type // of expr
}

// A target is where a value goes.
type target struct {
	typ       types.Type
	object    types.Object // the variable, parameter or field, if it is one
	container types.Type   // the map, slice or struct that holds it, if there is one
}

// A walker looks at a file with the types of one unit.
type walker struct {
	*migration
	file *file
	info *types.Info
}

func (w walker) typeOf(e ast.Expr) types.Type {
	if t := w.info.TypeOf(e); t != nil {
		return t
	}
	return types.Typ[types.Invalid]
}

// objectOf returns what an identifier or a selector refers to, or nil.
func (w walker) objectOf(e ast.Expr) types.Object {
	switch e := ast.Unparen(e).(type) {
	case *ast.Ident:
		return w.info.ObjectOf(e)
	case *ast.SelectorExpr:
		return w.info.ObjectOf(e.Sel)
	}
	return nil
}

// followValues records every place in u where two types have to agree.
func (m *migration) followValues(u *unit) {
	m.tieInstances(u)
	for _, f := range u.files {
		w := walker{m, f, u.info}
		for c := range f.root.Preorder() {
			w.follow(c)
			w.followRuntimeTests(c)
		}
	}
}

func (w walker) follow(c inspector.Cursor) {
	switch n := c.Node().(type) {
	case *ast.AssignStmt:
		w.passAll(n.Rhs, w.targets(n.Lhs...))
	case *ast.ValueSpec:
		var names []ast.Expr
		for _, name := range n.Names {
			names = append(names, name)
		}
		w.passAll(n.Values, w.targets(names...))
	case *ast.ReturnStmt:
		w.passAll(n.Results, w.results(c))
	case *ast.CallExpr:
		w.followCall(c, n)
	case *ast.CompositeLit:
		w.followLiteral(n)
	case *ast.SendStmt:
		if ch, ok := core(w.typeOf(n.Chan)).(*types.Chan); ok {
			w.pass(n.Value, target{typ: ch.Elem()})
		}
	case *ast.IndexExpr:
		if m, ok := core(w.typeOf(n.X)).(*types.Map); ok && !w.info.Types[n.X].IsType() {
			w.pass(n.Index, target{typ: m.Key()})
		}
	case *ast.BinaryExpr:
		if n.Op == token.EQL || n.Op == token.NEQ {
			w.compare(n.X, n.Y)
		}
	case *ast.SwitchStmt:
		for _, e := range check.CaseValues(n.Body) {
			if n.Tag != nil {
				w.compare(n.Tag, e)
			}
		}
	case *ast.RangeStmt:
		w.followRange(n)
	case *ast.TypeSwitchStmt:
		w.followTypeSwitch(n)
	case *ast.TypeAssertExpr:
		if n.Type != nil && !isDriverID(deref(w.typeOf(n.Type))) {
			w.tieAssignable(w.typeOf(n.Type), w.typeOf(n.X), n.Pos())
		}
	case *ast.SelectorExpr:
		if t := w.typeOf(n.X); n.Sel.Name == "MarshalJSON" && isDriverID(deref(t)) {
			w.toDriver(n.X)
		}
	case *ast.StructType:
		for _, field := range n.Fields.List {
			if t := w.typeOf(field.Type); field.Names == nil && isDriverID(deref(t)) {
				w.pin(t, field.Pos()) // It is embedded through an alias.
			}
		}
	}
}

func (w walker) targets(exprs ...ast.Expr) (list []target) {
	for _, e := range exprs {
		to := target{typ: w.typeOf(e), object: w.objectOf(e)}
		if index, ok := ast.Unparen(e).(*ast.IndexExpr); ok {
			to.container = w.typeOf(index.X)
		}
		list = append(list, to)
	}
	return list
}

// results returns the results of the function around c.
func (w walker) results(c inspector.Cursor) (list []target) {
	for fn := range c.Enclosing((*ast.FuncDecl)(nil), (*ast.FuncLit)(nil)) {
		name, ok := fn.Node().(ast.Expr)
		if !ok {
			name = fn.Node().(*ast.FuncDecl).Name
		}
		if sig, ok := w.typeOf(name).(*types.Signature); ok {
			for v := range sig.Results().Variables() {
				list = append(list, target{typ: v.Type(), object: w.objectOf(name)})
			}
		}
		break
	}
	return list
}

// convertible reports whether from and to are both IDs, or both pointers to one.
func convertible(from, to types.Type) bool {
	return isDriverID(deref(from)) && types.Identical(from, to)
}

// pass records that the value of e goes to a target.
func (w walker) pass(e ast.Expr, to target) {
	switch from := w.typeOf(e); {
	case convertible(from, to.typ):
		w.cross(e, from, w.siteOf(deref(to.typ)))
	case !isInterface(to.typ):
		w.tieAssignable(from, to.typ, e.Pos())
		w.rebox(e, to.typ)
	case isDriverID(deref(from)) && (needsDriverMethod(from, to.typ) || w.expectsDriver(to.object)):
		w.toDriver(e)
	default:
		w.tieAssignable(from, to.typ, e.Pos())
		w.box(e, to)
	}
}

// rebox records that a container of interfaces goes on under another type, as
// when a bson.M is used as a map[string]any.
func (w walker) rebox(e ast.Expr, to types.Type) {
	if from := w.typeOf(e); !types.Identical(from, to) && mayHold(from, isAny) {
		w.box(e, target{typ: to, container: to})
	}
}

// toDriver records that e, an ID or a pointer to one, is wanted as the driver's type.
func (w walker) toDriver(e ast.Expr) {
	if w.info.Types[e].IsType() {
		w.pin(w.typeOf(e), e.Pos())
	} else {
		w.cross(e, w.typeOf(e), nil)
	}
}

func (w walker) cross(e ast.Expr, typ types.Type, to *site) {
	from, pos := w.siteOf(deref(typ)), e.Pos()
	lit, _ := e.(*ast.CompositeLit)
	if !w.file.editable || lit != nil && lit.Type == nil {
		tieSites(from, to, pos)
		return
	}
	if known := w.crossed[e]; known != nil { // One edit has to suit every build.
		tieSites(known.from, from, pos)
		tieSites(known.to, to, pos)
		return
	}
	w.crossed[e] = &crossing{e, w.file, from, to, typ}
	w.crossings = append(w.crossings, w.crossed[e])
}

// expectsDriver reports whether obj, which has an interface type, belongs to
// code that is not rewritten and that may look for the driver's type in it.
func (m *migration) expectsDriver(obj types.Object) bool {
	if obj == nil || obj.Pkg() == nil || within(obj.Pkg().Path(), objectidPath) && m.fileAt(obj.Pos()) == nil {
		return false
	}
	if within(obj.Pkg().Path(), driverPath) {
		return isResultID(obj)
	}
	if f := m.fileAt(obj.Pos()); f != nil {
		return !f.editable && f.namesDriverType()
	}
	return m.knowsDriverType(obj)
}

func (f *file) namesDriverType() bool {
	return (f.importOf(primitivePath) != nil || f.importOf(bsonV2Path) != nil) && strings.Contains(string(f.src), "ObjectID")
}

// isResultID reports whether obj is a field in which the driver returns an _id.
func isResultID(obj types.Object) bool {
	return isObject(obj, driverPath+"/mongo", "InsertedID", "UpsertedID") ||
		isObject(obj, driverV2Path+"/mongo", "InsertedID", "UpsertedID")
}

// passAll is pass for a list of values, or for one expression with several.
func (w walker) passAll(values []ast.Expr, to []target) {
	if len(values) == len(to) {
		for i, e := range values {
			w.pass(e, to[i])
		}
		return
	}
	if len(values) != 1 {
		return
	}
	// There is no place for a conversion, so the types are tied.
	e, results := values[0], parts(w.typeOf(values[0]))
	for i, from := range results[:min(len(results), len(to))] {
		if w.tieAssignable(from, to[i].typ, e.Pos()); isInterface(to[i].typ) && mayHold(from, isAny) {
			w.box(e, to[i])
		} else if isInterface(to[i].typ) {
			w.pin(from, e.Pos())
		}
	}
}

func (w walker) followCall(c inspector.Cursor, call *ast.CallExpr) {
	if w.info.Types[call.Fun].IsType() {
		w.followConversion(call.Args[0], w.typeOf(call.Fun))
		return
	}
	sig, ok := core(w.typeOf(call.Fun)).(*types.Signature)
	if !ok {
		return
	}
	if builtin, ok := w.objectOf(call.Fun).(*types.Builtin); ok && builtin.Name() != "append" && builtin.Name() != "delete" {
		if builtin.Name() == "copy" {
			w.tie(core(w.typeOf(call.Args[0])), core(w.typeOf(call.Args[1])), call.Pos())
		}
		return
	}
	if found, ok := w.compared(c); ok {
		w.compare(found.X, found.Y)
	}
	if generic := w.closedGeneric(call); generic != nil {
		w.followClosedGeneric(call, generic)
		return
	}
	n := len(call.Args)
	if n == 1 {
		if tuple, ok := w.typeOf(call.Args[0]).(*types.Tuple); ok {
			n = tuple.Len()
		}
	}
	var to []target
	for i := range n {
		if sig.Params().Len() > 0 {
			to = append(to, w.parameter(call, sig, i))
		}
	}
	if w.setsUpGeneratedMock(call) {
		w.passToMock(call)
	}
	w.passAll(call.Args, to)
}

// parameter returns the target of a call's argument number i.
func (w walker) parameter(call *ast.CallExpr, sig *types.Signature, i int) target {
	last := sig.Params().Len() - 1
	param := sig.Params().At(min(i, last))
	to := target{typ: param.Type(), object: param}
	if list, ok := core(param.Type()).(*types.Slice); ok && sig.Variadic() && i >= last && !call.Ellipsis.IsValid() {
		to.typ = list.Elem()
		if _, ok := w.objectOf(call.Fun).(*types.Builtin); ok {
			to.container = w.typeOf(call)
		}
	}
	return to
}

// mockPackage matches the import paths of the libraries behind generated mocks.
var mockPackage = regexp.MustCompile(`/(testify/mock|gomock)$`)

// setsUpGeneratedMock reports whether call gives arguments or results to a mock
// that is not rewritten, as in mock.On("Find", id).Return(id).
func (w walker) setsUpGeneratedMock(call *ast.CallExpr) bool {
	if fn := typeutil.Callee(w.info, call); fn == nil || fn.Pkg() == nil || !mockPackage.MatchString(fn.Pkg().Path()) {
		return false
	}
	for e := call.Fun; ; {
		if named, ok := types.Unalias(deref(w.typeOf(e))).(*types.Named); ok && w.expectsDriver(named.Obj()) {
			return true
		}
		switch outer := ast.Unparen(e).(type) {
		case *ast.SelectorExpr:
			e = outer.X
		case *ast.CallExpr:
			e = outer.Fun
		default:
			return false
		}
	}
}

func (w walker) passToMock(call *ast.CallExpr) {
	for _, arg := range call.Args {
		if t := w.typeOf(arg); isDriverID(deref(t)) {
			w.toDriver(arg)
		} else {
			w.pin(t, arg.Pos())
		}
	}
}

func (w walker) followConversion(e ast.Expr, to types.Type) {
	switch from := w.typeOf(e); {
	case isInterface(to):
		w.pass(e, target{typ: to})
	case !isDriverID(deref(from)) && !isDriverID(deref(to)):
		w.tie(core(deref(from)), core(deref(to)), e.Pos())
		w.rebox(e, to)
	}
}

func (w walker) followLiteral(lit *ast.CompositeLit) {
	typ := deref(w.typeOf(lit))
	for i, value := range lit.Elts {
		var key ast.Expr
		if pair, ok := value.(*ast.KeyValueExpr); ok {
			key, value = pair.Key, pair.Value
		}
		switch t := core(typ).(type) {
		case *types.Struct:
			field := types.Object(t.Field(min(i, t.NumFields()-1)))
			if key != nil {
				field = w.objectOf(key)
			}
			if field != nil {
				w.pass(value, target{field.Type(), field, typ})
			}
		case *types.Map:
			w.pass(key, target{typ: t.Key(), container: typ})
			w.pass(value, target{typ: t.Elem(), container: typ})
		case interface{ Elem() types.Type }:
			w.pass(value, target{typ: t.Elem(), container: typ})
		}
	}
}

// followTypeSwitch records that a switch looks for the driver's type.
func (w walker) followTypeSwitch(n *ast.TypeSwitchStmt) {
	cases := check.CaseValues(n.Body)
	if !slices.ContainsFunc(cases, func(e ast.Expr) bool { return isDriverID(w.typeOf(e)) && w.siteOf(w.typeOf(e)) == nil }) {
		return
	}
	subject := check.SwitchSubject(n)
	if w.inspect(subject); w.callsReflect(subject, "Interface") {
		w.keepFields(subject)
	}
}

// followRange passes the elements to a range statement's variables. They need a
// tie only if it assigns them without declaring them.
func (w walker) followRange(n *ast.RangeStmt) {
	if n.Value != nil && isAny(w.typeOf(n.Value)) {
		w.box(n.X, w.targets(n.Value)[0])
	}
	if n.Tok != token.ASSIGN {
		return
	}
	var elems []types.Type
	switch t := core(deref(w.typeOf(n.X))).(type) {
	case *types.Map, *types.Chan:
		elems = parts(t)
	case *types.Signature:
		if yield, ok := core(t.Params().At(0).Type()).(*types.Signature); ok {
			elems = parts(yield.Params())
		}
	case interface{ Elem() types.Type }:
		elems = []types.Type{types.Typ[types.Int], t.Elem()}
	}
	for i, e := range []ast.Expr{n.Key, n.Value} {
		if e != nil && i < len(elems) {
			w.tieAssignable(elems[i], w.typeOf(e), e.Pos())
		}
	}
}

// compare records that x and y are compared, or that y is looked for in x.
func (w walker) compare(x, y ast.Expr) {
	if mayHold(w.typeOf(x), isAny) && mayHold(w.typeOf(y), isAny) {
		w.inspect(x)
		w.inspect(y)
	}
	switch tx, ty := w.typeOf(x), w.typeOf(y); {
	case isDriverID(tx) && isResultID(w.objectOf(y)):
		w.toDriver(x)
	case isDriverID(ty) && isResultID(w.objectOf(x)):
		w.toDriver(y)
	case isInterface(tx) || isInterface(ty):
		w.tieMethods(tx, ty, x.Pos())
	case convertible(ty, tx) && w.isZeroID(x):
		w.pass(x, target{typ: ty})
	case convertible(ty, tx):
		w.pass(y, target{typ: tx})
	case types.AssignableTo(ty, tx):
		w.tieAssignable(ty, tx, y.Pos())
	default:
		if elems := parts(core(tx)); len(elems) > 0 && types.Identical(elems[0], ty) {
			w.pass(y, target{typ: elems[0]})
		}
	}
}

// tieMethods ties whichever of a and b implements the other to it.
func (g *graph) tieMethods(a, b types.Type, pos token.Pos) {
	if types.AssignableTo(b, a) {
		a, b = b, a
	}
	if types.AssignableTo(a, b) {
		g.tieAssignable(a, b, pos)
	}
}

// compared returns the comparison that the call at c makes by reflection, if it makes one.
// A generic function's arguments have their types tied as any others are.
func (w walker) compared(c inspector.Cursor) (check.Comparison, bool) {
	found, ok := check.Compared(w.info, c)
	return found, ok && (found.Func.Signature().TypeParams() == nil || mayHold(w.typeOf(found.X), isAny))
}

// isZeroID reports whether e is the driver's NilObjectID, or an empty literal of its type.
func (w walker) isZeroID(e ast.Expr) bool {
	lit, ok := ast.Unparen(e).(*ast.CompositeLit)
	return ok && lit.Elts == nil && isDriverID(w.typeOf(e)) || strings.HasPrefix(driverName(w.objectOf(e)), "NilObjectID")
}

func isAny(t types.Type) bool { return isInterface(t) && t.Underlying().(*types.Interface).Empty() }
