package objectid

import (
	"math/bits"
	"strings"

	"github.com/objectid/objectid/internal/invalid"
)

const (
	base62Len    = 17
	base62Digits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
)

// Base62 returns id as 17 characters of 0-9A-Za-z, padded with zeros. Compared
// byte by byte, the strings sort as the IDs do.
func (id ID) Base62() string {
	var buf [base62Len]byte
	high, low := uint64(secondOf(id)), tailOf(id)
	for i := len(buf) - 1; i >= 0; i-- {
		var digit uint64
		low, digit = bits.Div64(high%62, low, 62)
		high /= 62
		buf[i] = base62Digits[digit]
	}
	return string(buf[:])
}

// ParseBase62 reads what [ID.Base62] returns. A value above 96 bits is refused.
func ParseBase62(s string) (ID, error) {
	if cause := whyNot(s, base62Len, base62Digits, "base62"); cause != "" {
		return ID{}, invalid.Input(s, cause)
	}
	var high, low uint64 // 62^17 is below 2^102
	for i := range len(s) {
		over, product := bits.Mul64(low, 62)
		var carry uint64
		low, carry = bits.Add64(product, uint64(strings.IndexByte(base62Digits, s[i])), 0)
		high = high*62 + over + carry
	}
	if high > maxSecond {
		return ID{}, invalid.Input(s, "the base62 value is above 96 bits")
	}
	return makeID(int64(high), low), nil
}
