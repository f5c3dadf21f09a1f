package main

import (
	"time"

	"github.com/objectid/objectid"
)

const maxPeriods = 10_000

// A period is the part of a minute, hour, day or month that lies in a timeline's range.
type period struct {
	Start time.Time `json:"start"`
	End   time.Time `json:"end"` // excluded
	Count int64     `json:"count"`
}

// splitPeriods tiles r with loc's minutes, hours, days or months.
func splitPeriods(r objectid.Range, by string, loc *time.Location) (periods []period, err error) {
	if r.IsEmpty() {
		return nil, nil
	}
	start, end := r.Min().Timestamp().In(loc), endOf(r).In(loc)
	for t := start; t.Before(end); {
		if len(periods) == maxPeriods {
			return nil, usagef("%s to %s is more than 10,000 periods; choose a longer --by, or narrow it with --from, --to or --last",
				start.Format(time.DateOnly), end.Format(time.DateOnly))
		}
		next := nextPeriod(t, by, end)
		periods = append(periods, period{Start: t, End: next})
		t = next
	}
	return periods, nil
}

// nextPeriod returns the start of the period after t's, or end if that is sooner.
func nextPeriod(t time.Time, by string, end time.Time) time.Time {
	next := t
	switch by {
	case "minute":
		next = t.Add(time.Minute - time.Duration(t.Second())*time.Second)
	case "hour":
		// Truncate would give whole hours of UTC, and some zones are half an hour off.
		next = t.Add(time.Hour - time.Duration(t.Minute()*60+t.Second())*time.Second)
	default:
		for next.Before(end) && (next.Equal(t) || by == "month" && next.Month() == t.Month()) {
			next = endOf(objectid.Day(next)).In(t.Location())
		}
	}
	if next.After(end) {
		return end
	}
	return next
}

// endOf returns the time just after the last second of r.
func endOf(r objectid.Range) time.Time { return r.Max().Timestamp().Add(time.Second) }
