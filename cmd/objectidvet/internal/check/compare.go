package check

import (
	"go/ast"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/inspector"

	"github.com/objectid/objectid/cmd/objectidvet/internal/gotype"
)

// comparers lists, by package, the functions that compare two values with their types.
// Those of testify also have forms that end in "f".
var comparers = map[string][]string{
	"reflect":                      {"DeepEqual"},
	"slices":                       {"Equal", "Contains", "Index"},
	"maps":                         {"Equal"},
	"github.com/google/go-cmp/cmp": {"Equal", "Diff"},
	"github.com/go-test/deep":      {"Equal"},
	"github.com/matryer/is":        {"Equal"},
	"gotest.tools/v3/assert":       {"Equal", "DeepEqual"},

	"github.com/stretchr/testify/assert":       testifyComparers,
	"github.com/stretchr/testify/require":      testifyComparers,
	"github.com/smartystreets/goconvey/convey": {"So"},
	gomegaPath: {"Equal", "BeIdenticalTo", "BeComparableTo", "ContainElement", "ContainElements", "ConsistOf", "HaveKey"},
}

var testifyComparers = []string{
	"Equal", "NotEqual", "Exactly", "IsType", "ElementsMatch", "Contains", "NotContains", "Subset", "NotSubset", "ObjectsAreEqual",
	"EqualValues", "NotEqualValues", "EqualExportedValues", "Same", "NotSame",
}

const gomegaPath = "github.com/onsi/gomega"

// A Comparison is a call that compares X with Y, or looks for Y in X.
type Comparison struct {
	Func *types.Func
	X, Y ast.Expr

	// Converts is set if the call may convert the values first, as testify's
	// EqualValues does, and go-cmp with options.
	Converts bool
}

// Compared returns the comparison that the call at c makes, if it makes one.
func Compared(info *types.Info, c inspector.Cursor) (Comparison, bool) {
	call := c.Node().(*ast.CallExpr)
	fn := gotype.Callee(info, call)
	names := comparers[gotype.PathOf(fn)]
	if names == nil || !slices.Contains(names, fn.Name()) && !slices.Contains(names, strings.TrimSuffix(fn.Name(), "f")) {
		return Comparison{}, false
	}
	args := call.Args
	switch {
	case fn.Signature().Params().At(0).Name() == "t":
		args = args[1:]
	case fn.Name() == "So" && len(args) > 2: // So(x, ShouldEqual, y)
		args = []ast.Expr{args[0], args[2]}
	case gotype.PathOf(fn) == gomegaPath: // Expect(x).To(Equal(y))
		for outer := range c.Enclosing((*ast.CallExpr)(nil)) {
			if expect, ok := receiver(outer.Node().(*ast.CallExpr)).(*ast.CallExpr); ok && len(expect.Args) > 0 {
				args = append([]ast.Expr{expect.Args[0]}, args...)
				break
			}
		}
	}
	if len(args) < 2 {
		return Comparison{}, false
	}
	converts := strings.Contains(fn.Name(), "EqualValues") || fn.Pkg().Name() == "cmp" && len(args) > 2
	return Comparison{fn, args[0], args[1], converts}, true
}
