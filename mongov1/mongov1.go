// Package mongov1 makes [objectid.ID] work with version 1 of the MongoDB driver,
// and makes it fast:
//
//	import _ "github.com/objectid/objectid/mongov1"
//
// Put the import in the package that declares your documents' types. That way it
// takes effect before any package can marshal a document while it initializes.
// The driver remembers how it first handled each type, so it would be too late
// afterwards.
//
// Without the import, writing an ID fails with advice to add it, and reading one
// fails with the driver's "cannot decode objectID into an array".
package mongov1

import (
	"reflect"

	"go.mongodb.org/mongo-driver/bson"
	"go.mongodb.org/mongo-driver/bson/bsoncodec"
	"go.mongodb.org/mongo-driver/bson/primitive"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/internal/idvalue"
	"github.com/objectid/objectid/internal/v1hook"
)

func init() {
	v1hook.ToObjectID = func(id [12]byte) any { return primitive.ObjectID(id) }
	Register(bson.DefaultRegistry) //nolint:staticcheck // A client with no registry of its own still uses this one.
}

// Register adds codecs to r for IDs, slices of IDs, and types that wrap an ID.
// Call it before the first use of a registry of your own, which cannot read IDs
// without it. Importing the package does this for the default registry. A codec that r
// already has for objectid.ID is kept.
//
// The registry then reads any type that has driver v2's UnmarshalBSONValue method by that method,
// though it writes one by its fields unless it also has driver v1's methods.
func Register(r *bsoncodec.Registry) {
	registerID(r)
	registerWrappers(r)
	registerLists(r)
}

// registerID leaves alone a codec that the program chose. A registry does not say who added one,
// so it is compared with the codec for a private type of the same shape.
func registerID(r *bsoncodec.Registry) {
	usual, _ := bson.NewRegistry().LookupEncoder(reflect.TypeFor[proxied]())
	if have, _ := r.LookupEncoder(idvalue.Type); have == nil || sameCodec(have, usual) {
		r.RegisterTypeEncoder(idvalue.Type, idCodec{})
	}
	type bare [12]byte
	if decodesAlike[objectid.ID, bare](r) {
		r.RegisterTypeDecoder(idvalue.Type, idCodec{})
	}
	if decodesAlike[*objectid.ID, *bare](r) {
		r.RegisterTypeDecoder(reflect.TypeFor[*objectid.ID](), bsoncodec.ValueDecoderFunc(decodeByMethod))
	}
}

func decodesAlike[A, B any](r *bsoncodec.Registry) bool {
	a, _ := r.LookupDecoder(reflect.TypeFor[A]())
	b, _ := r.LookupDecoder(reflect.TypeFor[B]())
	return sameCodec(a, b)
}

func registerWrappers(r *bsoncodec.Registry) {
	r.RegisterInterfaceDecoder(unmarshalerType, bsoncodec.ValueDecoderFunc(decodeByMethod))
	if next, err := r.LookupEncoder(reflect.TypeFor[proxied]()); err == nil {
		r.RegisterInterfaceEncoder(reflect.TypeFor[bsoncodec.Proxy](), &wrapperEncoder{next})
	}
}

func registerLists(r *bsoncodec.Registry) {
	if next, err := r.LookupEncoder(reflect.TypeFor[[]proxied]()); err == nil {
		r.RegisterKindEncoder(reflect.Slice, &listEncoder{next})
	}
	if next, err := r.LookupDecoder(reflect.TypeFor[[]proxied]()); err == nil {
		r.RegisterKindDecoder(reflect.Slice, &listDecoder{next})
	}
}

// sameCodec reports whether a and b are the same code. Many codecs are functions, which
// == cannot compare.
func sameCodec[C any](a, b C) bool {
	va, vb := reflect.ValueOf(a), reflect.ValueOf(b)
	return reflect.TypeOf(a) == reflect.TypeOf(b) && (va.Kind() != reflect.Func || va.Pointer() == vb.Pointer())
}
