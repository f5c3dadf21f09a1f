package objectid

import (
	"encoding/binary"
	"fmt"
	"io"
	"strings"
	"unicode"
	"unicode/utf8"
	"unsafe"

	"github.com/objectid/objectid/internal/base62"
	"github.com/objectid/objectid/internal/invalid"
)

// String returns 24 lower-case hex digits.
func (id ID) String() string {
	var buf [hexLen]byte
	id.encodeHex(&buf)
	return unsafe.String(&buf[0], hexLen) // nothing else refers to buf, so it need not be copied
}

// Hex is [ID.String] under the driver's name.
func (id ID) Hex() string { return id.String() }

// Format implements [fmt.Formatter], so that %x and %X print the ID's 24 digits
// and not the 48 of its string. %#v prints a Go expression.
func (id ID) Format(f fmt.State, verb rune) {
	switch format := fmt.FormatString(f, verb); {
	case verb == 'v' && f.Flag('#'):
		_, _ = fmt.Fprintf(f, "objectid.MustParse(%q)", id.String())
	case verb == 'v' || verb == 's' || verb == 'q':
		_, _ = fmt.Fprintf(f, format, id.String())
	default:
		_, _ = fmt.Fprintf(f, format, [12]byte(id))
	}
}

// hexPairs holds each byte's two digits, the first in the low half.
var hexPairs = func() (pairs [256]uint16) {
	for b := range pairs {
		pairs[b] = uint16(hexDigits[b>>4]) | uint16(hexDigits[b&0xF])<<8
	}
	return pairs
}()

// encodeHex writes id's 24 digits to dst.
func (id *ID) encodeHex(dst *[hexLen]byte) {
	binary.LittleEndian.PutUint64(dst[0:], eightDigits(id[0:]))
	binary.LittleEndian.PutUint64(dst[8:], eightDigits(id[4:]))
	binary.LittleEndian.PutUint64(dst[16:], eightDigits(id[8:]))
}

// eightDigits returns the hex digits of the first four bytes of b, packed so that
// a little-endian store puts them in order.
func eightDigits(b []byte) uint64 {
	return uint64(hexPairs[b[0]]) | uint64(hexPairs[b[1]])<<16 | uint64(hexPairs[b[2]])<<32 | uint64(hexPairs[b[3]])<<48
}

const (
	hexLen    = 24
	hexDigits = "0123456789abcdefABCDEF"
)

// Parse reads exactly 24 hex digits, in either case. For text that a person
// pasted, see [ParseAny].
func Parse(s string) (id ID, err error) {
	err = id.decodeHex([]byte(s))
	return id, err
}

// MustParse is like [Parse] but panics on an error. It is for constants.
func MustParse(s string) ID {
	id, err := Parse(s)
	if err != nil {
		panic(err)
	}
	return id
}

// whyNotHex says why s is not 24 hex digits, or returns "" if it is.
func whyNotHex(s string) string { return whyNot(s, hexLen, hexDigits, "hex") }

// whyNot says why s is not n of the given digits, or returns "" if it is.
func whyNot(s string, n int, digits, name string) string {
	if len(s) > n*utf8.UTFMax || utf8.RuneCountInString(s) != n {
		return invalid.Length(s, n)
	}
	// Every digit is one byte, so the first bad character's offset is also its position.
	for i, r := range s {
		if !strings.ContainsRune(digits, r) {
			return fmt.Sprintf("%q at position %d is not a %s digit", r, i+1, name)
		}
	}
	return ""
}

// notHex is the value in hexValues of a character that is not a digit. It is a bit
// that eight digits cannot set, so after ORing all of an ID's values together, one
// test shows whether any character was bad.
const notHex = 1 << 32

// hexValues holds each character's value, already shifted, for each place in a
// group of eight digits.
var hexValues = func() (values [8][256]uint64) {
	for place := range values {
		for c := range values[place] {
			values[place][c] = notHex
		}
		for v, c := range hexDigits[:16] {
			values[place][c] = uint64(v) << (28 - 4*place)
			values[place][unicode.ToUpper(c)] = values[place][c]
		}
	}
	return values
}()

// decodeHex sets id if src is 24 hex digits.
func (id *ID) decodeHex(src []byte) error {
	if len(src) == hexLen {
		high, middle, low := eightValues(src[0:]), eightValues(src[8:]), eightValues(src[16:])
		if high|middle|low < notHex {
			binary.BigEndian.PutUint64(id[:], high<<32|middle)
			binary.BigEndian.PutUint32(id[8:], uint32(low))
			return nil
		}
	}
	if len(src) > invalid.MaxLen { // not worth a copy
		return invalid.Input(src, invalid.Length(src, hexLen))
	}
	s := string(src)
	return invalid.Input(s, whyNotHex(s))
}

// eightValues returns the number that the first eight digits of s spell, or one
// with notHex set.
func eightValues(s []byte) uint64 {
	t := &hexValues
	return t[0][s[0]] | t[1][s[1]] | t[2][s[2]] | t[3][s[3]] | t[4][s[4]] | t[5][s[5]] | t[6][s[6]] | t[7][s[7]]
}

const base62Len = 17

// Base62 returns id as 17 characters of 0-9A-Za-z, padded with zeros. Compared
// byte by byte, the strings sort as the IDs do. Case matters: a text whose case
// has been changed is another ID's.
func (id ID) Base62() string {
	var buf [base62Len]byte
	base62.Encode(buf[:], uint64(secondOf(id)), tailOf(id))
	return string(buf[:])
}

// ParseBase62 reads what [ID.Base62] returns. A value above 96 bits is refused.
func ParseBase62(s string) (ID, error) {
	if cause := whyNot(s, base62Len, base62.Digits, "base62"); cause != "" {
		return ID{}, invalid.Input(s, cause)
	}
	high, low, _ := base62.Decode(s) // 17 digits fit 102 bits
	if high > maxSecond {
		return ID{}, invalid.Input(s, "the base62 value is above 96 bits")
	}
	return makeID(int64(high), low), nil
}

// UnmarshalParam lets gin bind a query, URI or form parameter.
// It reads what [ID.UnmarshalText] reads.
func (id *ID) UnmarshalParam(param string) error { return id.UnmarshalText([]byte(param)) }

// MarshalGQL writes id as a quoted string, for gqlgen.
func (id ID) MarshalGQL(w io.Writer) {
	_, _ = io.WriteString(w, `"`+id.String()+`"`) // gqlgen has no way to hear of an error
}

// UnmarshalGQL reads a string as [ID.UnmarshalText] does, for gqlgen.
func (id *ID) UnmarshalGQL(v any) error {
	if s, ok := v.(string); ok {
		return id.UnmarshalText([]byte(s))
	}
	return invalid.Type(v, "a string")
}
