// Package mongov1 makes [objectid.ID] work with version 1 of the MongoDB driver.
// Import it once, anywhere in the program:
//
//	import _ "github.com/objectid/objectid/mongov1"
//
// Without it, writing an ID fails with advice to import it, and reading one
// fails with the driver's "cannot decode objectID into an array".
package mongov1

import (
	"reflect"

	"go.mongodb.org/mongo-driver/bson"
	"go.mongodb.org/mongo-driver/bson/bsoncodec"
	"go.mongodb.org/mongo-driver/bson/bsonrw"
	"go.mongodb.org/mongo-driver/bson/primitive"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/internal/v1hook"
)

// unmarshaler is driver v2's ValueUnmarshaler. Decoding by interface, not by
// type, also covers structs that embed an ID.
type unmarshaler interface {
	UnmarshalBSONValue(typ byte, data []byte) error
}

var (
	_ unmarshaler = (*objectid.ID)(nil)

	unmarshalerType = reflect.TypeFor[unmarshaler]()
)

func init() {
	v1hook.ToObjectID = func(id [12]byte) any { return primitive.ObjectID(id) }
	Register(bson.DefaultRegistry)
}

// Register lets a custom registry read IDs. Call it before the registry's first
// use. Importing the package does this for the default registry.
func Register(r *bsoncodec.Registry) {
	r.RegisterInterfaceDecoder(unmarshalerType, bsoncodec.ValueDecoderFunc(decode))
}

func decode(_ bsoncodec.DecodeContext, vr bsonrw.ValueReader, val reflect.Value) error {
	if val.Kind() == reflect.Pointer && val.CanSet() {
		if vr.Type() == bson.TypeNull {
			val.SetZero()
			return vr.ReadNull()
		}
		if val.IsNil() {
			val.Set(reflect.New(val.Type().Elem()))
		}
	} else if val.CanAddr() {
		val = val.Addr()
	}
	target, ok := reflect.TypeAssert[unmarshaler](val)
	if !ok {
		return bsoncodec.ValueDecoderError{Name: "mongov1", Types: []reflect.Type{unmarshalerType}, Received: val}
	}
	typ, data, err := bsonrw.Copier{}.CopyValueToBytes(vr) //nolint:staticcheck // Driver v1 has no other way to a value's bytes.
	if err != nil {
		return err
	}
	return target.UnmarshalBSONValue(byte(typ), data)
}
