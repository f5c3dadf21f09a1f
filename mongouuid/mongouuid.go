// Package mongouuid stores github.com/google/uuid's UUIDs in MongoDB in the
// standard form, and converts ObjectIds to and from UUID version 7.
// To make a UUID, use that package.
package mongouuid

import (
	"fmt"
	"reflect"

	"github.com/google/uuid"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/objectid/objectid/internal/invalid"
)

var (
	uuidType = reflect.TypeFor[uuid.UUID]()
	nullType = reflect.TypeFor[uuid.NullUUID]()
)

// Register makes r write a [uuid.UUID] as BSON binary subtype 4, which other
// drivers and tools know as a UUID. Call it before r's first use.
//
// R then reads subtype 4, the subtype 0 that the driver writes by default, and
// strings; null and undefined give [uuid.Nil]. It refuses the legacy subtype 3,
// whose byte order depends on the driver that wrote it. A refusal matches
// objectid.ErrInvalid and leaves the target unchanged.
//
// A [uuid.NullUUID] is written as a UUID or as null. R also reads the subdocument
// {uuid, valid} that the driver writes for one by default.
//
// A program without this registry cannot read subtype 4 into these types, so give it
// to the readers before the writers. A filter matches only the form that it holds,
// so rewrite stored values before querying them by UUID.
//
// From Go 1.27, r also reads subtype 4 into the standard library's UUID. It goes on
// writing that type as subtype 0, unless RegisterStandard is called too.
func Register(r *bson.Registry) {
	readStandard(r)
	r.RegisterTypeEncoder(uuidType, bson.ValueEncoderFunc(encode[uuid.UUID]))
	r.RegisterTypeDecoder(uuidType, bson.ValueDecoderFunc(decode[uuid.UUID]))
	r.RegisterTypeEncoder(nullType, bson.ValueEncoderFunc(encodeNull))
	r.RegisterTypeDecoder(nullType, bson.ValueDecoderFunc(decodeNull))
}

func encode[U ~[16]byte](_ bson.EncodeContext, vw bson.ValueWriter, val reflect.Value) error {
	u, ok := val.Interface().(U)
	if !ok {
		return bson.ValueEncoderError{Name: "mongouuid", Types: []reflect.Type{reflect.TypeFor[U]()}, Received: val}
	}
	return vw.WriteBinaryWithSubtype(u[:], bson.TypeBinaryUUID)
}

func decode[U ~[16]byte](_ bson.DecodeContext, vr bson.ValueReader, val reflect.Value) error {
	if t := reflect.TypeFor[U](); !val.CanSet() || val.Type() != t {
		return bson.ValueDecoderError{Name: "mongouuid", Types: []reflect.Type{t}, Received: val}
	}
	u, err := read(vr)
	if err == nil {
		val.Set(reflect.ValueOf(U(u)))
	}
	return err
}

func read(vr bson.ValueReader) (uuid.UUID, error) {
	switch vr.Type() {
	case bson.TypeNull:
		return uuid.Nil, vr.ReadNull()
	case bson.TypeUndefined:
		return uuid.Nil, vr.ReadUndefined()
	case bson.TypeBinary:
		data, subtype, err := vr.ReadBinary()
		if err != nil {
			return uuid.Nil, err
		}
		return fromBinary(data, subtype)
	case bson.TypeString:
		s, err := vr.ReadString()
		if err != nil {
			return uuid.Nil, err
		}
		// Parse alone would take any two characters for braces.
		if uuid.Validate(s) != nil {
			return uuid.Nil, invalid.Input(s, "not a UUID")
		}
		return uuid.Parse(s)
	}
	return uuid.Nil, fmt.Errorf("%w: BSON %v, want a UUID as binary or a string", invalid.Err, vr.Type())
}

func fromBinary(data []byte, subtype byte) (uuid.UUID, error) {
	var cause string
	switch {
	case subtype == bson.TypeBinaryUUIDOld:
		cause = "a legacy UUID (binary subtype 3), whose byte order is ambiguous; convert it with the driver that wrote it"
	case subtype != bson.TypeBinaryUUID && subtype != bson.TypeBinaryGeneric:
		cause = fmt.Sprintf("binary subtype %d, want a UUID's subtype 4", subtype)
	case len(data) != len(uuid.Nil):
		cause = fmt.Sprintf("%d bytes, want a UUID's 16", len(data))
	default:
		return uuid.UUID(data), nil
	}
	return uuid.Nil, invalid.Input(data, cause)
}
