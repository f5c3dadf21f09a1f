package publictext

import (
	"fmt"
	"publictext/kinds"
	"strings"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/byid/job"
	"github.com/objectid/objectid/typed"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
)

type shopID = typed.ID[kinds.Shop]

func visits(shop shopID) string {
	return "visits." + shop.String() // want `a field's name: use objectid.ID\(shop\).Hex\(\)`
}

func wrong(coll *mongo.Collection, shop shopID) {
	coll.UpdateOne(nil, nil, bson.M{"$inc": bson.M{visits(shop): 1}})
	coll.FindOne(nil, bson.D{{Key: fmt.Sprintf("visits.%s", shop), Value: 1}}) // want `a field's name`
	coll.FindOne(nil, bson.D{{shop.String(), 1}})                              // want `a field's name`

	set := bson.M{}
	set[strings.Join([]string{"visits", shop.String()}, ".")] = 1 // want `a field's name`
	coll.UpdateOne(nil, nil, bson.M{"$set": set})

	spec := job.Spec{Name: fmt.Sprint("credit-", shop)} // want `a job's name`
	spec.Name = shop.String()                           // want `a job's name`

	key := fmt.Sprintf("%q", &shop) // want `a key for Derive`
	objectid.Derive(nil, key)
}

func right(coll *mongo.Collection, shop shopID, user typed.ID[kinds.User], id objectid.ID) bson.M {
	coll.FindOne(nil, bson.M{"visits." + objectid.ID(shop).Hex(): 1, "by." + user.String(): 1, "of." + id.String(): 1})
	coll.InsertOne(nil, bson.D{{"link", "/shops/" + shop.String()}, {Key: "shop", Value: shop}})
	coll.InsertOne(nil, struct{ Visits map[shopID]int }{map[shopID]int{shop: 1}})
	objectid.Derive(nil, fmt.Sprint(objectid.ID(shop)))
	return bson.M{shop.String(): "a response"}
}
