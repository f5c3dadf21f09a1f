package objectid

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"math"
	"math/bits"
	"strings"
	"time"

	"github.com/objectid/objectid/internal/bsonvalue"
	"github.com/objectid/objectid/internal/invalid"
)

// A Range holds every ID from a least to a greatest. It is a filter for either
// driver:
//
//	coll.Find(ctx, bson.M{"_id": objectid.Between(from, to)})
//
// Times never wrap: the part of a span outside 1970 to 2106 is cut off. Ranges
// are comparable. Every empty Range equals the zero Range and matches nothing.
// No Range holds the zero ID, so a purge spares documents whose field is unset.
//
// A Range can be stored in JSON, text or BSON, for example as a job's checkpoint.
type Range struct {
	first, last ID // both included; both zero if the range is empty
}

// endOfTime is the first second that an ID cannot hold.
const endOfTime = maxSecond + 1

// The ends of [All].
var (
	leastID    = ID{11: 1}
	greatestID = makeID(maxSecond, math.MaxUint64)
)

// All returns every ID but the zero ID.
func All() Range { return Range{leastID, greatestID} }

// Span returns the IDs from first to last, both included, less the zero ID.
// It is empty if last is below first.
func Span(first, last ID) Range {
	if first.IsZero() {
		first = leastID
	}
	if first.Compare(last) > 0 {
		return Range{}
	}
	return Range{first, last}
}

// newRange returns the IDs of the Unix seconds from start up to, but not
// including, end.
func newRange(start, end int64) Range {
	start, end = max(start, 0), min(end, endOfTime)
	if start >= end {
		return Range{}
	}
	return Span(makeID(start, 0), makeID(end-1, math.MaxUint64))
}

// Between returns the IDs made at or after from and before to. It rounds
// outward to whole seconds, so it misses none, and two ranges that meet inside
// a second share it. It is empty unless from is before to.
func Between(from, to time.Time) Range {
	// Compare wall times, which are what IDs hold. from.Before(to) would use the
	// monotonic readings.
	start, end := from.Unix(), min(to.Unix(), endOfTime)
	if start == end && from.Nanosecond() >= to.Nanosecond() {
		return Range{}
	}
	if to.Nanosecond() > 0 {
		end++
	}
	return newRange(start, end)
}

// Since returns the IDs made at or after t, including all of t's second.
func Since(t time.Time) Range { return newRange(t.Unix(), endOfTime) }

// Before returns the IDs that [Since] leaves out. All were made before t, so it
// is safe for a purge. For the zero time it is empty.
func Before(t time.Time) Range { return newRange(0, t.Unix()) }

// MinAt returns the least ID of t's second, clamped to 1970 to 2106.
func MinAt(t time.Time) ID { return makeID(clampSecond(t.Unix()), 0) }

// MaxAt returns the greatest ID of t's second, clamped to 1970 to 2106.
func MaxAt(t time.Time) ID { return makeID(clampSecond(t.Unix()), math.MaxUint64) }

// Min returns the least ID in r, or the greatest possible ID if r is empty.
func (r Range) Min() ID {
	if r.IsEmpty() {
		return greatestID
	}
	return r.first
}

// Max returns the greatest ID in r, or the zero ID if r is empty.
func (r Range) Max() ID { return r.last }

// IsEmpty reports whether r holds no ID.
func (r Range) IsEmpty() bool { return r == Range{} }

// Contains reports whether r holds id.
func (r Range) Contains(id ID) bool {
	return r.Min().Compare(id) <= 0 && id.Compare(r.Max()) <= 0
}

// Above returns the part of r that is above id, such as what is left of a job
// that has reached id. For the zero ID, that is all of r.
func (r Range) Above(id ID) Range {
	if id == greatestID {
		return Range{}
	}
	tail, carry := bits.Add64(tailOf(id), 1, 0)
	return r.Intersect(Span(makeID(secondOf(id)+int64(carry), tail), greatestID))
}

// Below returns the part of r that is below id. For the zero ID it is empty.
func (r Range) Below(id ID) Range {
	if id.IsZero() {
		return Range{}
	}
	tail, borrow := bits.Sub64(tailOf(id), 1, 0)
	return r.Intersect(Span(leastID, makeID(secondOf(id)-int64(borrow), tail)))
}

// Intersect returns the IDs that are in both r and o.
func (r Range) Intersect(o Range) Range {
	first, last := r.Min(), r.Max()
	if o.Min().Compare(first) > 0 {
		first = o.Min()
	}
	if o.Max().Compare(last) < 0 {
		last = o.Max()
	}
	return Span(first, last)
}

// seconds returns the first second that a non-empty r touches, and the one after
// the last.
func (r Range) seconds() (start, end int64) { return secondOf(r.first), secondOf(r.last) + 1 }

