package byid

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"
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

// A cursor is a place in a list, and a direction.
//
// Clients hold cursors across a deployment, so the data's format is fixed, and
// docs/formats.md describes it. It is the label, the digest, a byte of flags, and the
// key as a BSON document whose fields have no names.
type cursor struct {
	key       sortKey // nil for the start of the list, or going backward for its end
	backward  bool
	inclusive bool // the item with this very key is wanted too
}

const (
	cursorLabel   = "page\x01" // ends in the format's version
	maxCursorText = 16 << 10

	backwardFlag, inclusiveFlag = 1, 2
)

// newDigest returns a digest of all that gives a key its meaning.
func (p *pager) newDigest() ([]byte, error) {
	list := bson.D{
		{Key: "db", Value: p.coll.Database().Name()}, {Key: "collection", Value: p.coll.Name()},
		{Key: "sort", Value: p.order.document()}, {Key: "collation", Value: p.Collation},
	}
	if p.Scope != "" {
		list = append(list, bson.E{Key: "scope", Value: p.Scope})
	}
	doc, err := bson.Marshal(list)
	sum := sha256.Sum256(doc)
	return sum[:8], err
}

func (p *pager) seal(c cursor) (string, error) {
	var flags byte
	if c.backward {
		flags |= backwardFlag
	}
	if c.inclusive {
		flags |= inclusiveFlag
	}
	values := make(bson.D, len(c.key))
	for i, v := range c.key {
		values[i].Value = v
	}
	key, err := bson.Marshal(values)
	if err != nil {
		return "", err
	}
	text, err := p.Sealer.Seal(slices.Concat([]byte(cursorLabel), p.digest, []byte{flags}, key))
	if len(text) > maxCursorText {
		return "", fmt.Errorf("an item's values for %q are too long for a cursor of %d bytes", p.order.paths(), maxCursorText)
	}
	return text, err
}

// open reads a cursor's text. Its errors quote none of that, since it may be hiding an ID.
func (p *pager) open(text string) (cursor, error) {
	if text == "" {
		return cursor{}, nil
	}
	if len(text) > maxCursorText {
		return cursor{}, badQueryf("byid: the cursor has %d bytes, and the limit is %d", len(text), maxCursorText)
	}
	data, err := p.Sealer.Open(text)
	if err != nil {
		// A sealer that cannot seal either, as for want of keys, is not the client's fault.
		if _, err := p.Sealer.Seal(p.digest); err != nil {
			return cursor{}, fmt.Errorf("byid: PageQuery.Sealer: %w", err)
		}
		return cursor{}, errBadCursor
	}
	data, labeled := bytes.CutPrefix(data, []byte(cursorLabel))
	data, sameList := bytes.CutPrefix(data, p.digest)
	switch {
	case labeled && !sameList:
		return cursor{}, badQueryf("byid: the cursor is for another list, or another order")
	case !labeled || len(data) == 0 || data[0] > backwardFlag|inclusiveFlag:
		return cursor{}, errBadCursor
	}
	key, ok := readValues(data[1:], maxDepth)
	if !ok || len(key) != len(p.order) || slices.ContainsFunc(key, func(v bson.RawValue) bool { return classOf(v) < 0 }) {
		return cursor{}, errBadCursor
	}
	return cursor{key, data[0]&backwardFlag != 0, data[0]&inclusiveFlag != 0}, nil
}

var errBadCursor = badQueryf("byid: the cursor is altered, cut short, or not from this service")

// maxDepth is the deepest nesting that the server stores.
const maxDepth = 180

// readValues returns the values of a document, and false unless it is sound all the way
// down. The driver passes over much that the server refuses.
func readValues(doc []byte, depth int) (values []bson.RawValue, ok bool) {
	defer func() { _ = recover() }() // a false length can cause a panic, here or in the driver
	elements, err := bson.Raw(doc).Elements()
	if err != nil || depth < 0 {
		return nil, false
	}
	var again []byte
	for _, e := range elements {
		if !isSound(e.Value(), depth) {
			return nil, false
		}
		values, again = append(values, e.Value()), append(again, e...)
	}
	return values, bytes.Equal(doc, slices.Concat(binary.LittleEndian.AppendUint32(nil, uint32(len(doc))), again, []byte{0}))
}

// isSound reports whether the server would accept v, which may nest depth levels more.
func isSound(v bson.RawValue, depth int) (ok bool) {
	// A string is a length, the text and a NUL.
	isString := func(b []byte) bool { return len(b) > 4 && b[len(b)-1] == 0 }
	switch b := v.Value; v.Type {
	case bson.TypeEmbeddedDocument, bson.TypeArray:
		_, ok = readValues(b, depth-1)
		return ok
	case bson.TypeCodeWithScope: // a length, a string and a document
		end := 8 + binary.LittleEndian.Uint32(b[4:])
		_, ok = readValues(b[end:], depth-1)
		return ok && isString(b[4:end])
	case bson.TypeString, bson.TypeSymbol, bson.TypeJavaScript:
		return isString(b)
	case bson.TypeDBPointer: // a string and an ObjectId
		return isString(b[:len(b)-12])
	case bson.TypeBoolean:
		return b[0] <= 1
	case bson.TypeBinary: // a length and a subtype, where 7 is the server's own compressed form
		return b[4] != 7
	}
	return true
}
