package main

import (
	"compress/gzip"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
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

func gzipped(t *testing.T, text string) string {
	var buf strings.Builder
	w := gzip.NewWriter(&buf)
	_, err := io.WriteString(w, text)
	require.NoError(t, errors.Join(err, w.Close()))
	return buf.String()
}

func writeFile(t *testing.T, name, content string) string {
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func TestScanReadsNamedFiles(t *testing.T) {
	plain, packed := writeFile(t, "ids.txt", "caf\xe9 "+sample), writeFile(t, "ids.gz", gzipped(t, "a "+sample+"\n")+gzipped(t, sample))
	require.Equal(t, result{stdout: strings.Repeat(sampleLine, 4)}, command(sample, "inspect", "--scan", plain, "-", packed))

	r := command("", "inspect", "--scan", plain+".missing", plain)
	require.Equal(t, result{1, sampleLine, r.stderr}, r)
	require.Contains(t, r.stderr, "no such file")
	requireRefused(t, 1, "no ObjectId found", "inspect", "--scan")
	requireRefused(t, 1, "is a file", "inspect", plain)
	requireRefused(t, 1, "unexpected EOF", "inspect", "--scan", writeFile(t, "cut.gz", gzipped(t, sample)[:15]))
	requireRefused(t, 1, "invalid header", "inspect", "--scan", writeFile(t, "plain.gz", sample))
}

func TestWhatIsNotTextIsRefusedAndNotHalfRead(t *testing.T) {
	dump, err := bson.Marshal(bson.D{{Key: "_id", Value: objectid.New()}, {Key: "ref", Value: sample}})
	require.NoError(t, err)
	contents := []string{string(dump), gzipped(t, sample), sample + "\n\x00"}
	for _, enc := range []encoding.Encoding{unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), utf32.UTF32(utf32.LittleEndian, utf32.UseBOM)} {
		text, err := enc.NewEncoder().String(sample)
		require.NoError(t, err)
		contents = append(contents, text)
	}
	for _, content := range contents {
		for _, r := range []result{command(content, "inspect"), command(content, "inspect", "--scan")} {
			require.Equal(t, result{1, "", r.stderr}, r)
			require.Contains(t, r.stderr, "it is not text")
		}
	}
	requireRefused(t, 1, "bsondump", "inspect", "--scan", writeFile(t, "orders.bson.gz", gzipped(t, string(dump))))
}

func TestASpreadsheetsCellsAreReadOrCounted(t *testing.T) {
	require.Equal(t, result{stdout: sampleLine + sampleLine}, command(`="`+sample+`"`+"\n"+`"=""`+sample+`"""`, "inspect"))

	sheet := "6.61235E+23;6,61235E+23;1.5e+06;2.5E+10;12:00+20;" + sample + ";6.6e+119\n6.612345678901235e+23"
	for _, r := range []io.Reader{strings.NewReader(sheet), iotest.OneByteReader(strings.NewReader(sheet))} {
		var stdout, stderr strings.Builder
		require.Zero(t, run([]string{"inspect", "--scan"}, r, &stdout, &stderr))
		require.Equal(t, sampleLine, stdout.String())
		require.Regexp(t, "passed over: 4; .*spreadsheet", stderr.String())
	}
}

func TestInspectPointsOutATimeInTheFuture(t *testing.T) {
	future := objectid.MaxAt(time.Now().AddDate(0, 0, 2)).String()
	r := command("", "inspect", "--json", future, sample, future)
	require.Zero(t, r.status)
	require.Equal(t, 2, strings.Count(r.stdout, `"future":true`))
	require.Contains(t, r.stderr, "more than a day in the future: 2 ")
}

func TestInspectReadsALongAsTheShellPrintsIt(t *testing.T) {
	want := output(t, "inspect", "301234567890123457")
	for _, form := range []string{`NumberLong("@")`, `NumberLong(@),`, `Long('@')`, `{"$numberLong":"@"}`, `"{""$numberLong"": ""@""}"`} {
		require.Equal(t, want, output(t, "inspect", strings.Replace(form, "@", "301234567890123457", 1)))
	}
}
