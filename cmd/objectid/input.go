package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode"

	utf "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

// decodeText returns r as UTF-8. UTF-16 and UTF-32 are known by a byte order
// mark, or by the zero bytes of their first characters. Other encodings agree
// with UTF-8 on every character of an ID, so they pass unchanged.
func decodeText(r io.Reader) io.Reader {
	br := bufio.NewReader(r)
	// Only the first byte is awaited if it is a line end: someone is typing.
	if head, _ := br.Peek(1); string(head) == "\n" && br.Buffered() == 1 {
		return br
	}
	head, _ := br.Peek(4) // an error comes again with the first read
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

// invisible includes the Ctrl-Z with which some Windows programs end a file.
func invisible(r rune) bool { return unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) || r == 0x1A }

const maxLine = 4096

// eachLine calls f with each line of r that is not blank, and its number. A line
// ends with LF, CRLF or CR. One that is too long is not kept; f gets an error.
func eachLine(r io.Reader, f func(n int, line string, err error) error) error {
	br := bufio.NewReader(r)
	var line []byte
	var last byte
	for n := 1; ; {
		b, readErr := br.ReadByte()
		if readErr != nil && !errors.Is(readErr, io.EOF) {
			return readErr
		}
		afterCR := last == '\r'
		last = b
		if b == '\n' && afterCR {
			continue
		}
		if readErr == nil && b != '\n' && b != '\r' {
			if len(line) <= maxLine {
				line = append(line, b)
			}
			continue
		}
		var err error
		if len(line) > maxLine {
			err = f(n, "", fmt.Errorf("over %d bytes; to find IDs in text, use --scan", maxLine))
		} else if text := strings.TrimFunc(string(line), invisible); text != "" {
			err = f(n, text, nil)
		}
		if err != nil || readErr != nil {
			return err
		}
		line = line[:0]
		n++
	}
}
