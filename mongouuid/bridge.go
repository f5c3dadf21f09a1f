package mongouuid

import (
	"encoding/binary"

	"github.com/google/uuid"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/internal/invalid"
)

const (
	lowBits = 52 // of an ObjectId's last eight bytes, those that follow the variant
	padBits = 10
)

// FromObjectID returns a valid version 7 UUID that has id's time and sorts as id
// does. Its bits are listed in docs/formats.md.
func FromObjectID(id objectid.ID) uuid.UUID {
	be := binary.BigEndian
	milli, tail := uint64(be.Uint32(id[:]))*1000, be.Uint64(id[4:])
	var u uuid.UUID
	be.PutUint64(u[:], milli<<16|7<<12|tail>>lowBits)
	be.PutUint64(u[8:], 0b10<<62|tail&(1<<lowBits-1)<<padBits)
	return u
}

// ToObjectID undoes [FromObjectID]. A UUID that it could not have returned would
// lose bits, and is refused with [objectid.ErrInvalid].
func ToObjectID(u uuid.UUID) (objectid.ID, error) {
	be := binary.BigEndian
	high, low := be.Uint64(u[:]), be.Uint64(u[8:])
	var id objectid.ID
	be.PutUint32(id[:], uint32(high>>16/1000))
	be.PutUint64(id[4:], high<<lowBits|low>>padBits&(1<<lowBits-1))
	switch {
	case u.Version() != 7 || u.Variant() != uuid.RFC4122:
		return objectid.ID{}, invalid.Input(u.String(), "not a version 7 UUID")
	case FromObjectID(id) != u:
		return objectid.ID{}, invalid.Input(u.String(), "a UUID that was not made from an ObjectId, and does not fit one")
	}
	return id, nil
}
