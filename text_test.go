package objectid

import (
	"encoding/hex"
	"fmt"
	"math/big"
	"strings"
	"testing"
	"unicode"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
)

func TestFormat(t *testing.T) {
	for format, want := range map[string]string{
		"%v":    sampleHex,
		"%+v":   sampleHex,
		"%s":    sampleHex,
		"%x":    sampleHex,
		"%X":    strings.ToUpper(sampleHex),
		"%#x":   "0x" + sampleHex,
		"%q":    `"` + sampleHex + `"`,
		"%26s":  "  " + sampleHex,
		"%-26v": sampleHex + "  ",
		"%.8s":  sampleHex[:8],
		"%#v":   `objectid.MustParse("` + sampleHex + `")`,
		"%d":    "[101 241 162 179 196 213 230 247 8 25 42 59]",
	} {
		require.Equal(t, want, fmt.Sprintf(format, sample), format)
	}
}

func TestParseErrorsNameTheCause(t *testing.T) {
	for in, want := range map[string]string{
		"65f1":                     `"65f1": 4 characters, want 24`,
		"":                         `"": empty (0 characters, want 24)`,
		"hello-world!":             `"hello-world!": 12 characters, want 24`,
		sampleHex + "\n":           `"` + sampleHex + `\n": 25 characters, want 24`,
		"65f1a2b3cOd5e6f708192a3b": `"65f1a2b3cOd5e6f708192a3b": 'O' at position 10 is not a hex digit`,
		"65f1a2b3cé45e6f708192a3b": `"65f1a2b3cé45e6f708192a3b": 'é' at position 10 is not a hex digit`,
		strings.Repeat("é", 12):    `"éééééééééééé": 12 characters, want 24`,
		strings.Repeat("a", 1<<20): `"` + strings.Repeat("a", 64) + `"...: 1048576 bytes, want 24 characters`,
	} {
		id, err := Parse(in)
		require.ErrorIs(t, err, ErrInvalid)
		require.EqualError(t, err, "objectid: invalid ID "+want)
		require.Zero(t, id)
	}
	require.Panics(t, func() { MustParse("65f1") })
}

// checkParse compares Parse with encoding/hex and the driver.
func checkParse(t *testing.T, s string) {
	t.Helper()
	id, err := Parse(s)
	raw, hexErr := hex.DecodeString(s)
	oid, driverErr := bson.ObjectIDFromHex(s)
	require.Equal(t, driverErr == nil, err == nil, "%q", s)
	if hexErr != nil || len(raw) != 12 {
		require.ErrorIs(t, err, ErrInvalid)
		return
	}
	require.Equal(t, raw, id[:])
	require.Equal(t, ID(oid), id)
	require.Equal(t, hex.EncodeToString(raw), id.String())
	require.Equal(t, oid.Hex(), id.Hex())
}

func TestParseEveryByteInEveryPlace(t *testing.T) {
	for i := range hexLen {
		for c := range 256 {
			b := []byte(sampleHex)
			b[i] = byte(c)
			checkParse(t, string(b))
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, s := range []string{"", sampleHex, strings.ToUpper(sampleHex), sampleHex[1:], "hello-world!", "0x" + sampleHex[2:], strings.Repeat("\xff", 24)} {
		f.Add(s)
	}
	f.Fuzz(checkParse)
}

// swapCase converts between our digits and math/big's, which puts lower case first.
func swapCase(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsUpper(r) {
			return unicode.ToLower(r)
		}
		return unicode.ToUpper(r)
	}, s)
}

func slowBase62(id ID) string {
	return fmt.Sprintf("%017s", swapCase(new(big.Int).SetBytes(id[:]).Text(62)))
}

func TestBase62AgreesWithBigAndSorts(t *testing.T) {
	rng, last := seeded(6), ID{}
	ids := []ID{{}, Range{}.Min()}
	for range 2000 {
		ids = append(ids, randomID(rng))
	}
	for _, id := range ids {
		require.Equal(t, slowBase62(id), id.Base62())
		require.Equal(t, id.Compare(last), strings.Compare(id.Base62(), last.Base62()))
		got, err := ParseBase62(id.Base62())
		require.NoError(t, err)
		require.Equal(t, id, got)
		last = id
	}
}

func TestParseBase62Refuses(t *testing.T) {
	for in, cause := range map[string]string{
		swapCase(new(big.Int).Lsh(big.NewInt(1), 96).Text(62)): "above 96 bits",
		"zzzzzzzzzzzzzzzzz": "above 96 bits",
		"0000000000000000":  "16 characters, want 17",
		"0000000-000000000": "'-' at position 8",
		sampleHex:           "24 characters, want 17",
	} {
		_, err := ParseBase62(in)
		require.ErrorIs(t, err, ErrInvalid)
		require.ErrorContains(t, err, cause)
	}
}

func FuzzParseBase62(f *testing.F) {
	for _, s := range []string{"", sample.Base62(), Range{}.Min().Base62(), "zzzzzzzzzzzzzzzzz"} {
		f.Add(s)
	}
	f.Fuzz(func(t *testing.T, s string) {
		if id, err := ParseBase62(s); err != nil {
			require.ErrorIs(t, err, ErrInvalid)
		} else {
			require.Equal(t, s, slowBase62(id))
		}
	})
}
