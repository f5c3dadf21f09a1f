package migrate

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/objectid/objectid/cmd/objectidvet/internal/check"
	"github.com/objectid/objectid/cmd/objectidvet/internal/gotype"
)

// This file finds the code that looks for the driver's type, or its errors, while the
// program runs. What may reach that code keeps the driver's type, and causes.go says why.

// These are the reasons. Each follows "as" or "because", and ends with the way on.
const (
	unlessIgnored = "mark the line //objectidvet:ignore, and run the command again"

	byInterface  = "an ID passes through an interface here, where it cannot be converted; move it by hand, and read it with objectid.As"
	byGenerics   = "generic code here passes its type parameter through an interface, where it may meet an ID that the driver decoded; read it with objectid.As"
	byReflection = "reflection here may set or match a field by the driver's type; make it handle objectid.ID too, " + unlessIgnored
	byElements   = "this may set a list of IDs against the driver's type; if it cannot, " + unlessIgnored
	byKeys       = `this option stores a map's keys as ObjectID("…"), and objectid.ID would give other keys; drop it, and convert the stored keys`
	byErrors     = "this looks for an error of ObjectIDFromHex, and objectid.Parse gives another; use errors.Is(err, objectid.ErrInvalid), or " + unlessIgnored
)

func byLibrary(h hazard) string {
	what := "may look for the driver's type inside what it is given; if it handles objectid.ID too"
	if h.risk == rendered {
		what = "may run a template, whose eq and index tell the two types apart; if it compares IDs only by their Hex"
	}
	return fmt.Sprintf("package %s %s, give -accept %s or %s", h.pkg.Name(), what, h.pkg.Path(), unlessIgnored)
}

// A reach is what some code may look into.
type reach int

const (
	everyStruct     reach = iota // even those that only the driver is given
	lostLists                    // the slices and maps that pass through interfaces, unless they are harmless there
	whatIsLost                   // what may come up in any interface
	whatIsRendered               // the same, and all that its functions and methods take and give
	whatIsReflected              // what is seen to be given to package reflect
)

// watch records that the code at pos has some reach, unless its line is marked.
func (m *migration) watch(pos token.Pos, r reach, why string) {
	if !m.isIgnored(pos) && !slices.Contains(m.watchers[pos], r) {
		m.watchers[pos] = append(m.watchers[pos], r)
		m.reasons[pos], m.acceptable[pos] = cmp.Or(m.reasons[pos], why), true
	}
}

// watchUnlessAccepted is watch for a library's call.
func (m *migration) watchUnlessAccepted(h hazard, r reach) {
	if r == whatIsLost && h.risk == rendered {
		r = whatIsRendered
	}
	switch {
	case !m.accepts(h):
		m.watch(h.pos, r, byLibrary(h))
	case r == whatIsRendered && slices.ContainsFunc(m.boxes, place.isLoneID):
		m.note(h.pos, "an ID that reaches this template in an interface may still have the driver's type; compare IDs by their Hex")
	}
}

// accepts reports whether the user has said that a library's call handles objectid.ID.
func (m *migration) accepts(h hazard) bool {
	return slices.ContainsFunc(m.accepted, func(root string) bool { return gotype.Within(h.pkg.Path(), root) }) || m.isIgnored(h.pos)
}

func (m *migration) isIgnored(pos token.Pos) bool {
	return check.Ignored(m.fset, m.fileAt(pos).syntax, pos)
}

// findWatchers looks at the node at c, once every value has been followed.
func (w walker) findWatchers(c inspector.Cursor) {
	switch n := c.Node().(type) {
	case *ast.CallExpr:
		if fn := gotype.Callee(w.info, n); gotype.PathOf(fn) == "reflect" {
			w.watchReflection(c, n, fn.Name())
		} else if gotype.PathOf(fn) != "" && !w.owns(fn) {
			w.watchLibrary(c, n, fn)
		}
	case *ast.BasicLit:
		w.watchText(c, n)
	case *ast.Ident:
		obj := w.info.Uses[n]
		switch fn, isFunc := obj.(*types.Func); {
		case driverName(obj) == "ErrInvalidHex", gotype.IsObject(obj, "encoding/hex", "InvalidByteError"):
			w.keepParsers(n.Pos())
		case gotype.IsDriverObject(obj, "StringifyMapKeysWithFmt", "SetEncodeKeysWithStringer"):
			w.keepMapKeys(n.Pos())
		case isFunc && w.libraries[gotype.PathOf(obj)]: // It may put a list of its own in an interface.
			w.watchUnlessAccepted(hazard{inspected, n.Pos(), obj.Pkg()}, lostLists)
		case isFunc && role(qualified(c)) != edge.CallExpr_Fun && renders(fn): // run := page.Execute
			w.watchUnlessAccepted(hazard{rendered, n.Pos(), obj.Pkg()}, whatIsLost)
		}
	}
}

