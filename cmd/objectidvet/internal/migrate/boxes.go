package migrate

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"github.com/objectid/objectid/cmd/objectidvet/internal/gotype"
)

// The compiler cannot tell the two types apart inside an interface, and what the driver
// decodes into one has the driver's type. So there is one rule: unless all that can happen
// to a value is known to be harmless (trail.go), the interface holds what it held before.
// Every assertion, comparison and key then behaves as it did.
//
// An ID, or a pointer to one, is converted back as it enters:
//
//	cache.Store(id, 1)  =>  cache.Store(bson.ObjectID(id), 1)
//	v == id             =>  v == bson.ObjectID(id)
//
// Nothing else can be converted. A struct is still of the same type when its fields have
// moved. A slice or a map is not, so all those of one type that pass through interfaces
// move together, or not at all:
//
//	ctx = context.WithValue(ctx, key, ids)
//	ids = ctx.Value(key).([]bson.ObjectID)
//
// That leaves code that takes such a value apart, and so meets the IDs inside. What it
// may be given keeps the driver's type (keep.go).

// An exposure is a type whose values are exposed to a hazard.
type exposure struct {
	typ types.Type
	hazard
	expr ast.Expr // the value, if there is just one
}

// box records that the value of e enters an interface. IsEmpty says that the interface has no
// methods, as with any. A template that is given it can then call all of the value's own.
func (w walker) box(e ast.Expr, isEmpty bool) {
	t := w.typeOf(e)
	matters := isLookalike(t) || hasInside(t, gotype.IsDriverID) || hasInside(t, gotype.IsTypeParam) || isEmpty && w.mayShow(t, gotype.IsDriverID)
	if matters && !gotype.IsInterface(t) { // whose contents were boxed where they entered
		c, _ := w.file.root.FindNode(e)
		w.boxes = append(w.boxes, place{w, c})
	}
}

// boxType records that the code at pos puts a t in an interface, or takes one out, where
// there is no place for a conversion:
//
//	v, err = bson.ObjectIDFromHex(s) // where v is an interface
//	case *bson.ObjectID, Key, T:     // where Key is an alias, and T a type parameter
func (g *graph) boxType(t types.Type, r risk, pos token.Pos) {
	g.unconverted = append(g.unconverted, exposure{typ: t, hazard: hazard{risk: r, pos: pos}})
}

// isLookalike reports whether objectid.As would take a t, which an assertion to the
// driver's type does not: a pointer to an ID, or another array of 12 bytes.
func isLookalike(t types.Type) bool {
	bytes12 := types.NewArray(types.Typ[types.Byte], 12)
	return types.Identical(core(gotype.Deref(t)), bytes12) && !gotype.IsEitherID(t)
}

// followBoxes applies the rule, once every value has been followed.
func (m *migration) followBoxes() {
	for _, b := range m.boxes {
		e := b.Node().(ast.Expr)
		if m.settled[e] {
			continue
		}
		all := b.hazards(b.Cursor)
		hazards := slices.DeleteFunc(slices.Clone(all), m.isAccepted)
		for _, h := range hazards {
			b.exposeOrConvert(e, h)
		}
		if len(all) > 0 && len(hazards) == 0 && b.file.editable && b.isConvertedBack(e) {
			m.needless = append(m.needless, b)
		}
	}
	for _, u := range m.unconverted {
		m.expose(u)
	}
	var distinct []types.Type
	for _, v := range m.lost {
		if i := slices.IndexFunc(distinct, func(t types.Type) bool { return types.Identical(t, v.typ) }); i >= 0 {
			m.tie(distinct[i], v.typ, v.pos)
		} else if spellsOut(v.typ, gotype.IsDriverID) {
			distinct = append(distinct, v.typ)
		}
	}
}

// isAccepted reports whether h is a call of a library, and the user has accepted that call.
func (m *migration) isAccepted(h hazard) bool { return h.risk >= inspected && m.accepts(h) }

func (p place) isLoneID() bool { return gotype.IsDriverID(gotype.Deref(p.typeOf(p.Node().(ast.Expr)))) }

func (w walker) exposeOrConvert(e ast.Expr, h hazard) {
	t := w.typeOf(e)
	w.lookalikes = w.lookalikes || h.risk > printed && isLookalike(t)
	// A library may find a pointer's field in its struct, and expect the two types to agree.
	converts := gotype.IsDriverID(t) || gotype.IsDriverID(gotype.Deref(t)) && h.risk < inspected
	if !converts || h.risk == printed {
		w.expose(exposure{t, h, e})
		return
	}
	w.cross(e, nil)
	if h.risk == reflected {
		w.watch(h.pos, whatIsReflected, byReflection)
	}
}

// expose records what happens to values that are not converted back.
func (m *migration) expose(v exposure) {
	hasInside(v.typ, func(t types.Type) bool {
		if param, ok := types.Unalias(t).(*types.TypeParam); ok {
			m.exposeTypeArguments(param, v.hazard)
		}
		return false
	})
	if v.risk <= encoded {
		m.shown = append(m.shown, v)
	}
	_, isFunc := core(v.typ).(*types.Signature) // which reflection may call with any ID
	switch {
	case v.risk == printed, m.isAccepted(v.hazard):
	case v.risk == inspected:
		m.keepInside(v.typ, v.pos, byLibrary(v.hazard), mayHold)
	case v.risk == rendered:
		m.keepInside(v.typ, v.pos, byLibrary(v.hazard), m.mayShow)
	case gotype.IsDriverID(gotype.Deref(v.typ)):
		m.keep(v.typ, v.pos, byInterface)
	case isFunc:
		m.keep(v.typ, v.pos, byInterface)
		fallthrough
	default:
		m.lost = append(m.lost, v)
	}
}

// exposeTypeArguments passes a hazard from a type parameter on to the types that it stands for:
//
//	func Cast[T any](v any) T { return v.(T) }
//
//	Cast[bson.ObjectID](doc["_id"]) // stays
func (m *migration) exposeTypeArguments(param *types.TypeParam, h hazard) {
	key := exposure{typ: param, hazard: h}
	if m.exposed[key] {
		return
	}
	m.exposed[key] = true
	for _, arg := range m.typeArgs[param.Obj().Pos()] {
		if h.risk > printed && h.risk < inspected {
			m.keep(arg, h.pos, byGenerics)
		}
		m.expose(exposure{typ: arg, hazard: h})
	}
}

// hasInside reports whether t is written with a type that matches, or may hold a value of one.
func hasInside(t types.Type, match func(types.Type) bool) bool {
	return mayHold(t, func(t types.Type) bool { return spellsOut(t, match) })
}

// mayHold reports whether a value of type t may hold one whose type matches.
// Unlike spellsOut, it looks inside named types. It leaves out functions, channels,
// and the private fields that are not written with an ID.
func mayHold(t types.Type, match func(types.Type) bool) bool {
	return gotype.Reaches(t, held, match)
}

// held returns the types that mayHold finds one step inside a t.
func held(t types.Type) (inner []types.Type) {
	switch u := t.Underlying().(type) {
	case *types.Struct:
		for f := range u.Fields() {
			if f.Exported() || f.Embedded() || spellsOut(f.Type(), gotype.IsDriverID) {
				inner = append(inner, f.Type())
			}
		}
	case *types.Pointer, *types.Slice, *types.Array, *types.Map, *types.Tuple:
		return parts(u)
	}
	return inner
}
