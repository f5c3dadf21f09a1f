package mongov1

import (
	"reflect"

	"go.mongodb.org/mongo-driver/bson/bsoncodec"
	"go.mongodb.org/mongo-driver/bson/bsonrw"
	"go.mongodb.org/mongo-driver/bson/primitive"

	"github.com/objectid/objectid/internal/idvalue"
)

// RefuseZero makes r fail with objectid.ErrZero rather than write a zero ID, in a
// document, an update or a filter. Call it after [Register], and before r's first use.
//
// It covers IDs, types that wrap one, typed IDs and the driver's ObjectID, also in
// pointers, lists and interfaces. It does not see raw BSON, or a field that omitempty
// leaves out. Nothing else changes, and reading a zero ID still works.
//
// A collection returns the error in the Err field of a mongo.MarshalError, which
// errors.Is does not look into.
func RefuseZero(r *bsoncodec.Registry) {
	for _, t := range []reflect.Type{idvalue.Type, reflect.TypeFor[primitive.ObjectID]()} {
		if next, err := r.LookupEncoder(t); err == nil {
			r.RegisterTypeEncoder(t, guard(next))
		}
	}
	// A registry remembers its answers, so this asks about types that Register did not.
	if next, err := r.LookupEncoder(reflect.TypeFor[struct{ proxied }]()); err == nil {
		r.RegisterInterfaceEncoder(reflect.TypeFor[bsoncodec.Proxy](), guard(next))
	}
	if next, err := r.LookupEncoder(reflect.TypeFor[struct{ valueMarshaler }]()); err == nil {
		r.RegisterInterfaceEncoder(reflect.TypeFor[valueMarshaler](), guard(next))
	}
}

type valueMarshaler = bsoncodec.ValueMarshaler //nolint:staticcheck // The driver's own hook is registered for this type.

// guard wraps next in a zeroGuard. If next has IsTypeZero, which the driver calls for
// omitempty, the result has it too.
func guard(next bsoncodec.ValueEncoder) bsoncodec.ValueEncoder {
	if zeroer, ok := next.(codecZeroer); ok {
		return &zeroingGuard{zeroGuard{next}, zeroer}
	}
	return &zeroGuard{next}
}

type codecZeroer interface{ IsTypeZero(v any) bool }

type zeroingGuard struct {
	zeroGuard
	codecZeroer
}

// A zeroGuard is an encoder that watches what another writes. A zero value need not be
// refused, since a wrapper may write it as null.
type zeroGuard struct{ next bsoncodec.ValueEncoder }

func (g *zeroGuard) EncodeValue(ec bsoncodec.EncodeContext, vw bsonrw.ValueWriter, val reflect.Value) error {
	if idvalue.MayBeZero(val) {
		vw = zeroWriter{vw, val.Type()}
	}
	return g.next.EncodeValue(ec, vw, val)
}

type zeroWriter struct {
	bsonrw.ValueWriter
	from reflect.Type
}

func (w zeroWriter) WriteObjectID(id primitive.ObjectID) error {
	if id.IsZero() {
		return idvalue.ZeroError(w.from)
	}
	return w.ValueWriter.WriteObjectID(id)
}
