package check

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/tools/go/types/typeutil"

	"github.com/objectid/objectid/cmd/objectidvet/internal/gotype"
)

// These limits end a trace through recursive code. What lies past them is not reported.
const (
	maxPathLen   = 16
	maxCallDepth = 6
	maxVisits    = 5000
)

// A tracer follows a part of a value back to where it may have come from:
// through variables, literals, append, and the package's own functions. Each of
// its hooks may be nil.
type tracer struct {
	*flow

	// onExpr is told that the value may be the part p of e. It returns whether
	// to follow e further.
	onExpr func(e ast.Expr, p path) bool
	// onDecoded is told that a driver may have decoded the value.
	onDecoded func()
	// onParam is told that the value may be the part p of a parameter of the
	// function in which the trace began. It returns whether to follow the
	// arguments of the package's calls to that function, which is the default.
	onParam func(from param, p path) bool

	seen map[visit]bool
}

type visit struct {
	expr ast.Expr
	path string
	call *ast.CallExpr
}

// A stack holds the calls into whose results a trace has gone, outermost first.
type stack []*ast.CallExpr

func (s stack) top() *ast.CallExpr {
	if len(s) == 0 {
		return nil
	}
	return s[len(s)-1]
}

// trace follows the part p of e.
func (t *tracer) trace(e ast.Expr, p path) { t.expr(e, p, nil) }

// comesFrom reports whether a trace of the part p of e comes to an expression that matches.
func (f *flow) comesFrom(e ast.Expr, p path, match func(ast.Expr, path) bool) (found bool) {
	t := tracer{flow: f, onExpr: func(e ast.Expr, p path) bool {
		found = found || match(e, p)
		return !found
	}}
	t.trace(e, p)
	return found
}

func (t *tracer) expr(e ast.Expr, p path, calls stack) {
	key := visit{e, strings.Join(p, "\x01"), calls.top()}
	if e == nil || t.seen[key] || len(p) > maxPathLen || len(calls) > maxCallDepth || len(t.seen) > maxVisits {
		return
	}
	if t.seen == nil {
		t.seen = map[visit]bool{}
	}
	t.seen[key] = true
	if t.onExpr != nil && !t.onExpr(e, p) {
		return
	}
	if t.isResultID(e) {
		t.decoded(p)
	} else if inner, steps := container(t.info, e); inner != nil {
		t.expr(inner, steps.then(p...), calls)
		return
	}
	switch e := e.(type) {
	case *ast.Ident:
		if v, ok := t.info.Uses[e].(*types.Var); ok {
			t.variable(v, e.Pos(), p, calls)
		}
	case *ast.CompositeLit:
		t.literal(e, p, calls)
	case *ast.CallExpr:
		t.call(e, p, calls)
	}
}

func (t *tracer) decoded(p path) {
	if t.onDecoded != nil && !slices.ContainsFunc(p, isHidden) {
		t.onDecoded()
	}
}

// isResultID reports whether e selects the IDs in the result of a write that the
// driver made. A result that the code builds itself, as a mock does, is not one.
func (f *flow) isResultID(e ast.Expr) bool {
	sel, ok := e.(*ast.SelectorExpr)
	if !ok || !gotype.IsDriverObject(f.info.Uses[sel.Sel], "InsertedID", "InsertedIDs", "UpsertedID", "UpsertedIDs") {
		return false
	}
	built := false
	t := tracer{
		flow:    f,
		onParam: func(param, path) bool { return false },
		onExpr: func(e ast.Expr, p path) bool {
			_, isLiteral := e.(*ast.CompositeLit)
			built = built || isLiteral && len(p) == 0
			// A function may return a literal on one branch and the driver's result on another.
			_, isCall := e.(*ast.CallExpr)
			return !isCall && (len(p) == 0 || !holds(f.info.TypeOf(e), gotype.IsInterface))
		},
	}
	t.trace(sel.X, nil)
	return !built
}

