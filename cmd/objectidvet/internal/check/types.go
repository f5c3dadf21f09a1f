package check

import (
	"go/ast"
	"go/types"
	"reflect"
	"slices"
	"strings"

	"golang.org/x/tools/go/types/typeutil"
)

const (
	rootPath    = "github.com/objectid/objectid"
	typedPath   = rootPath + "/typed"
	mongoV1Path = rootPath + "/mongov1"

	v1Path = "go.mongodb.org/mongo-driver"
	v2Path = v1Path + "/v2"
)

// pathOf returns the import path of the package that declares obj, or "".
func pathOf(obj types.Object) string {
	if fn, ok := obj.(*types.Func); ok && fn == nil {
		return "" // what callee returns for a call of a function value
	}
	if obj == nil || obj.Pkg() == nil {
		return ""
	}
	return obj.Pkg().Path()
}

func inDriver(path string) bool { return strings.HasPrefix(path, v1Path+"/") }
func inV2(path string) bool     { return strings.HasPrefix(path, v2Path+"/") }
func inV1(path string) bool     { return inDriver(path) && !inV2(path) }
func isOurs(path string) bool   { return path == rootPath || path == typedPath }

// DeclaresID reports whether the package with this path declares an ID type. A package
// that depends on no such package has nothing for the checks to look at.
func DeclaresID(path string) bool {
	return isOurs(path) || path == v1Path+"/bson/primitive" || path == v2Path+"/bson"
}

// NewInfo returns an Info that records all that the checks and package migrate ask of one.
func NewInfo() *types.Info {
	return &types.Info{
		Types:      map[ast.Expr]types.TypeAndValue{},
		Defs:       map[*ast.Ident]types.Object{},
		Uses:       map[*ast.Ident]types.Object{},
		Implicits:  map[ast.Node]types.Object{},
		Instances:  map[*ast.Ident]types.Instance{},
		Scopes:     map[ast.Node]*types.Scope{},
		Selections: map[*ast.SelectorExpr]*types.Selection{},
	}
}

// nameOf returns the package path and the name of a defined type, looking
// through aliases. For any other type both are empty.
func nameOf(t types.Type) (path, name string) {
	if named, ok := types.Unalias(t).(*types.Named); ok {
		return pathOf(named.Obj()), named.Obj().Name()
	}
	return "", ""
}

func isNamed(t types.Type, path, name string) bool {
	p, n := nameOf(t)
	return p == path && n == name
}

func isDriverType(t types.Type, names ...string) bool {
	path, name := nameOf(t)
	return inDriver(path) && slices.Contains(names, name)
}

func isRange(t types.Type) bool { return isNamed(deref(t), rootPath, "Range") }

// isOurID reports whether t is objectid.ID, a typed.ID, or a wrapper. A wrapper is
// a struct whose only field embeds an ID, as objectid.Binary is.
func isOurID(t types.Type) bool {
	// The limit ends the search in a struct that embeds a pointer to itself.
	for range 10 {
		if path, name := nameOf(t); isOurs(path) && name == "ID" {
			return true
		}
		s, ok := underlying(t).(*types.Struct)
		if !ok || s.NumFields() != 1 || !s.Field(0).Embedded() {
			break
		}
		t = deref(s.Field(0).Type())
	}
	return false
}

// isEitherID reports whether t is one of our IDs or a driver's ObjectID.
func isEitherID(t types.Type) bool { return isOurID(t) || isDriverType(t, "ObjectID") }

// holds reports whether match accepts t, or the type of anything inside it that
// the drivers would encode.
func holds(t types.Type, match func(types.Type) bool) bool {
	seen := map[types.Type]bool{}
	var search func(types.Type) bool
	search = func(t types.Type) bool {
		if t == nil || seen[t] {
			return false
		}
		seen[t] = true
		if match(t) {
			return true
		}
		if s, ok := t.Underlying().(*types.Struct); ok {
			for i := range s.NumFields() {
				if !isHidden(fieldKey(s, i)) && search(s.Field(i).Type()) {
					return true
				}
			}
		}
		return search(elem(t))
	}
	return search(t)
}

// isInterface is false for a type parameter, unlike [types.IsInterface].
func isInterface(t types.Type) bool {
	_, isParam := types.Unalias(t).(*types.TypeParam)
	return t != nil && !isParam && types.IsInterface(t)
}

func underlying(t types.Type) types.Type {
	if t == nil {
		return nil
	}
	return t.Underlying()
}

func deref(t types.Type) types.Type {
	if p, ok := underlying(t).(*types.Pointer); ok {
		return p.Elem()
	}
	return t
}

// elem returns the element type of a pointer, slice, array, map or channel, and
// nil for other types.
func elem(t types.Type) types.Type {
	if container, ok := underlying(t).(interface{ Elem() types.Type }); ok {
		return container.Elem()
	}
	return nil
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

// callee returns the function or method that call names, which may be an
// interface's, or nil.
func callee(info *types.Info, call *ast.CallExpr) *types.Func {
	if fn, ok := typeutil.Callee(info, call).(*types.Func); ok {
		return fn.Origin()
	}
	return nil
}

// argument returns the argument that call passes for parameter i, or nil if it
// passes no single one.
func argument(info *types.Info, call *ast.CallExpr, i int) ast.Expr {
	fn := callee(info, call)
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
