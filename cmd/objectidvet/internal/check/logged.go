package check

import (
	"go/ast"
	"go/token"
	"go/types"
	"strings"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/objectid/objectid/cmd/objectidvet/internal/gotype"
)

// IsLogged reports whether the text at c goes only into logs, errors and the messages of failed tests.
// It follows the text through literals, Sprint and local variables, to a function for which logs is true.
func IsLogged(info *types.Info, c inspector.Cursor, logs func(*types.Func) bool) bool {
	for ; c.ParentEdgeKind() != edge.BlockStmt_List && c.ParentEdgeKind() != edge.File_Decls; c = c.Parent() {
		switch parent := c.Parent().Node().(type) {
		case *ast.CallExpr:
			if fn := gotype.Callee(info, parent); c.ParentEdgeKind() == edge.CallExpr_Args && !passesText(fn) {
				return isMessage(info, parent, c.ParentEdgeIndex(), logs)
			}
		case *ast.IndexExpr:
			if c.ParentEdgeKind() == edge.IndexExpr_Index {
				return false
			}
		case *ast.CompositeLit:
			if isErrorType(info.TypeOf(parent)) {
				return true
			}
		case *ast.AssignStmt:
			return parent.Tok == token.DEFINE && len(parent.Lhs) == len(parent.Rhs) && onlyLogged(info, c, parent.Lhs[c.ParentEdgeIndex()], logs)
		case *ast.ReturnStmt:
			decl, ok := EnclosingFunc(c).(*ast.FuncDecl)
			return ok && decl.Recv != nil && decl.Name.Name == "Error"
		}
	}
	return false
}

// isMessage reports whether call takes its ith argument for a log or an error.
func isMessage(info *types.Info, call *ast.CallExpr, i int, logs func(*types.Func) bool) bool {
	fn := gotype.Callee(info, call)
	if fn == nil {
		return gotype.ObjectOf(info, call.Fun) == types.Universe.Lookup("panic")
	}
	params := fn.Signature().Params()
	param := params.At(min(i, params.Len()-1)).Name()
	return logs(fn) || gotype.Within(gotype.PathOf(fn), "github.com/stretchr/testify") && strings.HasPrefix(param, "msg")
}

// onlyLogged reports whether every later use of the local variable that the statement around c sets is logged.
func onlyLogged(info *types.Info, c inspector.Cursor, name ast.Expr, logs func(*types.Func) bool) bool {
	v, end := gotype.ObjectOf(info, name), c.Parent().Node().End()
	for c.ParentEdgeKind() != edge.File_Decls {
		c = c.Parent()
	}
	for use := range c.Preorder((*ast.Ident)(nil)) {
		if id := use.Node().(*ast.Ident); v != nil && info.Uses[id] == v && (id.Pos() < end || !IsLogged(info, use, logs)) {
			return false
		}
	}
	return true
}

// IsSprint reports whether fn is one of package fmt's functions that return their text.
func IsSprint(fn *types.Func) bool {
	return gotype.IsObject(fn, "fmt", "Sprint", "Sprintf", "Sprintln")
}

// passesText reports whether fn does nothing with a text but work out its result.
func passesText(fn *types.Func) bool {
	return IsSprint(fn) || gotype.PathOf(fn) == "strings" && fn.Signature().Recv() == nil
}

// isErrorType reports whether t is a concrete type that is an error, or whose pointer is.
func isErrorType(t types.Type) bool {
	return t != nil && types.AssignableTo(types.NewPointer(gotype.Deref(t)), types.Universe.Lookup("error").Type())
}
