package mongov1

import (
	"reflect"
	"slices"

	"go.mongodb.org/mongo-driver/bson"
	"go.mongodb.org/mongo-driver/bson/bsoncodec"
	"go.mongodb.org/mongo-driver/bson/bsonrw"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/internal/bsonvalue"
	"github.com/objectid/objectid/internal/idvalue"
)

// These are the codecs for all slices. They write and read a slice of IDs as one
// run of bytes, unless the user has since given IDs another codec. They pass all
// else to the codec that they replaced, so that results and errors stay the
// driver's own.
type (
	listEncoder struct{ next bsoncodec.ValueEncoder }
	listDecoder struct{ next bsoncodec.ValueDecoder }
)

// The driver's reader and writer of binary BSON have these methods. Those of
// Extended JSON do not.
type (
	bytesWriter = bsonrw.BytesWriter //nolint:staticcheck // Driver v1 has no other way to a value's bytes.
	bytesReader = bsonrw.BytesReader //nolint:staticcheck // Likewise.
)

func (e *listEncoder) EncodeValue(ec bsoncodec.EncodeContext, vw bsonrw.ValueWriter, val reflect.Value) error {
	if idvalue.IsList(val) && !val.IsNil() {
		w, binary := vw.(bytesWriter)
		encoder, _ := ec.LookupEncoder(idvalue.Type)
		// A list that has to be refused goes element by element, so that the guard does it.
		if g, ok := encoder.(*zeroingGuard); ok && !slices.Contains(idvalue.List(val), objectid.ID{}) {
			encoder = g.next
		}
		if binary && encoder == (idCodec{}) {
			return w.WriteValueBytes(bson.TypeArray, bsonvalue.EncodeIDs(idvalue.List(val)))
		}
	}
	return e.next.EncodeValue(ec, vw, val)
}

func (d *listDecoder) DecodeValue(dc bsoncodec.DecodeContext, vr bsonrw.ValueReader, val reflect.Value) error {
	if idvalue.IsList(val) && val.CanSet() && vr.Type() == bson.TypeArray {
		_, binary := vr.(bytesReader)
		if decoder, _ := dc.LookupDecoder(idvalue.Type); binary && decoder == (idCodec{}) {
			return d.decodeIDs(dc, vr, val)
		}
	}
	return d.next.DecodeValue(dc, vr, val)
}

func (d *listDecoder) decodeIDs(dc bsoncodec.DecodeContext, vr bsonrw.ValueReader, val reflect.Value) error {
	_, array, err := readBytes(vr)
	if err != nil {
		return err
	}
	if ids, ok := bsonvalue.DecodeIDs[objectid.ID](array); ok {
		idvalue.SetList(val, ids)
		return nil
	}
	// Some element is not an ObjectId. Let the driver read the same bytes again.
	return d.next.DecodeValue(dc, bsonrw.NewBSONValueReader(bson.TypeArray, array), val)
}
