package zeroid

import (
	"github.com/objectid/objectid"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
)

var coll *mongo.Collection

type loan struct {
	ID     bson.ObjectID `bson:"_id,omitempty"`
	Member bson.ObjectID `bson:"member"`
}

func wrong(a, b, c string, id bson.ObjectID) error {
	first, err := bson.ObjectIDFromHex(a) // want "error of bson.ObjectIDFromHex is never read"
	second, err := objectid.Parse(b)
	if err != nil {
		return err
	}
	var doc loan
	doc.Member, _ = bson.ObjectIDFromHex(c) // want "is dropped"
	coll.InsertOne(nil, &doc)
	coll.UpdateOne(nil, bson.M{"a": first}, bson.M{"$set": bson.M{"b": second}})
	byID, _ := objectid.Parse(a) // want "is dropped"
	find(byID)
	coll.FindOne(nil, loan{ID: id}) // want "omitempty leaves ID out"
	return nil
}

func find(id objectid.ID) { coll.FindOne(nil, bson.M{"_id": id}) }

func right(a, b, c, d string, id, tested bson.ObjectID, example loan) (err error) {
	fixed, _ := bson.ObjectIDFromHex("66a0f1c27be4d9fa31c0ffee")
	again, _ := bson.ObjectIDFromHex(id.Hex())
	optional, _ := bson.ObjectIDFromHex(a)
	if optional.IsZero() || tested.IsZero() || !bson.IsValidObjectID(b) {
		return nil
	}
	valid, _ := bson.ObjectIDFromHex(b)
	unsent, _ := bson.ObjectIDFromHex(c)
	println(unsent.Hex())
	named, err := bson.ObjectIDFromHex(d)
	coll.InsertOne(nil, bson.M{"ids": bson.A{fixed, again, optional, valid, named}})
	coll.InsertOne(nil, loan{ID: id})
	coll.FindOne(nil, loan{Member: id})
	coll.FindOne(nil, loan{ID: tested})
	coll.FindOne(nil, example)
	return
}
