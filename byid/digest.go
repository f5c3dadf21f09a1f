package byid

import (
	"crypto/sha256"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
)

// A cursor holds a digest of its list, so that it opens for no other. Clients keep cursors,
// so what this file computes must not change. docs/formats.md describes it.

// listDigest returns the digest of a list of coll's that has the given fields, and any scope.
func listDigest(coll *mongo.Collection, fields bson.D, scope string) ([]byte, error) {
	list := append(bson.D{{Key: "db", Value: coll.Database().Name()}, {Key: "collection", Value: coll.Name()}}, fields...)
	if scope != "" {
		list = append(list, bson.E{Key: "scope", Value: scope})
	}
	doc, err := bson.Marshal(list)
	sum := sha256.Sum256(doc)
	return sum[:8], err
}
