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
	r.RegisterTypeEncoder(standardType, bson.ValueEncoderFunc(func(_ bson.EncodeContext, vw bson.ValueWriter, val reflect.Value) error {
		u, ok := val.Interface().(uuid.UUID)
		if !ok {
			return bson.ValueEncoderError{Name: "mongouuid", Types: []reflect.Type{standardType}, Received: val}
		}
		return vw.WriteBinaryWithSubtype(u[:], bson.TypeBinaryUUID)
	}))
}

func readStandard(r *bson.Registry) {
	r.RegisterTypeDecoder(standardType, bson.ValueDecoderFunc(func(_ bson.DecodeContext, vr bson.ValueReader, val reflect.Value) error {
		if !val.CanSet() || val.Type() != standardType {
			return bson.ValueDecoderError{Name: "mongouuid", Types: []reflect.Type{standardType}, Received: val}
		}
		u, err := read(vr)
		if err == nil {
			val.Set(reflect.ValueOf(uuid.UUID(u)))
		}
		return err
	}))
}
