package textscan

import (
	"io"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"

	"github.com/objectid/objectid"
)

const sample = "65f1a2b3c4d5e6f708192a3b"

func scanAll(t *testing.T, r io.Reader) (ids []string) {
	t.Helper()
	require.NoError(t, IDs(r, func(id objectid.ID) error {
		ids = append(ids, id.String())
		return nil
	}, func(text string) error {
		ids = append(ids, text)
		return nil
	}))
	return ids
}

func TestScanFindsOnlyFreeStandingIDs(t *testing.T) {
	for text, want := range map[string]int{
		"@": 1, "@,@": 2, `{"_id":{"$oid":"@"}}`: 1, "/orders/@?x": 1, "order_@-1": 1, "订单@号": 1, "0x@": 1,
		`a\n@\n`: 1, "id%3D@%26": 1, `\u0022@\u0022`: 1, `\x22@`: 1, `\x@`: 1, `\\x@`: 1, `\u001b[K@`: 1, "[1m@": 0, "xz@": 0, "\x1b[1;32m@\x1b[0m": 1,
		"@0": 0, "0@": 0, "@@": 0, "x@": 0, "@x": 0, "a0x@": 0, "%41@": 0, "0x00@": 0, "22@": 0, sample[1:]: 0, "": 0,
	} {
		in := strings.ReplaceAll(text, "@", sample)
		for _, r := range []io.Reader{strings.NewReader(in), iotest.OneByteReader(strings.NewReader(in)), iotest.DataErrReader(strings.NewReader(in))} {
			got := scanAll(t, r)
			require.Len(t, got, want, text)
			require.Subset(t, []string{sample}, got)
		}
	}
}

func TestScanFindsOpaqueIDsInTheirPlace(t *testing.T) {
	const word = "ord_6bCiwtiIsWI9iwKZstFWyO"
	fill := strings.NewReplacer("@", sample, "#", word)
	for text, want := range map[string]string{
		"#": "#", "@ #,@/#": "@ # @ #", `a\n#`: "#", "%22#%22": "#", "\x1b[1m#": "#", "my_#": "#", "@_#": "@ #", "abcdefghijklm#": "abcdefghijklm#",
		"#x": "", "X#": "", "1#": "", "abcdefghijklmn#": "", word[:25]: "", word[3:]: "",
	} {
		in := fill.Replace(text)
		for _, r := range []io.Reader{strings.NewReader(in), iotest.OneByteReader(strings.NewReader(in))} {
			require.Equal(t, fill.Replace(want), strings.Join(scanAll(t, r), " "), text)
		}
	}
}

func TestScanAgreesWithASlowOneAcrossBuffers(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 0))
	var text strings.Builder
	for text.Len() < 1<<19 {
		for range []int{1, 5, 23, 24, 24, 25, 48, 100}[rng.IntN(8)] {
			text.WriteByte("0123456789abcdef"[rng.IntN(16)])
		}
		text.WriteByte(" ,\"z"[rng.IntN(4)])
	}
	var want []string
	for _, word := range regexp.MustCompile(`\w+`).FindAllString(text.String(), -1) {
		if _, err := objectid.Parse(word); err == nil {
			want = append(want, word)
		}
	}
	require.Greater(t, len(want), 1000)
	require.Equal(t, want, scanAll(t, strings.NewReader(text.String())))
	require.Equal(t, want, scanAll(t, iotest.OneByteReader(strings.NewReader(text.String()))))
}
