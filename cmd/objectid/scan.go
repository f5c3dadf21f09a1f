package main

import (
	"errors"
	"io"
	"regexp"
	"strings"

	"github.com/objectid/objectid"
)

const (
	idLen = 24

	// scanContext is how much of one buffer is kept for the next: an ID and
	// whatever leadIn may need to see before it.
	scanContext = idLen + 40
)

// leadIn matches the end of text after which an ID stands free although a letter
// or digit touches it: 0x, an escaped space or mark, or a terminal's colour code.
var leadIn = regexp.MustCompile(`(?:[^0-9A-Za-z]0[xX]|\\[nrt]|(?:%|\\x|\\u00)(?:0[9ADad]|2[[:xdigit:]]|3[A-Fa-f]|[57][B-Db-d])|(?:\x1b|\\u001[bB])\[[0-9;]{0,24}[mK])$`)

var isHex, isAlnum = func() (hex, alnum [256]bool) {
	for _, c := range "0123456789abcdefghijklmnopqrstuvwxyz" {
		for _, c := range string(c) + strings.ToUpper(string(c)) {
			alnum[c], hex[c] = true, c|0x20 <= 'f'
		}
	}
	return hex, alnum
}()

// scanIDs calls f with each run of 24 hex digits in r that no ASCII letter or
// digit touches. It holds one buffer, whatever the length of the lines.
func scanIDs(r io.Reader, f func(objectid.ID) error) error {
	buf := make([]byte, scanContext+128<<10+1)
	copy(buf, strings.Repeat(" ", scanContext))
	for {
		n, readErr := r.Read(buf[scanContext : len(buf)-1])
		text := buf[:scanContext+n]
		if errors.Is(readErr, io.EOF) {
			text = append(text, ' ')
		}
		if err := scanBuffer(text, f); err != nil {
			return err
		}
		if errors.Is(readErr, io.EOF) {
			return nil
		} else if readErr != nil {
			return readErr
		}
		copy(buf, text[n:])
	}
}

// scanBuffer finds the IDs whose following byte is in text[scanContext:].
func scanBuffer(text []byte, f func(objectid.ID) error) error {
	for end := scanContext; end < len(text); {
		// Look back from where an ID would end. The first byte that is not hex rules
		// out every ID that would hold it, so most of the text is never read.
		start := end
		for start > end-idLen && isHex[text[start-1]] {
			start--
		}
		if start > end-idLen {
			end = start + idLen
			continue
		}
		if !isAlnum[text[end]] && (!isAlnum[text[start-1]] || followsLeadIn(text[end-scanContext:start])) {
			if err := f(objectid.MustParse(string(text[start:end]))); err != nil {
				return err
			}
		}
		for end++; end < len(text) && isHex[text[end]]; {
			end++
		}
	}
	return nil
}

// followsLeadIn spares the pattern the longer hex strings that fill some logs.
func followsLeadIn(before []byte) bool {
	n := len(before)
	if isHex[before[n-1]] && isAlnum[before[n-3]] && before[n-4] != '\\' && before[n-6] != '\\' {
		return false
	}
	return leadIn.Match(before)
}
