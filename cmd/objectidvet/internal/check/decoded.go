package check

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/objectid/objectid/cmd/objectidvet/internal/gotype"
)

var decodedCheck = &analysis.Analyzer{
	Name: "decoded",
	Doc: `report code that expects an objectid.ID where the driver decoded its own type

Where a driver decodes an ObjectId into an interface, as it does for InsertedID,
UpsertedID, Distinct and the values of a bson.M, it gives its own ObjectID. An
assertion to our type fails, a case for it is never taken, and a comparison with
it is never equal:

	id := result.InsertedID.(objectid.ID)

Convert the value with objectid.As or objectid.MustFrom:

	id := objectid.MustFrom(result.InsertedID)`,
	Requires:  []*analysis.Analyzer{linksAnalyzer, flowAnalyzer},
	FactTypes: []analysis.Fact{new(expectations)},
	Run:       checkDecoded,
}

// expectations are the parts of its parameters that a function asserts to be our IDs.
type expectations struct{ Parts []paramPart }

type paramPart struct {
	Index int
	Path  path
}

func (*expectations) AFact() {}

type decodedChecker struct {
	*flow
	pass    *analysis.Pass
	expects map[*types.Func][]paramPart
}

func checkDecoded(pass *analysis.Pass) (any, error) {
	d := decodedChecker{pass.ResultOf[flowAnalyzer].(*flow), pass, map[*types.Func][]paramPart{}}
	if pass.ResultOf[linksAnalyzer].(importLinks).all()&linksObjectID == 0 || d.mapsObjectIDs() {
		return nil, nil
	}
	for c := range d.root.Preorder() {
		switch n := c.Node().(type) {
		case *ast.TypeAssertExpr:
			d.assertion(c, n)
		case *ast.TypeSwitchStmt:
			d.typeSwitch(c, n)
		case *ast.BinaryExpr:
			if n.Op == token.EQL || n.Op == token.NEQ {
				d.comparison(c, n, n.X, n.Y)
			}
		case *ast.SwitchStmt:
			for _, value := range CaseValues(n.Body) {
				d.comparison(c, value, n.Tag, value)
			}
		case *ast.CallExpr:
			if found, ok := Compared(d.info, c); ok && !found.Converts && !d.searchesKeys(found) {
				d.comparison(c, n, found.X, found.Y)
			}
			d.arguments(n)
		}
	}
	for fn, parts := range d.expects {
		pass.ExportObjectFact(fn, &expectations{parts})
	}
	return nil, nil
}

// mapsObjectIDs reports whether the package tells a registry which type to
// decode an ObjectId to, in which case that type may well be ours.
func (d *decodedChecker) mapsObjectIDs() bool {
	const bsonObjectID = "7"
	isObjectID := func(call *ast.CallExpr) bool { return stepOf(d.info, call.Args[0]) == bsonObjectID }
	return slices.ContainsFunc(d.driverCalls("RegisterTypeMapEntry"), isObjectID)
}

// isDecoded reports whether a driver may have decoded the part p of e. If record
// is set and e comes from a parameter of an exported function, it notes that the
// function expects our type there, so that other packages' calls are checked.
func (d *decodedChecker) isDecoded(e ast.Expr, p path, record bool) (found bool) {
	t := d.decodedTracer(&found)
	t.onParam = func(from param, p path) bool {
		if record && from.fn.Exported() {
			d.expects[from.fn] = append(d.expects[from.fn], paramPart{from.index, p})
		}
		return true
	}
	t.trace(e, p)
	return found
}

func (d *decodedChecker) assertion(c inspector.Cursor, n *ast.TypeAssertExpr) {
	if n.Type == nil {
		return
	}
	want := d.info.TypeOf(n.Type)
	_, hasOK := d.info.TypeOf(n).(*types.Tuple)
	if !isOurIDOrList(want) || hasOK && d.handlesDriverType(c, n.X, want) {
		return
	}
	// An assertion with ok may be a fast path, so other packages' calls are not held to it.
	if !d.isDecoded(n.X, nil, !hasOK && !ignored(d.pass, n.Pos())) {
		return
	}
	subject := types.ExprString(n.X)
	convert := "MustFrom"
	if hasOK {
		convert = "As"
	}
	cure := "use objectid." + convert + "(" + subject + ")"
	var fix []analysis.TextEdit
	if name := importName(d.pass, n.Pos(), gotype.Root); name != "" && gotype.IsNamed(want, gotype.Root, "ID") {
		fix = []analysis.TextEdit{insert(n.Pos(), name+"."+convert+"("), replace(n.X.End(), n.End(), ")")}
	}
	if !gotype.IsOurID(gotype.Deref(want)) {
		cure = "convert each element with objectid.As, or decode into a typed field"
	} else if !gotype.IsNamed(want, gotype.Root, "ID") {
		cure += " and convert its result"
	}
	reportFix(d.pass, n, fix, "the driver decoded %s, so it never holds %s: %s", subject, typeName(d.pass.Pkg, want), cure)
}

func (d *decodedChecker) typeSwitch(c inspector.Cursor, n *ast.TypeSwitchStmt) {
	subject := switchSubject(n)
	for _, want := range CaseValues(n.Body) {
		if t := d.info.TypeOf(want); isOurIDOrList(t) && !d.handlesDriverType(c, subject, t) && d.isDecoded(subject, nil, false) {
			report(d.pass, want, "the driver decoded %s, so it never holds %s: use objectid.As(%[1]s), or add a case for the driver's ObjectID",
				types.ExprString(subject), typeName(d.pass.Pkg, t))
		}
	}
}

