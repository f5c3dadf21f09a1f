package stored

import (
	"github.com/objectid/objectid"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
)

var coll *mongo.Collection

func put(id objectid.ID) { coll.InsertOne(nil, bson.D{{"_id", id.Hex()}}) }
func get(id objectid.ID) { coll.FindOne(nil, bson.M{"_id": id.Hex()}) }
