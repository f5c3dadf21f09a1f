package mongov2

import (
	"bytes"
	"reflect"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/internal/bsonvalue"
	"github.com/objectid/objectid/internal/idvalue"
)

// binaryWriter is the driver's writer of binary BSON. That of Extended JSON cannot take
// bytes, so it goes element by element.
var binaryWriter = reflect.TypeOf(bson.NewDocumentWriter(new(bytes.Buffer)))

// shortList is the length up to which a list's elements are written one by one,
// which saves allocating a buffer for a few IDs.
const shortList = 8

// listCodec is the codec for all slices. It writes a slice of IDs, or of a type that
// wraps one, as one run of bytes, and reads it so. Other slices go to next, and
// so do those whose elements have a codec of the user's.
type listCodec struct{ next codec }

func (c *listCodec) EncodeValue(ec bson.EncodeContext, vw bson.ValueWriter, val reflect.Value) error {
	if idvalue.MayBeList(val) && val.Len() > shortList && reflect.TypeOf(vw) == binaryWriter {
		encoder, _ := ec.LookupEncoder(val.Type().Elem())
		guard, guarded := encoder.(*zeroGuard)
		if guarded {
			encoder = guard.next
		}
		// A list that has to be refused goes element by element, so that the guard does it.
		if ids, ok := listedIDs(encoder, val); ok && (!guarded || !slices.Contains(ids, objectid.ID{})) {
			array := marshaled{bsonvalue.Array, bsonvalue.EncodeIDs(ids)}
			return builtin().encoder.EncodeValue(ec, vw, reflect.ValueOf(array))
		}
	}
	return c.next.encoder.EncodeValue(ec, vw, val)
}

// listedIDs returns the ObjectId that encoder stores for each element of list, and
// false if it stores any in another way.
func listedIDs(encoder bson.ValueEncoder, list reflect.Value) ([]objectid.ID, bool) {
	elem := list.Type().Elem()
	if _, byMethod := encoder.(*wrapperCodec); !byMethod && encoder != (idCodec{}) {
		return nil, false
	}
	if idvalue.IsOurs(elem) {
		// Only a plain ID may always be zero. Any other is asked by its own method.
		ids := idvalue.List(list)
		return ids, elem == idvalue.Type || !slices.Contains(ids, objectid.ID{})
	}
	element, contents := newElement(elem)
	if element == nil {
		return nil, false
	}
	ids := slices.Clone(idvalue.List(list))
	for i := range ids {
		*contents = ids[i]
		typ, data, err := element.MarshalBSONValue()
		if err != nil || typ != bsonvalue.ObjectID || len(data) != len(ids[i]) {
			return nil, false
		}
		ids[i] = objectid.ID(data)
	}
	return ids, true
}

// newElement returns a new value of a list's element type, or nil if that does not wrap an ID.
// Contents points to the value's 12 bytes, so [idvalue.MayBeList] must be true of the list. Copying
// each element in and out of this one value is much quicker than reflecting on each.
func newElement(elem reflect.Type) (element idvalue.Target, contents *objectid.ID) {
	pointer := reflect.New(elem)
	element, _ = pointer.Interface().(idvalue.Target)
	return element, (*objectid.ID)(pointer.UnsafePointer())
}

func (c *listCodec) DecodeValue(dc bson.DecodeContext, vr bson.ValueReader, val reflect.Value) error {
	if !idvalue.MayBeList(val) || !val.CanSet() || vr.Type() != bson.TypeArray || !readsIDs(dc, val.Type().Elem()) {
		return c.next.decoder.DecodeValue(dc, vr, val)
	}
	array, err := readBytes(dc, vr)
	if err != nil {
		return err
	}
	if ids, ok := bsonvalue.DecodeIDs[objectid.ID](array.data); ok && wrap(ids, val.Type().Elem()) {
		idvalue.SetList(val, ids)
		return nil
	}
	// Some element is not an ObjectId, or was refused. Let the driver read the same bytes again.
	if vr, err = array.reader(); err != nil {
		return err
	}
	return c.next.decoder.DecodeValue(dc, vr, val)
}

// readsIDs reports whether elem is an ID or wraps one, and has no decoder of the user's.
func readsIDs(dc bson.DecodeContext, elem reflect.Type) bool {
	decoder, _ := dc.LookupDecoder(elem)
	if elem == idvalue.Type {
		return decoder == idCodec{}
	}
	// For a type that reads itself, the driver hides the decoder for its address inside one of its own.
	byAddress, _ := dc.LookupDecoder(reflect.PointerTo(elem))
	_, ours := byAddress.(*wrapperCodec)
	_, wraps := reflect.Zero(reflect.PointerTo(elem)).Interface().(idvalue.Target)
	return ours && wraps && reflect.TypeOf(decoder) == reflect.TypeOf(builtin().decoder)
}

// wrap has a value of type elem read each ID by its own method, and puts that value's bytes in the
// ID's place. It returns false if the method refuses one.
func wrap(ids []objectid.ID, elem reflect.Type) bool {
	if idvalue.IsOurs(elem) {
		return true
	}
	element, contents := newElement(elem)
	for i := range ids {
		*contents = objectid.ID{}
		if element.UnmarshalBSONValue(bsonvalue.ObjectID, ids[i][:]) != nil {
			return false
		}
		ids[i] = *contents
	}
	return true
}
