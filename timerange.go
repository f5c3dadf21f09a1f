package objectid

import (
	"encoding/binary"
	"math"
	"time"

	"github.com/objectid/objectid/internal/bsonvalue"
)

// A Range is the IDs of a span of whole seconds. It is a filter for either
// driver:
//
//	coll.Find(ctx, bson.M{"_id": objectid.Between(from, to)})
//
// Times never wrap: the part of a span outside 1970 to 2106 is cut off. Every
// empty Range equals the zero Range and matches nothing. No Range holds the zero
// ID, so a purge spares documents whose field is unset.
type Range struct {
	start, end int64 // Unix seconds; end is excluded
}

const endOfTime = maxSecond + 1

func newRange(start, end int64) Range {
	start, end = max(start, 0), min(end, endOfTime)
	if start >= end {
		return Range{}
	}
	return Range{start, end}
}

// Between returns the IDs made at or after from and before to. It rounds
// outward to whole seconds, so it misses none, and two ranges that meet inside
// a second share it. It is empty unless from is before to.
func Between(from, to time.Time) Range {
	// Not from.Before(to): that prefers monotonic readings, and IDs hold wall time.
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

// Day returns the IDs made on t's calendar day in t's location, however long
// the day is and whether or not it has a midnight. Where clocks go back across
// midnight, the two days share the part that repeats.
func Day(t time.Time) Range {
	const day = 24 * 60 * 60
	if s := t.Unix(); s < -2*day || s > endOfTime+2*day {
		return Range{}
	}
	y, m, d := t.Date()
	midnight := time.Date(y, m, d, 0, 0, 0, 0, time.UTC).Unix()

	// time.Date picks either side of a missing or repeated midnight. So walk the
	// offsets in force near the day, and join the part of it that each covers.
	start, end := t.Unix(), t.Unix()+1
	for from := t.Unix() - 2*day; from < t.Unix()+2*day; {
		offset, until := zoneAt(from, t.Location())
		if lo, hi := max(from, midnight-offset), min(until, midnight+day-offset); lo < hi {
			start, end = min(start, lo), max(end, hi)
		}
		from = until
	}
	return newRange(start, end)
}

// zoneAt returns loc's offset at second, and a later second until which it holds.
func zoneAt(second int64, loc *time.Location) (offset, until int64) {
	t := time.Unix(second, 0).In(loc)
	_, off := t.Zone()
	_, end := t.ZoneBounds()
	if end.IsZero() {
		return int64(off), math.MaxInt64
	}
	if !end.After(t) {
		// In a zone given by a rule, ZoneBounds ends a leap year a day early.
		end = t.Add(time.Hour)
	}
	return int64(off), end.Unix()
}

// MinAt returns the least ID of t's second, clamped to 1970 to 2106.
func MinAt(t time.Time) ID { return makeID(clampSecond(t.Unix()), 0) }

// MaxAt returns the greatest ID of t's second, clamped to 1970 to 2106.
func MaxAt(t time.Time) ID { return makeID(clampSecond(t.Unix()), math.MaxUint64) }

// Min returns the least ID in r, or the greatest possible ID if r is empty.
func (r Range) Min() ID {
	switch {
	case r.IsEmpty():
		return makeID(maxSecond, math.MaxUint64)
	case r.start == 0:
		return makeID(0, 1)
	}
	return makeID(r.start, 0)
}

// Max returns the greatest ID in r, or the zero ID if r is empty.
func (r Range) Max() ID {
	if r.IsEmpty() {
		return ID{}
	}
	return makeID(r.end-1, math.MaxUint64)
}

// IsEmpty reports whether r holds no ID.
func (r Range) IsEmpty() bool { return r == Range{} }

// Contains reports whether r holds id.
func (r Range) Contains(id ID) bool {
	return r.start <= secondOf(id) && secondOf(id) < r.end && !id.IsZero()
}

// Split returns up to max(n, 1) ranges, in order, that tile r and differ in
// length by at most a second. None is empty, so there are no more than r has
// seconds; nor are there ever more than 1<<20.
func (r Range) Split(n int) []Range {
	if r.IsEmpty() {
		return nil
	}
	seconds := r.end - r.start
	count := min(int64(max(n, 1)), seconds, 1<<20)
	parts := make([]Range, count)
	for i := range count {
		parts[i] = Range{r.start + seconds*i/count, r.start + seconds*(i+1)/count}
	}
	return parts
}

// MarshalBSON returns the document {$gte: Min, $lte: Max}, for either driver.
func (r Range) MarshalBSON() ([]byte, error) {
	const size = 4 + 2*(1+len("$gte\x00")+len(ID{})) + 1
	lo, hi := r.Min(), r.Max()
	doc := binary.LittleEndian.AppendUint32(make([]byte, 0, size), uint32(size))
	doc = append(append(append(doc, bsonvalue.ObjectID), "$gte\x00"...), lo[:]...)
	doc = append(append(append(doc, bsonvalue.ObjectID), "$lte\x00"...), hi[:]...)
	return append(doc, 0), nil
}

// String returns r's span, as in "[2024-03-01T00:00:00Z, 2024-03-02T00:00:00Z)",
// or "empty".
func (r Range) String() string {
	if r.IsEmpty() {
		return "empty"
	}
	return "[" + startOf(r.start).Format(time.RFC3339) + ", " + startOf(r.end).Format(time.RFC3339) + ")"
}
