// Package opaque turns ObjectIds into text for a public API, such as
// ord_6bCiwtiIsWI9iwKZstFWyO, and back. The text is the ID encrypted, so nothing
// new is stored. Without the key it tells nothing of when or where the ID was
// made, or how many came before it, and the next one cannot be guessed.
//
// It is not authorization: whoever has a text can use it, so check that they may.
//
// Package typed applies a [Codec] wherever an ID becomes text. [Codec.Seal] hides
// other data that holds an ID, such as a page's cursor.
//
// Both formats are fixed for good, since customers keep these strings. They are
// defined in docs/formats.md.
package opaque

import (
	"crypto/aes"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/internal/base62"
	"github.com/objectid/objectid/internal/invalid"
	"github.com/objectid/objectid/internal/trait"
)

const (
	maxPrefix = 16
	digits    = 22 // of base 62, which hold a block's 128 bits
)

// A Codec encodes and decodes the IDs of one prefix. Get one from a [Keyring], [New]
// or [FromEnv]. It is safe for concurrent use, and printing it shows no key.
type Codec struct {
	prefix string // with its "_"

	keys *keyList

	readiness // tells package typed whether there are keys, also through a type that embeds a Codec
	encoding  // gives package typed a text as bytes
}

// A keyList has the current key first. Package fmt cannot see through an atomic.Pointer.
type keyList struct{ atomic.Pointer[[]derivedKey] }

type (
	readiness = trait.Readiness
	encoding  = trait.Encoding
)

// loadKeys returns c's keys, of which there is at least one.
func (c *Codec) loadKeys() ([]derivedKey, error) {
	if c == nil || c.keys == nil {
		return nil, errors.New("opaque: the Codec was not made by a Keyring, New or FromEnv")
	}
	if keys := c.keys.Load(); keys != nil {
		return *keys, nil
	}
	return nil, errNoKeys
}

// Pattern returns a regular expression for c's IDs, such as ^ord_[0-9A-Za-z]{22}$, to put
// in a schema. It needs no keys. A codec that embeds c and reads more must override it.
func (c *Codec) Pattern() string {
	if c == nil || c.prefix == "" {
		return ""
	}
	return fmt.Sprintf("^%s[0-9A-Za-z]{%d}$", c.prefix, digits)
}

// Encode returns id's text under the current key, or "" for the zero ID or if there
// are no keys yet.
func (c *Codec) Encode(id objectid.ID) string {
	text := c.encode(id)
	return unsafe.String(unsafe.SliceData(text), len(text)) // nothing else refers to text
}

func (c *Codec) encode(id [12]byte) []byte {
	keys, err := c.loadKeys()
	if objectid.ID(id).IsZero() || err != nil {
		return nil
	}
	// The block is encrypted in the place where its digits will go.
	text := make([]byte, len(c.prefix)+digits)
	number := text[copy(text, c.prefix):]
	copy(number, id[:])
	keys[0].id.Encrypt(number, number)
	base62.Encode(number, binary.BigEndian.Uint64(number), binary.BigEndian.Uint64(number[8:]))
	return text
}

// blocks holds Decode's scratch space. A local variable would be allocated each time, since
// it is passed to an interface's method.
var blocks = sync.Pool{New: func() any { return new([aes.BlockSize]byte) }}

// Decode returns the ID that s stands for under any of c's keys. Any other text is
// [objectid.ErrInvalid]. The error does not quote s, which may be a raw ID.
//
// Keys are tried in order. A typo or a guess passes once in 2^32 tries for each key,
// and then gives a random ID. So does one old text in 2^32, for each key ahead of
// its own.
func (c *Codec) Decode(s string) (objectid.ID, error) {
	keys, err := c.loadKeys()
	if err != nil {
		return objectid.ID{}, err
	}
	number, ok := strings.CutPrefix(s, c.prefix)
	if !ok || len(number) != digits {
		return objectid.ID{}, c.refuse(s)
	}
	high, low, ok := base62.Decode(number)
	if !ok {
		return objectid.ID{}, c.refuse(s)
	}
	block := blocks.Get().(*[aes.BlockSize]byte)
	defer blocks.Put(block)
	for _, k := range keys {
		binary.BigEndian.PutUint64(block[:], high)
		binary.BigEndian.PutUint64(block[8:], low)
		k.id.Decrypt(block[:], block[:])
		if id := objectid.ID(block[:]); binary.BigEndian.Uint32(block[len(id):]) == 0 && !id.IsZero() {
			return id, nil
		}
	}
	return objectid.ID{}, fmt.Errorf("%w: it is mistyped, or was not made with the prefix %q and one of these keys", objectid.ErrInvalid, c.prefix)
}

// refuse says what is wrong with the shape of s. That takes no key, so it gives
// nothing away.
func (c *Codec) refuse(s string) error {
	number, prefixed := strings.CutPrefix(s, c.prefix)
	var cause string
	switch _, notHex := objectid.Parse(s); {
	case s == "":
		cause = "it is empty"
	case notHex == nil:
		cause = "it is a raw ObjectId"
	case !prefixed && strings.EqualFold(s[:min(len(s), len(c.prefix))], c.prefix):
		cause = "its prefix is not in lower case"
	case !prefixed:
		cause = "it does not have that prefix"
	case len(number) != digits:
		cause = "after the prefix it has " + invalid.Length(number, digits)
	case strings.Trim(number, base62.Digits) != "":
		cause = "it has a character that is not a letter or digit"
	default:
		cause = "its number does not fit 128 bits"
	}
	return fmt.Errorf("%w: want %q and %d letters or digits, but %s", objectid.ErrInvalid, c.prefix, digits, cause)
}
