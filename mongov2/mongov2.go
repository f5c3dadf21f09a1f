// Package mongov2 makes [objectid.ID] fast in version 2 of the MongoDB driver:
//
//	client, err := mongo.Connect(mongov2.StrictOptions(), options.Client().ApplyURI(uri))
//
// [StrictOptions] also refuses to write a zero ID. [Options] gives only the speed, and
// changes no result. With neither, the driver searches an ID's methods by reflection for
// every value, and a long list of IDs takes several times as long as with its own type.
package mongov2

import (
	"reflect"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/objectid/objectid/internal/idvalue"
)

// Options returns client options that hold a new registry on which [Register]
// has been called, and nothing else.
//
// Pass it to mongo.Connect first. The last registry among the options wins, so
// one of your own then still applies; call Register on that one.
func Options() *options.ClientOptions {
	r := bson.NewRegistry()
	Register(r)
	return &options.ClientOptions{Registry: r}
}

// Register adds codecs to r for IDs, slices of IDs, and types that wrap an ID.
// Call it before r's first use. Every other type keeps the codec that r had for it.
func Register(r *bson.Registry) {
	if methods, ok := codecOf[marshaled](r); ok {
		r.RegisterInterfaceEncoder(reflect.TypeFor[bson.ValueMarshaler](), &wrapperCodec{methods})
		r.RegisterInterfaceDecoder(reflect.TypeFor[bson.ValueUnmarshaler](), &wrapperCodec{methods})
	}
	if slices, ok := codecOf[[]marshaled](r); ok {
		r.RegisterKindEncoder(reflect.Slice, &listCodec{slices})
		r.RegisterKindDecoder(reflect.Slice, &listCodec{slices})
	}
	r.RegisterTypeEncoder(idvalue.Type, idCodec{})
	r.RegisterTypeDecoder(idvalue.Type, idCodec{})
}

// A codec is how a registry writes and reads some type. Ours handle the common
// case and pass the rest to the codec that they replaced, so that results and
// errors stay the driver's own.
type codec struct {
	encoder bson.ValueEncoder
	decoder bson.ValueDecoder
}

// codecOf returns r's codec for T, and false if it has none.
func codecOf[T any](r *bson.Registry) (codec, bool) {
	encoder, encodeErr := r.LookupEncoder(reflect.TypeFor[T]())
	decoder, decodeErr := r.LookupDecoder(reflect.TypeFor[T]())
	return codec{encoder, decoder}, encodeErr == nil && decodeErr == nil
}
