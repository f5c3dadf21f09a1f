package objectid

import (
	"encoding/binary"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/objectid/objectid/internal/invalid"
)

const (
	hexLen    = 24
	hexDigits = "0123456789abcdefABCDEF"
)

// Parse reads exactly 24 hex digits, in either case. For text that a person
// pasted, see [ParseAny].
func Parse(s string) (id ID, err error) {
	if !id.decodeHex([]byte(s)) {
		return ID{}, invalid.Input(s, whyNotHex(s))
	}
	return id, nil
}

// MustParse is like [Parse] but panics on an error. It is for constants.
func MustParse(s string) ID {
	id, err := Parse(s)
	if err != nil {
		panic(err)
	}
	return id
}

// String returns 24 lower-case hex digits.
func (id ID) String() string {
	var buf [hexLen]byte
	id.encodeHex(&buf)
	return string(buf[:])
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

func whyNotHex(s string) string { return whyNot(s, hexLen, hexDigits, "hex") }

// whyNot says why s is not n of the given digits, or returns "" if it is.
func whyNot(s string, n int, digits, name string) string {
	if len(s) > n*utf8.UTFMax || utf8.RuneCountInString(s) != n {
		return invalid.Length(s, n)
	}
	// Digits are one byte each, so the first stray's offset is its position.
	for i, r := range s {
		if !strings.ContainsRune(digits, r) {
			return fmt.Sprintf("%q at position %d is not a %s digit", r, i+1, name)
		}
	}
	return ""
}

// Hex is converted eight digits at a time, each in one byte of a uint64.
// Multiplying by lanes copies a constant into every byte.
const lanes = 0x0101010101010101

func (id *ID) encodeHex(dst *[hexLen]byte) {
	be := binary.BigEndian
	be.PutUint64(dst[0:], spell(spread(be.Uint32(id[0:]))))
	be.PutUint64(dst[8:], spell(spread(be.Uint32(id[4:]))))
	be.PutUint64(dst[16:], spell(spread(be.Uint32(id[8:]))))
}

// decodeHex sets id and returns true only if src is 24 hex digits.
func (id *ID) decodeHex(src []byte) bool {
	if len(src) != hexLen {
		return false
	}
	be := binary.BigEndian
	a, badA := unspell(be.Uint64(src[0:]))
	b, badB := unspell(be.Uint64(src[8:]))
	c, badC := unspell(be.Uint64(src[16:]))
	if badA|badB|badC != 0 {
		return false
	}
	id.set(int64(gather(a)), uint64(gather(b))<<32|uint64(gather(c)))
	return true
}

// spread moves each nibble of v into a byte of its own.
func spread(v uint32) uint64 {
	x := uint64(v)
	x = (x | x<<16) & 0x0000FFFF0000FFFF
	x = (x | x<<8) & 0x00FF00FF00FF00FF
	return (x | x<<4) & (0x0F * lanes)
}

// gather undoes spread.
func gather(x uint64) uint32 {
	x = (x | x>>4) & 0x00FF00FF00FF00FF
	x = (x | x>>8) & 0x0000FFFF0000FFFF
	return uint32(x | x>>16)
}

// spell turns nibbles into lower-case digits.
func spell(nibbles uint64) uint64 {
	letters := (nibbles + 6*lanes) >> 4 & lanes // adding 6 carries exactly from 10 up
	return nibbles + '0'*lanes + letters*('a'-'0'-10)
}

// unspell undoes spell, in either case. The bytes are all digits exactly when
// spelling the result gives them back; bad is zero then.
func unspell(text uint64) (nibbles, bad uint64) {
	letters := text >> 6 & lanes // letters have bit 6, and a low nibble 9 short of their value
	nibbles = (text&(0x0F*lanes) + 9*letters) & (0x0F * lanes)
	return nibbles, spell(nibbles) ^ (text | letters<<5)
}
