package byid

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
)

// A cursor holds a digest of its list, so that it opens for no other. Clients keep cursors,
// so what this file computes must not change. docs/formats.md describes it.

// listDigest returns the digest of a list of coll's that has the given fields, and any scope.
func listDigest(coll *mongo.Collection, fields bson.D, scope string) ([]byte, error) {
	list := append(bson.D{{Key: "db", Value: coll.Database().Name()}, {Key: "collection", Value: coll.Name()}}, fields...)
	if scope != "" {
		list = append(list, bson.E{Key: "scope", Value: scope})
	}
	doc, err := bson.Marshal(list)
	sum := sha256.Sum256(doc)
	return sum[:8], err
}

// An outliner writes a query without what may differ between two requests for one list.
type outliner struct {
	withoutTimes bool // leave out dates and the bounds of ID ranges, which often hold the present time
}

// of returns the outline of a document. Nil is the same as an empty one.
func (o outliner) of(doc bson.Raw) []byte {
	return o.value("", bson.RawValue{Type: bson.TypeEmbeddedDocument, Value: doc})
}

var (
	setOperators   = []string{"$in", "$nin", "$all", "$and", "$or", "$nor"} // whose items may come from a map
	boundOperators = []string{"$gt", "$gte", "$lt", "$lte"}
)

// value returns the outline of a value that is in the field with the given name.
func (o outliner) value(name string, v bson.RawValue) []byte {
	subtype, _, isBinary := v.BinaryOK()
	n, isNumber := v.AsInt64OK()
	switch {
	case v.Type == bson.TypeEmbeddedDocument || v.Type == bson.TypeArray:
		return o.container(name, v)
	case isBinary && subtype == bson.TypeBinaryEncrypted, // which may differ each time
		o.withoutTimes && v.Type == bson.TypeDateTime,
		o.withoutTimes && v.Type == bson.TypeObjectID && slices.Contains(boundOperators, name):
		return []byte{0x80 | byte(v.Type)}
	case isNumber && v.Type != bson.TypeDouble:
		return binary.LittleEndian.AppendUint64([]byte{byte(bson.TypeInt64)}, uint64(n))
	}
	return append([]byte{byte(v.Type)}, v.Value...)
}

func (o outliner) container(name string, v bson.RawValue) []byte {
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
