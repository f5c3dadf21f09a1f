// Package textscan reads files as people save them, and finds the lines or the
// ObjectIds in them, in constant memory.
package textscan

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	utf "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

// Decode returns the text of r as UTF-8. It unpacks gzip, and refuses the other
// binary formats that it knows, by name.
func Decode(r io.Reader) (io.Reader, error) {
	br := bufio.NewReader(r)
	// Only the first byte is awaited if it is a line end: someone is typing.
	if head, _ := br.Peek(1); string(head) == "\n" && br.Buffered() == 1 {
		return br, nil
	}
	if head, _ := br.Peek(4); bytes.HasPrefix(head, []byte("\x1f\x8b")) { // an error comes again with the first read
		unpacked, err := gzip.NewReader(br)
		if err != nil {
			return nil, fmt.Errorf("unpacking gzip: %w", err)
		}
		br = bufio.NewReader(unpacked)
	}
	if err := refuseBinary(br); err != nil {
		return nil, err
	}
	return toUTF8(br), nil
}

// unreadable lists formats by their first four bytes. A scan would find some of
// their IDs or none, and say nothing of the rest.
var unreadable = map[string]string{
	"\x6d\xe2\x99\x81": "a mongodump archive, not text; restore it, or dump to a folder and use bsondump",
	"PK\x03\x04":       "a zip file, not text; unpack it first",
	"\x28\xb5\x2f\xfd": "compressed with zstd; unpack it first",
	"\xfd7zX":          "compressed with xz; unpack it first",
}

// bsonStart matches what follows the length of a BSON document: the first field's
// type and name. Text in UTF-16 or UTF-32 does not have two such letters in a row.
var bsonStart = regexp.MustCompile(`^[\x01-\x13][ -~]{2,}\x00`)

func refuseBinary(br *bufio.Reader) error {
	head, _ := br.Peek(4)
	if format, ok := unreadable[string(head)]; ok {
		return errors.New("it is " + format)
	}
	if len(head) == 4 && string(head[:3]) == "BZh" && '1' <= head[3] && head[3] <= '9' { // the digit is the level
		return errors.New("it is compressed with bzip2; unpack it first")
	}
	// The length of a document under 16 MiB ends in a zero byte. UTF-16 may begin
	// that way too, but then its byte order mark or its next letters give it away.
	if len(head) == 4 && head[3] == 0 && !bytes.HasPrefix(head, []byte("\xff\xfe")) {
		if head, _ = br.Peek(40); bsonStart.Match(head[4:]) {
			return errors.New("it is BSON, not text; convert it with bsondump first")
		}
	}
	return nil
}

// toUTF8 knows UTF-16 and UTF-32 by a byte order mark, or by the zero bytes of their
// first characters. Other encodings agree with UTF-8 on every character of an ID, so
// they pass unchanged.
func toUTF8(br *bufio.Reader) io.Reader {
	head, _ := br.Peek(4)
	shape := bytes.Clone(head)
	for i, b := range shape {
		shape[i] = min(b, 1)
	}
	switch text := string(head); {
	case text == "\xff\xfe\x00\x00" || string(shape) == "\x01\x00\x00\x00":
		return utf32.UTF32(utf32.LittleEndian, utf32.UseBOM).NewDecoder().Reader(br)
	case text == "\x00\x00\xfe\xff" || string(shape) == "\x00\x00\x00\x01":
		return utf32.UTF32(utf32.BigEndian, utf32.UseBOM).NewDecoder().Reader(br)
	case strings.HasPrefix(text, "\xff\xfe") || string(shape) == "\x01\x00\x01\x00":
		return utf.UTF16(utf.LittleEndian, utf.UseBOM).NewDecoder().Reader(br)
	case strings.HasPrefix(text, "\xfe\xff") || string(shape) == "\x00\x01\x00\x01":
		return utf.UTF16(utf.BigEndian, utf.UseBOM).NewDecoder().Reader(br)
	}
	return br
}
