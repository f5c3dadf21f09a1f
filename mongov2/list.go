package mongov2

import (
	"bytes"
	"fmt"
	"reflect"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/internal/bsonvalue"
	"github.com/objectid/objectid/internal/idvalue"
)

// The driver's reader and writer of binary BSON. Those of Extended JSON have no
// bytes to hand over, so they go element by element.
var (
	binaryReader = reflect.TypeOf(bson.NewDocumentReader(new(bytes.Buffer)))
	binaryWriter = reflect.TypeOf(bson.NewDocumentWriter(new(bytes.Buffer)))
)

// shortList is the length up to which a list's elements are written one by one,
// which saves allocating a buffer for a few IDs.
const shortList = 8

// listCodec is the codec for all slices. It writes and reads a slice of IDs, or of
// a type that wraps one, as one run of bytes. It does not if the user has given the
// elements' type another codec.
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
	if encoder == (idCodec{}) && idvalue.IsList(list) {
		return idvalue.List(list), true
	}
	if _, ours := encoder.(*wrapperCodec); !ours {
		return nil, false
	}
	ids := make([]objectid.ID, list.Len())
	for i := range ids {
		element, ok := idvalue.Methods[idvalue.ID](list.Index(i))
		if !ok {
			return nil, false
		}
		typ, data, err := element.MarshalBSONValue()
		if err != nil || typ != bsonvalue.ObjectID || len(data) != len(ids[i]) {
			return nil, false
		}
		ids[i] = objectid.ID(data)
	}
	return ids, true
}

func (c *listCodec) DecodeValue(dc bson.DecodeContext, vr bson.ValueReader, val reflect.Value) error {
	if idvalue.MayBeList(val) && val.CanSet() && vr.Type() == bson.TypeArray && reflect.TypeOf(vr) == binaryReader {
		switch decoder, _ := dc.LookupDecoder(val.Type().Elem()); {
		case decoder == idCodec{} && idvalue.IsList(val):
			return c.decodeBytes(dc, vr, val, setIDs)
		case reflect.TypeOf(decoder) == reflect.TypeOf(builtin().decoder): // it calls a method of the element
			if _, ok := idvalue.Methods[idvalue.Target](reflect.New(val.Type().Elem())); ok {
				return c.decodeBytes(dc, vr, val, setWrappers)
			}
		}
	}
	return c.next.decoder.DecodeValue(dc, vr, val)
}

// setIDs sets a slice of IDs to the elements of array, if all are ObjectIds.
func setIDs(list reflect.Value, array []byte) bool {
	ids, ok := bsonvalue.DecodeIDs(idvalue.List(list), array)
	if ok {
		list.Set(reflect.ValueOf(ids))
	}
	return ok
}

// setWrappers is setIDs for elements that read themselves.
func setWrappers(list reflect.Value, array []byte) bool {
	ids, ok := bsonvalue.DecodeIDs[objectid.ID](nil, array)
	if !ok {
		return false
	}
	elements := reflect.MakeSlice(list.Type(), len(ids), len(ids))
	for i := range ids {
		element, _ := idvalue.Methods[idvalue.Target](elements.Index(i))
		if element.UnmarshalBSONValue(bsonvalue.ObjectID, ids[i][:]) != nil {
			return false
		}
	}
	if !list.IsNil() {
		elements = reflect.AppendSlice(list.Slice(0, 0), elements) // the driver reuses a slice's room
	}
	list.Set(elements)
	return true
}

// decodeBytes reads the array at vr whole, and gives its bytes to set.
func (c *listCodec) decodeBytes(dc bson.DecodeContext, vr bson.ValueReader, val reflect.Value, set func(reflect.Value, []byte) bool) error {
	array, err := readBytes(dc, vr)
	if err != nil || set(val, array) {
		return err
	}
	// Some element is not an ObjectId, or was refused. Let the driver read the same bytes again.
	doc, err := bson.NewDocumentReader(bytes.NewReader(bsonvalue.Enclose(bsonvalue.Array, array))).ReadDocument()
	if err != nil {
		return err
	}
	if _, vr, err = doc.ReadElement(); err != nil {
		return err
	}
	return c.next.decoder.DecodeValue(dc, vr, val)
}

// readBytes returns the bytes of the value at vr.
func readBytes(dc bson.DecodeContext, vr bson.ValueReader) (data []byte, err error) {
	defer func() {
		// Driver v2.0 panics if a corrupt document gives a negative length.
		if p := recover(); p != nil {
			err = fmt.Errorf("mongov2: malformed BSON array: %v", p)
		}
	}()
	var value marshaled
	err = builtin().decoder.DecodeValue(dc, vr, reflect.ValueOf(&value).Elem())
	return value.data, err
}
