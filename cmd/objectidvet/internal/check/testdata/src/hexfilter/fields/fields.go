package fields

import (
	"github.com/objectid/objectid"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
)

var coll *mongo.Collection

type Loan struct {
	ID      string          `bson:"_id"`
	Member  bson.ObjectID   `bson:"member"`
	Books   []bson.ObjectID `bson:"books"`
	Branch  *objectid.ID    `bson:"branch"`
	Lender  bson.ObjectID   `bson:"lender"`
	Copied  bson.ObjectID   `bson:"copied"`
	Bare bson.ObjectID
}

type Gift struct{ Lender string }

func find(id bson.ObjectID) {
	coll.FindOne(nil, bson.M{"member": id.Hex()})                       // want "never matches an ObjectId in member"
	coll.FindOne(nil, bson.M{"books": bson.M{"$in": bson.A{id.Hex()}}}) // want "in books"
	coll.FindOne(nil, bson.D{{"branch", id.Hex()}})                     // want "in branch"
	coll.FindOne(nil, bson.M{"_id": id.Hex(), "lender": id.Hex(), "bare": id.Hex(), "unknown": id.Hex()})
	coll.UpdateOne(nil, bson.M{"copied": id.Hex()}, bson.M{"$set": bson.M{"copied": id.Hex()}})
}
