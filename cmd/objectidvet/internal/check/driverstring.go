package check

import (
	"go/ast"
	"go/constant"
	"go/types"
	"regexp"
	"strings"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/objectid/objectid/cmd/objectidvet/internal/gotype"
)

var driverStringCheck = &analysis.Analyzer{
	Name: "driverstring",
	Doc: `report the String of the driver's ObjectID outside a log, an error or a test's message

It gives ObjectID("65f1…"), which nothing parses as an ID. So does fmt.Sprint:

	w.Header().Set("Location", "/orders/"+id.String())

Use Hex:

	w.Header().Set("Location", "/orders/"+id.Hex())

If such text is already stored, as in a cache's keys, the fix changes it. The check is
silent about an objectid.ID that is converted in order to be printed in this form.`,
	Requires: []*analysis.Analyzer{flowAnalyzer},
	Run:      checkDriverString,
}

func checkDriverString(pass *analysis.Pass) (any, error) {
	f := pass.ResultOf[flowAnalyzer].(*flow)
	for _, c := range f.calls {
		call := c.Node().(*ast.CallExpr)
		fn := gotype.Callee(f.info, call)
		check := func(id ast.Expr, fix ...analysis.TextEdit) {
			if !f.isConvertedFromOurs(id) && !ast.IsGenerated(fileAt(pass, id.Pos())) && !IsLogged(f.info, c, seemsToLog) {
				reportFix(pass, id, fix, `the text of %s is ObjectID("…"), not its hex: use Hex`, types.ExprString(id))
			}
		}
		switch recv := fn.Signature().Recv(); {
		case fn.Name() == "String" && recv != nil && gotype.IsDriverID(recv.Type()):
			sel, ok := ast.Unparen(call.Fun).(*ast.SelectorExpr)
			if ok && c.ParentEdgeKind() != edge.SliceExpr_X { // Code that cuts the hex out knows the form.
				check(sel.X, replace(sel.Sel.Pos(), sel.Sel.End(), "Hex"))
			}
		case IsSprint(fn):
			for _, arg := range f.printedByString(c) {
				switch t := f.info.TypeOf(arg); {
				case gotype.IsDriverID(t) && !IsUnary(arg):
					check(arg, insert(arg.End(), ".Hex()"))
				case gotype.IsDriverID(gotype.Deref(t)): // A pointer may be nil.
					check(arg)
				}
			}
		}
	}
	return nil, nil
}

var verb = regexp.MustCompile(`%[^a-zA-Z%]*.`)

// printedByString returns the arguments of the Sprint at c that are printed by their String method, if they have one.
func (f *flow) printedByString(c inspector.Cursor) (args []ast.Expr) {
	call := c.Node().(*ast.CallExpr)
	if gotype.Callee(f.info, call).Name() != "Sprintf" {
		return call.Args
	}
	format, rest := f.info.Types[call.Args[0]].Value, call.Args[1:]
	if format == nil {
		return nil
	}
	for _, v := range verb.FindAllString(constant.StringVal(format), -1) {
		switch {
		case v == "%%":
			continue
		case strings.ContainsAny(v, "*[") || len(rest) == 0:
			return args
		case strings.ContainsAny(v, "svq") && v != "%#v":
			args = append(args, rest[0])
		}
		rest = rest[1:]
	}
	return args
}

// isConvertedFromOurs reports whether e is a conversion of one of our IDs.
func (f *flow) isConvertedFromOurs(e ast.Expr) bool {
	call, ok := ast.Unparen(e).(*ast.CallExpr)
	return ok && f.info.Types[call.Fun].IsType() && gotype.IsOurID(gotype.Deref(f.info.TypeOf(call.Args[0])))
}

var (
	logPackage = regexp.MustCompile(`^(testing|zap|logrus|logr|status|\w*(log|logs|logger|logging|err|errs|errors))$`)
	logName    = regexp.MustCompile(`^((Debug|Info|Warn|Warning|Error|Fatal|Panic|Print|Log|Msg|Wrap)(f|ln|w|Context)?|WithFields?|\w*(Err|Error))$`)
	notLog     = regexp.MustCompile(`^(blog|catalog|dialog|backlog)$`)
)

// seemsToLog guesses from its names whether fn writes a log or makes an error. A wrong guess only silences a report.
func seemsToLog(fn *types.Func) bool {
	results, pkg := fn.Signature().Results(), ""
	if fn.Pkg() != nil {
		pkg = fn.Pkg().Name()
	}
	makesError := results.Len() == 1 && isErrorType(results.At(0).Type())
	return makesError || logName.MatchString(fn.Name()) || logPackage.MatchString(pkg) && !notLog.MatchString(pkg)
}
