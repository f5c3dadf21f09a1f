// Package check holds the checks of objectidvet. Each has a file of its own, which
// starts with the mistake and its cure. A check says nothing where it cannot tell.
//
// Most checks ask where a value came from. They share these parts:
//
//   - flow.go indexes a package's assignments and calls, once for all checks, and says,
//     by ctrlflow, which assignments a use of a variable can see.
//   - trace.go follows a part of a value back through those, and through literals
//     and calls. path.go says how a part is named, as in {"_id", "$in", 0}.
//   - calls.go finds the filters and documents that go to the database, and the
//     calls that compare two values. Package migrate uses that too.
//   - v1use.go says where a package gives IDs to driver v1.
//
// For example, hexfilter takes each filter from calls.go, traces its part {"_id"},
// and reports if the trace comes to a call of an ID's Hex.
package check

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"reflect"
	"slices"
	"strings"

	"golang.org/x/tools/go/analysis"

	"github.com/objectid/objectid/cmd/objectidvet/internal/gotype"
)

// Analyzers returns every check.
func Analyzers() []*analysis.Analyzer {
	return []*analysis.Analyzer{
		decodedCheck, definedCheck, embeddedCheck, hexFilterCheck,
		inlineRangeCheck, mongoV1Check, otherDriverCheck, publicTextCheck, v1InitCheck, wrapperCheck, zeroIDCheck,
	}
}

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

func inTestFile(pass *analysis.Pass, node ast.Node) bool {
	return strings.HasSuffix(pass.Fset.File(node.Pos()).Name(), "_test.go")
}

func encloses(node ast.Node, pos token.Pos) bool { return node.Pos() <= pos && pos < node.End() }

// linksAnalyzer needs facts because go vet shows a tool only those indirect
// imports that appear in the API of the direct ones.
//
// Every check requires it. With no facts, a driver would read the dependencies from the
// compiler's export data, whose format is newer in some releases of Go than x/tools knows.
var linksAnalyzer = &analysis.Analyzer{
	Name:       "links",
	Doc:        "find which of the libraries that matter to the checks a package depends on",
	FactTypes:  []analysis.Fact{new(links)},
	ResultType: reflect.TypeFor[importLinks](),
	Run:        findLinks,
}

// links is the set of libraries that a package is, or depends on.
type links uint8

const (
	linksObjectID links = 1 << iota
	linksMongoV1
	linksV1 // driver v1's bson package, without which nothing is encoded
	linksV2
	linksBinder // gin or echo, which call UnmarshalParam
	linksGQLGen

	linksIDs = linksObjectID | linksV1 | linksV2 // those without which there are no values to follow
)

var libraries = map[string]links{
	gotype.Root: linksObjectID, gotype.Typed: linksObjectID, gotype.MongoV1: linksMongoV1,
	gotype.V1 + "/bson": linksV1, gotype.BSONV2: linksV2,

	"github.com/gin-gonic/gin/binding":    linksBinder,
	"github.com/labstack/echo/v4":         linksBinder,
	"github.com/99designs/gqlgen/graphql": linksGQLGen,
}

func (*links) AFact() {}

// importLinks holds the links of each direct import of a package.
type importLinks map[*types.Package]links

func (m importLinks) all() (all links) {
	for _, l := range m {
		all |= l
	}
	return all
}

func findLinks(pass *analysis.Pass) (any, error) {
	result := importLinks{}
	for _, pkg := range pass.Pkg.Imports() {
		var l links
		if pass.ImportPackageFact(pkg, &l) {
			result[pkg] = l
		}
	}
	if own := result.all() | libraries[pass.Pkg.Path()]; own != 0 {
		pass.ExportPackageFact(&own)
	}
	return result, nil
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
