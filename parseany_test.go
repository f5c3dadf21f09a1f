package objectid

import (
	"bytes"
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/objectid/objectid/internal/invalid"
)

// A pasted row has the ID wanted, or words that the error must hold.
// The rows are model-labelled.
type pasted struct{ In, Want, Cause string }

func readPastedRows(tb testing.TB) (rows []pasted) {
	tb.Helper()
	data, err := os.ReadFile("testdata/pasted.jsonl")
	require.NoError(tb, err)
	for line := range bytes.Lines(data) {
		var row pasted
		require.NoError(tb, json.Unmarshal(line, &row))
		rows = append(rows, row)
	}
	require.NotEmpty(tb, rows)
	return rows
}

func TestParseAny(t *testing.T) {
	for _, row := range readPastedRows(t) {
		id, err := ParseAny(row.In)
		if row.Want == "" {
			require.ErrorIs(t, err, ErrInvalid, row.In)
			require.ErrorContains(t, err, row.Cause)
			require.Zero(t, id)
			continue
		}
		require.NoError(t, err)
		require.Equal(t, row.Want, id.String(), row.In)
	}
}

func TestParseAnyKindsCombine(t *testing.T) {
	wrappers := []func(string) string{
		func(s string) string { return `"` + strings.ReplaceAll(s, `"`, `""`) + `"` },
		func(s string) string { b, _ := json.Marshal(s); return string(b) },
		func(s string) string { return "“" + s + "”" },
		func(s string) string { return "`" + s + "`" },
		func(s string) string { return "\ufeff " + s + ",\r\n" },
	}
	for _, row := range readPastedRows(t) {
		for _, inner := range wrappers {
			for _, outer := range wrappers {
				in := outer(inner(row.In))
				id, err := ParseAny(in)
				if row.Want == "" {
					require.ErrorIs(t, err, ErrInvalid, in)
				} else {
					require.NoError(t, err)
					require.Equal(t, row.Want, id.String(), in)
				}
			}
		}
	}
}

func TestParseAnyLimit(t *testing.T) {
	padded := sampleHex + strings.Repeat(" ", invalid.MaxLen-hexLen)
	_, err := ParseAny(padded)
	require.NoError(t, err)
	_, err = ParseAny(padded + " ")
	require.ErrorContains(t, err, "1025 bytes, and the limit is 1024")
}

func FuzzParseAny(f *testing.F) {
	for _, row := range readPastedRows(f) {
		f.Add(row.In)
	}
	f.Fuzz(func(t *testing.T, s string) {
		id, err := ParseAny(s)
		if strict, strictErr := Parse(s); strictErr == nil {
			require.NoError(t, err)
			require.Equal(t, strict, id)
		}
		if err != nil {
			require.ErrorIs(t, err, ErrInvalid)
			require.NotContains(t, err.Error(), "\n")
			return
		}
		// The ID stands alone in the input, as the only long run of hex.
		var runs []string
		for _, run := range strings.FieldsFunc(strings.ToLower(normalize(s)), func(r rune) bool { return !strings.ContainsRune(hexDigits, r) }) {
			if len(run) >= hexLen {
				runs = append(runs, run)
			}
		}
		if asNumbers := strings.Contains(s, "[") || strings.Contains(s, "{") && !strings.Contains(s, "$oid") || strings.Contains(strings.ToLower(unquoted(normalize(s))), "timestamp"); !asNumbers {
			require.Equal(t, []string{id.String()}, runs)
		}
	})
}
