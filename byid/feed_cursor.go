package byid

import (
	"bytes"
	"fmt"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/objectid/objectid/byid/internal/feedcursor"
	"github.com/objectid/objectid/internal/digest"
	"github.com/objectid/objectid/internal/idindex"
)

// A mark is a place in a feed, of which a cursor can be made.
type mark struct {
	feedcursor.Place
	scanning bool          // there are more of the documents that existed
	id       bson.RawValue // of the document or the change that it follows
	tied     bool          // its cursor would pass the next item too
}

// untied returns how many marks there are up to the last that is not tied.
func untied(marks []mark) int {
	n := len(marks)
	for n > 0 && marks[n-1].tied {
		n--
	}
	return n
}

// A cursorMaker seals and opens the cursors of one feed.
type cursorMaker struct {
	sealer Sealer
	digest []byte
}

// feedDigest ties a cursor to its feed. Unlike a list's, it holds the filter's dates: a filter that
// changed with the time would pass over documents for good.
func feedDigest(coll *mongo.Collection, filter bson.Raw, q FeedQuery) ([]byte, error) {
	var fields bson.D
	if q.Scope == "" {
		fields = append(fields, bson.E{Key: "filter", Value: digest.Outliner{WithoutEncrypted: true}.Of(filter)})
	}
	if q.Updates {
		fields = append(fields, bson.E{Key: "updates", Value: true})
	}
	return listDigest(coll, fields, q.Scope)
}

func (c cursorMaker) seal(at mark) (string, error) {
	data, err := feedcursor.Encode(c.digest, at.Place)
	if err != nil {
		return "", err
	}
	text, err := c.sealer.Seal(data)
	if len(text) > maxCursorText {
		long := at.id
		if len(at.Scanned.Value) > len(long.Value) {
			long = at.Scanned
		}
		return "", fmt.Errorf("the _id %s has %d bytes, too many for a cursor; with a larger Limit, the part may end elsewhere",
			idindex.Describe(long), len(long.Value))
	}
	return text, err
}

func (c cursorMaker) open(text string) (at mark, err error) {
	data, err := unseal(c.sealer, "FeedQuery.Sealer", text)
	if err != nil {
		return at, err
	}
	feed, doc, ok := feedcursor.Split(data)
	if !ok {
		return at, errBadCursor
	}
	if !bytes.Equal(feed, c.digest) {
		return at, errOtherList
	}
	if _, sound := readValues(doc, maxDepth); !sound || bson.Unmarshal(doc, &at.Place) != nil || len(at.Token) == 0 {
		return at, errBadCursor
	}
	at.scanning = !at.Scanned.IsZero()
	if at.scanning && classOf(at.Scanned) < 0 {
		return at, errBadCursor
	}
	return at, nil
}
