package migrate

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
)

// tieInstances ties type arguments to their constraints. It also ties those of
// identical instances, because the type checker keeps only one of them.
func (m *migration) tieInstances(u *unit) {
	seen := map[types.Object][][]types.Type{}
	for _, f := range u.files {
		w := walker{m, f, u.info}
		for c := range f.root.Preorder((*ast.Ident)(nil)) {
			id := c.Node().(*ast.Ident)
			inst, ok := u.info.Instances[id]
			if !ok {
				continue
			}
			if call, ok := qualified(c).Parent().Node().(*ast.CallExpr); ok && call.Fun == qualified(c).Node() && w.closedGeneric(call) != nil {
				continue
			}
			obj, args := u.info.Uses[id], slices.Collect(inst.TypeArgs.Types())
			if generic, ok := obj.Type().(interface{ TypeParams() *types.TypeParamList }); ok {
				m.tieConstraints(generic.TypeParams(), args, id.Pos())
			}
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

// closedGeneric returns the signature of the generic function that call calls,
// if the type arguments are inferred and do not show in its results, as with
// slices.Contains. Such a call ties nothing but its own arguments.
func (w walker) closedGeneric(call *ast.CallExpr) *types.Signature {
	fn, ok := w.objectOf(call.Fun).(*types.Func)
	if !ok {
		return nil
	}
	sig := fn.Signature()
	genericInterface := func(t types.Type) bool { return isInterface(t) && spellsOut(t, isTypeParam) }
	if sig.TypeParams() == nil || spellsOut(sig.Results(), isTypeParam) || spellsOut(sig.Params(), genericInterface) ||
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
		if param, ok := to.typ.(*types.TypeParam); ok && isDriverID(deref(w.typeOf(e))) {
			lone[i] = param
		} else if spellsOut(to.typ, isTypeParam) {
			w.match(to.typ, w.typeOf(e), args, e.Pos())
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
		w.pass(call.Args[i], target{typ: args[param.Index()]})
	}
	w.tieConstraints(sig.TypeParams(), args, call.Pos())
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

func isTypeParam(t types.Type) bool {
	_, ok := types.Unalias(t).(*types.TypeParam)
	return ok
}
