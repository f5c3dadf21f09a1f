package migrate

import (
	"cmp"
	"go/ast"
	"go/token"
	"go/types"
	"maps"
	"slices"

	"golang.org/x/tools/go/packages"

	"github.com/objectid/objectid/cmd/objectidvet/internal/gotype"
)

// A graph holds the sites, and the ways that values pass between them.
type graph struct {
	sites     map[*ast.Ident]*site
	aliases   map[*types.TypeName]*site
	crossings map[ast.Expr]*crossing

	mentions map[token.Pos][]place      // of each private variable and function, by where it is declared
	typeArgs map[token.Pos][]types.Type // that each type parameter stands for, likewise

	boxes       []place           // the values that enter an interface
	settled     map[ast.Expr]bool // boxes that are only compared with a value of their own type
	unconverted []exposure
	exposed     map[exposure]bool
	lost        []exposure // the structs and lists that may come up in any interface
	shown       []exposure // what is printed or encoded
	lookalikes  bool       // an interface may hold something else that objectid.As takes
	needless    []place    // conversions to the driver's type, for a library that has since been accepted

	fixedGenerator token.Pos // a NewObjectID that cannot be rewritten, if there is one
	callsNew       bool      // the module already uses objectid.New

	libraries  map[string]bool        // by path: those that may look for the driver's type
	watchers   map[token.Pos][]reach  // the code that may look into other values
	reasons    map[token.Pos]string   // why the code there pins sites, unless it is for the compiler
	acceptable map[token.Pos]bool     // a mark on its line would end that
	obstacles  map[string][]token.Pos // to a whole move, by their reasons
}

func newGraph() graph {
	return graph{
		sites: map[*ast.Ident]*site{}, aliases: map[*types.TypeName]*site{}, crossings: map[ast.Expr]*crossing{},
		mentions: map[token.Pos][]place{}, typeArgs: map[token.Pos][]types.Type{}, settled: map[ast.Expr]bool{},
		exposed: map[exposure]bool{}, libraries: map[string]bool{}, watchers: map[token.Pos][]reach{},
		reasons: map[token.Pos]string{}, acceptable: map[token.Pos]bool{}, obstacles: map[string][]token.Pos{},
	}
}

// siteOf returns the site that an ID's type came from.
func (g *graph) siteOf(t types.Type) *site {
	alias, ok := t.(*types.Alias)
	if !ok {
		return nil
	}
	return cmp.Or(g.aliases[alias.Obj()], g.siteOf(alias.Rhs()))
}

// isMoved reports whether t is an ID that takes the new type.
func (g *graph) isMoved(t types.Type) bool { return g.siteOf(t).moves() }

// tieSites makes a and b end up with one type, because of the code at pos.
func tieSites(a, b *site, pos token.Pos) {
	if a == nil {
		a, b = b, a
	}
	if a == nil {
		return
	}
	a = a.leader()
	switch {
	case b == nil:
		a.pins[pos] = true
	case b.leader() != a:
		maps.Copy(a.pins, b.leader().pins)
		b.leader().tiedTo = a
	}
}

// tie ties the sites in two types that have to stay identical.
func (g *graph) tie(a, b types.Type, pos token.Pos) {
	if gotype.IsDriverID(a) && gotype.IsDriverID(b) {
		tieSites(g.siteOf(a), g.siteOf(b), pos)
		return
	}
	if as, bs := parts(a), parts(b); a != b && len(as) == len(bs) {
		for i := range as {
			g.tie(as[i], bs[i], pos)
		}
	}
}

// pin makes the sites in t keep the driver's type.
func (g *graph) pin(t types.Type, pos token.Pos) {
	tieSites(g.siteOf(t), nil, pos)
	for _, part := range parts(t) {
		g.pin(part, pos)
	}
}

// tieAssignable ties the sites that let a value of type from be used as a to.
func (g *graph) tieAssignable(from, to types.Type, pos token.Pos) {
	switch iface, ok := to.Underlying().(*types.Interface); {
	case types.Identical(from, to):
		g.tie(from, to, pos)
	case ok:
		for method := range iface.Methods() {
			if have, _, _ := types.LookupFieldOrMethod(from, true, method.Pkg(), method.Name()); have != nil {
				// If either method pins the other, it is the one without sites.
				cause := method.Pos()
				if spellsOut(method.Type(), func(t types.Type) bool { return g.siteOf(t) != nil }) {
					cause = have.Pos()
				}
				g.tie(have.Type(), method.Type(), cause)
			}
		}
		if needsDriverMethod(from, to) {
			g.pin(from, pos)
		}
	default:
		g.tie(core(from), core(to), pos)
	}
}

// needsDriverMethod reports whether from is an ID, and the interface to asks for
// MarshalJSON, the one method of the driver's type that objectid.ID lacks.
func needsDriverMethod(from, to types.Type) bool {
	method, _, _ := types.LookupFieldOrMethod(to, false, nil, "MarshalJSON")
	return method != nil && gotype.IsDriverID(gotype.Deref(from))
}

// tieImplementations ties methods to each interface that they satisfy, even if
// no assignment says so: an assertion may test for it while the program runs.
func (m *migration) tieImplementations() {
	var ifaces []exposure
	var concrete []types.Type
	packages.Visit(m.units, nil, func(pkg *packages.Package) {
		for _, name := range pkg.Types.Scope().Names() {
			t, ok := pkg.Types.Scope().Lookup(name).Type().(*types.Named)
			switch {
			case !ok || t.Obj().Name() != name || t.TypeParams() != nil:
			case types.IsInterface(t):
				ifaces = append(ifaces, exposure{typ: t, hazard: hazard{pos: t.Obj().Pos()}})
			case m.isOwn(pkg):
				concrete = append(concrete, types.NewPointer(t))
			}
		}
	})
	for _, iface := range append(ifaces, m.lost...) { // An assertion may spell out one that has no name.
		if !gotype.IsInterface(iface.typ) || !spellsOut(iface.typ.Underlying(), gotype.IsDriverID) {
			continue
		}
		for _, t := range concrete {
			if types.AssignableTo(t, iface.typ) {
				m.tieAssignable(t, iface.typ, iface.pos)
			}
		}
	}
}

// parts returns the types that t is written with. It does not look inside a
// named type, whose sites are the same wherever it is used.
func parts(t types.Type) (list []types.Type) {
	switch t := types.Unalias(t).(type) {
	case *types.Named:
		return slices.Collect(t.TypeArgs().Types())
	case *types.Map:
		return []types.Type{t.Key(), t.Elem()}
	case interface{ Elem() types.Type }:
		return []types.Type{t.Elem()}
	case *types.Signature:
		return []types.Type{t.Params(), t.Results()}
	case *types.Tuple:
		for v := range t.Variables() {
			list = append(list, v.Type())
		}
	case *types.Struct:
		for field := range t.Fields() {
			list = append(list, field.Type())
		}
	case *types.Interface:
		for method := range t.ExplicitMethods() {
			list = append(list, method.Type())
		}
	}
	return list
}

// spellsOut reports whether t, or a type that it is written with, matches.
func spellsOut(t types.Type, match func(types.Type) bool) bool {
	return match(t) || slices.ContainsFunc(parts(t), func(part types.Type) bool { return spellsOut(part, match) })
}

// core returns t's underlying type. For a type parameter, that is the one of
// the first type that its constraint lists.
func core(t types.Type) types.Type {
	if param, ok := types.Unalias(t).(*types.TypeParam); ok {
		if list := terms(param.Constraint()); len(list) > 0 {
			return list[0].Underlying()
		}
	}
	return gotype.Underlying(t)
}
