package migrate

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/packages"

	"github.com/objectid/objectid/cmd/objectidvet/internal/gotype"
)

// tieInstances records what each type parameter stands for in u. It also ties the
// arguments of identical instances, because the type checker keeps only one of them.
func (m *migration) tieInstances(u *packages.Package) {
	seen := map[types.Object][][]types.Type{}
	for _, f := range m.filesOf(u) {
		w := walker{m, f, u.TypesInfo}
		for c := range f.root.Preorder((*ast.Ident)(nil)) {
			id := c.Node().(*ast.Ident)
			if method, ok := w.info.Defs[id].(*types.Func); ok {
				m.linkReceiver(method.Signature())
			}
			inst, ok := w.info.Instances[id]
			if c = qualified(c); !ok || role(c) == edge.CallExpr_Fun && w.closedGeneric(c.Parent().Node().(*ast.CallExpr)) != nil {
				continue
			}
			obj, args := w.info.Uses[id], slices.Collect(inst.TypeArgs.Types())
			m.instantiate(obj, args, id.Pos())
			i := slices.IndexFunc(seen[obj], func(other []types.Type) bool { return slices.EqualFunc(args, other, types.Identical) })
			if i < 0 {
				seen[obj] = append(seen[obj], args)
				continue
			}
			for j, arg := range args {
				m.tie(arg, seen[obj][i][j], id.Pos())
			}
		}
	}
}

// linkReceiver has a method's own names for its type's parameters stand for those:
//
//	type Store[K any] struct{}
//	func (s Store[T]) Add(key T) // T stands for K
func (g *graph) linkReceiver(sig *types.Signature) {
	for param := range sig.RecvTypeParams().TypeParams() {
		if named, ok := types.Unalias(gotype.Deref(sig.Recv().Type())).(*types.Named); ok {
			g.typeArgs[param.Obj().Pos()] = []types.Type{named.Origin().TypeParams().At(param.Index())}
		}
	}
}

// instantiate records that the code at pos gives args to a generic function or type. What the
// module's own does with them is followed later. A library's is judged by its signature.
func (m *migration) instantiate(generic types.Object, args []types.Type, pos token.Pos) {
	t, ok := generic.Type().(interface{ TypeParams() *types.TypeParamList })
	if !ok {
		return
	}
	m.tieConstraints(t.TypeParams(), args, pos)
	for i, arg := range args {
		param, path := t.TypeParams().At(i).Obj(), gotype.PathOf(generic)
		switch {
		case arg == nil, gotype.Within(path, gotype.Root) && !m.owns(generic):
		case m.owns(generic):
			m.typeArgs[param.Pos()] = append(m.typeArgs[param.Pos()], arg)
		case m.libraries[path]:
			m.unconverted = append(m.unconverted, exposure{typ: arg, hazard: hazard{inspected, pos, generic.Pkg()}})
		case path == "reflect": // TypeFor
			m.boxType(arg, reflected, pos)
			if spellsOut(arg, gotype.IsDriverID) {
				m.watch(pos, everyStruct, byReflection)
			}
		case isOpen(generic.Type()):
			m.keep(arg, pos, byGenerics)
			m.boxType(arg, lost, pos)
		}
	}
}

// closedGeneric returns the signature of the generic function that call calls,
// if the type arguments are inferred and do not show in its results, as with
// slices.Contains. Such a call ties nothing but its own arguments.
func (w walker) closedGeneric(call *ast.CallExpr) *types.Signature {
	fn, ok := w.objectOf(call.Fun).(*types.Func)
	if !ok {
		return nil
	}
	sig := fn.Signature()
	genericInterface := func(t types.Type) bool { return gotype.IsInterface(t) && spellsOut(t, gotype.IsTypeParam) }
	if sig.TypeParams() == nil || spellsOut(sig.Results(), gotype.IsTypeParam) || spellsOut(sig.Params(), genericInterface) ||
		len(call.Args) == 1 && sig.Params().Len() > 1 {
		return nil
	}
	return sig
}

// followClosedGeneric infers the type arguments again, from the lone IDs last.
// In slices.Contains(list, id), it is then id that is converted to suit list.
func (w walker) followClosedGeneric(call *ast.CallExpr, sig *types.Signature) {
	args := make([]types.Type, sig.TypeParams().Len())
	lone := make([]*types.TypeParam, len(call.Args))
	for i, e := range call.Args {
		to := w.parameter(call, sig, i)
		if param, ok := to.(*types.TypeParam); ok && gotype.IsDriverID(gotype.Deref(w.typeOf(e))) {
			lone[i] = param
		} else if spellsOut(to, gotype.IsTypeParam) {
			w.match(to, w.typeOf(e), args, e.Pos())
		} else {
			w.pass(e, to)
		}
	}
	w.tieConstraints(sig.TypeParams(), args, call.Pos())
	for i, param := range lone {
		if param == nil {
			continue
		}
		if args[param.Index()] == nil {
			args[param.Index()] = w.typeOf(call.Args[i])
		}
		w.pass(call.Args[i], args[param.Index()])
	}
	w.instantiate(w.objectOf(call.Fun), args, call.Pos())
}

// match ties t to a pattern whose type parameters stand for args. It fills in
// an argument that is nil.
func (g *graph) match(pattern, t types.Type, args []types.Type, pos token.Pos) {
	if t == types.Typ[types.UntypedNil] {
		return
	}
	if param, ok := pattern.(*types.TypeParam); ok && param.Index() < len(args) {
		if args[param.Index()] == nil {
			args[param.Index()] = t
		}
		g.tie(args[param.Index()], t, pos)
		return
	}
	_, namedPattern := types.Unalias(pattern).(*types.Named)
	if _, named := types.Unalias(t).(*types.Named); named != namedPattern {
		pattern, t = core(pattern), core(t)
	}
	if patterns, ts := parts(pattern), parts(t); len(patterns) > 0 && len(patterns) == len(ts) {
		for i := range ts {
			g.match(patterns[i], ts[i], args, pos)
		}
		return
	}
	g.tie(pattern, t, pos)
}

// tieConstraints ties each type argument to what its constraint spells out,
// which may be other type parameters, as in [S ~[]E, E any].
func (g *graph) tieConstraints(params *types.TypeParamList, args []types.Type, pos token.Pos) {
	for param := range params.TypeParams() {
		arg := args[param.Index()]
		if arg == nil {
			continue
		}
		for _, term := range terms(param.Constraint()) {
			g.match(term, arg, args, pos)
		}
		for method := range param.Underlying().(*types.Interface).Methods() {
			if have, _, _ := types.LookupFieldOrMethod(arg, true, method.Pkg(), method.Name()); have != nil {
				g.match(method.Type(), have.Type(), args, pos)
			}
		}
		if needsDriverMethod(arg, param) {
			g.pin(arg, pos)
		}
	}
}

// terms returns the types that a constraint lists.
func terms(t types.Type) (list []types.Type) {
	switch u := t.Underlying().(type) {
	case *types.Interface:
		for embedded := range u.EmbeddedTypes() {
			list = append(list, terms(embedded)...)
		}
	case *types.Union:
		for term := range u.Terms() {
			list = append(list, terms(term.Type())...)
		}
	default:
		list = append(list, t)
	}
	return list
}
