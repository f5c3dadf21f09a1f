package check

import (
	"go/ast"
	"go/token"
	"go/types"
	"math"
	"slices"

	"golang.org/x/tools/go/cfg"
)

// A body is the control flow of one function or function literal.
type body struct {
	*ast.BlockStmt
	blocks []*cfg.Block // the first is the entry
	preds  map[*cfg.Block][]*cfg.Block
}

func newBody(block *ast.BlockStmt, graph *cfg.CFG) *body {
	b := &body{block, graph.Blocks, map[*cfg.Block][]*cfg.Block{}}
	for _, from := range b.blocks {
		for _, to := range from.Succs {
			if from.Live {
				b.preds[to] = append(b.preds[to], from)
			}
		}
	}
	return b
}

// runs reports whether block runs the code that ends at pos or holds it. A loop's or
// a case's variables are set where its body begins.
func runs(block *cfg.Block, pos token.Pos) bool {
	switch stmt := block.Stmt.(type) {
	case *ast.RangeStmt:
		if block.Kind == cfg.KindRangeBody && pos == stmt.Body.Pos() {
			return true
		}
	case *ast.CaseClause:
		if block.Kind == cfg.KindSwitchCaseBody && pos == stmt.Colon {
			return true
		}
	}
	return slices.ContainsFunc(block.Nodes, func(n ast.Node) bool { return n.Pos() <= pos && pos <= n.End() })
}

// bodyAt returns the innermost body that holds pos, or nil.
func (f *flow) bodyAt(pos token.Pos) *body {
	for _, b := range slices.Backward(f.bodies) {
		if encloses(b, pos) {
			return b
		}
	}
	return nil
}

// reaching returns the writes to v that a use of its part p at pos may see. FromOutside
// reports whether it may also see the value that v had when the function was called.
//
// It walks the control flow back from pos, and each path ends at a write that replaces
// all of p. From the start of a function literal it goes on where the literal stands.
func (f *flow) reaching(v *types.Var, pos token.Pos, p path) (found []*write, fromOutside bool) {
	b := f.bodyAt(pos)
	if b == nil {
		return f.writes[v], true
	}
	seen := map[*cfg.Block]bool{}
	var walk func(block *cfg.Block, before token.Pos)
	walk = func(block *cfg.Block, before token.Pos) {
		for _, w := range slices.Backward(f.writes[v]) {
			if w.pos <= before && runs(block, w.pos) {
				found = append(found, w)
				if covers(w.path, p) && f.bodyAt(w.pos) == b { // a literal inside b may never run
					return
				}
			}
		}
		fromOutside = fromOutside || block == b.blocks[0]
		for _, pred := range b.preds[block] {
			if !seen[pred] {
				seen[pred] = true
				walk(pred, math.MaxInt)
			}
		}
	}
	if i := slices.IndexFunc(b.blocks, func(block *cfg.Block) bool { return runs(block, pos) }); i >= 0 {
		walk(b.blocks[i], pos)
	}
	if !fromOutside {
		return found, false
	}
	earlier, fromOutside := f.reaching(v, b.Pos()-1, p)
	isInside := func(w *write) bool { return encloses(b, w.pos) }
	return append(found, slices.DeleteFunc(slices.Clone(earlier), isInside)...), fromOutside
}
