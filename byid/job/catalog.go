package job

import (
	"context"
	"encoding/hex"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
)

// An identity tells a collection from another that had its name. A rename keeps it.
type identity struct {
	exists bool
	uuid   string // in hex; empty for a view, or if the user may not see it
}

// differ reports whether two UUIDs are both known, and are not the same.
func differ(a, b string) bool { return a != "" && b != "" && a != b }

// A catalog is collections of one database, by name.
type catalog map[string]identity

// nameOf returns the name of the collection with the given UUID, or "" if there is none.
func (c catalog) nameOf(uuid string) string {
	for name, id := range c {
		if uuid != "" && id.uuid == uuid {
			return name
		}
	}
	return ""
}

// listCollections returns those of db's collections that match filter. Only their UUIDs
// take the right to list collections.
func listCollections(ctx context.Context, db *mongo.Database, filter bson.M, withUUIDs bool) (catalog, error) {
	cursor, err := db.ListCollections(ctx, filter, options.ListCollections().SetNameOnly(!withUUIDs).SetAuthorizedCollections(true))
	if err != nil {
		return nil, err
	}
	defer cursor.Close(ctx)
	found := catalog{}
	for cursor.Next(ctx) {
		name, _ := cursor.Current.Lookup("name").StringValueOK()
		_, uuid, _ := cursor.Current.Lookup("info", "uuid").BinaryOK()
		found[name] = identity{true, hex.EncodeToString(uuid)}
	}
	return found, cursor.Err()
}

// readCatalog is listCollections, with the UUIDs if the user may see them.
func readCatalog(ctx context.Context, db *mongo.Database, filter bson.M) (catalog, error) {
	found, err := listCollections(ctx, db, filter, true)
	if err != nil && !isOutage(err) {
		return listCollections(ctx, db, filter, false)
	}
	return found, err
}

// identify returns as much as the user may see of the identities of the collection and of State.
func (j *job) identify(ctx context.Context) (coll, state identity, err error) {
	db, stateDB := j.coll.Database(), j.State.Database()
	both := bson.M{"name": bson.M{"$in": bson.A{j.coll.Name(), j.State.Name()}}}
	found, err := readCatalog(ctx, db, both)
	coll = found[j.coll.Name()]
	if err == nil && (stateDB.Name() != db.Name() || stateDB.Client() != db.Client()) {
		found, err = readCatalog(ctx, stateDB, both)
	}
	return coll, found[j.State.Name()], err
}
