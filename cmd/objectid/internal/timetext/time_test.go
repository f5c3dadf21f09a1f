package timetext

import (
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/stretchr/testify/require"
)

func location(t *testing.T, name string) *time.Location {
	t.Helper()
	loc, err := Zone(name)
	require.NoError(t, err)
	return loc
}

func TestParseTime(t *testing.T) {
	paris := location(t, "Europe/Paris")
	for want, inputs := range map[string][]string{
		"2024-02-29T23:00:00Z": {
			"2024-03-01", "2024/3/1", "2024.03.01", "20240301", "1 Mar 2024", "01 march 2024", "March 1, 2024", " Mar\u00a01 2024 ",
			"2024-03-01 12 AM",
		},
		"2024-03-01T13:30:00Z": {
			"2024-03-01T13:30:00Z", "2024-03-01t13:30:00z", "2024-03-01T14:30:00+01:00", "2024-03-01 08:30 -0500",
			"2024-03-01 14:30", "2024/3/1 14:30:00", "20240301 14:30", "20240301T143000", "20240301T1330Z", "202403011430",
			"20240301143000", "1 Mar 2024 14:30", "March 1, 2024 at 2:30\u202fPM", "Mar 1, 2024, 2:30pm", "2024-03-01 13:30 UTC",
			"2024-03-01 15:30 GMT+02", "1709299800", "1709299800000",
		},
		"2024-03-01T13:30:00.25Z": {"2024-03-01T13:30:00.250Z", "2024-03-01 14:30:00,25", "1709299800.25", "1709299800250"},
		"2024-07-24T12:21:22Z": {
			`ISODate('2024-07-24T12:21:22.000Z')`, `ISODate("2024-07-24T12:21:22"),`, `new Date("2024-07-24T14:21:22")`,
			`new Date(1721823682000)`, `{"$date": "2024-07-24T12:21:22Z"}`, `{\"$date\":1721823682000}`,
			`{"$date":{"$numberLong":"1721823682000"}}`,
			"2024-07-24 12:21:22 +0000 UTC", "2024-07-24 20:21:22 +0800 CST m=+0.001", "2024-07-24 09:21:22 -0300 -03",
			"Wed Jul 24 2024 17:51:22 GMT+0530 (India Standard Time)", "Wed, 24 Jul 2024 12:21:22 GMT",
			"Wednesday, 24-Jul-24 12:21:22 GMT", "Wed Jul 24 14:21:22 2024", "Wed Jul 24 12:21:22 UTC 2024",
			"Wed Jul 24 08:21:22 AM EDT 2024", "Wed 24 Jul 2024 02:21:22 PM CEST", "Wed 24 Jul 09:21:22 -03 2024",
			"Wed, 24 Jul 2024 05:21:22 -0700", "Wed Jul 24 05:21:22 2024 -0700",
		},
		"2024-07-24T00:00:00Z": {`ISODate("2024-07-24")`, `new Date("2024-07-24")`},
		"2024-10-27T01:30:00Z": {"2024-10-27 02:30 CET"},
		"1969-12-31T23:00:00Z": {"1970-01-01"},
		"1970-01-01T00:00:00Z": {"0"},
		"1959-12-31T23:00:00Z": {"1960-01-01"},
	} {
		for _, in := range inputs {
			got, err := Parse(in, paris)
			require.NoError(t, err, in)
			require.Equal(t, want, got.UTC().Format(time.RFC3339Nano), in)
		}
	}
	for cause, inputs := range map[string][]string{
		"ambiguous":             {"03/01/2024", "1.3.2024", "03-01-24", "13/01/2024 10:00", "2024", "202403", "2024-10-27 02:30"},
		"skip that time":        {"2024-03-31 02:30"},
		"no such date":          {"2024-02-30", "2024-13-01", "20241301", "1 Marc 2024", "2024-03/01"},
		"no such time of day":   {"2024-03-01 25:00", "2024-03-01 noon", "2024-03-01 13:00 PM"},
		"zone CST is ambiguous": {"2024-03-01 14:30 CST"},
		"zone IST is ambiguous": {"Wed Jul 24 17:51:22 IST 2024"},
		"is a Wednesday":        {"Thu, 24 Jul 2024 12:21:22 GMT"},
		"no such offset":        {"2024-03-01T14:30+99:00"},
		"digits":                {"17092998000", "1709299800000000"},
		"want a time":           {"", "last week", "-1", "2024-03", "new Date()", "new Date(2024, 6, 24)"},
	} {
		for _, in := range inputs {
			_, err := Parse(in, paris)
			require.ErrorContains(t, err, cause, in)
		}
	}
}

func TestADateWithNoMidnightStartsWhenItsDayDoes(t *testing.T) {
	got, err := Parse("2018-11-04", location(t, "America/Sao_Paulo"))
	require.NoError(t, err)
	require.Equal(t, "2018-11-04T01:00:00-02:00", got.Format(time.RFC3339))
}

func TestParseDuration(t *testing.T) {
	for in, hours := range map[string]time.Duration{"36h": 36, "7d": 168, "1.5d": 36, "1w1d1h": 193, "120m": 2} {
		got, ok := Duration(in)
		require.True(t, ok, in)
		require.Equal(t, hours*time.Hour, got, in)
	}
}

func TestAnAmbiguousAbbreviationIsReadInAZoneThatUsesIt(t *testing.T) {
	for zone, want := range map[string]string{"America/Chicago": "2024-03-01T14:30:00-06:00", "Asia/Shanghai": "2024-03-01T14:30:00+08:00"} {
		got, err := Parse("2024-03-01 14:30 CST", location(t, zone))
		require.NoError(t, err)
		require.Equal(t, want, got.Format(time.RFC3339))
	}
}

func TestWordsAreReadInTheZone(t *testing.T) {
	for _, hours := range []int{-12, 14} {
		loc := time.FixedZone("", hours*3600)
		before := time.Now()
		now, err := Parse(" Now", loc)
		require.NoError(t, err)
		today, err := Parse("today", loc)
		require.NoError(t, err)
		yesterday, err := Parse("yesterday", loc)
		require.NoError(t, err)
		after := time.Now()

		require.WithinRange(t, now, before, after)
		require.WithinRange(t, today, before.Add(-24*time.Hour), after)
		require.WithinRange(t, yesterday, before.Add(-48*time.Hour), after.Add(-24*time.Hour))
		require.Equal(t, "00:00:00 00:00:00", today.In(loc).Format(time.TimeOnly)+yesterday.In(loc).Format(" 15:04:05"))
	}
}
