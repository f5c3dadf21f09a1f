package byid

import (
	"bytes"
	"encoding/binary"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"
)

// This file checks BSON that comes from a client, before any of it is sent to the server.

// maxDepth is the deepest nesting that the server stores.
const maxDepth = 180

// readValues returns the values of a document, and false unless it is sound all the way
// down. The driver passes over much that the server refuses.
func readValues(doc []byte, depth int) (values []bson.RawValue, ok bool) {
	defer func() { _ = recover() }() // a false length can cause a panic, here or in the driver
	elements, err := bson.Raw(doc).Elements()
	if err != nil || depth < 0 {
		return nil, false
	}
	var again []byte
	for _, e := range elements {
		if !isSound(e.Value(), depth) {
			return nil, false
		}
		values, again = append(values, e.Value()), append(again, e...)
	}
	return values, bytes.Equal(doc, slices.Concat(binary.LittleEndian.AppendUint32(nil, uint32(len(doc))), again, []byte{0}))
}

// isSound reports whether the server would accept v, which may nest depth levels more.
func isSound(v bson.RawValue, depth int) (ok bool) {
	// A string is a length, the text and a NUL.
	isString := func(b []byte) bool { return len(b) > 4 && b[len(b)-1] == 0 }
	switch b := v.Value; v.Type {
	case bson.TypeEmbeddedDocument, bson.TypeArray:
		_, ok = readValues(b, depth-1)
		return ok
	case bson.TypeCodeWithScope: // a length, a string and a document
		end := 8 + binary.LittleEndian.Uint32(b[4:])
		_, ok = readValues(b[end:], depth-1)
		return ok && isString(b[4:end])
	case bson.TypeString, bson.TypeSymbol, bson.TypeJavaScript:
		return isString(b)
	case bson.TypeDBPointer: // a string and an ObjectId
		return isString(b[:len(b)-12])
	case bson.TypeBoolean:
		return b[0] <= 1
	case bson.TypeBinary: // a length and a subtype, where 7 is the server's own compressed form
		return b[4] != 7
	}
	return true
}
