package objectid

import (
	"bytes"
	"database/sql/driver"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/objectid/objectid/internal/bsonvalue"
	"github.com/objectid/objectid/internal/invalid"
	"github.com/objectid/objectid/internal/v1hook"
)

// The marshaling methods have value receivers. The drivers cannot take the address
// of a value in a bson.M, so with pointer receivers they would store it as binary.
//
// There is no MarshalJSON. MarshalText gives the same JSON, and is faster, because
// encoding/json validates whatever a MarshalJSON method returns.

// AppendText implements [encoding.TextAppender]. It appends [ID.String].
func (id ID) AppendText(b []byte) ([]byte, error) {
	n := len(b)
	b = slices.Grow(b, hexLen)[:n+hexLen]
	id.encodeHex((*[hexLen]byte)(b[n:]))
	return b, nil
}

// MarshalText implements [encoding.TextMarshaler], which makes an ID a string
// in JSON, as a value or as a map key.
func (id ID) MarshalText() ([]byte, error) {
	var buf [hexLen]byte
	id.encodeHex(&buf)
	return buf[:], nil
}

// UnmarshalText implements [encoding.TextUnmarshaler]. It reads what [Parse]
// reads; empty text gives the zero ID.
func (id *ID) UnmarshalText(text []byte) error {
	if len(text) == 0 {
		*id = ID{}
		return nil
	}
	return id.decodeHex(text)
}

// UnmarshalJSON implements [json.Unmarshaler]. It reads a string as
// [ID.UnmarshalText] does, or exactly {"$oid": "<24 hex digits>"}.
// Null changes nothing. More than 1 KiB is refused unread.
func (id *ID) UnmarshalJSON(data []byte) error {
	if len(data) == hexLen+2 && data[0] == '"' && data[hexLen+1] == '"' && id.decodeHex(data[1:hexLen+1]) == nil {
		return nil
	}
	return id.unmarshalJSONSlow(data)
}

// unmarshalJSONSlow reads whatever is not simply 24 hex digits in quotes.
func (id *ID) unmarshalJSONSlow(data []byte) error {
	if err := invalid.TooLong(data); err != nil {
		return err
	}
	if !json.Valid(data) {
		return invalid.Input(data, "malformed JSON")
	}
	// Read token by token. Decoding into a struct would accept a repeated key, and a
	// key in another case.
	dec := json.NewDecoder(bytes.NewReader(data))
	dec.UseNumber()
	next := func() json.Token {
		token, _ := dec.Token() // data is valid
		return token
	}
	switch first := next().(type) {
	case nil:
		return nil
	case string:
		return id.UnmarshalText([]byte(first))
	case json.Number:
		return invalid.Input(data, "a JSON number, want a string")
	case json.Delim:
		if first == '{' && next() == "$oid" {
			if s, ok := next().(string); ok && !dec.More() {
				return id.decodeHex([]byte(s))
			}
		}
	}
	return invalid.Input(data, `want a JSON string or exactly {"$oid": "<24 hex digits>"}`)
}

// AppendBinary implements [encoding.BinaryAppender]. It appends the 12 bytes.
func (id ID) AppendBinary(b []byte) ([]byte, error) { return append(b, id[:]...), nil }

// MarshalBinary implements [encoding.BinaryMarshaler].
func (id ID) MarshalBinary() ([]byte, error) { return id[:], nil }

// UnmarshalBinary implements [encoding.BinaryUnmarshaler]. It reads 12 bytes, or
// 24 hex digits, which is what codecs such as msgpack store for the driver's type.
func (id *ID) UnmarshalBinary(data []byte) error {
	switch len(data) {
	case len(id):
		*id = ID(data)
		return nil
	case hexLen:
		return id.decodeHex(data)
	}
	return invalid.Input(data, fmt.Sprintf("%d bytes, want 12 bytes or 24 hex digits", len(data)))
}

