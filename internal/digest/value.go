package digest

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"
)

// Value returns a hash of v, in hex, that ignores the order of a document's keys
// and the type in which a whole number is stored.
func Value(v bson.RawValue) string {
	if n, ok := v.AsInt64OK(); ok && (v.Type != bson.TypeDouble || -1<<53 < n && n < 1<<53 && v.Double() == float64(n)) {
		v = bson.RawValue{Type: bson.TypeInt64, Value: binary.LittleEndian.AppendUint64(nil, uint64(n))}
	}
	// An array's keys are its indexes, so its order counts.
	if v.Type == bson.TypeEmbeddedDocument || v.Type == bson.TypeArray {
		elements, _ := bson.Raw(v.Value).Elements() // the server or the driver has checked it
		parts := make([]string, len(elements))
		for i, element := range elements {
			parts[i] = element.Key() + "\x00" + Value(element.Value())
		}
		slices.Sort(parts)
		v.Value = []byte(strings.Join(parts, ""))
	}
	return fmt.Sprintf("%x", sha256.Sum256(append([]byte{byte(v.Type)}, v.Value...)))
}
