package migrate

import (
	"cmp"
	"go/ast"
	"go/token"
	"go/types"
	"iter"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/inspector"

	"github.com/objectid/objectid/cmd/objectidvet/internal/check"
	"github.com/objectid/objectid/cmd/objectidvet/internal/gotype"
)

// A crossing is an ID, or a pointer to one, on its way from one site's type to
// another's. It needs a conversion if only one of them moves.
type crossing struct {
	expr     ast.Expr
	file     *file
	from, to *site
	typ      types.Type // of expr
}

// A walker looks at a file with the types of one unit.
type walker struct {
	*migration
	file *file
	info *types.Info
}

func (w walker) typeOf(e ast.Expr) types.Type {
	return cmp.Or[types.Type](w.info.TypeOf(e), types.Typ[types.Invalid])
}

func (w walker) objectOf(e ast.Expr) types.Object { return gotype.ObjectOf(w.info, e) }

// builtin returns the name of the built-in function that call calls, or "".
func (w walker) builtin(call *ast.CallExpr) string {
	if fn, ok := w.objectOf(call.Fun).(*types.Builtin); ok {
		return fn.Name()
	}
	return ""
}

// nodes yields every node of the module, once for each unit that holds its file.
func (m *migration) nodes() iter.Seq2[walker, inspector.Cursor] {
	return func(yield func(walker, inspector.Cursor) bool) {
		for _, u := range m.units {
			for _, f := range m.filesOf(u) {
				for c := range f.root.Preorder() {
					if !yield(walker{m, f, u.TypesInfo}, c) {
						return
					}
				}
			}
		}
	}
}

// follow records it if two types have to agree at c.
func (w walker) follow(c inspector.Cursor) {
	switch n := c.Node().(type) {
	case *ast.Ident:
		if obj := w.info.ObjectOf(n); obj != nil && !obj.Exported() {
			w.mentions[obj.Pos()] = append(w.mentions[obj.Pos()], place{w, c})
		}
	case *ast.AssignStmt, *ast.ValueSpec:
		names, values := check.Sides(n)
		w.passAll(values, w.valueTypes(names))
	case *ast.ReturnStmt:
		w.passAll(n.Results, w.results(c))
	case *ast.CallExpr:
		w.followCall(c, n)
	case *ast.CompositeLit:
		w.followLiteral(n)
	case *ast.SendStmt:
		if ch, ok := core(w.typeOf(n.Chan)).(*types.Chan); ok {
			w.pass(n.Value, ch.Elem())
		}
	case *ast.IndexExpr:
		if m, ok := core(w.typeOf(n.X)).(*types.Map); ok && !w.info.Types[n.X].IsType() {
			w.pass(n.Index, m.Key())
		}
	case *ast.BinaryExpr:
		if n.Op == token.EQL || n.Op == token.NEQ {
			w.compare(n.X, n.Y)
		}
	case *ast.SwitchStmt:
		w.followSwitch(n)
	case *ast.RangeStmt:
		w.followRange(n)
	case *ast.TypeSwitchStmt:
		for _, e := range check.CaseValues(n.Body) {
			w.boxType(w.typeOf(e), tested, e.Pos())
		}
	case *ast.TypeAssertExpr:
		if n.Type != nil && (!gotype.IsDriverID(w.typeOf(n.Type)) || !w.file.editable) { // The others become calls.
			w.tieAssignable(w.typeOf(n.Type), w.typeOf(n.X), n.Pos())
			w.boxType(w.typeOf(n.Type), tested, n.Pos())
		}
	case *ast.SelectorExpr:
		if t := w.typeOf(n.X); n.Sel.Name == "MarshalJSON" && gotype.IsDriverID(gotype.Deref(t)) {
			w.cross(n.X, nil)
		}
	case *ast.StructType:
		for _, field := range n.Fields.List {
			if t := w.typeOf(field.Type); field.Names == nil && gotype.IsDriverID(gotype.Deref(t)) {
				w.pin(t, field.Pos()) // It is embedded through an alias.
			}
		}
	}
}

// results returns the types of the results of the function around c.
func (w walker) results(c inspector.Cursor) []types.Type {
	fn, ok := check.EnclosingFunc(c).(ast.Expr)
	if !ok {
		fn = check.EnclosingFunc(c).(*ast.FuncDecl).Name
	}
	return parts(w.typeOf(fn).(*types.Signature).Results())
}

