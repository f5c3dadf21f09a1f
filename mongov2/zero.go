package mongov2

import (
	"reflect"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/objectid/objectid/internal/idvalue"
)

// StrictOptions is [Options] with [RefuseZero] called on its registry.
func StrictOptions() *options.ClientOptions {
	opts := Options()
	RefuseZero(opts.Registry)
	return opts
}

// RefuseZero makes r fail with objectid.ErrZero rather than write a zero ID, in a
// document, an update or a filter. Call it after [Register], and before r's first use.
//
// It covers IDs, types that wrap one, typed IDs and the driver's ObjectID, also in
// pointers, lists and interfaces. It does not see raw BSON, or a field that omitempty
// leaves out. Nothing else changes, and reading a zero ID still works.
func RefuseZero(r *bson.Registry) {
	for _, t := range []reflect.Type{idvalue.Type, reflect.TypeFor[bson.ObjectID]()} {
		if next, err := r.LookupEncoder(t); err == nil {
			r.RegisterTypeEncoder(t, &zeroGuard{next})
		}
	}
	// A registry remembers its answers, so this asks about a type that Register did not.
	if next, err := r.LookupEncoder(reflect.TypeFor[struct{ marshaled }]()); err == nil {
		r.RegisterInterfaceEncoder(reflect.TypeFor[bson.ValueMarshaler](), &zeroGuard{next})
	}
}

// A zeroGuard is an encoder that watches what another writes. A zero value need not be
// refused, since a wrapper may write it as null.
type zeroGuard struct{ next bson.ValueEncoder }

func (g *zeroGuard) EncodeValue(ec bson.EncodeContext, vw bson.ValueWriter, val reflect.Value) error {
	if idvalue.MayBeZero(val) {
		vw = zeroWriter{vw, val.Type()}
	}
	return g.next.EncodeValue(ec, vw, val)
}

type zeroWriter struct {
	bson.ValueWriter
	from reflect.Type
}

func (w zeroWriter) WriteObjectID(id bson.ObjectID) error {
	if id.IsZero() {
		return idvalue.ZeroError(w.from)
	}
	return w.ValueWriter.WriteObjectID(id)
}
