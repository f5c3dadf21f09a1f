package main

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/objectid/objectid"
)

const timeHelp = `TIME is RFC 3339; a date (2024-03-01, 2024/3/1, 20240301, "1 Mar 2024" or
"March 1, 2024") with or without a time of day (14:30, 14:30:05, 2:30 PM); or
Unix seconds or milliseconds. Without an offset it is in --tz.`

var (
	errNotATime = errors.New("want a time like 2024-03-01, 2024-03-01T14:30:00Z or Unix seconds")

	unixPattern    = regexp.MustCompile(`^(\d+)(\.\d{1,9})?$`)
	yearPattern    = regexp.MustCompile(`^(19[7-9]\d|20\d\d|210[0-6])`)
	yearLast       = regexp.MustCompile(`^\d{1,2}[-/.]\d{1,2}[-/.]\d{2,4}\b`)
	datePattern    = regexp.MustCompile(`^(\d{4}[-/.]\d\d?[-/.]\d\d?|\d{8}|\d\d? [A-Z]+,? \d{4}|[A-Z]+ \d\d?,? \d{4})(?:(?:T|,? (?:AT )?)(.+))?$`)
	clockPattern   = regexp.MustCompile(`^(.+?) ?(Z|UTC|GMT|(?:UTC|GMT)?[-+][\d:]+)?$`)
	dateLayouts    = []string{"2006-1-2", "2006/1/2", "2006.1.2", "20060102", "2 Jan 2006", "2 January 2006", "Jan 2 2006", "January 2 2006"}
	clockLayouts   = []string{"15:04:05", "15:04", "150405", "1504", "3:04:05PM", "3:04PM", "3PM"}
	offsetLayouts  = []string{"Z07:00", "Z0700", "Z07"}
	meridiemSpaces = strings.NewReplacer(" AM", "AM", " PM", "PM")
)

// parseTimeFlag reads the TIME that a flag was given.
func parseTimeFlag(flag, value string, loc *time.Location) (time.Time, error) {
	t, err := parseTime(value, loc)
	if err != nil {
		return time.Time{}, usagef("--%s %q: %w", flag, value, err)
	}
	return t, nil
}

func parseTime(s string, loc *time.Location) (time.Time, error) {
	s = strings.ToUpper(strings.Join(strings.Fields(s), " "))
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
	if yearLast.MatchString(s) {
		return time.Time{}, errors.New("ambiguous: the day or the month could be first; write it like 2024-03-01")
	}
	m := datePattern.FindStringSubmatch(s)
	if m == nil {
		return time.Time{}, errNotATime
	}
	date, ok := parseFirst(dateLayouts, strings.ReplaceAll(m[1], ",", ""))
	if !ok {
		return time.Time{}, errors.New("no such date; the order is year, month, day")
	}
	if m[2] == "" {
		return startOfDay(date, loc)
	}
	m = clockPattern.FindStringSubmatch(m[2])
	clock, ok := parseFirst(clockLayouts, meridiemSpaces.Replace(m[1]))
	if !ok {
		return time.Time{}, errors.New("no such time of day; want one like 14:30, 14:30:05+01:00 or 2:30 PM")
	}
	if m[2] != "" {
		if loc, ok = parseOffset(m[2]); !ok {
			return time.Time{}, errors.New("no such offset; want one like +01:00")
		}
	}
	return inZone(date.Add(clock.Sub(clock.Truncate(24*time.Hour))), loc)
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

// parseOffset reads Z, UTC, +01, +0100, +01:00, UTC+01:00 and the like.
func parseOffset(s string) (*time.Location, bool) {
	s = strings.ToUpper(s)
	if s == "UTC" || s == "GMT" {
		return time.UTC, true
	}
	t, ok := parseFirst(offsetLayouts, strings.TrimPrefix(strings.TrimPrefix(s, "UTC"), "GMT"))
	_, offset := t.Zone()
	return time.FixedZone(s, offset), ok
}

// inZone returns the moment at which loc's clocks show what wall shows in UTC.
// Where a change of clocks leaves none or two, time.Date would pick in silence.
func inZone(wall time.Time, loc *time.Location) (time.Time, error) {
	var found time.Time
	for _, near := range []time.Duration{-24 * time.Hour, 24 * time.Hour} {
		_, offset := wall.Add(near).In(loc).Zone()
		t := wall.Add(-time.Duration(offset) * time.Second).In(loc)
		if _, actual := t.Zone(); actual != offset {
			continue
		}
		if !found.IsZero() && !found.Equal(t) {
			return time.Time{}, fmt.Errorf("ambiguous: it comes twice in %v; add the offset %s or %s",
				loc, found.Format("-07:00"), t.Format("-07:00"))
		}
		found = t
	}
	if found.IsZero() && !wall.IsZero() {
		return time.Time{}, fmt.Errorf("the clocks in %v skip that time", loc)
	}
	return found, nil
}

// startOfDay returns the first moment of date in loc, which need not be midnight.
func startOfDay(date time.Time, loc *time.Location) (time.Time, error) {
	noon, err := inZone(date.Add(12*time.Hour), loc)
	if err != nil {
		return time.Time{}, err
	}
	if day := objectid.Day(noon); !day.IsEmpty() {
		return day.Min().Timestamp().In(loc), nil
	}
	return noon.Add(-12 * time.Hour), nil // no ID holds it, so the hour is of no account
}
