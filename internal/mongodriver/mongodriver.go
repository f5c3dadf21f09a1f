// Package mongodriver holds all that we take from driver v2 beyond its stable API. The tests
// run on the oldest driver and the newest, and fail if any of it has moved.
package mongodriver

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"reflect"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/x/mongo/driver"
	"go.mongodb.org/mongo-driver/v2/x/mongo/driver/topology"
)

// The driver has no method to return a collection's encoding or the size of its pool. They are
// read from unexported fields, which never change once they are set.

// field follows a path of fields from v, through pointers and interfaces. It returns
// the zero Value if one is missing or nil.
func field(v reflect.Value, path ...string) reflect.Value {
	for _, name := range path {
		for v.Kind() == reflect.Pointer || v.Kind() == reflect.Interface {
			v = v.Elem()
		}
		if v.Kind() != reflect.Struct {
			return reflect.Value{}
		}
		v = v.FieldByName(name)
	}
	return v
}

// PoolSize returns the maxPoolSize of cursor's client, or 0 if it has none or won't say.
func PoolSize(cursor *mongo.Cursor) int {
	if size := field(reflect.ValueOf(cursor), "bc", "server", "pool", "maxSize"); size.CanUint() {
		return int(size.Uint())
	}
	return 0
}

// encodingOf returns coll's registry, which may be nil, and its BSON options.
func encodingOf(coll *mongo.Collection) (*bson.Registry, reflect.Value, error) {
	registry, opts := field(reflect.ValueOf(coll), "registry"), field(reflect.ValueOf(coll), "bsonOpts")
	if !opts.IsValid() || !registry.IsValid() || registry.Type() != reflect.TypeFor[*bson.Registry]() {
		return nil, opts, errors.New("cannot tell how this version of the driver encodes a collection's values; upgrade objectid")
	}
	return (*bson.Registry)(registry.UnsafePointer()), opts, nil
}

func isSet(opts reflect.Value, name string) bool {
	option := field(opts, name)
	return option.Kind() == reflect.Bool && option.Bool()
}

// Encode returns filter as coll would send it, under its registry and BSON options.
// Having the server echo it would send its values outside a filter, where automatic
// encryption does not protect them.
func Encode(coll *mongo.Collection, filter any) (bson.Raw, error) {
	registry, opts, err := encodingOf(coll)
	if err != nil {
		return nil, err
	}
	var buf bytes.Buffer
	enc := bson.NewEncoder(bson.NewDocumentWriter(&buf))
	if registry != nil {
		enc.SetRegistry(registry)
	}
	setters := map[string]func(){
		"ErrorOnInlineDuplicates": enc.ErrorOnInlineDuplicates,
		"IntMinSize":              enc.IntMinSize,
		"NilByteSliceAsEmpty":     enc.NilByteSliceAsEmpty,
		"NilMapAsEmpty":           enc.NilMapAsEmpty,
		"NilSliceAsEmpty":         enc.NilSliceAsEmpty,
		"OmitEmpty":               enc.OmitEmpty,
		"OmitZeroStruct":          enc.OmitZeroStruct,
		"StringifyMapKeysWithFmt": enc.StringifyMapKeysWithFmt,
		"UseJSONStructTags":       enc.UseJSONStructTags,
	}
	for name, set := range setters {
		if isSet(opts, name) {
			set()
		}
	}
	if err := enc.Encode(bson.D{{Key: "filter", Value: filter}}); err != nil {
		return nil, mongo.MarshalError{Value: filter, Err: err}
	}
	value := bson.Raw(buf.Bytes()).Lookup("filter")
	if value.Type != bson.TypeEmbeddedDocument {
		return nil, fmt.Errorf("a %T is encoded as %v, want a document", filter, value.Type)
	}
	return value.Value, nil
}

// A Decoder decodes a document into what a pointer points to. It is not safe for concurrent use.
type Decoder func(doc bson.Raw, pointer any) error

var decoderOptions = map[string]func(*bson.Decoder){
	"AllowTruncatingDoubles": (*bson.Decoder).AllowTruncatingDoubles,
	"BinaryAsSlice":          (*bson.Decoder).BinaryAsSlice,
	"DefaultDocumentM":       (*bson.Decoder).DefaultDocumentM,
	"DefaultDocumentMap":     (*bson.Decoder).DefaultDocumentMap,
	"ObjectIDAsHexString":    (*bson.Decoder).ObjectIDAsHexString,
	"UseJSONStructTags":      (*bson.Decoder).UseJSONStructTags,
	"UseLocalTimeZone":       (*bson.Decoder).UseLocalTimeZone,
	"ZeroMaps":               (*bson.Decoder).ZeroMaps,
	"ZeroStructs":            (*bson.Decoder).ZeroStructs,
}

// NewDecoder returns a decoder that works as coll's cursors do, for documents that were read through another collection.
func NewDecoder(coll *mongo.Collection) (Decoder, error) {
	registry, opts, err := encodingOf(coll)
	var setters []func(*bson.Decoder)
	for name, set := range decoderOptions {
		if isSet(opts, name) {
			setters = append(setters, set)
		}
	}
	buffered := bufio.NewReader(nil) // which the driver would otherwise allocate for each document
	return func(doc bson.Raw, pointer any) error {
		buffered.Reset(bytes.NewReader(doc))
		dec := bson.NewDecoder(bson.NewDocumentReader(buffered))
		if registry != nil {
			dec.SetRegistry(registry)
		}
		for _, set := range setters {
			set(dec)
		}
		return dec.Decode(pointer)
	}, err
}

// The driver returns the errors below from packages that it calls experimental.

// IsNoServer reports whether the driver found no server for an operation.
func IsNoServer(err error) bool { return errors.As(err, new(topology.ServerSelectionError)) }

// IsNoConnection reports whether the driver got no connection to the server that it chose.
func IsNoConnection(err error) bool {
	return errors.As(err, new(topology.WaitQueueTimeoutError)) || errors.As(err, new(topology.ConnectionError))
}

// WriteConcernCode returns the code of a write concern's error that is no [mongo.ServerError].
// Some of the driver's methods return one in these forms.
func WriteConcernCode(err error) (code int, ok bool) {
	var bare mongo.WriteConcernError
	var raw driver.WriteCommandError
	switch {
	case errors.As(err, &bare):
		return bare.Code, true
	case errors.As(err, &raw) && raw.WriteConcernError != nil:
		return int(raw.WriteConcernError.Code), true
	}
	return 0, false
}
