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
	// One wide division leaves two parts that each fit a uint64.
	const tenDigits = 839299365868340224 // 62^10
	high, low := bits.Div64(uint64(secondOf(id)), tailOf(id), tenDigits)
	var buf [base62Len]byte
	putBase62(buf[:base62Len-10], high)
	putBase62(buf[base62Len-10:], low)
	return string(buf[:])
}

func putBase62(dst []byte, n uint64) {
	for i := len(dst) - 1; i >= 0; i-- {
		dst[i] = base62Digits[n%62]
		n /= 62
	}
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
