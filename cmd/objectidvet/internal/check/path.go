package check

import (
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/objectid/objectid/cmd/objectidvet/internal/gotype"
)

// A path leads from a value to a part of it. Each step is a map key, a field's
// BSON key, or an index into a list or into the results of a call. Pointers and
// interfaces take no step. So the paths {"a"} into bson.M{"a": x}, into
// bson.D{{"a", x}} and into a struct with a field A all lead to the same place.
type path []string

const (
	someStep  = "\x00?" // a key or an index that is not a constant
	everyStep = "\x00*" // ends a path that means a value and everything inside it
)

// anyPart leads to a part of a value that is nested as deep as documents usually are.
var anyPart = path{someStep, someStep, someStep, someStep}

func (p path) then(steps ...string) path { return slices.Concat(p, steps) }

func (p path) isEvery() bool { return len(p) > 0 && p[0] == everyStep }

// rest returns p without its first step, which for everyStep is never used up.
func (p path) rest() path {
	if p.isEvery() {
		return p
	}
	return p[1:]
}

func isIndex(step string) bool {
	_, err := strconv.Atoi(step)
	return err == nil || step == someStep
}

// finds reports whether a search for the step want should look at what was
// stored under the step have. An unknown index may be any index, but an unknown
// key is not taken for a known one, since that would raise false alarms.
func finds(want, have string) bool {
	return want == have || want == everyStep ||
		want == someStep && isIndex(have) || have == someStep && isIndex(want)
}

// stepOf returns the step that an index or key expression takes.
func stepOf(info *types.Info, e ast.Expr) string {
	switch value := info.Types[e].Value; {
	case value == nil:
		return someStep
	case value.Kind() == constant.String:
		return constant.StringVal(value)
	default:
		return value.ExactString()
	}
}

// container undoes the last operation of e, if that only reaches into a value
// or views it as another type. For m["a"] it returns m and {"a"}. For other
// kinds of expression it returns nil.
func container(info *types.Info, e ast.Expr) (ast.Expr, path) {
	switch e := e.(type) {
	case *ast.ParenExpr:
		return e.X, nil
	case *ast.StarExpr:
		return e.X, nil
	case *ast.TypeAssertExpr:
		return e.X, nil
	case *ast.SliceExpr:
		return e.X, nil
	case *ast.IndexExpr:
		return e.X, path{stepOf(info, e.Index)}
	case *ast.UnaryExpr:
		if e.Op == token.AND {
			return e.X, nil
		}
	case *ast.CallExpr:
		if info.Types[e.Fun].IsType() {
			return e.Args[0], nil
		}
		if fn := gotype.Callee(info, e); gotype.IsDriverObject(fn, "Map") { // v1's bson.D.Map
			return receiver(e), nil
		}
	case *ast.SelectorExpr:
		sel := info.Selections[e]
		if sel == nil {
			return e.Sel, nil // a name in another package
		}
		if sel.Kind() == types.FieldVal {
			return e.X, fieldPath(sel.Recv(), sel.Index())
		}
	}
	return nil, nil
}

// fieldPath returns the path to a field of t, which index may find through embedded ones.
func fieldPath(t types.Type, index []int) (p path) {
	for _, i := range index {
		s, ok := gotype.Deref(t).Underlying().(*types.Struct)
		if !ok {
			return path{someStep}
		}
		p, t = append(p, fieldKey(s, i)), s.Field(i).Type()
	}
	return p
}

// variable returns the variable that e is a part of, and the path to that part.
func variable(info *types.Info, e ast.Expr) (*types.Var, path) {
	var p path
	for e != nil {
		if id, ok := e.(*ast.Ident); ok {
			v, _ := info.ObjectOf(id).(*types.Var)
			return v, p
		}
		var steps path
		e, steps = container(info, e)
		p = steps.then(p...)
	}
	return nil, nil
}

// typeAt returns the static type at the end of p, or that of the first
// interface on the way. It returns nil if t has no such part.
func typeAt(t types.Type, p path) types.Type {
	for ; len(p) > 0 && !p.isEvery() && t != nil && !gotype.IsInterface(t); p = p[1:] {
		switch u := gotype.Deref(t).Underlying().(type) {
		case *types.Tuple:
			i, err := strconv.Atoi(p[0])
			if err != nil || i >= u.Len() {
				return nil
			}
			t = u.At(i).Type()
		case *types.Struct:
			t = nil
			for i := range u.NumFields() {
				if fieldKey(u, i) == p[0] {
					t = u.Field(i).Type()
				}
			}
		case *types.Map:
			t = u.Elem()
		default:
			if t = gotype.Elem(u); !isIndex(p[0]) {
				if !gotype.IsDriverType(t, "E") {
					return nil
				}
				t = typeAt(t, path{"value"})
			}
		}
	}
	return t
}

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

// BSONTag splits a field's tag as the drivers do. They take a tag that has no
// key at all for their own.
func BSONTag(tag string) (name string, options []string) {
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
	switch name, _ := BSONTag(s.Tag(i)); {
	case name == "-" || !field.Exported() && !field.Embedded():
		return hiddenPrefix + field.Name()
	case name != "":
		return name
	}
	return strings.ToLower(field.Name())
}

const hiddenPrefix = "\x00."

func isHidden(key string) bool { return strings.HasPrefix(key, hiddenPrefix) }