func (d *decodedChecker) comparison(c inspector.Cursor, at ast.Node, x, y ast.Expr) {
	for _, pair := range [][2]ast.Expr{{x, y}, {y, x}} {
		got, want := pair[0], pair[1]
		if got == nil || want == nil || !isUntyped(d.info.TypeOf(got)) {
			continue
		}
		var wantsID bool
		d.idTracer(&wantsID).trace(want, path{everyStep})
		if wantsID && d.isDecoded(got, anyPart, false) && !d.comparesDriverType(c, got) {
			report(d.pass, at, "the driver decoded %s, so an ObjectId in it has the driver's type and never equals ours: convert it with objectid.As or objectid.MustFrom before comparing",
				types.ExprString(got))
			return
		}
	}
}

// arguments checks a call to a function of another package that asserts our type.
func (d *decodedChecker) arguments(call *ast.CallExpr) {
	var fact expectations
	fn := gotype.Callee(d.info, call)
	if fn == nil || fn.Pkg() == d.pass.Pkg || !d.pass.ImportObjectFact(fn, &fact) {
		return
	}
	for _, part := range fact.Parts {
		if arg := argument(d.info, call, part.Index); arg != nil && d.isDecoded(arg, part.Path, !ignored(d.pass, arg.Pos())) {
			report(d.pass, arg, "the driver decoded %s, so it never holds the ID type that %s asserts: use objectid.As or objectid.MustFrom in %[2]s",
				types.ExprString(arg), fn.Name())
			return
		}
	}
}

// searchesKeys reports whether c looks among a map's keys, which no driver decodes to an ObjectID.
func (d *decodedChecker) searchesKeys(c Comparison) bool {
	_, isMap := gotype.Underlying(d.info.TypeOf(c.X)).(*types.Map)
	return isMap && (strings.Contains(c.Func.Name(), "Contains") || c.Func.Name() == "HaveKey")
}

// handlesDriverType reports whether the function around c, which tries subject as
// the type want, also tries it as the type that the driver gives instead.
func (d *decodedChecker) handlesDriverType(c inspector.Cursor, subject ast.Expr, want types.Type) bool {
	driverName := "A"
	if gotype.IsOurID(gotype.Deref(want)) {
		driverName = "ObjectID"
	}
	isDrivers := func(e ast.Expr) bool { return gotype.IsDriverType(d.info.TypeOf(e), driverName) }
	isSubject := func(e ast.Expr) bool {
		// Within a type switch, the subject may go by the name that the switch declares.
		v, p := variable(d.info, e)
		return d.same(e, subject) || len(p) == 0 && len(d.writes[v]) > 0 && d.writes[v][0].from == subject
	}
	for n := range ast.Preorder(enclosing(c, (*ast.FuncDecl)(nil), (*ast.FuncLit)(nil), (*ast.File)(nil))) {
		switch n := n.(type) {
		case *ast.TypeAssertExpr:
			if n.Type != nil && isDrivers(n.Type) && isSubject(n.X) {
				return true
			}
		case *ast.TypeSwitchStmt:
			if slices.ContainsFunc(CaseValues(n.Body), isDrivers) && isSubject(switchSubject(n)) {
				return true
			}
		case *ast.CallExpr:
			if gotype.IsObject(gotype.Callee(d.info, n), gotype.Root, "As", "From", "MustFrom") && isSubject(n.Args[0]) {
				return true
			}
		}
	}
	return false
}

// comparesDriverType reports whether the condition or the switch at c also
// compares got with a value of the driver's type.
func (d *decodedChecker) comparesDriverType(c inspector.Cursor, got ast.Expr) bool {
	isDrivers := func(e ast.Expr) bool { return gotype.IsDriverID(d.info.TypeOf(e)) }
	if s, ok := c.Node().(*ast.SwitchStmt); ok {
		return slices.ContainsFunc(CaseValues(s.Body), isDrivers)
	}
	condition := c.Node()
	for outer := range c.Enclosing((*ast.BinaryExpr)(nil)) {
		condition = outer.Node()
	}
	for n := range ast.Preorder(condition) {
		if b, ok := n.(*ast.BinaryExpr); ok && (d.same(b.X, got) && isDrivers(b.Y) || d.same(b.Y, got) && isDrivers(b.X)) {
			return true
		}
	}
	return false
}

// same reports whether a and b name the same part of the same variable.
func (f *flow) same(a, b ast.Expr) bool {
	va, pa := variable(f.info, a)
	vb, pb := variable(f.info, b)
	return a == b || va != nil && va == vb && slices.Equal(pa, pb)
}

// CaseValues returns the expressions in all the cases of a switch.
func CaseValues(body *ast.BlockStmt) (values []ast.Expr) {
	for _, clause := range body.List {
		values = append(values, clause.(*ast.CaseClause).List...)
	}
	return values
}

// isOurIDOrList reports whether t is one of our IDs, or pointers, lists or maps of one.
func isOurIDOrList(t types.Type) bool { return endsIn(t, gotype.IsOurID) }

// isUntyped reports whether t leaves the type of its values to the driver, as
// any, bson.M and []bson.D do.
func isUntyped(t types.Type) bool {
	return endsIn(t, func(t types.Type) bool {
		return gotype.IsInterface(t) && !gotype.IsError(t) || gotype.IsDriverType(t, "E")
	})
}

// endsIn reports whether match accepts t, its element type, or theirs in turn.
func endsIn(t types.Type, match func(types.Type) bool) bool {
	return gotype.Reaches(t, func(t types.Type) []types.Type { return []types.Type{gotype.Elem(t)} }, match)
}
