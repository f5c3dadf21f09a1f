package mongouuid

import (
	"reflect"

	"github.com/google/uuid"
	"go.mongodb.org/mongo-driver/v2/bson"
)

func encodeNull(ec bson.EncodeContext, vw bson.ValueWriter, val reflect.Value) error {
	n, ok := val.Interface().(uuid.NullUUID)
	switch {
	case !ok:
		return bson.ValueEncoderError{Name: "mongouuid", Types: []reflect.Type{nullType}, Received: val}
	case !n.Valid:
		return vw.WriteNull()
	}
	return encode[uuid.UUID](ec, vw, reflect.ValueOf(n.UUID))
}

// subdocument has NullUUID's fields, but not the codec that is registered for it.
type subdocument uuid.NullUUID

func decodeNull(dc bson.DecodeContext, vr bson.ValueReader, val reflect.Value) (err error) {
	if !val.CanSet() || val.Type() != nullType {
		return bson.ValueDecoderError{Name: "mongouuid", Types: []reflect.Type{nullType}, Received: val}
	}
	var n subdocument
	if typ := vr.Type(); typ == bson.TypeEmbeddedDocument {
		var fields bson.ValueDecoder
		if fields, err = dc.LookupDecoder(reflect.TypeOf(n)); err == nil {
			err = fields.DecodeValue(dc, vr, reflect.ValueOf(&n).Elem())
		}
	} else {
		n.Valid = typ != bson.TypeNull && typ != bson.TypeUndefined
		n.UUID, err = read(vr)
	}
	if err == nil {
		val.Set(reflect.ValueOf(uuid.NullUUID(n)))
	}
	return err
}
