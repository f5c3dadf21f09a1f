package textscan

import (
	"bytes"
	"encoding/hex"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/objectid/objectid"
)

const (
	idLen     = 24
	opaqueLen = 1 + 22 // an opaque ID after its prefix
	maxPrefix = 16

	// scanContext is how much of one buffer is kept for the next: an ID and
	// whatever followsLeadIn may need to see before it.
	scanContext = idLen + 40
)

// isHex and isAlnum say of each byte whether it is a hex digit, and whether it is
// an ASCII letter or digit.
var isHex, isAlnum = func() (digit, alnum [256]bool) {
	for _, c := range "0123456789abcdefghijklmnopqrstuvwxyz" {
		for _, c := range string(c) + strings.ToUpper(string(c)) {
			alnum[c], digit[c] = true, c|0x20 <= 'f'
		}
	}
	return digit, alnum
}()

// IDs calls f with each run of 24 hex digits in r that no ASCII letter or
// digit touches, but for a lead-in such as 0x. It holds one buffer, whatever the length of the lines.
// It calls opaque, in the same order, with each word that has the shape of an opaque ID.
func IDs(r io.Reader, f func(objectid.ID) error, opaque func(text string) error) error {
	buf := make([]byte, scanContext+128<<10+1)
	copy(buf, strings.Repeat(" ", scanContext))
	for {
		n, readErr := r.Read(buf[scanContext : len(buf)-1])
		text := buf[:scanContext+n]
		if errors.Is(readErr, io.EOF) {
			text = append(text, ' ')
		}
		if err := scanBuffer(text, f, opaque); err != nil {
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

// scanBuffer finds the IDs of both kinds whose following byte is in text[scanContext:].
func scanBuffer(text []byte, f func(objectid.ID) error, opaque func(string) error) error {
	from := scanContext
	for mark := from - opaqueLen; ; mark++ {
		i := bytes.IndexByte(text[mark:len(text)-opaqueLen], '_')
		if i < 0 {
			return scanHex(text, from, f)
		}
		mark += i
		if word := opaqueAt(text, mark); word != "" {
			end := mark + opaqueLen
			if err := scanHex(text[:end], from, f); err != nil {
				return err
			}
			if err := opaque(word); err != nil {
				return err
			}
			from = end
		}
	}
}

// opaqueAt returns the opaque ID whose "_" is at mark, or "".
func opaqueAt(text []byte, mark int) string {
	end := mark + opaqueLen
	if isAlnum[text[end]] || slices.ContainsFunc(text[mark+1:end], func(c byte) bool { return !isAlnum[c] }) {
		return ""
	}
	// Walk back over digits and lower-case letters, the only alphanumerics with bit 0x20
	// set, to a letter that begins a word.
	for start := mark - 1; start >= mark-maxPrefix && isAlnum[text[start]] && text[start] == text[start]|0x20; start-- {
		if text[start] >= 'a' && (!isAlnum[text[start-1]] || followsLeadIn(text[end-scanContext:start])) {
			return string(text[start:end])
		}
	}
	return ""
}

// scanHex finds the ObjectIds whose following byte is in text[from:].
func scanHex(text []byte, from int, f func(objectid.ID) error) error {
	for end := from; end < len(text); {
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

// followsLeadIn reports whether an ID stands free after before, although that ends
// in a letter or digit. It does after 0x or psql's \x, an escaped space or mark such
// as \n, %22 or \u0022, and a terminal's colour code.
func followsLeadIn(before []byte) bool {
	n := len(before)
	switch before[n-1] {
	case 'x', 'X':
		return before[n-2] == '\\' || before[n-2] == '0' && !isAlnum[before[n-3]]
	case 'n', 'r', 't':
		return before[n-2] == '\\'
	case 'm', 'K':
		start := n - 1
		for start > 0 && (before[start-1] == ';' || '0' <= before[start-1] && before[start-1] <= '9') {
			start--
		}
		return endsIn(before[:start], "\x1b[", `\u001b[`, `\u001B[`)
	}
	var escaped [1]byte
	if !endsIn(before[:n-2], "%", `\x`, `\u00`) {
		return false
	}
	_, err := hex.Decode(escaped[:], before[n-2:])
	return err == nil && strings.IndexByte(separators, escaped[0]) >= 0
}

// separators are the characters that are found escaped just before an ID.
const separators = "\t\n\r !\"#$%&'()*+,-./:;<=>?[\\]{|}"

func endsIn(text []byte, suffixes ...string) bool {
	for _, suffix := range suffixes {
		if len(text) >= len(suffix) && string(text[len(text)-len(suffix):]) == suffix {
			return true
		}
	}
	return false
}
