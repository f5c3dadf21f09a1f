package typed

import (
	"database/sql/driver"
	"fmt"
	"reflect"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/internal/bsonvalue"
	"github.com/objectid/objectid/internal/idvalue"
)

// The methods in this file deal in storage, where an ID is an objectid.ID.

// MarshalBSONValue makes driver v2 store id as an ObjectId. The zero ID is
// [objectid.ErrZero], so an optional field takes omitempty or a pointer.
func (id ID[K]) MarshalBSONValue() (typ byte, data []byte, err error) {
	if id.IsZero() {
		return 0, nil, errZero[K]()
	}
	return objectid.ID(id).MarshalBSONValue()
}

// UnmarshalBSONValue reads what [objectid.ID.UnmarshalBSONValue] reads.
func (id *ID[K]) UnmarshalBSONValue(typ byte, data []byte) error {
	if err := (*objectid.ID)(id).UnmarshalBSONValue(typ, data); err != nil {
		return storedError[K](err, "BSON "+bsonvalue.TypeName(typ))
	}
	return nil
}

// ProxyBSON is [ID.MarshalBSONValue] for driver v1. It fails, with advice, unless
// package mongov1 is imported.
func (id ID[K]) ProxyBSON() (any, error) {
	if id.IsZero() {
		return nil, errZero[K]()
	}
	return objectid.ID(id).ProxyBSON()
}

// MarshalKey makes both drivers store a map's key as 24 hex digits. The zero ID is
// [objectid.ErrZero].
func (id ID[K]) MarshalKey() (string, error) {
	if id.IsZero() {
		return "", errZero[K]()
	}
	return objectid.ID(id).String(), nil
}

func errZero[K Kind]() error { return idvalue.ZeroError(reflect.TypeFor[ID[K]]()) }

// UnmarshalKey reads a map's key as 24 hex digits, or as public text, which is what
// the mgo registry and the option StringifyMapKeysWithFmt store.
func (id *ID[K]) UnmarshalKey(key string) error {
	if (*objectid.ID)(id).UnmarshalText([]byte(key)) == nil {
		return nil
	}
	return id.UnmarshalParam(key)
}

// Value implements [driver.Valuer]. It returns 24 hex digits, even for the zero ID,
// which ORMs pass to learn a column's type. For a column of 12 bytes, convert id to an [objectid.Binary].
func (id ID[K]) Value() (driver.Value, error) { return objectid.ID(id).Value() }

// Scan implements [database/sql.Scanner]. It reads what [objectid.ID.Scan] reads.
func (id *ID[K]) Scan(src any) error {
	if err := (*objectid.ID)(id).Scan(src); err != nil {
		return storedError[K](err, fmt.Sprintf("%T", src))
	}
	return nil
}

// AppendBinary implements [encoding.BinaryAppender]. It appends the 12 bytes.
func (id ID[K]) AppendBinary(b []byte) ([]byte, error) { return objectid.ID(id).AppendBinary(b) }

// MarshalBinary implements [encoding.BinaryMarshaler]. It returns the 12 bytes.
func (id ID[K]) MarshalBinary() ([]byte, error) { return objectid.ID(id).MarshalBinary() }

// UnmarshalBinary implements [encoding.BinaryUnmarshaler]. It reads 12 bytes, or 24
// hex digits.
func (id *ID[K]) UnmarshalBinary(data []byte) error {
	if err := (*objectid.ID)(id).UnmarshalBinary(data); err != nil {
		return storedError[K](err, fmt.Sprintf("value of %d bytes", len(data)))
	}
	return nil
}

// ScanRedis lets go-redis read a field of a hash. It reads what
// [ID.UnmarshalBinary] reads; an empty string gives the zero ID.
func (id *ID[K]) ScanRedis(s string) error {
	if s == "" {
		*id = ID[K]{}
		return nil
	}
	return id.UnmarshalBinary([]byte(s))
}

// storedError returns err, which quotes a stored value, only if K's IDs are public.
// A damaged ID is still most of one, so for other kinds it just names what was found.
func storedError[K Kind](err error, found string) error {
	if codec, _ := codecOf[K](); showsRaw(codec) {
		return err
	}
	return fmt.Errorf("%w: the stored %s is not an ObjectId or its 24 hex digits", objectid.ErrInvalid, found)
}
