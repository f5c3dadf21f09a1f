package byid

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/objectid/objectid/internal/digest"
)

// A feedPlace is what a feed's cursor holds. Clients store cursors, so the format is fixed, and
// docs/formats.md describes it.
type feedPlace struct {
	Token    bson.Raw       `bson:"token"`             // the change stream's
	Time     bson.Timestamp `bson:"time"`              // the cluster's, when the token was given
	Scanned  bson.RawValue  `bson:"scanned,omitempty"` // the last _id that the scan gave, until it ends
	Scanning bool           `bson:"-"`
}

const feedLabel = "feed\x01" // ends in the format's version

// scanned returns the key from which the scan goes on, or nil at its start.
func (at feedPlace) scanned() sortKey {
	if at.Scanned.IsZero() {
		return nil
	}
	return sortKey{at.Scanned}
}

// feedDigest ties a cursor to its feed. Unlike a list's, it holds the filter's dates: a filter that
// changed with the time would pass over documents for good.
func feedDigest(coll *mongo.Collection, filter bson.Raw, scope string) ([]byte, error) {
	if scope != "" {
		return listDigest(coll, nil, scope)
	}
	return listDigest(coll, bson.D{{Key: "filter", Value: digest.Outliner{WithoutEncrypted: true}.Of(filter)}}, "")
}

func (at feedPlace) seal(s Sealer, digest []byte) (string, error) {
	doc, err := bson.Marshal(at)
	if err != nil {
		return "", err
	}
	// The checksum catches damage to an unsealed cursor, which could move it past documents.
	sum := binary.BigEndian.AppendUint32(nil, crc32.ChecksumIEEE(doc))
	text, err := s.Seal(slices.Concat([]byte(feedLabel), digest, sum, doc))
	if len(text) > maxCursorText {
		return "", fmt.Errorf("an _id is too long for a cursor of %d bytes", maxCursorText)
	}
	return text, err
}

func openFeedPlace(s Sealer, digest []byte, text string) (at feedPlace, err error) {
	data, err := unseal(s, "FeedQuery.Sealer", text)
	if err != nil {
		return at, err
	}
	data, labeled := bytes.CutPrefix(data, []byte(feedLabel))
	data, sameFeed := bytes.CutPrefix(data, digest)
	switch {
	case labeled && !sameFeed:
		return at, errOtherList
	case !labeled || len(data) < crc32.Size || binary.BigEndian.Uint32(data) != crc32.ChecksumIEEE(data[crc32.Size:]):
		return at, errBadCursor
	}
	doc := data[crc32.Size:]
	if _, sound := readValues(doc, maxDepth); !sound || bson.Unmarshal(doc, &at) != nil || len(at.Token) == 0 {
		return at, errBadCursor
	}
	at.Scanning = !at.Scanned.IsZero()
	if at.Scanning && classOf(at.Scanned) < 0 {
		return at, errBadCursor
	}
	return at, nil
}
