package mongov2

import (
	"bytes"
	"fmt"
	"reflect"
	"sync"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/objectid/objectid/internal/bsonvalue"
	"github.com/objectid/objectid/internal/idvalue"
)

// builtin returns the codec that the driver uses for a type with BSON methods.
var builtin = sync.OnceValue(func() codec {
	c, _ := codecOf[marshaled](bson.NewRegistry()) // a new registry has one
	return c
})

// idCodec is the codec for objectid.ID itself.
type idCodec struct{}

func (idCodec) EncodeValue(ec bson.EncodeContext, vw bson.ValueWriter, val reflect.Value) error {
	if !val.IsValid() || val.Type() != idvalue.Type {
		return builtin().encoder.EncodeValue(ec, vw, val)
	}
	return vw.WriteObjectID(bson.ObjectID(idvalue.Get(val)))
}

func (idCodec) DecodeValue(dc bson.DecodeContext, vr bson.ValueReader, val reflect.Value) error {
	if vr.Type() != bson.TypeObjectID || !val.CanSet() || val.Type() != idvalue.Type {
		return (&wrapperCodec{builtin()}).DecodeValue(dc, vr, val)
	}
	id, err := vr.ReadObjectID()
	if err == nil {
		idvalue.Set(val, id)
	}
	return err
}

// wrapperCodec is the codec for all types with BSON methods. For a pointer to an
// ID or a type that wraps one, it calls the methods without searching for them.
type wrapperCodec struct{ next codec }

func (c *wrapperCodec) EncodeValue(ec bson.EncodeContext, vw bson.ValueWriter, val reflect.Value) error {
	id, ok := idvalue.Methods[idvalue.ID](val)
	if !ok {
		return c.next.encoder.EncodeValue(ec, vw, val)
	}
	typ, data, err := id.MarshalBSONValue()
	switch {
	case err != nil:
		return err
	case typ == bsonvalue.ObjectID && len(data) == len(bson.ObjectID{}):
		return vw.WriteObjectID(bson.ObjectID(data))
	}
	return builtin().encoder.EncodeValue(ec, vw, reflect.ValueOf(marshaled{typ, data}))
}

func (c *wrapperCodec) DecodeValue(dc bson.DecodeContext, vr bson.ValueReader, val reflect.Value) error {
	typ := vr.Type()
	if typ == bson.TypeNull || typ == bson.TypeUndefined {
		return c.next.decoder.DecodeValue(dc, vr, val)
	}
	if val.Kind() == reflect.Pointer && val.IsNil() && val.CanSet() && val.Type().Elem().Size() == idvalue.Type.Size() {
		val.Set(reflect.New(val.Type().Elem())) // as the driver would
	}
	target, ok := idvalue.Methods[idvalue.Target](val)
	if !ok {
		return c.next.decoder.DecodeValue(dc, vr, val)
	}
	if typ == bson.TypeObjectID {
		id, err := vr.ReadObjectID()
		if err != nil {
			return err
		}
		return target.UnmarshalBSONValue(bsonvalue.ObjectID, id[:])
	}
	if bsonvalue.RefusedUnread(byte(typ)) && idvalue.IsOurs(reflect.Indirect(val).Type()) { // a wrapper's own method may want the bytes
		return target.UnmarshalBSONValue(byte(typ), nil)
	}
	value, err := readBytes(dc, vr)
	if err != nil {
		return err
	}
	return target.UnmarshalBSONValue(value.typ, value.data)
}

// readBytes returns the value at vr.
func readBytes(dc bson.DecodeContext, vr bson.ValueReader) (value marshaled, err error) {
	defer func() {
		// The driver panics here if a corrupt document gives a negative length.
		if p := recover(); p != nil {
			err = fmt.Errorf("mongov2: malformed BSON: %v", p)
		}
	}()
	err = builtin().decoder.DecodeValue(dc, vr, reflect.ValueOf(&value).Elem())
	return value, err
}

// marshaled is a BSON value as bytes. Passing one to the driver's codec is the
// only way to write or read a value's bytes whole.
type marshaled struct {
	typ  byte
	data []byte
}

func (m marshaled) MarshalBSONValue() (byte, []byte, error) { return m.typ, m.data, nil }

func (m *marshaled) UnmarshalBSONValue(typ byte, data []byte) error {
	*m = marshaled{typ, data}
	return nil
}

// reader returns a reader that stands at m.
func (m marshaled) reader() (bson.ValueReader, error) {
	data, err := bson.Marshal(struct{ V marshaled }{m})
	if err != nil {
		return nil, err
	}
	doc, err := bson.NewDocumentReader(bytes.NewReader(data)).ReadDocument()
	if err != nil {
		return nil, err
	}
	_, vr, err := doc.ReadElement()
	return vr, err
}
