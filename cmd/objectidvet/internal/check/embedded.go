package check

import (
	"go/ast"
	"go/types"
	"reflect"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/analysis/passes/inspect"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/objectid/objectid/cmd/objectidvet/internal/gotype"
)

var embeddedCheck = &analysis.Analyzer{
	Name: "embedded",
	Doc: `report an ID or a Range that is embedded beside other fields

The methods of the ID are promoted and encode the whole struct, so Name is
neither stored nor served:

	type User struct {
		objectid.ID ` + "`bson:\"_id\"`" + `
		Name string
	}

Give the field a name:

	ID objectid.ID ` + "`bson:\"_id\"`",
	Requires: []*analysis.Analyzer{inspect.Analyzer, linksAnalyzer},
	Run:      checkEmbedded,
}

func checkEmbedded(pass *analysis.Pass) (any, error) {
	for _, field := range structFields(pass) {
		s, t := field.owner.Underlying().(*types.Struct), field.Type()
		var encoder string
		switch {
		case !field.Embedded():
			continue
		case gotype.IsOurID(gotype.Deref(t)):
			encoder = "MarshalBSONValue"
		case isRange(t) && !field.isInline(): // inlinerange reports the others
			encoder = "MarshalBSON"
		default:
			continue
		}
		if _, promoted := method(field.owner, encoder); !promoted {
			continue
		}
		for i := range s.NumFields() {
			if i != field.index && isEncoded(s, i) {
				fix := []analysis.TextEdit{insert(field.node.Type.Pos(), field.Name()+" ")}
				reportFix(pass, field.node, fix, "the methods of embedded %s encode the whole struct, so %s is left out: give the field a name, as in %s %[1]s",
					types.ExprString(field.node.Type), s.Field(i).Name(), field.Name())
				break
			}
		}
	}
	return nil, nil
}

// isEncoded reports whether field i is meant to appear in BSON or in JSON.
func isEncoded(s *types.Struct, i int) bool {
	if field := s.Field(i); !field.Exported() && !field.Embedded() {
		return false
	}
	return !isHidden(fieldKey(s, i)) || reflect.StructTag(s.Tag(i)).Get("json") != "-"
}

type structField struct {
	*types.Var
	node  *ast.Field
	owner types.Type // the struct, by its defined type if it has one
	index int
}

// structFields returns every field of every struct type in the package.
func structFields(pass *analysis.Pass) (all []structField) {
	for c := range pass.ResultOf[inspect.Analyzer].(*inspector.Inspector).Root().Preorder((*ast.StructType)(nil)) {
		node := c.Node().(*ast.StructType)
		owner, i := pass.TypesInfo.TypeOf(node), 0
		if spec, ok := c.Parent().Node().(*ast.TypeSpec); ok && pass.TypesInfo.Defs[spec.Name] != nil {
			owner = pass.TypesInfo.Defs[spec.Name].Type()
		}
		for _, field := range node.Fields.List {
			for range max(1, len(field.Names)) {
				all = append(all, structField{owner.Underlying().(*types.Struct).Field(i), field, owner, i})
				i++
			}
		}
	}
	return all
}

func (f structField) tag() string { return f.owner.Underlying().(*types.Struct).Tag(f.index) }

func (f structField) isAlone() bool { return f.owner.Underlying().(*types.Struct).NumFields() == 1 }