// MarshalBSONValue makes driver v2 store id as an ObjectId.
func (id ID) MarshalBSONValue() (typ byte, data []byte, err error) {
	return bsonvalue.ObjectID, id[:], nil
}

// UnmarshalBSONValue reads an ObjectId or a string of 24 hex digits. Null and
// undefined give the zero ID. Driver v2 calls it, as does driver v1 once package
// mongov1 is imported.
func (id *ID) UnmarshalBSONValue(typ byte, data []byte) error {
	if typ == bsonvalue.ObjectID && len(data) == len(id) {
		*id = ID(data)
		return nil
	}
	if bsonvalue.IsNull(typ, data) {
		*id = ID{}
		return nil
	}
	if s, ok := bsonvalue.Text(typ, data); ok {
		return id.decodeHex(s)
	}
	if b, ok := bsonvalue.Bytes(typ, data); ok && len(b) == len(id) {
		return fmt.Errorf("%w: the 12 bytes of %v are stored as BSON binary, not as an objectId; "+
			"that happens when one major version of the driver writes the other's ObjectID, "+
			`or with a type declared as "type T objectid.ID"`, ErrInvalid, ID(b))
	}
	const want = "an objectId of 12 bytes or a string of 24 hex digits"
	if bsonvalue.RefusedUnread(typ) {
		return fmt.Errorf("%w: BSON %s, want %s", ErrInvalid, bsonvalue.TypeName(typ), want)
	}
	return bsonvalue.Refuse(typ, data, want)
}

// ProxyBSON is called by driver v1, which would otherwise store id as binary.
// It fails, with advice, unless package mongov1 is imported.
func (id ID) ProxyBSON() (any, error) {
	if v1hook.ToObjectID == nil {
		return nil, errors.New(`objectid: to use IDs with driver v1, import _ "github.com/objectid/objectid/mongov1" ` +
			`in the package that declares the document's type`)
	}
	return v1hook.ToObjectID(id), nil
}

// Value implements [driver.Valuer]. It returns [ID.String], for the zero ID
// too; for a column that may be NULL, use *ID or [database/sql.Null]. For a
// column of 12 bytes, use [Binary].
func (id ID) Value() (driver.Value, error) { return id.String(), nil }

// Scan implements [database/sql.Scanner]. It reads 24 hex digits, as a string or
// bytes. NULL gives the zero ID.
func (id *ID) Scan(src any) error {
	switch src := src.(type) {
	case nil:
		*id = ID{}
		return nil
	case string:
		return id.decodeHex([]byte(src))
	case []byte:
		return id.decodeHex(src)
	}
	return invalid.Type(src, "24 hex digits as a string or bytes")
}

// Binary is an [ID] that SQL stores as 12 bytes, for a bytea, BLOB or BINARY(12)
// column, and that go-redis can read back from a hash. In BSON, JSON and text it
// is the same as an ID.
type Binary struct{ ID }

// Value implements [driver.Valuer]. It returns the 12 bytes, for the zero ID
// too; for a column that may be NULL, use *Binary or [database/sql.Null].
func (b Binary) Value() (driver.Value, error) { return b.ID[:], nil }

// Scan implements [database/sql.Scanner]. It reads 12 bytes, or 24 hex digits as
// a string or bytes. NULL gives the zero ID.
func (b *Binary) Scan(src any) error {
	switch src := src.(type) {
	case []byte:
		return b.UnmarshalBinary(src)
	case nil, string:
		return b.ID.Scan(src)
	}
	return invalid.Type(src, "12 bytes, or 24 hex digits")
}

// ScanRedis lets go-redis read a field of a hash. It reads the 12 bytes that
// go-redis writes for an ID, or 24 hex digits; an empty string gives the zero ID.
func (b *Binary) ScanRedis(s string) error {
	if s == "" {
		*b = Binary{}
		return nil
	}
	return b.UnmarshalBinary([]byte(s))
}
