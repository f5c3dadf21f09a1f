package wrong

import (
	"context"

	"example.com/app/store"
	"github.com/objectid/objectid"
	"go.mongodb.org/mongo-driver/bson"
	"go.mongodb.org/mongo-driver/bson/primitive"
	"go.mongodb.org/mongo-driver/mongo"
	bson2 "go.mongodb.org/mongo-driver/v2/bson"
)

func V1(ctx context.Context, coll *mongo.Collection, id objectid.ID) {
	_ = store.Insert(ctx, coll, store.User{}).(objectid.ID) // want MustFrom

	owners, _ := coll.Distinct(ctx, "owner", bson.M{"_id": id.Hex()}) // want is a string
	_ = owners[0] == id                                               // want never equals

	up, _ := coll.UpdateByID(ctx, id.String(), nil) // want is a string
	_, _ = up.UpsertedID.(objectid.ID)              // want objectid.As

	var doc bson.D
	_ = coll.FindOne(ctx, bson.D{{Key: "_id", Value: id.Hex()}}).Decode(&doc) // want is a string
	_ = doc[0].Value.(objectid.ID)                                            // want never holds

	mongo.NewDeleteOneModel().SetFilter(bson.M{"_id": id.Hex()}) // want is a string
}

func Drivers(ctx context.Context, coll *mongo.Collection, text string, id bson2.ObjectID) {
	owner, _ := primitive.ObjectIDFromHex(text)            // want is dropped
	coll.InsertOne(ctx, bson.M{"owner": owner, "_id": id}) // want as binary
}
