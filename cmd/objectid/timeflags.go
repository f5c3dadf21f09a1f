package main

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/cmd/objectid/internal/timetext"
)

const timeHelp = `TIME is RFC 3339; a date (2024-03-01, 2024/3/1, 20240301, "1 Mar 2024" or
"March 1, 2024") with or without a time of day (14:30, 14:30:05, 2:30 PM);
Unix seconds or milliseconds; or a time as mongosh, Go, JavaScript, HTTP or
date prints it; or now, today or yesterday. Without an offset it is in --tz.`

// timeFlags are --from, --to, --day, --last and --tz, which together give a range.
type timeFlags struct {
	cmd                 *cobra.Command
	from, to, day, last string
	zone                *zone
}

func addTimeFlags(cmd *cobra.Command) *timeFlags {
	f := &timeFlags{cmd: cmd, zone: addZone(cmd)}
	cmd.Flags().StringVar(&f.from, "from", "", "made at or after `TIME`")
	cmd.Flags().StringVar(&f.to, "to", "", "made before `TIME`; a date means the start of that day")
	cmd.Flags().StringVar(&f.day, "day", "", "made on `DATE`")
	cmd.Flags().StringVar(&f.last, "last", "", "made within `DURATION` before now, like 90m, 36h, 7d or 2w")
	cmd.MarkFlagsMutuallyExclusive("day", "last", "from")
	cmd.MarkFlagsMutuallyExclusive("day", "last", "to")
	return f
}

// given reports whether a flag was passed. That tells an empty value, as from an
// unset shell variable, from a flag that was left out.
func (f *timeFlags) given(name string) bool { return f.cmd.Flags().Changed(name) }

func (f *timeFlags) hasStart() bool { return f.given("from") || f.given("day") || f.given("last") }
func (f *timeFlags) hasEnd() bool   { return f.given("to") || f.given("day") || f.given("last") }

// idRange returns the range that the flags give, which is never empty.
func (f *timeFlags) idRange() (objectid.Range, error) {
	r, err := f.parse()
	if err == nil && r.IsEmpty() {
		err = usagef("the range is outside 1970 to 2106, so no ObjectId is in it")
	}
	return r, err
}

// parse returns the range that the flags give, which may be empty.
func (f *timeFlags) parse() (r objectid.Range, err error) {
	loc := f.zone.Location
	if f.given("day") {
		t, err := parseTimeFlag("day", f.day, loc)
		return objectid.Day(t.In(loc)), err
	}
	if f.given("last") {
		d, ok := timetext.Duration(f.last)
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

// parseTimeFlag reads the TIME that a flag was given.
func parseTimeFlag(flag, value string, loc *time.Location) (time.Time, error) {
	t, err := timetext.Parse(value, loc)
	if err != nil {
		return time.Time{}, usagef("--%s %q: %w", flag, value, err)
	}
	return t, nil
}
