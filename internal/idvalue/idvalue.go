// Package idvalue gets IDs out of the reflect.Values that the drivers hand to a
// codec, without allocating. Packages mongov1 and mongov2 share it.
package idvalue

import (
	"fmt"
	"reflect"
	"strings"
	"unsafe"

	"github.com/objectid/objectid"
)

// Type is the type that the codecs are for.
var Type = reflect.TypeFor[objectid.ID]()

// Get returns the ID in val, whose type must be Type.
func Get(val reflect.Value) objectid.ID {
	if val.CanAddr() {
		return objectid.ID(val.Bytes()) // Interface would copy it to the heap
	}
	return val.Interface().(objectid.ID)
}

// Set stores id in val, whose type must be Type, and which must be settable.
func Set(val reflect.Value, id [12]byte) { copy(val.Bytes(), id[:]) }

// IsList reports whether val is a slice of IDs, of a named type or not.
func IsList(val reflect.Value) bool {
	return val.Kind() == reflect.Slice && val.Type().Elem() == Type
}

// MayBeList reports whether val is a slice whose elements are laid out as an ID is:
// 12 bytes that need no alignment, and so hold no pointer.
func MayBeList(val reflect.Value) bool {
	return val.Kind() == reflect.Slice && val.Type().Elem().Size() == Type.Size() && val.Type().Elem().Align() == 1
}

// List returns the elements of val as IDs, without copying. MayBeList must be true of val.
func List(val reflect.Value) []objectid.ID {
	return unsafe.Slice((*objectid.ID)(val.UnsafePointer()), val.Len())
}

// SetList gives val the elements ids, which must not be nil. MayBeList must be true of val.
// As the drivers do, it uses the room that val has.
func SetList(val reflect.Value, ids []objectid.ID) {
	if val.IsNil() || val.Cap() < len(ids) {
		val.Set(reflect.SliceAt(val.Type().Elem(), unsafe.Pointer(unsafe.SliceData(ids)), len(ids)))
		return
	}
	val.SetLen(len(ids))
	copy(List(val), ids)
}

// An ID has the methods by which the drivers store an objectid.ID. So has a type
// that wraps one, though it may have replaced them with its own.
type ID interface {
	MarshalBSONValue() (typ byte, data []byte, err error)
	ProxyBSON() (any, error)
}

// A Target is a pointer to an ID.
type Target interface {
	ID
	UnmarshalBSONValue(typ byte, data []byte) error
}

// IsOurs reports whether t is an ID, a Binary or a typed ID, whose methods store its bytes
// as they are. Those of a user's type that wraps one need not.
func IsOurs(t reflect.Type) bool {
	return t.Size() == Type.Size() && strings.TrimSuffix(t.PkgPath(), "/typed") == Type.PkgPath()
}

// Methods returns val, or its address, as an I. It returns false unless val is
// the size of an ID or is a non-nil pointer to such a value, so that other types
// cost next to nothing.
//
// The drivers make the same test with reflect.Type.Implements, which searches
// the type's methods each time. A type assertion remembers its answer.
func Methods[I ID](val reflect.Value) (methods I, ok bool) {
	if val.Kind() == reflect.Pointer {
		val = val.Elem()
	}
	if !val.IsValid() || val.Type().Size() != Type.Size() {
		return methods, false
	}
	if val.CanAddr() {
		val = val.Addr()
	}
	methods, ok = val.Interface().(I)
	return methods, ok
}

// MayBeZero reports whether val, or what it points to, could be written as the zero ID.
// Nil could not, nor could a non-zero value of an ID's size, so most IDs need no further check.
func MayBeZero(val reflect.Value) bool {
	if !val.IsValid() {
		return false
	}
	val = reflect.Indirect(val)
	return val.IsValid() && (val.Type().Size() != Type.Size() || val.IsZero())
}

// ZeroError returns the error for a value of type t that would be written as the zero ID.
func ZeroError(t reflect.Type) error {
	return fmt.Errorf("%w: a %v is unset; assign it, check the error from parsing it, "+
		"or if it is optional, tag it omitempty or make it a nil pointer", objectid.ErrZero, t)
}
