package main

import (
	"fmt"
	"regexp"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/objectid/objectid"
)

// spanFlags are the time flags of range and timeline.
type spanFlags struct {
	cmd                 *cobra.Command
	from, to, day, last string
	zone                *zone
}

func addSpanFlags(cmd *cobra.Command) *spanFlags {
	f := &spanFlags{cmd: cmd, zone: addZone(cmd)}
	cmd.Flags().StringVar(&f.from, "from", "", "made at or after `TIME`")
	cmd.Flags().StringVar(&f.to, "to", "", "made before `TIME`; a date means the start of that day")
	cmd.Flags().StringVar(&f.day, "day", "", "made on `DATE`")
	cmd.Flags().StringVar(&f.last, "last", "", "made within `DURATION` before now, like 90m, 36h, 7d or 2w")
	cmd.MarkFlagsMutuallyExclusive("day", "last", "from")
	cmd.MarkFlagsMutuallyExclusive("day", "last", "to")
	return f
}

// given tells an empty flag, as from an unset shell variable, from an absent one.
func (f *spanFlags) given(name string) bool { return f.cmd.Flags().Changed(name) }

func (f *spanFlags) hasStart() bool { return f.given("from") || f.given("day") || f.given("last") }
func (f *spanFlags) hasEnd() bool   { return f.given("to") || f.given("day") || f.given("last") }

// span returns the range that the flags give, which is never empty.
func (f *spanFlags) span() (objectid.Range, error) {
	r, err := f.anySpan()
	if err == nil && r.IsEmpty() {
		err = usagef("the range is outside 1970 to 2106, so no ObjectId is in it")
	}
	return r, err
}

func (f *spanFlags) anySpan() (r objectid.Range, err error) {
	loc := f.zone.Location
	if f.given("day") {
		t, err := parseTimeFlag("day", f.day, loc)
		return objectid.Day(t.In(loc)), err
	}
	if f.given("last") {
		d, ok := parseDuration(f.last)
		if !ok {
			return r, usagef("--last %q: want a duration above zero, like 90m, 36h, 7d or 2w", f.last)
		}
		now := time.Now()
		return objectid.Between(now.Add(-d), now), nil
	}
	from, to := time.Time{}, time.Date(10000, 1, 1, 0, 0, 0, 0, time.UTC)
	if f.given("from") {
		if from, err = parseTimeFlag("from", f.from, loc); err != nil {
			return r, err
		}
	}
	if f.given("to") {
		if to, err = parseTimeFlag("to", f.to, loc); err != nil {
			return r, err
		}
	}
	if to.Before(from) {
		return r, usagef("the range is reversed: --from %s is after --to %s", from.Format(time.RFC3339Nano), to.Format(time.RFC3339Nano))
	}
	if to.Equal(from) {
		return r, usagef("the range is empty: --to is excluded, and equals --from; for one day, use --day")
	}
	return objectid.Between(from, to), nil
}

var daysPattern = regexp.MustCompile(`[\d.]+[dw]`)

// parseDuration is time.ParseDuration with days of 24 hours and weeks.
func parseDuration(s string) (time.Duration, bool) {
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
