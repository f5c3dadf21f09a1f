package otherdriver

import (
	"go.mongodb.org/mongo-driver/bson/primitive"
	mongo1 "go.mongodb.org/mongo-driver/mongo"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
)

type user struct{ ID primitive.ObjectID }

func use(v1 *mongo1.Collection, v2 *mongo.Collection, old primitive.ObjectID, id bson.ObjectID) {
	v2.InsertOne(nil, bson.M{"_id": old})                // want "writes it as binary"
	v2.InsertOne(nil, &user{})                           // want "writes it as binary"
	v1.FindOne(nil, bson.M{"a": bson.M{"$ne": id}})      // want "writes it as binary"
	_ = mongo.DeleteOneModel{Filter: bson.D{{"a", old}}} // want "writes it as binary"

	v2.InsertOne(nil, bson.M{"_id": bson.ObjectID(old), "by": id, "text": old.Hex()})
	v1.InsertOne(nil, user{old})
}
