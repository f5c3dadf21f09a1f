// Package invalid words the error for input that is not an ID, so that every
// scheme and codec reports it alike.
package invalid

import (
	"errors"
	"fmt"
	"strconv"
	"unicode/utf8"
)

// Err is exported to users as objectid.ErrInvalid.
var Err = errors.New("objectid: invalid ID")

// Input returns an error that matches Err, quotes input and gives the cause.
func Input(input, cause string) error {
	return fmt.Errorf("%w %s: %s", Err, Quote(input), cause)
}

// Type is Input for a value whose type is the cause.
func Type(v any, want string) error {
	var text string
	switch v := v.(type) {
	case []byte:
		text = string(v)
	case fmt.Stringer, nil, bool, int, int32, int64, uint, uint32, uint64, float32, float64:
		text = fmt.Sprint(v)
	default:
		// A map or a slice may be huge, or hold itself.
		text = fmt.Sprintf("%T", v)
	}
	return Input(text, fmt.Sprintf("a value of type %T, want %s", v, want))
}

// Quote returns s in quotes, cut short if long. Control characters are escaped,
// so the result cannot forge a log line.
func Quote(s string) string {
	const limit = 64
	if len(s) <= limit {
		return strconv.Quote(s)
	}
	n := limit
	for n > limit-utf8.UTFMax && !utf8.RuneStart(s[n]) {
		n--
	}
	return strconv.Quote(s[:n]) + "..."
}

// Length describes s as having the wrong length, in time independent of it.
func Length(s string, want int) string {
	if len(s) > 1024 {
		return fmt.Sprintf("%d bytes, want %d characters", len(s), want)
	}
	switch n := utf8.RuneCountInString(s); n {
	case 0:
		return fmt.Sprintf("empty (0 characters, want %d)", want)
	case 1:
		return fmt.Sprintf("1 character, want %d", want)
	default:
		return fmt.Sprintf("%d characters, want %d", n, want)
	}
}
