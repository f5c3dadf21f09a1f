package migrate

import (
	"cmp"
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
// program runs. What may reach that code keeps the driver's type, and one line says why.

// These are the reasons. Each follows "the driver's type is kept in 2 places, as".
const (
	unlessIgnored = "mark the line //objectidvet:ignore, and run the command again"

	byInterface  = "an ID passes through an interface here, where it cannot be converted; move it by hand, and read it with objectid.As"
	byGenerics   = "generic code here passes its type parameter through an interface, where it may meet an ID that the driver decoded"
	byReflection = "reflection here may set or match a field by the driver's type; make it handle objectid.ID too, " + unlessIgnored
	byElements   = "this may set a list of IDs against the driver's type; if it cannot, " + unlessIgnored
	byKeys       = `this option stores a map's keys as ObjectID("…"), and objectid.ID would give other keys`
)

func byLibrary(name string) string {
	return "package " + name + " may look for the driver's type inside what it is given; if it handles objectid.ID too, " + unlessIgnored
}

// A reach is what some code may look into.
type reach int

const (
	everyStruct     reach = iota // even those that only the driver is given
	lostLists                    // the slices and maps that pass through interfaces, unless they are harmless there
	whatIsLost                   // what may come up in any interface
	whatIsReflected              // what is seen to be given to package reflect
)

// watch records that the code at pos has some reach, unless its line is marked.
func (m *migration) watch(pos token.Pos, r reach, why string) {
	if !m.watchers[r].IsValid() && !m.isIgnored(pos) {
		m.watchers[r], m.reasons[pos] = pos, why
	}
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
		switch _, isFunc := obj.(*types.Func); {
		case driverName(obj) == "ErrInvalidHex", gotype.IsObject(obj, "encoding/hex", "InvalidByteError"):
			w.keepParsers(n.Pos())
		case gotype.IsDriverObject(obj, "StringifyMapKeysWithFmt", "SetEncodeKeysWithStringer"):
			w.keepMapKeys(n.Pos())
		case isFunc && w.libraries[gotype.PathOf(obj)]: // It may put a list of its own in an interface.
			w.watch(n.Pos(), lostLists, byLibrary(obj.Pkg().Name()))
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
	h := hazard{w.riskOfCall(c, fn), call.Pos(), fn.Pkg().Name()}
	path := unversionedPath(fn)
	isPartlyKnown := slices.ContainsFunc(knownLibraries, func(l library) bool { return l.holds(path) })
	for i, arg := range call.Args {
		t, param := w.typeOf(arg), w.parameter(call, fn.Signature(), i)
		switch isBox := spellsOut(core(t), isOpenInterface); {
		case gotype.IsNamed(t, "context", "Context"):
		case w.libraries[gotype.PathOf(fn)] && gotype.IsInterface(t) && w.mayBeID(arg):
			w.watch(arg.Pos(), whatIsLost, byLibrary(h.pkg))
		case !spellsOut(core(param), isOpenInterface):
		case h.risk == inspected && w.isZeroID(arg):
			w.watch(arg.Pos(), everyStruct, byLibrary(h.pkg))
		case h.risk == inspected && (isBox || isPartlyKnown && gotype.IsDriverID(gotype.Deref(t))):
			w.watch(arg.Pos(), whatIsLost, byLibrary(h.pkg))
		case isBox && (h.risk == printed || h.risk == encoded):
			for _, v := range w.lost {
				w.shown = append(w.shown, exposure{typ: v.typ, hazard: h})
			}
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
	if w.isIgnored(pos) || slices.ContainsFunc(w.errorTests, func(p token.Pos) bool { return w.fileAt(p) == w.file }) {
		return
	}
	w.errorTests = append(w.errorTests, pos)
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
	for r, pos := range m.watchers {
		if !pos.IsValid() {
			continue
		}
		if reach(r) == everyStruct {
			for _, t := range m.typesOf((*ast.StructType)(nil)) {
				m.pin(t, pos)
			}
		}
		for _, v := range m.lost {
			switch {
			case reach(r) == lostLists && !isStruct(v.typ):
				m.pin(core(gotype.Deref(v.typ)), pos)
			case reach(r) == everyStruct, reach(r) == whatIsLost && v.risk == lost, reach(r) == whatIsReflected && v.risk == reflected:
				m.keepInside(v.typ, pos, m.reasons[pos])
			}
		}
	}
}

// keep pins the sites that t is written with, because of the code at pos.
func (m *migration) keep(t types.Type, pos token.Pos, why string) {
	m.reasons[pos] = cmp.Or(m.reasons[pos], why)
	m.pin(t, pos)
}

// keepInside is keep for every ID that a t may hold, unless the line at pos is marked.
func (m *migration) keepInside(t types.Type, pos token.Pos, why string) {
	if !m.isIgnored(pos) {
		mayHold(t, func(t types.Type) bool {
			m.keep(t, pos, why)
			return false
		})
	}
}
