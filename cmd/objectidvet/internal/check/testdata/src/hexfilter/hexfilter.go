package hexfilter

import (
	"github.com/objectid/objectid"
	"github.com/objectid/objectid/typed"
	bson1 "go.mongodb.org/mongo-driver/bson"
	mongo1 "go.mongodb.org/mongo-driver/mongo"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
)

const idKey = "_id"

type userID struct{ objectid.ID }

type repository interface {
	Find(filter any)
	FindByID(id string)
}

var coll *mongo.Collection

func wrong(old *mongo1.Collection, repo repository, id objectid.ID, p *objectid.ID, u userID, b objectid.Binary, o typed.ID[int]) {
	coll.FindOne(nil, bson.M{"_id": id.Hex()})                                            // want `id.Hex\(\) is a string, .*: put id itself in the filter`
	coll.FindOne(nil, bson.D{{"a", 1}, {idKey, p.String()}})                              // want "is a string"
	old.FindOne(nil, bson1.D{bson1.E{Key: "_id", Value: u.Hex()}})                        // want "is a string"
	old.FindOne(nil, map[string]string{"_id": b.Hex()})                                   // want "is a string"
	coll.FindOne(nil, &bson.M{"_id": bson.M{"$eq": o.String()}})                          // want "is a string"
	coll.FindOne(nil, bson.D{{"_id", bson.D{{"$ne", id.Hex()}}}})                         // want "is a string"
	coll.FindOne(nil, bson.M{"_id": bson.M{"$not": bson.M{"$gt": id.Hex()}}})             // want "is a string"
	coll.FindOne(nil, bson.M{"$and": bson.A{bson.M{"$or": []bson.M{{"_id": id.Hex()}}}}}) // want "is a string"
	coll.FindOne(nil, bson.M{"owner": id, "_id": bson.M{"$in": bson.A{id.Hex()}}})        // want "is a string"
	coll.UpdateByID(nil, id.Hex(), nil)                                                   // want "is a string"
	old.Distinct(nil, "a", bson1.M{"_id": id.Hex()})                                      // want "is a string"
	coll.Aggregate(nil, mongo.Pipeline{{{"$match", bson.M{"_id": id.Hex()}}}})            // want "is a string"
	new(mongo.DeleteOneModel).SetFilter(bson.M{"_id": id.Hex()})                          // want "is a string"
	_ = []*mongo.DeleteOneModel{{Filter: bson.M{"_id": id.Hex()}}}                        // want "is a string"
	repo.Find(bson.M{"_id": id.Hex()})                                                    // want "is a string"
	coll.FindOne(nil, struct {
		ID string `bson:"_id"`
	}{id.Hex()}) // want "is a string"
}

func builtInSteps(ids []objectid.ID, some bool) {
	var texts []string
	for _, id := range ids {
		texts = append(texts, id.Hex()) // want "is a string"
	}
	m := bson.M{}
	if some {
		m["_id"] = bson.M{"$nin": texts}
	}
	coll.FindOne(nil, m)
	coll.UpdateOne(nil, m, nil)

	d := bson.D{}
	d = append(d, bson.E{Key: "_id", Value: ids[0].Hex()}) // want "is a string"
	d = append(d, bson.E{Key: "owner", Value: ids[1].Hex()})
	coll.FindOne(nil, d)

	filled := make([]any, len(ids))
	for i := range ids {
		filled[i] = ids[i].String() // want "is a string"
	}
	coll.FindOne(nil, by("_id", bson.M{"$in": filled}))
	coll.FindOne(nil, by("owner", ids[0].Hex()))

	find(ids[0].Hex()) // want "is a string"
}

func by(key string, value any) bson.D { return bson.D{{key, value}} }

func find(id string) { coll.FindOne(nil, bson.M{"_id": id}) }

func OwnerFilter(id objectid.ID) bson.M {
	return bson.M{"_id": id.Hex()} // want "is a string"
}

func right(repo repository, id objectid.ID, name, field string) {
	coll.FindOne(nil, bson.M{"_id": id, "text": id.Hex()})
	coll.FindOne(nil, bson.M{"_id": name})
	coll.FindOne(nil, bson.M{"_id": "user:" + id.Hex()})
	coll.FindOne(nil, bson.M{field: id.Hex()})
	coll.UpdateByID(nil, id, bson.M{"$set": bson.M{"text": id.Hex()}})
	repo.FindByID(id.Hex())
	respond(bson.M{"_id": id.Hex()})
}

func respond(body any) {}

func bothForms(id objectid.ID, ids []objectid.ID) {
	coll.FindOne(nil, bson.M{"_id": bson.M{"$in": bson.A{id, id.Hex()}}})
	coll.FindOne(nil, bson.M{"$or": bson.A{bson.M{"_id": id.Hex()}, bson.D{{"_id", bson.ObjectID(id)}}}})
	var forms bson.A
	var texts []string
	for _, id := range ids {
		forms, texts = append(forms, id, id.String()), append(texts, id.Hex())
	}
	coll.FindOne(nil, bson.M{"_id": bson.M{"$in": forms}})
	coll.FindOne(nil, bson.M{"$or": []bson.M{{"_id": bson.M{"$in": ids}}, {"_id": bson.M{"$in": texts}}}})
}
