package check

import (
	"go/ast"
	"go/token"
	"strings"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/ast/inspector"
)

// enclosing returns the innermost node of one of the given types that is c or holds it, or nil.
func enclosing(c inspector.Cursor, kinds ...ast.Node) ast.Node {
	for outer := range c.Enclosing(kinds...) {
		return outer.Node()
	}
	return nil
}

// EnclosingFunc returns the innermost function declaration or literal around c, or nil.
func EnclosingFunc(c inspector.Cursor) ast.Node {
	return enclosing(c, (*ast.FuncDecl)(nil), (*ast.FuncLit)(nil))
}

// switchSubject returns the x of "switch x.(type)" or "switch v := x.(type)".
func switchSubject(s *ast.TypeSwitchStmt) ast.Expr {
	if assign, ok := s.Assign.(*ast.AssignStmt); ok {
		return ast.Unparen(assign.Rhs[0]).(*ast.TypeAssertExpr).X
	}
	return ast.Unparen(s.Assign.(*ast.ExprStmt).X).(*ast.TypeAssertExpr).X
}

// Sides returns the two sides of an assignment or a declaration, and nil for any other node.
func Sides(n ast.Node) (names, values []ast.Expr) {
	switch n := n.(type) {
	case *ast.AssignStmt:
		return n.Lhs, n.Rhs
	case *ast.ValueSpec:
		for _, name := range n.Names {
			names = append(names, name)
		}
		return names, n.Values
	}
	return nil, nil
}

func inTestFile(pass *analysis.Pass, node ast.Node) bool {
	return strings.HasSuffix(pass.Fset.File(node.Pos()).Name(), "_test.go")
}

func encloses(node ast.Node, pos token.Pos) bool { return node.Pos() <= pos && pos < node.End() }

// IsUnary reports whether e begins with an operator, and so needs parentheses before a selector.
func IsUnary(e ast.Expr) bool {
	switch e.(type) {
	case *ast.StarExpr, *ast.UnaryExpr:
		return true
	}
	return false
}