// variable follows the writes to v that a use of its part p at pos may see.
func (t *tracer) variable(v *types.Var, use token.Pos, p path, calls stack) {
	writes, fromOutside := t.reaching(v, use, p)
	for _, w := range slices.Clone(writes) {
		if overlaps(w.path, p) && t.mayConvert(w) && sameFunction(w, use) {
			writes, fromOutside = t.withoutEarlier(writes, v, w, p), false
		}
	}
	for _, w := range writes {
		if rest, ok := inside(w.path, p); ok {
			if w.decoded {
				t.decoded(rest)
			}
			t.expr(w.from, w.fromPath.then(rest...), calls)
		}
	}
	if from, ok := t.params[v]; ok && fromOutside {
		t.arguments(from, p, calls)
	}
}

// withoutEarlier drops the writes that come before w in its function. Code converts decoded
// values under a condition or in a loop, so w is taken to replace them though it may not run:
//
//	cursor.Decode(&doc)
//	if id, ok := objectid.As(doc["_id"]); ok {
//		doc["_id"] = id // w
//	}
func (f *flow) withoutEarlier(writes []*write, v *types.Var, w *write, p path) []*write {
	earlier, _ := f.reaching(v, w.pos-1, p)
	return slices.DeleteFunc(writes, func(e *write) bool {
		return slices.Contains(earlier, e) && e.pos < w.pos && sameFunction(e, w.at.Node().Pos())
	})
}

// arguments follows the part p of a parameter to what the calls give for it.
func (t *tracer) arguments(from param, p path, calls stack) {
	if call := calls.top(); call != nil {
		if gotype.Callee(t.info, call) == from.fn {
			t.expr(argument(t.info, call, from.index), p, calls[:len(calls)-1])
		}
	} else if t.onParam == nil || t.onParam(from, p) {
		for _, call := range t.callers[from.fn] {
			t.expr(argument(t.info, call, from.index), p, nil)
		}
	}
}

// inside returns what is left of the path p within a value written at the path
// written, and false if p does not lead there.
func inside(written, p path) (path, bool) {
	for _, step := range written {
		if len(p) == 0 || !finds(p[0], step) {
			return nil, false
		}
		p = p.rest()
	}
	return p, true
}

// covers reports whether a write at the path written surely replaces the part p.
func covers(written, p path) bool {
	return len(written) <= len(p) && slices.Equal(written, p[:len(written)]) && !slices.Contains(written, someStep)
}

// overlaps reports whether a write at the path written may replace the part p.
func overlaps(written, p path) bool {
	return len(written) <= len(p) && slices.EqualFunc(written, p[:len(written)], func(a, b string) bool {
		return a == b || a == someStep || b == someStep
	})
}

// mayConvert reports whether w may store one of our IDs.
func (f *flow) mayConvert(w *write) bool {
	if w.from == nil {
		return !w.decoded
	}
	t := typeAt(f.info.TypeOf(w.from), w.fromPath)
	_, isCall := ast.Unparen(w.from).(*ast.CallExpr)
	return holds(t, gotype.IsOurID) || isCall && gotype.IsInterface(t)
}

// sameFunction reports whether w and pos are in one function declaration.
func sameFunction(w *write, pos token.Pos) bool {
	decl := enclosing(w.at, (*ast.FuncDecl)(nil))
	return decl != nil && encloses(decl, pos)
}

func (t *tracer) literal(lit *ast.CompositeLit, p path, calls stack) {
	if len(p) == 0 {
		return
	}
	litType := gotype.Deref(t.info.TypeOf(lit))
	_, isStruct := gotype.Underlying(litType).(*types.Struct)
	for i, value := range lit.Elts {
		var key ast.Expr
		if pair, ok := value.(*ast.KeyValueExpr); ok {
			key, value = pair.Key, pair.Value
		}
		steps := path{strconv.Itoa(i)}
		switch {
		case isStruct && key == nil:
			steps = fieldPath(litType, []int{i})
		case isStruct: // From Go 1.27 on, the key may name a field of an embedded struct.
			field := t.info.Uses[key.(*ast.Ident)]
			_, index, _ := types.LookupFieldOrMethod(litType, true, field.Pkg(), field.Name())
			steps = fieldPath(litType, index)
		case key != nil:
			steps = path{stepOf(t.info, key)}
		}
		last := len(steps) - 1
		if rest, ok := inside(steps[:last], p); ok && len(rest) > 0 {
			t.element(value, steps[last], rest, calls)
		}
	}
}

