package objectid

import (
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/objectid/objectid/internal/invalid"
)

const secondsPerDay = 24 * 60 * 60

// Day returns the IDs made on t's calendar day in t's location, however long
// the day is and whether or not it has a midnight. Where clocks go back across
// midnight, the two days share the part that repeats.
//
// For a date that comes as text, use [ParseDays]. Where a day has no midnight,
// [time.ParseInLocation] can give a time on the day before.
func Day(t time.Time) Range {
	if s := t.Unix(); s < -2*secondsPerDay || s > endOfTime+2*secondsPerDay {
		return Range{}
	}
	y, m, d := t.Date()
	date := time.Date(y, m, d, 0, 0, 0, 0, time.UTC)
	return days(date, date, t.Location())
}

// ParseDays returns the IDs made from the first to the last of two calendar days in loc,
// both included. Each is a date such as "2024-03-01", and its day is as for [Day].
// What lies outside 1970 to 2106 is cut off, so "9999-12-31" is an open end.
//
// A date that is empty or bad, or a last day before the first, is [ErrInvalid]. With any
// error the range is empty, so an unset cutoff purges nothing.
func ParseDays(first, last string, loc *time.Location) (Range, error) {
	from, fromErr := parseDate("first", first)
	to, toErr := parseDate("last", last)
	switch {
	case loc == nil:
		return Range{}, errors.New("objectid: the location of the days is nil")
	case fromErr != nil:
		return Range{}, fromErr
	case toErr != nil:
		return Range{}, toErr
	case to.Before(from):
		return Range{}, fmt.Errorf("objectid: the last day, %s, is before the first, %s%.0w", last, first, ErrInvalid)
	}
	return days(from, to, loc), nil
}

// parseDate returns a date's midnight in UTC. Its error matches ErrInvalid, without the words "invalid ID".
func parseDate(which, text string) (time.Time, error) {
	if len(text) == len(time.DateOnly) {
		if date, err := time.Parse(time.DateOnly, text); err == nil {
			return date, nil
		}
	}
	return time.Time{}, fmt.Errorf("objectid: the %s day is %s, want a date such as 2024-03-01%.0w", which, invalid.Quote(text), ErrInvalid)
}

// days returns the IDs of the days in loc from first to last, which are given by their midnights in UTC.
func days(first, last time.Time, loc *time.Location) Range {
	start, _ := crossings(first.Unix(), loc)
	_, end := crossings(last.Unix()+secondsPerDay, loc)
	return newRange(start, end)
}

// crossings returns the first and the last second at which loc's clocks reach or pass a reading,
// which is given as the Unix second that shows it in UTC.
//
// Where that reading is skipped or comes twice, time.Date may pick either side of it.
// So this goes through the zone's offsets nearby, and finds the reading under each.
func crossings(reading int64, loc *time.Location) (first, last int64) {
	offset, _ := zoneAt(reading, loc)
	near := reading - offset
	first, last = math.MaxInt64, math.MinInt64
	for from := near - 2*secondsPerDay; from < near+2*secondsPerDay; {
		offset, until := zoneAt(from, loc)
		at := reading - offset
		if at < until {
			first = min(first, max(at, from))
		}
		if at > from {
			last = max(last, min(at, until))
		}
		from = until
	}
	return first, last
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
