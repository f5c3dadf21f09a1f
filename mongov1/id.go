package mongov1

import (
	"fmt"
	"reflect"

	"go.mongodb.org/mongo-driver/bson"
	"go.mongodb.org/mongo-driver/bson/bsoncodec"
	"go.mongodb.org/mongo-driver/bson/bsonrw"
	"go.mongodb.org/mongo-driver/bson/bsontype"
	"go.mongodb.org/mongo-driver/bson/primitive"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/internal/idvalue"
)

// idCodec is the codec for objectid.ID itself.
type idCodec struct{}

func (idCodec) EncodeValue(_ bsoncodec.EncodeContext, vw bsonrw.ValueWriter, val reflect.Value) error {
	if !val.IsValid() || val.Type() != idvalue.Type {
		return bsoncodec.ValueEncoderError{Name: "mongov1", Types: []reflect.Type{idvalue.Type}, Received: val}
	}
	return vw.WriteObjectID(primitive.ObjectID(idvalue.Get(val)))
}

func (idCodec) DecodeValue(dc bsoncodec.DecodeContext, vr bsonrw.ValueReader, val reflect.Value) error {
	if vr.Type() != bson.TypeObjectID || !val.CanSet() || val.Type() != idvalue.Type {
		return decodeByMethod(dc, vr, val)
	}
	id, err := vr.ReadObjectID()
	if err == nil {
		idvalue.Set(val, id)
	}
	return err
}

// IsTypeZero answers for omitempty. Without it, the driver would search the methods
// of every ID that it writes for IsZero.
func (idCodec) IsTypeZero(v any) bool { return v == objectid.ID{} }

// wrapperEncoder is the encoder for all types with a ProxyBSON method. For a
// pointer to an ID or a type that wraps one, it calls the method without
// searching for it. It passes other types to the encoder that it replaced.
type wrapperEncoder struct{ next bsoncodec.ValueEncoder }

func (e *wrapperEncoder) EncodeValue(ec bsoncodec.EncodeContext, vw bsonrw.ValueWriter, val reflect.Value) error {
	id, ok := idvalue.Methods[idvalue.ID](val)
	if !ok {
		return e.next.EncodeValue(ec, vw, val)
	}
	v, err := id.ProxyBSON()
	if err != nil {
		return err
	}
	if id, ok := v.(primitive.ObjectID); ok {
		return vw.WriteObjectID(id)
	}
	return e.next.EncodeValue(ec, vw, reflect.ValueOf(proxied{v}))
}

// proxied is the result of a ProxyBSON method that has already been called.
type proxied struct{ v any }

func (p proxied) ProxyBSON() (any, error) { return p.v, nil }

// unmarshaler is driver v2's ValueUnmarshaler. Decoding by interface, not by
// type, also covers structs that embed an ID.
type unmarshaler interface {
	UnmarshalBSONValue(typ byte, data []byte) error
}

var unmarshalerType = reflect.TypeFor[unmarshaler]()

// decodeByMethod reads into an unmarshaler, or a value whose address is one.
func decodeByMethod(_ bsoncodec.DecodeContext, vr bsonrw.ValueReader, val reflect.Value) error {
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
	target, ok := val.Interface().(unmarshaler)
	if !ok {
		return bsoncodec.ValueDecoderError{Name: "mongov1", Types: []reflect.Type{unmarshalerType}, Received: val}
	}
	typ, data, err := readBytes(vr)
	if err != nil {
		return err
	}
	return target.UnmarshalBSONValue(byte(typ), data)
}

// readBytes returns the type and the bytes of the value at vr.
func readBytes(vr bsonrw.ValueReader) (typ bsontype.Type, data []byte, err error) {
	defer func() {
		// The driver panics here if a corrupt document gives a negative length.
		if p := recover(); p != nil {
			err = fmt.Errorf("mongov1: malformed BSON: %v", p)
		}
	}()
	return bsonrw.Copier{}.CopyValueToBytes(vr) //nolint:staticcheck // Driver v1 has no other way to a value's bytes.
}