// watchReflection finds the calls of package reflect that can tell the two types apart:
//
//	reflect.TypeOf(bson.ObjectID{})
//	field.Interface() == doc["_id"]
//	field.Set(reflect.ValueOf(result.InsertedID))
func (w walker) watchReflection(c inspector.Cursor, call *ast.CallExpr, name string) {
	switch name {
	case "TypeOf", "ValueOf":
		_, isFunc := w.typeOf(call.Args[0]).(*types.Signature) // as in each of gomock's methods
		if !isFunc && spellsOut(w.typeOf(call.Args[0]), gotype.IsDriverID) {
			w.watch(call.Pos(), everyStruct, byReflection)
		}
	case "Interface":
		switch hazards := w.hazards(c); {
		case w.settled[call] || hazards == nil:
		case slices.ContainsFunc(hazards, func(h hazard) bool { return h.risk == tested }):
			w.watch(call.Pos(), everyStruct, byReflection)
		default:
			w.watch(call.Pos(), whatIsReflected, byReflection)
		}
	case "Set", "SetMapIndex":
		switch {
		case w.suitsAnyField(call.Args[len(call.Args)-1]):
		case w.file.importsBelow(gotype.V1):
			w.watch(call.Pos(), everyStruct, byReflection)
		default:
			w.watch(call.Pos(), whatIsReflected, byReflection)
		}
	}
}

// makesValue matches the functions of package reflect whose result suits the type that it was made from.
var makesValue = regexp.MustCompile(`^(Zero|New|Append|Slice|Make)`)

// suitsAnyField reports whether e is a reflect.Value that is set just as well after a field has moved.
func (w walker) suitsAnyField(e ast.Expr) bool {
	fn := gotype.Callee(w.info, e)
	if gotype.IsObject(fn, "reflect", "ValueOf") {
		return !w.mayBeID(e.(*ast.CallExpr).Args[0])
	}
	return gotype.PathOf(fn) == "reflect" && makesValue.MatchString(fn.Name())
}

// watchLibrary finds the calls through which a library may meet values that it is not seen to be given:
//
//	cmpopts.IgnoreTypes(bson.ObjectID{}) // names the type
//	page.Execute(w, data)                // where data is an interface
//	gomega.HaveField("Owner", id)        // is matched with what Expect was given
func (w walker) watchLibrary(c inspector.Cursor, call *ast.CallExpr, fn *types.Func) {
	risk, path := w.riskOfCall(c, fn), unversionedPath(fn)
	isPartlyKnown := slices.ContainsFunc(knownLibraries, func(l library) bool { return l.holds(path) })
	for i, arg := range call.Args {
		t, param := w.typeOf(arg), w.parameter(call, fn.Signature(), i)
		h := hazard{risk, arg.Pos(), fn.Pkg()}
		switch isBox := spellsOut(core(t), isOpenInterface); {
		case gotype.IsNamed(t, "context", "Context"):
		case w.libraries[gotype.PathOf(fn)] && gotype.IsInterface(t) && w.mayBeID(arg):
			w.watchUnlessAccepted(h, whatIsLost)
		case !spellsOut(core(param), isOpenInterface):
		case risk == inspected && w.isZeroID(arg):
			w.watchUnlessAccepted(h, everyStruct)
		case risk == inspected && isPartlyKnown && gotype.IsDriverID(gotype.Deref(t)), risk >= inspected && w.mayCarry(arg, map[token.Pos]bool{}):
			w.watchUnlessAccepted(h, whatIsLost)
		case isBox && (h.risk == printed || h.risk == encoded):
			h.pos = call.Pos()
			for _, v := range w.lost {
				w.shown = append(w.shown, exposure{typ: v.typ, hazard: h})
			}
		}
	}
}

// watchRenderer finds a template that is put in one of the module's interfaces, through which it can be run:
//
//	var page interface{ Execute(io.Writer, any) error } = tmpl
func (w walker) watchRenderer(e ast.Expr, to types.Type) {
	for method := range to.Underlying().(*types.Interface).Methods() {
		have, _, _ := types.LookupFieldOrMethod(w.typeOf(e), true, method.Pkg(), method.Name())
		if fn, ok := have.(*types.Func); ok && w.owns(method) && renders(fn) {
			w.watchUnlessAccepted(hazard{rendered, e.Pos(), fn.Pkg()}, whatIsLost)
		}
	}
}

// isOpenInterface reports whether t is any, or an interface whose methods take or give one, as a matcher's do.
func isOpenInterface(t types.Type) bool {
	return gotype.IsInterface(t) && spellsOut(t.Underlying(), gotype.IsAny)
}

