package main

import (
	"io"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"github.com/objectid/objectid"
)

func TestInspect(t *testing.T) {
	base62 := objectid.MustParse(sample).Base62()
	require.Equal(t, strings.Repeat(sampleLine, 3), output(t, "inspect", sample, "ObjectId('"+sample+"')", `"`+base62+`",`))
	require.JSONEq(t,
		`{"id":"`+sample+`","kind":"objectid","time":"2024-03-13T18:27:23+05:30","machine":12899814,"process":63240,"counter":1649211}`,
		output(t, "inspect", "--json", "--tz", "Asia/Kolkata", sample))
	requireRefused(t, 1, "17 characters, want 24", "inspect", sample[:17])
	requireRefused(t, 1, "above 96 bits", "inspect", "zzzzzzzzzzzzzzzzz")
}

func TestBadLinesAreReportedAndTheRestShown(t *testing.T) {
	r := command(sample+"\r\n\r\nhello-world!\r\n"+strings.Repeat("x", 1<<20)+"\n\x1b[2J\n"+sample, "inspect")
	require.Equal(t, result{1, sampleLine + sampleLine, `objectid: line 3: invalid ID "hello-world!": 12 characters, want 24
objectid: line 4: over 4096 bytes; to find IDs in text, use --scan
objectid: line 5: invalid ID "\x1b[2J": not an ID in any known form
`}, r)
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	for _, enc := range []encoding.Encoding{
		unicode.UTF8, unicode.UTF8BOM,
		unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
		unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM),
		utf32.UTF32(utf32.LittleEndian, utf32.UseBOM), utf32.UTF32(utf32.BigEndian, utf32.UseBOM),
	} {
		for _, text := range []string{"@\n@\n", "@\r\n@", "@\r@\r", "\n\n@ \t\r\n\u00a0\r\n“@”\n\x1a"} {
			file, err := enc.NewEncoder().String(strings.ReplaceAll(text, "@", sample))
			require.NoError(t, err)
			want := result{stdout: sampleLine + sampleLine}
			require.Equal(t, want, command(file, "inspect"), "%v %q", enc, text)
			require.Equal(t, want, command(file, "inspect", "--scan"), "%v %q", enc, text)
		}
	}
}

func TestAFailedReadIsNotTheEndOfInput(t *testing.T) {
	for _, args := range [][]string{{"inspect"}, {"inspect", "--scan"}} {
		var stderr strings.Builder
		require.Equal(t, 1, run(args, iotest.ErrReader(io.ErrClosedPipe), io.Discard, &stderr))
		require.Contains(t, stderr.String(), io.ErrClosedPipe.Error())
	}
}

func scanAll(t *testing.T, r io.Reader) (ids []string) {
	t.Helper()
	require.NoError(t, scanIDs(r, func(id objectid.ID) error {
		ids = append(ids, id.String())
		return nil
	}))
	return ids
}

func TestScanFindsOnlyFreeStandingIDs(t *testing.T) {
	for text, want := range map[string]int{
		"@": 1, "@,@": 2, `{"_id":{"$oid":"@"}}`: 1, "/orders/@?x": 1, "order_@-1": 1, "订单@号": 1, "0x@": 1,
		`a\n@\n`: 1, "id%3D@%26": 1, `\u0022@\u0022`: 1, `\x22@`: 1, "\x1b[1;32m@\x1b[0m": 1,
		"@0": 0, "0@": 0, "@@": 0, "x@": 0, "@x": 0, "a0x@": 0, "%41@": 0, "0x00@": 0, "22@": 0, sample[1:]: 0, "": 0,
	} {
		in := strings.ReplaceAll(text, "@", sample)
		for _, r := range []io.Reader{strings.NewReader(in), iotest.OneByteReader(strings.NewReader(in)), iotest.DataErrReader(strings.NewReader(in))} {
			got := scanAll(t, r)
			require.Len(t, got, want, text)
			require.Subset(t, []string{sample}, got)
		}
	}
	requireRefused(t, 1, "no ObjectId found", "inspect", "--scan")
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
