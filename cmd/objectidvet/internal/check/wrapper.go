package check

import (
	"fmt"
	"go/ast"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/analysis/passes/inspect"

	"github.com/objectid/objectid/cmd/objectidvet/internal/gotype"
)

var wrapperCheck = &analysis.Analyzer{
	Name: "wrapper",
	Doc: `report a wrapper whose own text methods are bypassed by promoted ones

encoding/json prefers the promoted UnmarshalJSON to this method, and never calls it:

	type UserID struct{ objectid.ID }

	func (u *UserID) UnmarshalText(text []byte) error

Declare each method that the report names as well. The methods for gin, echo and
gqlgen are needed only in a program that has those libraries.`,
	Requires:  []*analysis.Analyzer{inspect.Analyzer, linksAnalyzer},
	FactTypes: []analysis.Fact{new(latentBypasses)},
	Run:       checkWrappers,
}

// A bypass is a method that a library calls in place of a wrapper's own.
type bypass struct {
	Own, Promoted string
	Library       links // zero for the standard library
}

var bypasses = []bypass{
	{"String", "Format", 0},
	{"GoString", "Format", 0},
	{"MarshalText", "AppendText", 0},
	{"MarshalText", "LogValue", 0},
	{"MarshalText", "MarshalGQL", linksGQLGen},
	{"AppendText", "MarshalText", 0},
	{"UnmarshalText", "UnmarshalJSON", 0},
	{"UnmarshalText", "UnmarshalParam", linksBinder},
	{"UnmarshalText", "UnmarshalGQL", linksGQLGen},
}

// A wrapper is a type and the ways in which its methods can be bypassed.
type wrapper struct {
	Package, Name string // the name is qualified, as in model.UserID
	Bypasses      []bypass
}

// latentBypasses lists the wrappers, in a package and its dependencies, that only
// a library which the package lacks would bypass. They are reported on the import
// that first brings them together with that library.
type latentBypasses struct{ Wrappers []wrapper }

func (*latentBypasses) AFact() {}

func (l *latentBypasses) String() string { return fmt.Sprint(l.Wrappers) }

func checkWrappers(pass *analysis.Pass) (any, error) {
	linked := pass.ResultOf[linksAnalyzer].(importLinks).all()
	var latent latentBypasses
	seen := map[string]bool{}
	check := func(at ast.Node, w wrapper) {
		switch {
		case len(w.Bypasses) == 0 || ignored(pass, at.Pos()):
		case slices.ContainsFunc(w.Bypasses, func(b bypass) bool { return b.Library&^linked == 0 }):
			var own, missing []string
			for _, b := range w.Bypasses {
				own, missing = append(own, b.Own), append(missing, b.Promoted)
			}
			report(pass, at, "%s's own %s can be bypassed by methods promoted from its ID: declare %s on %[1]s too",
				w.Name, list(own), list(missing))
		default:
			latent.Wrappers = append(latent.Wrappers, w)
		}
	}
	for spec, t := range definedTypes(pass) {
		check(spec.Name, wrapper{pass.Pkg.Path(), pass.Pkg.Name() + "." + spec.Name.Name, bypassesOf(t)})
	}
	for _, file := range pass.Files {
		for _, spec := range file.Imports {
			var dep latentBypasses
			if name := pass.TypesInfo.PkgNameOf(spec); name != nil {
				pass.ImportPackageFact(name.Imported(), &dep)
			}
			for _, w := range dep.Wrappers {
				if key := w.Package + " " + w.Name; !seen[key] {
					seen[key] = true
					check(spec, w)
				}
			}
		}
	}
	if len(latent.Wrappers) > 0 {
		pass.ExportPackageFact(&latent)
	}
	return nil, nil
}

func bypassesOf(t types.Type) (found []bypass) {
	if _, ok := t.Underlying().(*types.Struct); !ok {
		return nil
	}
	for _, b := range bypasses {
		fn, promoted := method(t, b.Promoted)
		if promoted && gotype.IsOurs(gotype.PathOf(fn)) && gotype.IsOurID(gotype.Deref(fn.Signature().Recv().Type())) && hasOwnMethod(t, b.Own) {
			found = append(found, b)
		}
	}
	return found
}

// list writes names as "a, b and c", leaving out consecutive repeats.
func list(names []string) string {
	names = slices.Compact(names)
	last := len(names) - 1
	if last == 0 {
		return names[0]
	}
	return strings.Join(names[:last], ", ") + " and " + names[last]
}

// method finds a method of t or *t, and says whether an embedded field promotes
// it. It returns nil if there is none.
func method(t types.Type, name string) (fn *types.Func, promoted bool) {
	obj, index, _ := types.LookupFieldOrMethod(t, true, nil, name)
	fn, _ = obj.(*types.Func)
	return fn, fn != nil && len(index) > 1
}

// hasOwnMethod reports whether t or *t has the named method of its own.
func hasOwnMethod(t types.Type, name string) bool {
	fn, promoted := method(t, name)
	return fn != nil && !promoted
}
