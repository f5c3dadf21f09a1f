// Package feedcursor holds the format of a feed's cursor, which docs/formats.md describes.
// Clients and jobs store cursors, so it may only gain optional fields.
package feedcursor

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"hash/crc32"
	"slices"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
)

// A Place is how far a feed has got.
type Place struct {
	Token   bson.Raw       `bson:"token"`             // the change stream's
	Time    bson.Timestamp `bson:"time"`              // a read at this time sees all that the token has passed
	Scanned bson.RawValue  `bson:"scanned,omitempty"` // the last _id that the scan has passed, until it ends
	Origin  `bson:",inline"`
}

// Reached returns the second up to which the stream has been read.
func (p Place) Reached() time.Time {
	return time.Unix(int64(max(TimeOf(p.Token).T, p.Time.T)), 0).UTC()
}

// An Origin tells the collection that a place is in from another of its name. What is not known is zero.
type Origin struct {
	UUID   string `bson:"uuid,omitempty"`   // the collection's, in hex
	Mongos bool   `bson:"mongos,omitempty"` // it was read through mongos
	Term   int64  `bson:"term,omitempty"`   // the replica set's, in which a majority last wrote
	Shards string `bson:"shards,omitempty"` // the CRC-32 of each one's name, in hex, with spaces between
}

// label begins a cursor's data. It ends in the format's version.
const label = "feed\x01"

// digestLen is the length of the digest that ties a cursor to its feed.
const digestLen = 8

// Encode returns the data of a cursor, to be sealed.
func Encode(digest []byte, at Place) ([]byte, error) {
	doc, err := bson.Marshal(at)
	// The checksum catches damage to an unsealed cursor, which could move it past documents.
	sum := binary.BigEndian.AppendUint32(nil, crc32.ChecksumIEEE(doc))
	return slices.Concat([]byte(label), digest, sum, doc), err
}

// Split returns the digest in a cursor's data, and the document of its Place.
func Split(data []byte) (digest, doc []byte, ok bool) {
	data, labeled := bytes.CutPrefix(data, []byte(label))
	if !labeled || len(data) < digestLen+crc32.Size {
		return nil, nil, false
	}
	digest, sum, doc := data[:digestLen], data[digestLen:], data[digestLen+crc32.Size:]
	return digest, doc, binary.BigEndian.Uint32(sum) == crc32.ChecksumIEEE(doc)
}

// Open returns the digest and the place in the text of a cursor that is not sealed, and is trusted.
func Open(text string) (digest []byte, at Place, ok bool) {
	data, _ := base64.RawURLEncoding.DecodeString(text) // The checksum shows any damage.
	digest, doc, ok := Split(data)
	return digest, at, ok && bson.Unmarshal(doc, &at) == nil
}
