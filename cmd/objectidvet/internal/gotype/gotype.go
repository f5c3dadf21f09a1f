// Package gotype answers the questions about Go types that the checks and migrate both
// ask. Its functions take a nil type or object, and look through aliases.
package gotype

import (
	"go/ast"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/types/typeutil"
)

// These are the import paths of this library's packages, and of the drivers'.
const (
	Root    = "github.com/objectid/objectid"
	Typed   = Root + "/typed"
	MongoV1 = Root + "/mongov1"
	MongoV2 = Root + "/mongov2"

	V1        = "go.mongodb.org/mongo-driver"
	V2        = V1 + "/v2"
	Primitive = V1 + "/bson/primitive"
	BSONV2    = V2 + "/bson"
)

// Within reports whether an import path is root or lies below it.
func Within(path, root string) bool { return path == root || strings.HasPrefix(path, root+"/") }

// InDriver reports whether an import path belongs to either driver.
func InDriver(path string) bool { return Within(path, V1) }

// InV1 reports whether an import path belongs to driver v1.
func InV1(path string) bool { return InDriver(path) && !Within(path, V2) }

// IsOurs reports whether the package with this path declares one of our ID types.
func IsOurs(path string) bool { return path == Root || path == Typed }

// PathOf returns the import path of the package that declares obj, or "".
func PathOf(obj types.Object) string {
	if fn, ok := obj.(*types.Func); obj == nil || ok && fn == nil || obj.Pkg() == nil {
		return ""
	}
	return obj.Pkg().Path()
}

// IsObject reports whether obj is of the package with this path, and has one of the names.
func IsObject(obj types.Object, path string, names ...string) bool {
	return PathOf(obj) == path && slices.Contains(names, obj.Name())
}

// IsDriverObject reports whether obj is of either driver, and has one of the names.
func IsDriverObject(obj types.Object, names ...string) bool {
	return InDriver(PathOf(obj)) && slices.Contains(names, obj.Name())
}

// Callee returns the function or method that e calls, which may be an interface's, or nil.
func Callee(info *types.Info, e ast.Node) *types.Func {
	if call, ok := e.(*ast.CallExpr); ok {
		if fn, ok := typeutil.Callee(info, call).(*types.Func); ok {
			return fn.Origin()
		}
	}
	return nil
}

// ObjectOf returns what an identifier or a selector refers to, or nil.
func ObjectOf(info *types.Info, e ast.Expr) types.Object {
	if sel, ok := ast.Unparen(e).(*ast.SelectorExpr); ok {
		e = sel.Sel
	}
	name, _ := ast.Unparen(e).(*ast.Ident)
	return info.ObjectOf(name)
}

// NameOf returns the package path and the name of a defined type. For any other both are empty.
func NameOf(t types.Type) (path, name string) {
	if named, ok := types.Unalias(t).(*types.Named); ok {
		return PathOf(named.Obj()), named.Obj().Name()
	}
	return "", ""
}

// IsNamed reports whether t is the defined type with this package path and name.
func IsNamed(t types.Type, path, name string) bool {
	p, n := NameOf(t)
	return p == path && n == name
}

// IsDriverType reports whether t is a type of either driver that has one of the names.
func IsDriverType(t types.Type, names ...string) bool {
	path, name := NameOf(t)
	return InDriver(path) && slices.Contains(names, name)
}

// IsDriverID reports whether t is either driver's ObjectID.
func IsDriverID(t types.Type) bool { return IsDriverType(t, "ObjectID") }

// IsOurID reports whether t is objectid.ID, a typed.ID, or a wrapper. A wrapper is
// a struct whose only field embeds an ID, as objectid.Binary is.
func IsOurID(t types.Type) bool {
	unwrap := func(t types.Type) []types.Type {
		if s, ok := t.Underlying().(*types.Struct); ok && s.NumFields() == 1 && s.Field(0).Embedded() {
			return []types.Type{Deref(s.Field(0).Type())}
		}
		return nil
	}
	return Reaches(t, unwrap, func(t types.Type) bool { return IsNamed(t, Root, "ID") || IsNamed(t, Typed, "ID") })
}

// IsEitherID reports whether t is one of our IDs or a driver's ObjectID.
func IsEitherID(t types.Type) bool { return IsOurID(t) || IsDriverID(t) }

// IsTypeParam reports whether t is a type parameter.
func IsTypeParam(t types.Type) bool {
	_, ok := types.Unalias(t).(*types.TypeParam)
	return ok
}

// IsInterface is false for a type parameter, unlike [types.IsInterface].
func IsInterface(t types.Type) bool { return t != nil && !IsTypeParam(t) && types.IsInterface(t) }

// IsAny reports whether t is an interface that every type satisfies.
func IsAny(t types.Type) bool { return IsInterface(t) && t.Underlying().(*types.Interface).Empty() }

// Underlying returns t's underlying type.
func Underlying(t types.Type) types.Type {
	if t == nil {
		return nil
	}
	return t.Underlying()
}

// Deref returns T for *T, and otherwise t itself.
func Deref(t types.Type) types.Type {
	if p, ok := types.Unalias(t).(*types.Pointer); ok {
		return p.Elem()
	}
	return t
}

// Elem returns the element type of a pointer, slice, array, map or channel, and otherwise nil.
func Elem(t types.Type) types.Type {
	if container, ok := Underlying(t).(interface{ Elem() types.Type }); ok {
		return container.Elem()
	}
	return nil
}

// IsError reports whether t is the type error.
func IsError(t types.Type) bool { return IsNamed(t, "", "error") }

// Reaches reports whether t matches, or a type that some number of steps lead to.
func Reaches(t types.Type, step func(types.Type) []types.Type, match func(types.Type) bool) bool {
	seen := map[types.Type]bool{}
	var visit func(types.Type) bool
	visit = func(t types.Type) bool {
		isNew := t != nil && !seen[t]
		seen[t] = true
		return isNew && (match(t) || slices.ContainsFunc(step(t), visit))
	}
	return visit(t)
}
