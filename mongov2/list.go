package mongov2

import (
	"bytes"
	"errors"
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
// wraps one, as one run of bytes, and reads it in one loop. Other slices go to next, and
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
	if !idvalue.MayBeList(val) || !val.CanSet() || vr.Type() != bson.TypeArray {
		return c.next.decoder.DecodeValue(dc, vr, val)
	}
	set := setter(dc, val.Type().Elem())
	if set == nil {
		return c.next.decoder.DecodeValue(dc, vr, val)
	}
	// To hand over the array's bytes, the driver would first allocate whatever length it claims.
	array, err := vr.ReadArray()
	if err != nil {
		return err
	}
	read := &replay{ValueReader: vr, ids: []objectid.ID{}, rest: array}
	for {
		if read.next, read.err = array.ReadValue(); read.err != nil || read.next.Type() != bson.TypeObjectID {
			break
		}
		id, err := read.next.ReadObjectID()
		if err != nil {
			return err
		}
		read.ids = append(read.ids, objectid.ID(id))
	}
	if errors.Is(read.err, bson.ErrEOA) && set(val, read.ids) {
		return nil
	}
	// Some element is not an ObjectId, or was refused. Let the driver start again.
	return c.next.decoder.DecodeValue(dc, read, val)
}

// setter returns the function that sets a list of elem to some IDs, or nil if elem is not an
// ID or has a decoder of the user's.
func setter(dc bson.DecodeContext, elem reflect.Type) func(list reflect.Value, ids []objectid.ID) bool {
	decoder, _ := dc.LookupDecoder(elem)
	if decoder == (idCodec{}) && elem == idvalue.Type {
		return setIDs
	}
	// For a type that reads itself, the driver hides the decoder for its address inside one of its own.
	byAddress, _ := dc.LookupDecoder(reflect.PointerTo(elem))
	_, ours := byAddress.(*wrapperCodec)
	if _, isID := idvalue.Methods[idvalue.Target](reflect.New(elem)); isID && ours && reflect.TypeOf(decoder) == reflect.TypeOf(builtin().decoder) {
		return setWrappers
	}
	return nil
}

func setIDs(list reflect.Value, ids []objectid.ID) bool {
	setElements(list, reflect.ValueOf(ids))
	return true
}

// setWrappers returns false if an element refuses its ID.
func setWrappers(list reflect.Value, ids []objectid.ID) bool {
	elements := reflect.MakeSlice(list.Type(), len(ids), len(ids))
	for i := range ids {
		element, _ := idvalue.Methods[idvalue.Target](elements.Index(i))
		if element.UnmarshalBSONValue(bsonvalue.ObjectID, ids[i][:]) != nil {
			return false
		}
	}
	setElements(list, elements)
	return true
}

func setElements(list, elements reflect.Value) {
	if !list.IsNil() {
		elements = reflect.AppendSlice(list.Slice(0, 0), elements) // the driver reuses a slice's room
	}
	list.Set(elements)
}

// A replay is an array that has been read in part. It gives the IDs that were read, then the
// result of the read that ended them, and then the rest.
type replay struct {
	bson.ValueReader
	ids  []objectid.ID
	next bson.ValueReader
	err  error
	rest bson.ArrayReader
}

func (r *replay) Type() bson.Type                      { return bson.TypeArray }
func (r *replay) ReadArray() (bson.ArrayReader, error) { return r, nil }

func (r *replay) ReadValue() (next bson.ValueReader, err error) {
	switch {
	case len(r.ids) > 0:
		next, r.ids = replayedID{id: r.ids[0]}, r.ids[1:]
	case r.next != nil || r.err != nil:
		next, err, r.next, r.err = r.next, r.err, nil, nil
	default:
		return r.rest.ReadValue()
	}
	return next, err
}

type replayedID struct {
	bson.ValueReader // nil, as no other method suits an ObjectId
	id               objectid.ID
}

func (r replayedID) Type() bson.Type                      { return bson.TypeObjectID }
func (r replayedID) ReadObjectID() (bson.ObjectID, error) { return bson.ObjectID(r.id), nil }
