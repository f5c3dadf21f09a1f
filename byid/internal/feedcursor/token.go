package feedcursor

import (
	"regexp"
	"strconv"

	"go.mongodb.org/mongo-driver/v2/bson"
)

// A resume token's data is hex, and sorts in the order of the stream. It is 82 and the time, 2B and
// the token's version, and then its type. MongoDB does not promise that form, so the tests check it
// on each version.

func dataOf(token bson.Raw) string {
	data, _ := token.Lookup("_data").StringValueOK()
	return data
}

// Before reports whether the token a comes earlier in a stream than b.
func Before(a, b bson.Raw) bool { return dataOf(a) < dataOf(b) }

// TimeOf returns the time of a token, or zero if it has another form.
func TimeOf(token bson.Raw) bson.Timestamp {
	data := dataOf(token)
	if len(data) < 18 || data[:2] != "82" {
		return bson.Timestamp{}
	}
	n, _ := strconv.ParseUint(data[2:18], 16, 64)
	return bson.Timestamp{T: uint32(n >> 32), I: uint32(n)}
}

var eventToken = regexp.MustCompile(`^82[0-9A-F]{16}2B..2C0100`)

// NamesEvent reports whether a token names an event, and not just a time.
func NamesEvent(token bson.Raw) bool { return eventToken.MatchString(dataOf(token)) }
