// Package digest says when two queries are the same, for pages, feeds and jobs alike.
// What it computes is stored in cursors and records, so it must not change.
// docs/formats.md describes it.
package digest

import (
	"bytes"
	"encoding/binary"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"
)

// An Outliner writes a query in a canonical form. That ignores the order of a document's fields
// and of the items of a set such as $in, which may come from a map, and the width of an integer.
type Outliner struct {
	WithoutTimes     bool // leave out dates and the bounds of ID ranges, which often hold the present time
	WithoutEncrypted bool // leave out encrypted values, which may differ each time
}

// Of returns the outline of a document. Nil is the same as an empty one.
func (o Outliner) Of(doc bson.Raw) []byte {
	return o.value("", bson.RawValue{Type: bson.TypeEmbeddedDocument, Value: doc})
}

var (
	setOperators   = []string{"$in", "$nin", "$all", "$and", "$or", "$nor"}
	boundOperators = []string{"$gt", "$gte", "$lt", "$lte"}
)

// value returns the outline of a value that is in the field with the given name.
func (o Outliner) value(name string, v bson.RawValue) []byte {
	subtype, _, isBinary := v.BinaryOK()
	n, isNumber := v.AsInt64OK()
	switch {
	case v.Type == bson.TypeEmbeddedDocument || v.Type == bson.TypeArray:
		return o.container(name, v)
	case o.WithoutEncrypted && isBinary && subtype == bson.TypeBinaryEncrypted,
		o.WithoutTimes && v.Type == bson.TypeDateTime,
		o.WithoutTimes && v.Type == bson.TypeObjectID && slices.Contains(boundOperators, name):
		return []byte{0x80 | byte(v.Type)}
	case isNumber && v.Type != bson.TypeDouble:
		return binary.LittleEndian.AppendUint64([]byte{byte(bson.TypeInt64)}, uint64(n))
	}
	return append([]byte{byte(v.Type)}, v.Value...)
}

func (o Outliner) container(name string, v bson.RawValue) []byte {
	elements, _ := bson.Raw(v.Value).Elements() // The server refuses a document that is not sound.
	parts := make([][]byte, len(elements))
	for i, e := range elements {
		if v.Type == bson.TypeArray {
			parts[i] = o.value("", e.Value())
		} else {
			parts[i] = append(append(o.value(e.Key(), e.Value()), e.Key()...), 0)
		}
	}
	if v.Type == bson.TypeEmbeddedDocument && name != "$sort" || slices.Contains(setOperators, name) {
		slices.SortFunc(parts, bytes.Compare)
	}
	return slices.Concat([]byte{byte(v.Type)}, bytes.Join(parts, nil), []byte{0})
}
