package objectid

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// shownBy returns the IDs from the first to the last second at which loc's clocks show a date from
// first to last. It reads the clocks every minute, and every second where the answer changes.
func shownBy(loc *time.Location, first, last time.Time) Range {
	shows := func(second int64) bool {
		y, m, d := time.Unix(second, 0).In(loc).Date()
		date := time.Date(y, m, d, 0, 0, 0, 0, time.UTC)
		return !date.Before(first) && !date.After(last)
	}
	start, end := first.Unix()-secondsPerDay, last.Unix()+2*secondsPerDay
	for _, step := range []int64{60, 1} {
		for start < end && !shows(start+step) {
			start += step
		}
		for start < end && !shows(end-step) {
			end -= step
		}
	}
	return newRange(start+1, end)
}

func TestParseDaysAgreesWithEachZonesClockAroundEveryChange(t *testing.T) {
	t.Parallel()
	for _, name := range strings.Fields(`America/Santiago America/Sao_Paulo America/Havana America/St_Johns America/Asuncion
		Asia/Beirut Asia/Tehran Africa/Cairo Africa/Monrovia Atlantic/Azores Australia/Lord_Howe Antarctica/Casey
		Pacific/Apia Pacific/Kwajalein Pacific/Kiritimati Europe/Berlin`) {
		loc, changes := zone(t, name), 0
		for _, change := time.Unix(0, 0).In(loc).ZoneBounds(); !change.IsZero() && change.Year() < 2030; _, change = change.ZoneBounds() {
			changes++
			for _, span := range [][2]int{{-1, -1}, {0, 0}, {1, 1}, {-2, 0}, {0, 2}} {
				day := change.UTC().Truncate(24 * time.Hour)
				first, last := day.AddDate(0, 0, span[0]), day.AddDate(0, 0, span[1])
				got, err := ParseDays(first.Format(time.DateOnly), last.Format(time.DateOnly), loc)
				require.NoError(t, err)
				require.Equal(t, shownBy(loc, first, last).String(), got.String(), "%s, from %v to %v", name, first, last)
			}
		}
		require.Positive(t, changes, name)
	}
}

func TestParseDaysCutsOffWhatAnIDCannotHold(t *testing.T) {
	for _, tt := range []struct {
		zone, first, last string
		want              Range
	}{
		{"Asia/Tokyo", "0000-01-01", "9999-12-31", All()},
		{"Europe/Berlin", "2024-03-01", "9999-12-31", Since(time.Date(2024, 2, 29, 23, 0, 0, 0, time.UTC))},
		{"America/Santiago", "0001-01-01", "2026-09-05", Before(time.Date(2026, 9, 6, 4, 0, 0, 0, time.UTC))},
		{"UTC", "1900-01-01", "1969-12-31", Range{}},
		{"UTC", "2107-01-01", "2200-01-01", Range{}},
		{"Pacific/Apia", "2011-12-30", "2011-12-30", Range{}}, // which was skipped
	} {
		got, err := ParseDays(tt.first, tt.last, zone(t, tt.zone))
		require.NoError(t, err)
		require.Equal(t, tt.want, got, "%+v", tt)
	}
}

func TestParseDaysRefusesBadDatesWithAnEmptyRange(t *testing.T) {
	const good = "2024-03-01"
	refuses := func(first, last, cause string) {
		t.Helper()
		got, err := ParseDays(first, last, time.UTC)
		require.ErrorIs(t, err, ErrInvalid)
		require.ErrorContains(t, err, cause)
		require.Less(t, len(err.Error()), 200)
		require.NotContains(t, err.Error(), "\n")
		require.Zero(t, got)
	}
	for _, bad := range []string{"", "2024-02-30", "2024-3-1", "03/01/2024", "-024-03-01", good + "T00:00:00Z", good + "\n", strings.Repeat("9", 1<<20)} {
		refuses(bad, "9999-12-31", "the first day is ")
		refuses("0001-01-01", bad, "the last day is ")
	}
	refuses(good, "2024-02-29", "2024-02-29, is before the first, 2024-03-01")

	got, err := ParseDays(good, good, nil)
	require.ErrorContains(t, err, "nil")
	require.Zero(t, got)
}
