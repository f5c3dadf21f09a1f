// Package timetext reads times, zones and durations as people type and paste them.
// Where text could mean two moments, it is refused.
package timetext

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/objectid/objectid"
)

var errNotATime = errors.New("want a time like 2024-03-01, 2024-03-01T14:30:00Z or Unix seconds")

// All patterns here are for text in upper case, with single spaces.
var (
	// unixPattern matches digits, and a fraction if there is one.
	unixPattern = regexp.MustCompile(`^(\d+)(\.\d{1,9})?$`)

	// yearPattern matches digits that begin with a year that an ID can hold.
	yearPattern = regexp.MustCompile(`^(19[7-9]\d|20\d\d|210[0-6])`)

	// yearLast matches a date such as 03/01/2024.
	yearLast = regexp.MustCompile(`^\d{1,2}[-/.]\d{1,2}[-/.]\d{2,4}\b`)

	// datePattern splits a time into a date, in digits or with the month's name,
	// and the time of day that may follow it.
	datePattern = regexp.MustCompile(`^(\d{4}[-/.]\d\d?[-/.]\d\d?|\d{8}|\d\d? [A-Z]+,? \d{4}|[A-Z]+ \d\d?,? \d{4})(?:(?:T|,? (?:AT )?)(.+))?$`)

	// clockPattern splits a time of day into the clock's reading and the zone.
	clockPattern = regexp.MustCompile(`^([\d:.,]+(?: ?[AP]M\b)?) ?(.*)$`)

	dateLayouts  = []string{"2006-1-2", "2006/1/2", "2006.1.2", "20060102", "2 Jan 2006", "2 January 2006", "Jan 2 2006", "January 2 2006"}
	clockLayouts = []string{"15:04:05", "15:04", "150405", "1504", "3:04:05PM", "3:04PM", "3PM"}
)

// Parse reads a time. One that gives no zone of its own is in loc.
func Parse(s string, loc *time.Location) (time.Time, error) {
	s = strings.ToUpper(strings.Join(strings.Fields(s), " "))
	switch year, month, day := time.Now().In(loc).Date(); s {
	case "NOW":
		return time.Now().In(loc), nil
	case "TODAY":
		return startOfDay(time.Date(year, month, day, 0, 0, 0, 0, time.UTC), loc)
	case "YESTERDAY":
		return startOfDay(time.Date(year, month, day-1, 0, 0, 0, 0, time.UTC), loc)
	}
	if t, ok, err := parseWrapped(s, loc); ok {
		return t, err
	}
	if m := unixPattern.FindStringSubmatch(s); m != nil {
		switch n, year := len(m[1]), yearPattern.MatchString(s); {
		case (n == 12 || n == 14) && year:
			s = s[:8] + "T" + s[8:]
		case (n == 4 || n == 6) && year:
			return time.Time{}, errors.New("ambiguous: give a whole date, like 2024-03-01")
		case n != 8:
			return parseUnix(m[1], m[2])
		}
	}
	weekday, s := reorderPrinted(s)
	if yearLast.MatchString(s) {
		return time.Time{}, errors.New("ambiguous: the day or the month could be first; write it like 2024-03-01")
	}
	m := datePattern.FindStringSubmatch(s)
	if m == nil {
		return time.Time{}, errNotATime
	}
	date, ok := parseFirst(dateLayouts, strings.ReplaceAll(m[1], ",", ""))
	switch {
	case !ok:
		return time.Time{}, errors.New("no such date; the order is year, month, day")
	case !strings.HasPrefix(strings.ToUpper(date.Weekday().String()), weekday):
		return time.Time{}, fmt.Errorf("the weekday is wrong: %s is a %v", date.Format(time.DateOnly), date.Weekday())
	case m[2] == "":
		return startOfDay(date, loc)
	}
	return parseClock(date, m[2], loc)
}

// parseClock reads a time of day on date, and the zone that may follow it.
func parseClock(date time.Time, s string, loc *time.Location) (time.Time, error) {
	if m := clockPattern.FindStringSubmatch(s); m != nil {
		if clock, ok := parseFirst(clockLayouts, strings.ReplaceAll(m[1], " ", "")); ok {
			return inNamedZone(date.Add(clock.Sub(clock.Truncate(24*time.Hour))), m[2], loc)
		}
	}
	return time.Time{}, errors.New("no such time of day; want one like 14:30, 14:30:05+01:00 or 2:30 PM")
}

func parseUnix(whole, fraction string) (time.Time, error) {
	unit := time.Second
	if n := len(whole); n == 12 || n == 13 {
		unit = time.Millisecond
	} else if n > 10 {
		return time.Time{}, fmt.Errorf("%d digits; Unix seconds have up to 10, and milliseconds 12 or 13", n)
	}
	n, _ := strconv.ParseInt(whole, 10, 64) // 13 digits fit
	part, _ := time.ParseDuration("0" + fraction + unit.String()[1:])
	return time.UnixMilli(n * unit.Milliseconds()).Add(part), nil
}

func parseFirst(layouts []string, s string) (time.Time, bool) {
	for _, layout := range layouts {
		if t, err := time.Parse(layout, s); err == nil {
			return t, true
		}
	}
	return time.Time{}, false
}

// startOfDay returns the first moment of date in loc, which need not be midnight.
func startOfDay(date time.Time, loc *time.Location) (time.Time, error) {
	noon, err := inZone(date.Add(12*time.Hour), loc)
	if err != nil {
		return time.Time{}, err
	}
	if day := objectid.Day(noon); !day.IsEmpty() && day.Min() != objectid.All().Min() {
		return day.Min().Timestamp().In(loc), nil
	}
	return noon.Add(-12 * time.Hour), nil // Day has cut off the start, as no ID can hold it
}

// daysPattern matches a number of days or weeks in a duration.
var daysPattern = regexp.MustCompile(`[\d.]+[dw]`)

// Duration is [time.ParseDuration] with days of 24 hours, and weeks. It returns
// false unless s is a duration above zero.
func Duration(s string) (time.Duration, bool) {
	d, err := time.ParseDuration(daysPattern.ReplaceAllStringFunc(s, func(part string) string {
		n, err := strconv.ParseFloat(part[:len(part)-1], 64)
		if err != nil {
			return part
		}
		if part[len(part)-1] == 'w' {
			n *= 7
		}
		return fmt.Sprintf("%fh", 24*n)
	}))
	return d, err == nil && d > 0
}
