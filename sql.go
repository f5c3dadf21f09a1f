package objectid

import (
	"database/sql/driver"

	"github.com/objectid/objectid/internal/invalid"
)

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