// convertible reports whether from and to are both IDs, or both pointers to one.
func convertible(from, to types.Type) bool {
	return gotype.IsDriverID(gotype.Deref(from)) && types.Identical(from, to)
}

// pass records that the value of e goes where a value of type to is wanted.
func (w walker) pass(e ast.Expr, to types.Type) {
	switch from := w.typeOf(e); {
	case convertible(from, to):
		w.cross(e, w.siteOf(gotype.Deref(to)))
	case !gotype.IsInterface(to):
		w.tieAssignable(from, to, e.Pos())
	case needsDriverMethod(from, to):
		w.cross(e, nil)
	default:
		w.tieAssignable(from, to, e.Pos())
		w.box(e, gotype.IsAny(to))
		w.watchRenderer(e, to)
	}
}

// passAsIs is pass for a value that has no expression of its own, and so cannot be converted.
func (w walker) passAsIs(from, to types.Type, pos token.Pos) {
	if w.tieAssignable(from, to, pos); gotype.IsInterface(to) && !gotype.IsInterface(from) {
		w.boxType(from, lost, pos)
	}
}

// cross records that e, an ID or a pointer to one, is wanted with a site's type: for nil, the driver's.
func (w walker) cross(e ast.Expr, to *site) {
	from, pos := w.siteOf(gotype.Deref(w.typeOf(e))), e.Pos()
	lit, _ := e.(*ast.CompositeLit)
	switch known := w.crossings[e]; {
	case !w.file.editable, lit != nil && lit.Type == nil, w.info.Types[e].IsType(): // No conversion fits.
		tieSites(from, to, pos)
	case known != nil: // One edit has to suit every build.
		tieSites(known.from, from, pos)
		tieSites(known.to, to, pos)
	default:
		w.crossings[e] = &crossing{e, w.file, from, to, w.typeOf(e)}
	}
}

// passAll is pass for a list of values, or for one expression with several.
func (w walker) passAll(values []ast.Expr, to []types.Type) {
	for i, from := range w.valueTypes(values) {
		if len(values) == len(to) {
			w.pass(values[i], to[i])
		} else {
			w.passAsIs(from, to[i], values[0].Pos())
		}
	}
}

// valueTypes returns the types of a list of values, or of one expression with several.
func (w walker) valueTypes(values []ast.Expr) (list []types.Type) {
	for _, e := range values {
		if tuple, ok := w.typeOf(e).(*types.Tuple); ok {
			return parts(tuple)
		}
		list = append(list, w.typeOf(e))
	}
	return list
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
	if w.builtin(call) == "copy" {
		w.tie(core(w.typeOf(call.Args[0])), core(w.typeOf(call.Args[1])), call.Pos())
	}
	if !slices.Contains([]string{"", "append", "delete", "panic"}, w.builtin(call)) {
		return
	}
	if found, ok := w.compared(c); ok && found.Func.Signature().TypeParams() == nil {
		w.followComparer(call, found)
	}
	if generic := w.closedGeneric(call); generic != nil {
		w.followClosedGeneric(call, generic)
		return
	}
	var to []types.Type
	for i := range w.valueTypes(call.Args) {
		to = append(to, w.parameter(call, sig, i))
	}
	w.passAll(call.Args, to)
}

// parameter returns the type that is wanted for a call's argument number i.
func (w walker) parameter(call *ast.CallExpr, sig *types.Signature, i int) types.Type {
	last := sig.Params().Len() - 1
	t := sig.Params().At(min(i, last)).Type()
	if list, ok := core(t).(*types.Slice); ok && sig.Variadic() && i >= last && !call.Ellipsis.IsValid() {
		return list.Elem()
	}
	return t
}

func (w walker) followConversion(e ast.Expr, to types.Type) {
	switch from := w.typeOf(e); {
	case gotype.IsInterface(to):
		w.pass(e, to)
	case !gotype.IsDriverID(gotype.Deref(from)) && !gotype.IsDriverID(gotype.Deref(to)):
		w.tie(core(gotype.Deref(from)), core(gotype.Deref(to)), e.Pos())
	}
}

