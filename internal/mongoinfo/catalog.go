package mongoinfo

import (
	"context"
	"encoding/hex"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/objectid/objectid/internal/mongoerr"
)

// An Identity tells a collection from another that had its name. A rename keeps it.
type Identity struct {
	Exists bool
	UUID   string // in hex; empty for a view, or if the user may not see it
}

// A Catalog is collections of one database, by name.
type Catalog map[string]Identity

// NameOf returns the name of the collection with the given UUID, or "" if there is none.
func (c Catalog) NameOf(uuid string) string {
	for name, id := range c {
		if uuid != "" && id.UUID == uuid {
			return name
		}
	}
	return ""
}

// ListCollections returns those of db's collections that match filter. Only their UUIDs
// take the right to list collections.
func ListCollections(ctx context.Context, db *mongo.Database, filter bson.M, withUUIDs bool) (Catalog, error) {
	cursor, err := db.ListCollections(ctx, filter, options.ListCollections().SetNameOnly(!withUUIDs).SetAuthorizedCollections(true))
	if err != nil {
		return nil, err
	}
	defer cursor.Close(ctx)
	found := Catalog{}
	for cursor.Next(ctx) {
		name, _ := cursor.Current.Lookup("name").StringValueOK()
		_, uuid, _ := cursor.Current.Lookup("info", "uuid").BinaryOK()
		found[name] = Identity{true, hex.EncodeToString(uuid)}
	}
	return found, cursor.Err()
}

// ReadCatalog is ListCollections, with the UUIDs if the user may see them.
func ReadCatalog(ctx context.Context, db *mongo.Database, filter bson.M) (Catalog, error) {
	found, err := ListCollections(ctx, db, filter, true)
	if err != nil && !mongoerr.IsOutage(err) {
		return ListCollections(ctx, db, filter, false)
	}
	return found, err
}
