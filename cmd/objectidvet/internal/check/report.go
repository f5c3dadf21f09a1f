package check

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/analysis"

	"github.com/objectid/objectid/cmd/objectidvet/internal/gotype"
)

const ignoreDirective = "//objectidvet:ignore"

// report reports a mistake at node, unless a directive silences it.
func report(pass *analysis.Pass, node ast.Node, format string, args ...any) {
	reportFix(pass, node, nil, format, args...)
}

// reportFix is report with the edits, if there are any, that cure the mistake.
func reportFix(pass *analysis.Pass, node ast.Node, fix []analysis.TextEdit, format string, args ...any) {
	d := analysis.Diagnostic{Pos: node.Pos(), End: node.End(), Message: fmt.Sprintf(format, args...)}
	if fix != nil {
		d.SuggestedFixes = []analysis.SuggestedFix{{Message: "Apply the cure", TextEdits: fix}}
	}
	if !ignored(pass, node.Pos()) {
		pass.Report(d)
	}
}

func insert(pos token.Pos, text string) analysis.TextEdit { return replace(pos, pos, text) }

func replace(pos, end token.Pos, text string) analysis.TextEdit {
	return analysis.TextEdit{Pos: pos, End: end, NewText: []byte(text)}
}

// importMongoV1 returns the fix that adds that import to file.
func importMongoV1(file *ast.File) []analysis.TextEdit {
	after := file.Name.End()
	if first, ok := file.Decls[0].(*ast.GenDecl); ok && first.Tok == token.IMPORT {
		after = first.End()
	}
	return []analysis.TextEdit{insert(after, fmt.Sprintf("\n\nimport _ %q", gotype.MongoV1))}
}

// importName returns the name under which the code at pos sees a package, or "".
func importName(pass *analysis.Pass, pos token.Pos, path string) string {
	for _, spec := range fileAt(pass, pos).Imports {
		if name := pass.TypesInfo.PkgNameOf(spec); name != nil && name.Imported().Path() == path {
			if _, visible := pass.Pkg.Scope().Innermost(pos).LookupParent(name.Name(), pos); visible == name {
				return name.Name()
			}
		}
	}
	return ""
}

func fileAt(pass *analysis.Pass, pos token.Pos) *ast.File {
	return pass.Files[slices.IndexFunc(pass.Files, func(f *ast.File) bool { return f.FileStart <= pos && pos <= f.FileEnd })]
}

func ignored(pass *analysis.Pass, pos token.Pos) bool {
	return Ignored(pass.Fset, fileAt(pass, pos), pos)
}

// Ignored reports whether the ignore directive is on the line of pos in file, or alone
// on the line above.
func Ignored(fset *token.FileSet, file *ast.File, pos token.Pos) bool {
	lineOf := func(pos token.Pos) int { return fset.PositionFor(pos, false).Line }
	hasCode := func(line int) bool {
		return slices.ContainsFunc(slices.Collect(ast.Preorder(file)), func(n ast.Node) bool {
			_, isComment := n.(*ast.Comment)
			_, isGroup := n.(*ast.CommentGroup)
			return !isComment && !isGroup && (lineOf(n.Pos()) == line || lineOf(n.End()) == line)
		})
	}
	for _, group := range file.Comments {
		for _, comment := range group.List {
			line := lineOf(comment.Pos())
			if strings.Fields(comment.Text)[0] == ignoreDirective && (line == lineOf(pos) || line+1 == lineOf(pos) && !hasCode(line)) {
				return true
			}
		}
	}
	return false
}

// typeName writes t as the code of pkg would, if it used no import names.
func typeName(pkg *types.Package, t types.Type) string {
	return types.TypeString(t, func(other *types.Package) string {
		if other == pkg {
			return ""
		}
		return other.Name()
	})
}
