// Package bsonvalue holds the little of BSON (https://bsonspec.org/spec.html)
// that the ID types need to read and write themselves without a driver.
package bsonvalue

import (
	"encoding/binary"
	"fmt"

	"github.com/objectid/objectid/internal/invalid"
)

// Element types.
const (
	Double    = 0x01
	String    = 0x02
	Document  = 0x03
	Array     = 0x04
	Binary    = 0x05
	Undefined = 0x06
	ObjectID  = 0x07
	Null      = 0x0A
	Int32     = 0x10
	Int64     = 0x12
)

var names = map[byte]string{
	Double: "double", String: "string", Document: "document", Array: "array", Binary: "binary",
	Undefined: "undefined", ObjectID: "objectId", Null: "null", Int32: "int", Int64: "long",
}

// IsNull reports whether the value is a well-formed null or undefined.
func IsNull(typ byte, data []byte) bool {
	return (typ == Null || typ == Undefined) && len(data) == 0
}

// RefusedUnread reports whether a value of this type states its own length, and has nothing
// that an ID or its error needs. A codec need not read one, and so need not allocate
// a length that may be false.
func RefusedUnread(typ byte) bool {
	const dbPointer, codeWithScope = 0x0C, 0x0F // between them are JavaScript and symbol
	return typ == Document || typ == Array || dbPointer <= typ && typ <= codeWithScope
}

// Text returns the text of a well-formed string: a length, the text and a NUL.
func Text(typ byte, data []byte) (text []byte, ok bool) {
	n := len(data)
	if typ != String || n < 5 || int64(binary.LittleEndian.Uint32(data)) != int64(n-4) || data[n-1] != 0 {
		return nil, false
	}
	return data[4 : n-1], true
}

// Bytes returns the content of well-formed binary: a length, a subtype and the bytes.
func Bytes(typ byte, data []byte) (content []byte, ok bool) {
	n := len(data)
	if typ != Binary || n < 5 || int64(binary.LittleEndian.Uint32(data)) != int64(n-5) {
		return nil, false
	}
	return data[5:], true
}

// TypeName returns the name of an element type.
func TypeName(typ byte) string {
	if name, ok := names[typ]; ok {
		return name
	}
	return fmt.Sprintf("type %#02x", typ)
}

// Refuse returns the error for a value of the wrong type or size.
func Refuse(typ byte, data []byte, want string) error {
	return invalid.Input(data, fmt.Sprintf("BSON %s of %d bytes, want %s", TypeName(typ), len(data), want))
}