// element follows the part p of a container into e, which it holds under step.
func (t *tracer) element(e ast.Expr, step string, p path, calls stack) {
	if finds(p[0], step) {
		t.expr(e, p.rest(), calls)
	} else if isIndex(step) && gotype.IsDriverType(t.info.TypeOf(e), "E") && t.hasKey(e, p[0], calls) {
		t.expr(e, path{"value"}.then(p.rest()...), calls)
	}
}

// hasKey reports whether the bson.E e may have the given key.
func (t *tracer) hasKey(e ast.Expr, key string, calls stack) (found bool) {
	keys := tracer{flow: t.flow, onExpr: func(e ast.Expr, p path) bool {
		found = found || len(p) == 0 && key != someStep && stepOf(t.info, e) == key
		// The search stays out of other lists, in which it would start anew.
		return len(p) <= 1
	}}
	keys.expr(e, path{"key"}, calls)
	return found
}

func (t *tracer) call(call *ast.CallExpr, p path, calls stack) {
	if b, ok := typeutil.Callee(t.info, call).(*types.Builtin); ok && b.Name() == "append" {
		for i, arg := range call.Args {
			if i == 0 || call.Ellipsis.IsValid() {
				t.expr(arg, p, calls)
			} else if len(p) > 0 {
				t.element(arg, someStep, p, calls)
			}
		}
		return
	}
	fn, index := gotype.Callee(t.info, call), 0
	if _, ok := t.info.TypeOf(call).(*types.Tuple); ok {
		if len(p) == 0 {
			return
		}
		index, _ = strconv.Atoi(p[0])
		p = p.rest()
	}
	if t.decls[fn] != nil {
		t.result(fn, index, p, append(slices.Clip(calls), call))
	} else if slices.Contains(t.summaries[fn].Results, index) {
		t.decoded(p)
	}
}

// result follows the part p of one of fn's results.
func (t *tracer) result(fn *types.Func, index int, p path, calls stack) {
	results := fn.Signature().Results()
	if index >= results.Len() {
		return
	}
	for _, ret := range t.returns[fn] {
		switch len(ret.Results) {
		case 0:
			t.variable(results.At(index), ret.Pos(), p, calls)
		case results.Len():
			t.expr(ret.Results[index], p, calls)
		default: // return f()
			t.expr(ret.Results[0], path{strconv.Itoa(index)}.then(p...), calls)
		}
	}
}

// decodedTracer returns a tracer that sets found if it comes to a value that a
// driver decoded. It does not follow parameters to their callers.
func (f *flow) decodedTracer(found *bool) *tracer {
	return &tracer{
		flow:      f,
		onDecoded: func() { *found = true },
		onParam:   func(param, path) bool { return false },
		onExpr: func(e ast.Expr, p path) bool {
			t := f.valueType(e)
			switch {
			case t == nil || isOurIDOrList(typeAt(t, p)):
				return false // whatever it came from, it has our type here
			case len(p) == 0:
				return true
			case hasOwnMethod(t, "UnmarshalBSON") || hasOwnMethod(t, "UnmarshalBSONValue"):
				return false // a type that decodes itself may put anything in its fields
			}
			namesPart := slices.ContainsFunc(p, func(step string) bool { return step != someStep })
			return namesPart || isUntyped(t) || endsIn(t, gotype.IsTypeParam)
		},
	}
}

// idTracer returns a tracer, for a path that ends in everyStep, that sets found
// if it comes to one of our IDs. It does not follow parameters to their callers.
func (f *flow) idTracer(found *bool) *tracer {
	return &tracer{
		flow:    f,
		onParam: func(param, path) bool { return false },
		onExpr: func(e ast.Expr, p path) bool {
			t := typeAt(f.valueType(e), p)
			*found = *found || holds(t, gotype.IsOurID)
			return !*found && holds(t, gotype.IsInterface)
		},
	}
}

// valueType returns the type of e, without the ok of a "v, ok =" form.
func (f *flow) valueType(e ast.Expr) types.Type {
	t := f.info.TypeOf(e)
	if tuple, ok := t.(*types.Tuple); ok {
		if _, isCall := ast.Unparen(e).(*ast.CallExpr); !isCall {
			return tuple.At(0).Type()
		}
	}
	return t
}
