package byid

import (
	"fmt"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/objectid/objectid/internal/idindex"
	"github.com/objectid/objectid/internal/mongodriver"
)

// encodeFilter checks the user's filter in the named field, and returns it as coll would
// send it, or nil if there is none.
func encodeFilter(coll *mongo.Collection, field string, filter any) (bson.Raw, error) {
	filter, err := idindex.CheckFilter(filter)
	if err != nil {
		return nil, fmt.Errorf("byid: %s %w", field, err)
	}
	if filter == nil {
		return nil, nil
	}
	doc, err := mongodriver.Encode(coll, filter)
	if err != nil {
		return nil, fmt.Errorf("byid: %s: %w", field, err)
	}
	if hasKey(doc, "$near", "$nearSphere", "$geoNear") {
		return nil, fmt.Errorf("byid: %s has $near or $nearSphere, whose order the list would not have; "+
			"for the nearest first, put $geoNear in PageQuery.Stages, and to filter by distance, use $geoWithin", field)
	}
	return doc, nil
}

// encodeStages returns stages as coll would send them, or nil if there are none.
func encodeStages(coll *mongo.Collection, stages mongo.Pipeline) (bson.Raw, error) {
	if len(stages) == 0 {
		return nil, nil
	}
	return mongodriver.Encode(coll, bson.D{{Key: "stages", Value: stages}})
}

// hasKey reports whether doc has a field with one of the names, at any depth.
func hasKey(doc bson.Raw, names ...string) bool {
	elements, _ := doc.Elements() // The server refuses a document that is not sound.
	return slices.ContainsFunc(elements, func(e bson.RawElement) bool {
		v := e.Value()
		nested := v.Type == bson.TypeEmbeddedDocument || v.Type == bson.TypeArray
		return slices.Contains(names, e.Key()) || nested && hasKey(v.Value, names...)
	})
}

// and returns a filter for what matches both ours and the user's, which may be nil.
func and(ours bson.D, users bson.Raw) bson.D {
	if users == nil {
		return ours
	}
	return idindex.And(ours, users)
}