// Split returns up to max(n, 1) ranges, in order, that tile r. It cuts between
// seconds, and the numbers of seconds that the parts touch differ by at most one.
// None is empty, so there are no more than r has seconds; nor are there ever more
// than 1<<20.
//
// Equal times seldom hold equal numbers of documents. For that, use Partition in
// package byid.
func (r Range) Split(n int) []Range {
	if r.IsEmpty() {
		return nil
	}
	start, end := r.seconds()
	seconds := end - start
	count := min(int64(max(n, 1)), seconds, 1<<20)
	parts := make([]Range, count)
	for i := range count {
		parts[i] = r.Intersect(newRange(start+seconds*i/count, start+seconds*(i+1)/count))
	}
	return parts
}

// The decoders here are strict, because a stored range is often a checkpoint: one
// that was misread as empty would end its job in silence.

// String returns one of three forms:
//
//	[2024-03-01T00:00:00Z, 2024-03-02T00:00:00Z)          a range of whole seconds
//	[65f1a2b3c4d5e6f708192a3b, 65f1a2b3ffffffffffffffff]  any other: its least and greatest ID
//	empty
func (r Range) String() string {
	if r.IsEmpty() {
		return "empty"
	}
	if start, end := r.seconds(); r == newRange(start, end) {
		return "[" + startOf(start).Format(time.RFC3339) + ", " + startOf(end).Format(time.RFC3339) + ")"
	}
	return "[" + r.first.String() + ", " + r.last.String() + "]"
}

// MarshalText implements [encoding.TextMarshaler], which makes a Range a string
// in JSON. It returns [Range.String].
func (r Range) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler]. It reads exactly what
// [Range.String] returns. Anything else, including empty text, is [ErrInvalid].
func (r *Range) UnmarshalText(text []byte) error {
	if err := invalid.TooLong(text); err != nil {
		return err
	}
	// Whatever fails to parse gives a range whose String is not the text.
	var read Range
	if from, to, ok := strings.Cut(strings.Trim(string(text), "[])"), ", "); ok && len(from) == hexLen {
		first, _ := Parse(from)
		last, _ := Parse(to)
		read = Span(first, last)
	} else if ok {
		start, _ := time.Parse(time.RFC3339, from)
		end, _ := time.Parse(time.RFC3339, to)
		read = Between(start, end)
	}
	if read.String() != string(text) {
		return invalid.Input(text, `want a range as Range.String writes it: "[<UTC time>, <later time>)", "[<ID>, <greater ID>]" or "empty"`)
	}
	*r = read
	return nil
}

// UnmarshalJSON implements [json.Unmarshaler]. It reads a string as
// [Range.UnmarshalText] does. Null changes nothing, and any other value is
// [ErrInvalid].
func (r *Range) UnmarshalJSON(data []byte) error {
	if err := invalid.TooLong(data); err != nil {
		return err
	}
	var text *string
	if json.Unmarshal(data, &text) != nil {
		return invalid.Input(data, "want a range as a JSON string")
	}
	if text == nil {
		return nil
	}
	return r.UnmarshalText([]byte(*text))
}

// IsZero always returns false; use [Range.IsEmpty].
//
// The drivers leave out a field tagged omitempty if its IsZero method returns true,
// and a filter without its range matches every document. So even an empty range
// must be written. A nil *Range is still left out.
func (r Range) IsZero() bool { return false }

// MarshalBSON returns the document {$gte: Min, $lte: Max}, for either driver.
func (r Range) MarshalBSON() ([]byte, error) {
	return boundsDocument("$gte", r.Min(), "$lte", r.Max()), nil
}

// UnmarshalBSON reads what [Range.MarshalBSON] writes, with either driver. The two
// fields may be in either order, as after a trip through a map. Anything else is
// [ErrInvalid].
func (r *Range) UnmarshalBSON(data []byte) error {
	if len(data) == boundsLen {
		a, b := ID(data[4+boundLen-len(ID{}):]), ID(data[4+2*boundLen-len(ID{}):])
		for _, read := range []Range{Span(a, b), Span(b, a), {}} {
			if bytes.Equal(data, boundsDocument("$gte", read.Min(), "$lte", read.Max())) ||
				bytes.Equal(data, boundsDocument("$lte", read.Max(), "$gte", read.Min())) {
				*r = read
				return nil
			}
		}
	}
	return invalid.Input(data, "want a range as the BSON document {$gte: <ObjectId>, $lte: <greater ObjectId>}")
}

const (
	boundLen  = 1 + len("$gte\x00") + len(ID{}) // a type, a name and a value
	boundsLen = 4 + 2*boundLen + 1              // a length, two bounds and a NUL
)

func boundsDocument(name1 string, id1 ID, name2 string, id2 ID) []byte {
	doc := binary.LittleEndian.AppendUint32(make([]byte, 0, boundsLen), uint32(boundsLen))
	doc = append(append(append(append(doc, bsonvalue.ObjectID), name1...), 0), id1[:]...)
	doc = append(append(append(append(doc, bsonvalue.ObjectID), name2...), 0), id2[:]...)
	return append(doc, 0)
}
