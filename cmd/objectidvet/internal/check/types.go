package check

import (
	"go/ast"
	"go/types"
	"reflect"
	"strings"

	"github.com/objectid/objectid/cmd/objectidvet/internal/gotype"
)

func isRange(t types.Type) bool { return gotype.IsNamed(gotype.Deref(t), gotype.Root, "Range") }

// holds reports whether match accepts t, or the type of anything inside it that
// the drivers would encode.
func holds(t types.Type, match func(types.Type) bool) bool {
	return gotype.Reaches(t, func(t types.Type) (inner []types.Type) {
		s, _ := t.Underlying().(*types.Struct)
		for i := 0; s != nil && i < s.NumFields(); i++ {
			if !isHidden(fieldKey(s, i)) {
				inner = append(inner, s.Field(i).Type())
			}
		}
		return append(inner, gotype.Elem(t))
	}, match)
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

// bsonTag splits a field's tag as the drivers do. They take a tag that has no
// key at all for their own.
func bsonTag(tag string) (name string, options []string) {
	value, ok := reflect.StructTag(tag).Lookup("bson")
	if !ok && !strings.Contains(tag, ":") {
		value = tag
	}
	parts := strings.Split(value, ",")
	return parts[0], parts[1:]
}

// fieldKey returns the BSON key of field i. For a field that the drivers leave
// out, it returns a key that isHidden recognises.
func fieldKey(s *types.Struct, i int) string {
	field := s.Field(i)
	switch name, _ := bsonTag(s.Tag(i)); {
	case name == "-" || !field.Exported() && !field.Embedded():
		return hiddenPrefix + field.Name()
	case name != "":
		return name
	}
	return strings.ToLower(field.Name())
}

const hiddenPrefix = "\x00."

func isHidden(key string) bool { return strings.HasPrefix(key, hiddenPrefix) }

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

// argument returns the argument that call passes for parameter i, or nil if it
// passes no single one.
func argument(info *types.Info, call *ast.CallExpr, i int) ast.Expr {
	fn := gotype.Callee(info, call)
	if fn == nil || fn.Signature().Variadic() && i == fn.Signature().Params().Len()-1 && !call.Ellipsis.IsValid() {
		return nil
	}
	if sel, ok := ast.Unparen(call.Fun).(*ast.SelectorExpr); ok {
		if s := info.Selections[sel]; s != nil && s.Kind() == types.MethodExpr {
			i++ // the receiver comes first
		}
	}
	if i >= len(call.Args) {
		return nil
	}
	if _, ok := info.TypeOf(call.Args[i]).(*types.Tuple); ok {
		return nil
	}
	return call.Args[i]
}

// receiver returns the x of a call x.f(), or nil.
func receiver(call *ast.CallExpr) ast.Expr {
	if sel, ok := ast.Unparen(call.Fun).(*ast.SelectorExpr); ok {
		return sel.X
	}
	return nil
}