func (w walker) followLiteral(lit *ast.CompositeLit) {
	for i, value := range lit.Elts {
		var key ast.Expr
		if pair, ok := value.(*ast.KeyValueExpr); ok {
			key, value = pair.Key, pair.Value
		}
		switch t := core(gotype.Deref(w.typeOf(lit))).(type) {
		case *types.Struct:
			field := types.Object(t.Field(min(i, t.NumFields()-1)))
			if key != nil {
				field = w.objectOf(key)
			}
			if field != nil {
				w.pass(value, field.Type())
			}
		case *types.Map:
			w.pass(key, t.Key())
			w.pass(value, t.Elem())
		case interface{ Elem() types.Type }:
			w.pass(value, t.Elem())
		}
	}
}

// followSwitch compares a switch's tag with its cases. The tag cannot be converted for just one.
func (w walker) followSwitch(n *ast.SwitchStmt) {
	for _, e := range check.CaseValues(n.Body) {
		if n.Tag != nil && gotype.IsInterface(w.typeOf(e)) {
			w.passAsIs(w.typeOf(n.Tag), w.typeOf(e), e.Pos())
		} else if n.Tag != nil {
			w.compare(n.Tag, e)
		}
	}
}

// followRange passes the elements to the variables of a range statement that does not declare them:
//
//	for _, last = range ids {
func (w walker) followRange(n *ast.RangeStmt) {
	t := core(gotype.Deref(w.typeOf(n.X)))
	if seq, ok := t.(*types.Signature); ok {
		t = core(seq.Params().At(0).Type()).(*types.Signature).Params()
	}
	if elems := parts(t); n.Tok == token.ASSIGN && elems != nil {
		w.passAsIs(elems[0], w.typeOf(n.Key), n.Pos()) // An index ties nothing.
		w.passAsIs(elems[len(elems)-1], w.typeOf(n.Value), n.Pos())
	}
}

// compare records that x and y are compared, or that y is looked for in x. It reports
// whether their types go together, so that the two are sure to end up with the same one.
func (w walker) compare(x, y ast.Expr) bool {
	tx, ty := w.typeOf(x), w.typeOf(y)
	switch elems := parts(core(tx)); {
	case w.isReflected(x) && w.isReflected(y): // as in a field and its type's zero
		w.settled[x], w.settled[y] = true, true
	case gotype.IsInterface(tx) || gotype.IsInterface(ty):
		w.tieAssignable(tx, ty, x.Pos()) // whichever implements the other
		w.tieAssignable(ty, tx, x.Pos())
		w.box(x, false)
		w.box(y, false)
		return false
	case convertible(ty, tx) && w.isZeroID(x):
		w.pass(x, ty)
	case types.AssignableTo(ty, tx):
		w.pass(y, tx)
	case len(elems) > 0 && !isStruct(tx) && types.Identical(elems[0], ty):
		w.pass(y, elems[0])
	default:
		return false
	}
	return true
}

func (w walker) isReflected(e ast.Expr) bool {
	return gotype.IsObject(gotype.Callee(w.info, e), "reflect", "Interface")
}

// comparesWhole matches the comparers that never set an element of one value against the other.
var comparesWhole = regexp.MustCompile(`^((Not|Deep)?Equalf?|Diff)$`)

// followComparer follows a call that compares by reflection:
//
//	assert.Equal(t, id, order.ID)             // needs no conversion, though they enter interfaces
//	assert.ElementsMatch(t, ids, doc["tags"]) // meets the IDs inside ids
func (w walker) followComparer(call *ast.CallExpr, found check.Comparison) {
	wanted := call.Args[slices.Index(call.Args, found.Y):] // several, as for Gomega's ConsistOf
	mayDiffer := func(y ast.Expr) bool { return (y == found.Y || w.mayBeID(y)) && !w.compare(found.X, y) }
	if !slices.ContainsFunc(wanted, mayDiffer) {
		for _, e := range append([]ast.Expr{found.X}, wanted...) {
			w.settled[e] = true
		}
	} else if w.mayBeID(found.X) && w.mayBeID(found.Y) && !comparesWhole.MatchString(found.Func.Name()) {
		w.watch(call.Pos(), lostLists, byElements)
	}
}

// isZeroID reports whether e is the driver's NilObjectID, or an empty literal of its type.
func (w walker) isZeroID(e ast.Expr) bool {
	lit, ok := ast.Unparen(e).(*ast.CompositeLit)
	return ok && lit.Elts == nil && gotype.IsDriverID(w.typeOf(e)) || strings.HasPrefix(driverName(w.objectOf(e)), "NilObjectID")
}
