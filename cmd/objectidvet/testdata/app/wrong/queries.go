package wrong

import (
	"github.com/objectid/objectid"
	"github.com/objectid/objectid/byid"
	"github.com/objectid/objectid/byid/job"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
)

func queries(id objectid.ID, text string) (q byid.Query, page byid.PageQuery, spec job.Spec) {
	q = byid.Query{Filter: bson.M{"_id": id.Hex()}} // want is a string

	page.Stages = mongo.Pipeline{{{Key: "$match", Value: bson.M{"_id": id.Hex()}}}} // want is a string

	spared, _ := objectid.Parse(text) // want is dropped
	spec.Filter = bson.M{"owner": bson.M{"$ne": spared}}
	return q, page, spec
}
