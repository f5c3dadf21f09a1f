package main

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func location(t *testing.T, name string) *time.Location {
	t.Helper()
	var z zone
	require.NoError(t, z.Set(name))
	return z.Location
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
		"1970-01-01T00:00:00Z":    {"0"},
		"1959-12-31T23:00:00Z":    {"1960-01-01"},
	} {
		for _, in := range inputs {
			got, err := parseTime(in, paris)
			require.NoError(t, err, in)
			require.Equal(t, want, got.UTC().Format(time.RFC3339Nano), in)
		}
	}
	for cause, inputs := range map[string][]string{
		"ambiguous":           {"03/01/2024", "1.3.2024", "03-01-24", "13/01/2024 10:00", "2024", "202403", "2024-10-27 02:30"},
		"skip that time":      {"2024-03-31 02:30"},
		"no such date":        {"2024-02-30", "2024-13-01", "20241301", "1 Marc 2024", "2024-03/01"},
		"no such time of day": {"2024-03-01 25:00", "2024-03-01 14:30 EST", "2024-03-01 13:00 PM"},
		"no such offset":      {"2024-03-01T14:30+99:00"},
		"digits":              {"17092998000", "1709299800000000"},
		"want a time":         {"", "yesterday", "-1", "2024-03"},
	} {
		for _, in := range inputs {
			_, err := parseTime(in, paris)
			require.ErrorContains(t, err, cause, in)
		}
	}
}

func TestADateWithNoMidnightStartsWhenItsDayDoes(t *testing.T) {
	got, err := parseTime("2018-11-04", location(t, "America/Sao_Paulo"))
	require.NoError(t, err)
	require.Equal(t, "2018-11-04T01:00:00-02:00", got.Format(time.RFC3339))
}

func TestParseDuration(t *testing.T) {
	for in, hours := range map[string]time.Duration{"36h": 36, "7d": 168, "1.5d": 36, "1w1d1h": 193, "120m": 2} {
		got, ok := parseDuration(in)
		require.True(t, ok, in)
		require.Equal(t, hours*time.Hour, got, in)
	}
}
