//go:build go1.27

package mongouuid

import (
	"reflect"
	"uuid"

	"go.mongodb.org/mongo-driver/v2/bson"
)

var standardType = reflect.TypeFor[uuid.UUID]()

// RegisterStandard makes r write the standard library's UUID as binary subtype 4, and read
// it as [Register] does. Call it before r's first use.
//
// Without it the driver writes subtype 0. A filter matches only the subtype that it holds,
// so rewrite the values that are already stored before querying them.
func RegisterStandard(r *bson.Registry) {
	readStandard(r)
	r.RegisterTypeEncoder(standardType, bson.ValueEncoderFunc(encode[uuid.UUID]))
}

func readStandard(r *bson.Registry) {
	r.RegisterTypeDecoder(standardType, bson.ValueDecoderFunc(decode[uuid.UUID]))
}
