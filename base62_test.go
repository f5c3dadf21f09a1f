package objectid

import (
	"fmt"
	"math/big"
	"strings"
	"testing"
	"unicode"

	"github.com/stretchr/testify/require"
)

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
