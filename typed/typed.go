// Package typed gives each kind of thing an ID type of its own, so that passing a
// user's ID for an order's does not compile. The kind also chooses how its IDs look
// outside the program, for example opaque:
//
//	type Order struct {
//		ID       typed.ID[Order] `bson:"_id" json:"id"` // "ord_6bCiwtiIsWI9iwKZstFWyO"
//		Customer typed.ID[User]  `bson:"by" json:"by"`  // "65f1a2b3c4d5e6f708192a3b"
//	}
//
//	func (Order) IDCodec() typed.Codec { return orderIDs } // an *opaque.Codec
//	func (User) IDCodec() typed.Codec  { return typed.Hex }
//
// Text is public, and goes through the codec: String, fmt, JSON values and keys,
// slog, gin and gqlgen. Storage is a plain ObjectId whatever the codec: BSON values
// and map keys with both drivers, SQL, binary encodings and go-redis. So existing
// data needs no change, and range queries go on working.
//
// A shorter name must be an alias, since a defined type loses the methods:
//
//	type OrderID = typed.ID[Order]
//
// # Where the raw ID shows
//
// Package fmt does not call a value's methods in an unexported field, or for %p and
// %w, and so prints the 12 bytes. The raw ID is also in whatever shows storage:
// binary encodings, Extended JSON, an [objectid.Range], and a database's own errors.
package typed

import (
	"fmt"
	"reflect"
	"time"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/internal/option"
	"github.com/objectid/objectid/internal/trait"
)

// A Kind is a kind of thing that has IDs, usually the struct of its documents.
type Kind interface {
	// IDCodec returns the codec for the kind's IDs. It is called each time that one
	// becomes text or is read from it, on the kind's zero value. If the kind is a
	// pointer type, it is called on a pointer to a new zero value.
	IDCodec() Codec
}

// A Codec turns IDs into their public text and back. [Hex] is one, and package
// opaque makes others. Its methods must be safe for concurrent use.
type Codec interface {
	Encode(id objectid.ID) string

	// Decode reads what Encode returns. Its error should match [objectid.ErrInvalid].
	Decode(s string) (objectid.ID, error)
}

// Hex is the codec for 24 hex digits. With it, an [ID] reads and writes all that an
// [objectid.ID] does.
var Hex Codec = hexCodec{}

type hexCodec struct{}

func (hexCodec) Encode(id objectid.ID) string         { return id.String() }
func (hexCodec) Decode(s string) (objectid.ID, error) { return objectid.Parse(s) }
func (hexCodec) Pattern() string                      { return "^[0-9a-fA-F]{24}$" }

// Pattern returns a regular expression for the text of K's IDs, to put in a schema. It
// comes from the codec's method Pattern() string, which [Hex] and opaque codecs have,
// and is "" if there is none. It needs no keys.
//
// The pattern refuses empty text, so an optional ID takes omitzero or a pointer.
func Pattern[K Kind]() string {
	codec, _ := codecOf[K]()
	if codec, ok := codec.(interface{ Pattern() string }); ok {
		return codec.Pattern()
	}
	return ""
}

// An ID is the ObjectId of a thing of kind K. It converts to and from [objectid.ID]
// at no cost. The zero value means "no ID", and cannot be written as BSON.
//
// While K's codec is nil or a nil pointer, or is from an opaque.Keyring that has no
// keys yet, writing or reading text is an error that is not [objectid.ErrInvalid]. String
// then gives "<no codec …>", which differs for each ID and in each process, hides the
// ID, and does not parse. Storage needs no codec.
type ID[K Kind] [12]byte

// New returns a new ID from [objectid.New].
func New[K Kind]() ID[K] { return ID[K](objectid.New()) }

// IsZero reports whether id is the zero ID.
func (id ID[K]) IsZero() bool { return id == ID[K]{} }

// Compare returns -1, 0 or +1 as id sorts before, with or after other in MongoDB.
func (id ID[K]) Compare(other ID[K]) int { return objectid.ID(id).Compare(objectid.ID(other)) }

// Timestamp returns the second in which id was made, in UTC.
func (id ID[K]) Timestamp() time.Time { return objectid.ID(id).Timestamp() }

// codecOf returns K's codec, or why it has none. One that only lacks its keys is
// returned beside the error.
func codecOf[K Kind]() (codec Codec, err error) {
	var kind K
	t := reflect.TypeFor[K]()
	switch t.Kind() {
	case reflect.Interface:
		return nil, fmt.Errorf("typed: %v has no codec, since it is an interface", t)
	case reflect.Pointer:
		kind = reflect.New(t.Elem()).Interface().(K)
	}
	defer func() {
		// The method may be promoted from an embedded field that is nil in a zero value.
		if p := recover(); p != nil {
			codec, err = nil, fmt.Errorf("typed: %v has no codec: IDCodec panicked on its zero value: %v", t, p)
		}
	}()
	if codec = kind.IDCodec(); option.IsNil(codec) {
		return nil, fmt.Errorf("typed: %v has no codec: IDCodec returned nil", t)
	}
	if err := trait.NotReady(codec); err != nil {
		return codec, fmt.Errorf("typed: %v has no codec yet: %w", t, err)
	}
	return codec, nil
}

// showsRaw reports whether codec makes the raw ID public.
func showsRaw(codec Codec) bool { return codec == hexCodec{} }
