package objectid

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"reflect"
	"time"

	"github.com/objectid/objectid/internal/invalid"
)

// An ID is a MongoDB ObjectId. Its fields are big-endian:
//
//	| 0 1 2 3           | 4 5 6   | 7 8     | 9 10 11 |
//	| seconds, unsigned | machine | process | counter |
//
// IDs are comparable, and convert to and from either driver's ObjectID at no
// cost. The zero value means "no ID": no generator makes it and no [Range]
// holds it.
type ID [12]byte

// Errors are matched with [errors.Is].
var (
	// ErrInvalid is matched by every failure to read an ID.
	ErrInvalid = invalid.Err

	// ErrZero reports a zero ID that was about to be sent to MongoDB, by a client on
	// which RefuseZero of package mongov2 or mongov1 is in force.
	ErrZero = errors.New("objectid: refusing to write the zero ID")

	// ErrTimeRange reports a time that an ID cannot hold. For an [ID], that is
	// one before 1970 or after 2106-02-07T06:28:15Z.
	ErrTimeRange = errors.New("objectid: time out of range")

	// ErrClockRollback reports a clock that has gone back too far to wait for.
	ErrClockRollback = errors.New("objectid: clock rolled back")

	// ErrNoLease reports that a generator's [Lease] does not cover the present.
	ErrNoLease = errors.New("objectid: no lease")
)

const (
	maxSecond  = math.MaxUint32
	maxMachine = 1<<24 - 1
	maxCounter = 1<<24 - 1
)

// FromBytes returns the ID held in b, which must be exactly 12 bytes.
func FromBytes(b []byte) (ID, error) {
	if len(b) != len(ID{}) {
		return ID{}, invalid.Input(b, fmt.Sprintf("%d bytes, want 12", len(b)))
	}
	return ID(b), nil
}

// FromParts returns the ID with the given fields, dropping t's fraction of a
// second. A time that does not fit is [ErrTimeRange]; a machine or counter
// above 0xFFFFFF is [ErrInvalid].
func FromParts(t time.Time, machine uint32, process uint16, counter uint32) (ID, error) {
	if err := checkTime(t); err != nil {
		return ID{}, err
	}
	if machine > maxMachine {
		return ID{}, fmt.Errorf("%w: machine %#x is above %#x", ErrInvalid, machine, maxMachine)
	}
	if counter > maxCounter {
		return ID{}, fmt.Errorf("%w: counter %#x is above %#x", ErrInvalid, counter, maxCounter)
	}
	return makeID(t.Unix(), newIdentity(machine, process).tail(counter)), nil
}

// Timestamp returns the second in which id was made, in UTC.
func (id ID) Timestamp() time.Time { return startOf(secondOf(id)) }

// Machine returns bytes 4 to 6. Today's drivers fill them at random.
func (id ID) Machine() uint32 { return binary.BigEndian.Uint32(id[4:]) >> 8 }

// Process returns bytes 7 and 8. Today's drivers fill them at random.
func (id ID) Process() uint16 { return binary.BigEndian.Uint16(id[7:]) }

// Counter returns bytes 9 to 11.
func (id ID) Counter() uint32 { return binary.BigEndian.Uint32(id[8:]) & maxCounter }

// IsZero reports whether id is the zero ID.
func (id ID) IsZero() bool { return id == ID{} }

// Compare returns -1, 0 or +1 as id sorts before, with or after other in
// MongoDB, which compares the bytes unsigned.
func (id ID) Compare(other ID) int {
	if c := cmp.Compare(secondOf(id), secondOf(other)); c != 0 {
		return c
	}
	return cmp.Compare(tailOf(id), tailOf(other))
}

// The helpers below are functions, not methods of ID. Driver v2 searches an ID's
// methods, including unexported ones, for every value that it reads or writes, so
// each one that is added makes it slower.

// secondOf returns the Unix second of id.
func secondOf(id ID) int64 { return int64(binary.BigEndian.Uint32(id[:])) }

// tailOf returns id's tail: the eight bytes after the seconds, as one number.
func tailOf(id ID) uint64 {
	return binary.BigEndian.Uint64(id[:])<<32 | uint64(binary.BigEndian.Uint32(id[8:]))
}

// makeID returns the ID with the given second and tail.
func makeID(second int64, tail uint64) (id ID) {
	putID(&id, second, tail)
	return id
}

// putID is makeID in place. It stores eight bytes and then four because the
// compiler copies an ID in those same pieces, and a processor stalls when it loads
// a piece that spans two recent stores.
func putID(id *ID, second int64, tail uint64) {
	binary.BigEndian.PutUint64(id[:], uint64(second)<<32|tail>>32)
	binary.BigEndian.PutUint32(id[8:], uint32(tail))
}

// startOf returns the time at which a Unix second begins, in UTC.
func startOf(second int64) time.Time { return time.Unix(second, 0).UTC() }

// clampSecond returns the nearest second that an ID can hold.
func clampSecond(second int64) int64 { return min(max(second, 0), maxSecond) }

// checkTime returns ErrTimeRange if an ID cannot hold t.
func checkTime(t time.Time) error {
	if second := t.Unix(); second != clampSecond(second) {
		return fmt.Errorf("%w: %s is outside 1970-01-01 to 2106-02-07T06:28:15Z",
			ErrTimeRange, t.UTC().Format(time.RFC3339))
	}
	return nil
}

// As reports whether v holds an ID, and returns it. Use it in place of a type
// assertion on what the driver decoded, such as an InsertedID or a value of a
// bson.M, which has the driver's type and not this one.
//
// It takes an ID, either driver's ObjectID or another 12-byte array, a struct
// whose only field embeds one of those, and a pointer to any of them. Unlike
// [From], it never takes a string.
func As(v any) (ID, bool) {
	if id, ok := v.(ID); ok {
		return id, true
	}
	rv := reflect.Indirect(reflect.ValueOf(v))
	for rv.Kind() == reflect.Struct && rv.NumField() == 1 && rv.Type().Field(0).Anonymous {
		rv = rv.Field(0)
	}
	rv = reflect.Indirect(rv) // a struct may embed *ID
	var id ID
	if rv.Kind() != reflect.Array || rv.Len() != len(id) || rv.Type().Elem() != reflect.TypeFor[byte]() {
		return ID{}, false
	}
	// Byte by byte, because reflect will not hand over an unexported field whole.
	for i := range id {
		id[i] = byte(rv.Index(i).Uint())
	}
	return id, true
}

// From returns the ID held in v, such as an InsertedID or a value of a bson.M.
// It takes what [As] takes, or a string that [Parse] reads.
func From(v any) (ID, error) {
	if s, ok := v.(string); ok {
		return Parse(s)
	}
	if id, ok := As(v); ok {
		return id, nil
	}
	return ID{}, invalid.Type(v, "an ObjectId or a string")
}

// MustFrom is like [From] but panics on an error, as a failed type assertion does.
func MustFrom(v any) ID {
	id, err := From(v)
	if err != nil {
		panic(err)
	}
	return id
}
