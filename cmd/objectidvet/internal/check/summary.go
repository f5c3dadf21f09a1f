package check

import (
	"go/ast"
	"go/types"
	"slices"
	"strings"

	"github.com/objectid/objectid/cmd/objectidvet/internal/gotype"
)

// A summary tells callers what a function does with decoded values.
type summary struct {
	Fills   []int // the parameters into which a driver decodes
	Edits   []int // the parameters in which it may replace values with our IDs
	Results []int // the results that a driver decoded
}

func (*summary) AFact() {}

// addCallWrites records what calls write to their arguments. That can add to
// the summary of the function that makes the call, so it repeats until nothing
// is new.
func (f *flow) addCallWrites() {
	type effect struct {
		arg     ast.Expr
		decoded bool
	}
	done := map[effect]bool{}
	for known := -1; known != len(done); {
		known = len(done)
		for _, c := range f.calls {
			call := c.Node().(*ast.CallExpr)
			apply := func(params []int, w write) {
				for _, i := range params {
					if e := (effect{argument(f.info, call, i), w.decoded}); e.arg != nil && !done[e] {
						done[e] = true
						f.store(e.arg, w)
					}
				}
			}
			s := f.paramSummary(gotype.Callee(f.info, call))
			apply(s.Fills, write{at: c, pos: call.End(), decoded: true})
			apply(s.Edits, write{at: c, pos: call.End(), path: path{someStep}})
		}
	}
}

// paramSummary returns what fn is known to write to its parameters.
func (f *flow) paramSummary(fn *types.Func) (s summary) {
	if f.decls[fn] == nil {
		return f.summaries[fn]
	}
	for i := range fn.Signature().Params().Len() {
		writes := f.writes[fn.Signature().Params().At(i)]
		if slices.ContainsFunc(writes, func(w *write) bool { return w.decoded && len(w.path) == 0 }) {
			s.Fills = append(s.Fills, i)
		}
		if slices.ContainsFunc(writes, func(w *write) bool { return len(w.path) > 0 && f.mayConvert(w) }) {
			s.Edits = append(s.Edits, i)
		}
	}
	return s
}

func (f *flow) decodedResults(fn *types.Func) (results []int) {
	for i := range fn.Signature().Results().Len() {
		var found bool
		f.decodedTracer(&found).result(fn, i, anyPart, nil)
		if found {
			results = append(results, i)
		}
	}
	return results
}

// driverSummary describes a function of either driver.
func driverSummary(fn *types.Func) summary {
	name, params := fn.Name(), fn.Signature().Params()
	if name == "Distinct" {
		return summary{Results: []int{0}}
	}
	decodes := name == "Decode" || name == "All" || strings.HasPrefix(name, "Unmarshal")
	if last := params.Len() - 1; decodes && last >= 0 && gotype.IsInterface(params.At(last).Type()) {
		return summary{Fills: []int{last}}
	}
	return summary{}
}
