// Package codectest holds the values on which the tests of mongov1 and mongov2
// show that their codecs change no result.
package codectest

import (
	"errors"
	"slices"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/internal/bsonvalue"
	"github.com/objectid/objectid/typed"
)

type (
	wrapper   struct{ objectid.ID }
	namedList []objectid.ID

	// A reversed replaces its ID's methods, and so shows whether they are called.
	reversed struct{ objectid.ID }

	// An asNull stores something that is not an ObjectId.
	asNull struct{ objectid.ID }

	// An asText stores a string whose bytes are as many as an ObjectId's.
	asText struct{ objectid.ID }

	// A failing can be neither written nor read.
	failing struct{ objectid.ID }
)

// A Kind is one for typed IDs.
type Kind struct{}

// IDCodec implements [typed.Kind].
func (Kind) IDCodec() typed.Codec { return typed.Hex }

func (r reversed) flip() objectid.ID { slices.Reverse(r.ID[:]); return r.ID }

func (r reversed) MarshalBSONValue() (byte, []byte, error) { return r.flip().MarshalBSONValue() }
func (r reversed) ProxyBSON() (any, error)                 { return r.flip().ProxyBSON() }

func (r *reversed) UnmarshalBSONValue(typ byte, data []byte) error {
	err := r.ID.UnmarshalBSONValue(typ, data)
	r.ID = r.flip()
	return err
}

func (asNull) MarshalBSONValue() (byte, []byte, error) { return bsonvalue.Null, nil, nil }
func (asNull) ProxyBSON() (any, error)                 { return (map[string]int)(nil), nil }

func (asText) MarshalBSONValue() (byte, []byte, error) {
	return bsonvalue.String, []byte("\x08\x00\x00\x00seven!!\x00"), nil
}
func (asText) ProxyBSON() (any, error) { return "seven!!", nil }

var errFailing = errors.New("failing")

func (failing) MarshalBSONValue() (byte, []byte, error) { return 0, nil, errFailing }
func (failing) ProxyBSON() (any, error)                 { return nil, errFailing }
func (*failing) UnmarshalBSONValue(byte, []byte) error  { return errFailing }

var (
	id  = objectid.MustParse("65f1a2b3c4d5e6f708192a3b")
	old = objectid.MustParse("0102030405060708090a0b0c")
)

// A Target is a document to decode into, with a field of each shape.
type Target struct {
	Value    objectid.ID
	Pointer  *objectid.ID
	List     []objectid.ID
	Named    namedList
	Pointers []*objectid.ID
	Array    [2]objectid.ID
	Map      map[string][]objectid.ID
	Wrapper  wrapper
	WrapperP *wrapper
	Wrappers []wrapper
	Reversed reversed
	Failing  *failing
	Backward []reversed
	Refusing []failing
	Typed    []typed.ID[Kind]
	Binaries []objectid.Binary
	Other    []string
	Triples  [][3]int32    // the size of an ID
	Unset    objectid.ID   `bson:",omitempty"`
	Omitted  []objectid.ID `bson:",omitempty"`
}

// Targets returns an empty Target and one that already holds values.
func Targets() []*Target {
	pointee := old
	return []*Target{{}, {
		Value: old, Unset: old, Pointer: &pointee, List: []objectid.ID{old, old, old}, Named: namedList{old},
		Wrapper: wrapper{old}, WrapperP: &wrapper{old}, Wrappers: []wrapper{{old}}, Reversed: reversed{old},
	}}
}

// Documents returns things to encode: whole Targets, and every value that could
// meet an ID under each of Target's keys. Undefined is the driver's such value.
func Documents(undefined any) []any {
	long := make([]objectid.ID, 120)
	for i := range long {
		long[i] = objectid.ID{1, 11: byte(i)}
	}
	values := []any{
		id, &id, objectid.ID{}, (*objectid.ID)(nil), id.Hex(), nil, undefined, "hello-world!", id[:], 7,
		wrapper{id}, &wrapper{id}, (*wrapper)(nil), reversed{id}, &reversed{id}, asNull{id}, failing{id}, objectid.Binary{ID: id},
		[]objectid.ID(nil), []objectid.ID{}, []objectid.ID{id}, long, &long, namedList(nil), namedList(long),
		[]wrapper{{id}, {}}, []reversed{{id}}, []*objectid.ID{&id, nil}, [2]objectid.ID{id},
		map[string]any{"k": long}, map[string]any{"k": []any{id, 7}}, []string{"a"},
		slices.Repeat([]wrapper{{id}}, 20), slices.Repeat([]reversed{{id}}, 20), make([]asNull, 20), make([]asText, 20), make([]failing, 20), make([][3]int32, 20),
		slices.Repeat([]typed.ID[Kind]{typed.ID[Kind](id)}, 20), slices.Repeat([]objectid.Binary{{ID: id}}, 20), make([][12]byte, 20),
	}
	for _, element := range []any{nil, undefined, id.Hex(), "hello-world!", 7, []any{id}} {
		values = append(values, []any{element}, []any{id, element, id})
	}
	var docs []any
	for _, target := range Targets() {
		docs = append(docs, target, *target)
	}
	for _, key := range []string{
		"value", "pointer", "list", "named", "pointers", "array", "map", "wrapper", "wrapperp", "wrappers", "reversed", "failing",
		"backward", "refusing", "other", "triples", "typed", "binaries",
	} {
		for _, v := range values {
			docs = append(docs, map[string]any{key: v})
		}
	}
	return docs
}