var (
	// typeName matches the name of the driver's type, as reflection and mocks spell it.
	typeName = regexp.MustCompile(`^([*\[\]]*(primitive|bson)\.)?ObjectID$`)

	driverErrors = []string{
		"the provided hex string is not a valid ObjectID", "encoding/hex: invalid byte",
		"cannot unmarshal into an ObjectID", "not an extended JSON ObjectID",
	}
)

// watchText finds text that stands for the driver's type, or for one of its errors:
//
//	field.Type().Name() == "ObjectID"
//	mock.AnythingOfType("[]bson.ObjectID")
//	strings.Contains(err.Error(), "not a valid ObjectID")
//
// The program's own messages are not such text, though they may have the same words.
func (w walker) watchText(c inspector.Cursor, lit *ast.BasicLit) {
	text, _ := strconv.Unquote(lit.Value)
	isWhole := func(message string) bool { return strings.Contains(text, message) }
	isPart := func(message string) bool { return strings.Contains(message, text) }
	isTelling := strings.Contains(text, " ObjectID") || strings.Contains(text, "provided hex") || strings.Contains(text, "encoding/hex")
	user := gotype.PathOf(gotype.Callee(w.info, c.Parent().Node()))
	isSought := user == "strings" || user == "regexp" || w.file.isTest()
	switch {
	case role(c) == edge.ImportSpec_Path:
	case typeName.MatchString(text) && w.file.imports("reflect"):
		w.watch(lit.Pos(), everyStruct, byReflection)
	case typeName.MatchString(text) && strings.Contains(text, "["):
		w.watch(lit.Pos(), lostLists, byElements)
	case slices.ContainsFunc(driverErrors, isWhole), isTelling && isSought && slices.ContainsFunc(driverErrors, isPart):
		w.keepParsers(lit.Pos())
	}
}

// keepParsers keeps every ObjectIDFromHex, since the code at pos looks for one of its errors:
//
//	if err == bson.ErrInvalidHex {
func (w walker) keepParsers(pos token.Pos) {
	if w.isIgnored(pos) {
		return
	}
	w.reasons[pos], w.acceptable[pos] = byErrors, true
	for _, s := range w.sites {
		if s.ident.Name == "ObjectIDFromHex" {
			tieSites(s, nil, pos)
		}
	}
}

// keepMapKeys keeps the key of every map, since the option at pos has the driver print keys.
func (m *migration) keepMapKeys(pos token.Pos) {
	m.reasons[pos] = byKeys
	for _, t := range m.typesOf((*ast.MapType)(nil)) {
		m.expose(exposure{typ: t.(*types.Map).Key(), hazard: hazard{risk: tested, pos: pos}})
	}
}

// typesOf returns the types that the module writes with one kind of node.
func (m *migration) typesOf(kind ast.Expr) (all []types.Type) {
	for _, f := range m.sources() {
		for c := range f.root.Preorder(kind) {
			all = append(all, f.info.TypeOf(c.Node().(ast.Expr)))
		}
	}
	return all
}

// keepWatched keeps all that is in a watcher's reach.
func (m *migration) keepWatched() {
	structs := m.typesOf((*ast.StructType)(nil))
	for pos, reaches := range m.watchers {
		for _, r := range reaches {
			if r == everyStruct {
				for _, t := range structs {
					m.pin(t, pos)
				}
			}
			for _, v := range m.lost {
				m.keepInReach(v, r, pos)
			}
		}
	}
}

// keepInReach keeps as much of a lost value as the watcher at pos can get at.
func (m *migration) keepInReach(v exposure, r reach, pos token.Pos) {
	pin := func(t types.Type) bool {
		m.pin(t, pos)
		return false
	}
	switch {
	case r == lostLists && !isStruct(v.typ):
		pin(core(gotype.Deref(v.typ)))
	case r == everyStruct, r == whatIsLost && v.risk == lost, r == whatIsReflected && v.risk == reflected:
		mayHold(v.typ, pin)
	case r == whatIsRendered && v.risk == lost:
		m.mayShow(v.typ, pin)
	}
}

// keep pins the sites that t is written with, because of the code at pos.
func (m *migration) keep(t types.Type, pos token.Pos, why string) {
	m.reasons[pos] = cmp.Or(m.reasons[pos], why)
	m.pin(t, pos)
}

// keepInside is keep for every ID that may be found in a t, unless the line at pos is marked.
func (m *migration) keepInside(t types.Type, pos token.Pos, why string, mayFind func(types.Type, func(types.Type) bool) bool) {
	if !m.isIgnored(pos) {
		m.acceptable[pos] = true
		mayFind(t, func(t types.Type) bool {
			m.keep(t, pos, why)
			return false
		})
	}
}
