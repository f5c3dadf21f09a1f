// Package mongov2 speeds up [objectid.ID] in version 2 of the MongoDB driver.
//
// It is optional and changes no result. Without it, the driver finds an ID's
// methods by reflection for every value, which is slower than its own type.
package mongov2

import (
	"reflect"
	"sync"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/objectid/objectid"
)

var idType = reflect.TypeFor[objectid.ID]()

// Register adds a codec for IDs to r. Call it before r's first use.
func Register(r *bson.Registry) {
	r.RegisterTypeEncoder(idType, bson.ValueEncoderFunc(encode))
	r.RegisterTypeDecoder(idType, bson.ValueDecoderFunc(decode))
}

func encode(_ bson.EncodeContext, vw bson.ValueWriter, val reflect.Value) error {
	id, ok := reflect.TypeAssert[objectid.ID](val)
	if !ok {
		return bson.ValueEncoderError{Name: "mongov2", Types: []reflect.Type{idType}, Received: val}
	}
	return vw.WriteObjectID(bson.ObjectID(id))
}

func decode(dc bson.DecodeContext, vr bson.ValueReader, val reflect.Value) error {
	if vr.Type() == bson.TypeObjectID && val.CanSet() && val.Type() == idType {
		oid, err := vr.ReadObjectID()
		if err == nil {
			copy(val.Bytes(), oid[:])
		}
		return err
	}
	decoder, err := methodDecoder()
	if err != nil {
		return err
	}
	return decoder.DecodeValue(dc, vr, val)
}

// methodDecoder returns the decoder that the driver uses without Register.
// Leaving all but the common case to it keeps the results the same.
var methodDecoder = sync.OnceValues(func() (bson.ValueDecoder, error) {
	return bson.NewRegistry().LookupDecoder(idType)
})
