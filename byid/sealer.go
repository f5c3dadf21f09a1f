package byid

import (
	"encoding/base64"
	"fmt"
)

// A Sealer turns a cursor's data into text for a client, and back. An *opaque.Codec
// is one. The text should be safe in a URL, and the same for the same data.
type Sealer interface {
	Seal(data []byte) (string, error)
	Open(s string) ([]byte, error)
}

// Unsealed writes a cursor in base64url. Anyone can read the _id and the sort values
// in it, and alter them, though only to reach items that the filter matches.
var Unsealed Sealer = unsealed{}

type unsealed struct{}

func (unsealed) Seal(data []byte) (string, error) {
	return base64.RawURLEncoding.EncodeToString(data), nil
}
func (unsealed) Open(s string) ([]byte, error) { return base64.RawURLEncoding.Strict().DecodeString(s) }

const maxCursorText = 16 << 10

var (
	errBadCursor = badQueryf("byid: the cursor is altered, cut short, or not from this service")
	errOtherList = badQueryf("byid: the cursor is for another list, filter or order")
)

// unseal returns the data of a client's cursor. Its errors quote none of the text, since that
// may be hiding an ID. Field is the sealer's name, for the programmer.
func unseal(s Sealer, field, text string) ([]byte, error) {
	if len(text) > maxCursorText {
		return nil, badQueryf("byid: the cursor has %d bytes, and the limit is %d", len(text), maxCursorText)
	}
	data, err := s.Open(text)
	if err == nil {
		return data, nil
	}
	// A sealer that cannot seal either, as for want of keys, is not the client's fault.
	if _, err := s.Seal([]byte{0}); err != nil {
		return nil, fmt.Errorf("byid: %s: %w", field, err)
	}
	return nil, errBadCursor
}
