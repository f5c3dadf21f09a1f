// Package textscan finds the lines or the ObjectIds in text, in constant memory.
package textscan

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

var errNotText = errors.New("it has a zero byte, so it is not text in UTF-8, or in UTF-16 with a byte order mark; " +
	"unpack an archive first, and convert BSON with bsondump")

// Decode returns r as UTF-8, if a byte order mark says that it is UTF-16. Anything else passes
// unchanged, since encodings such as Latin-1 agree with UTF-8 on every character of an ID.
//
// A read fails if it meets a zero byte. Binary formats have those, and a scan would find only some of their IDs.
func Decode(r io.Reader) io.Reader {
	return textOnly{transform.NewReader(bufio.NewReaderSize(r, 128<<10), unicode.BOMOverride(transform.Nop))}
}

type textOnly struct{ r io.Reader }

func (t textOnly) Read(p []byte) (int, error) {
	n, err := t.r.Read(p)
	if bytes.IndexByte(p[:n], 0) >= 0 {
		return 0, errNotText
	}
	return n, err
}
