package byid

import (
	"fmt"
	"reflect"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/objectid/objectid/internal/idindex"
	"github.com/objectid/objectid/internal/mongodriver"
)

// checkFilter checks the user's filter in the named field, and returns it in a form that can be part of another.
func checkFilter(field string, filter any) (any, error) {
	filter, err := idindex.CheckFilter(filter)
	if err != nil {
		return nil, fmt.Errorf("byid: %s %w", field, err)
	}
	if asksForNear(filter) {
		return nil, errNear(field)
	}
	return filter, nil
}

func errNear(field string) error {
	return fmt.Errorf("byid: %s has $near or $nearSphere, whose order the list would not have; "+
		"for the nearest first, put $geoNear in PageQuery.Stages, and to filter by distance, use $geoWithin", field)
}

var nearOperators = []string{"$near", "$nearSphere", "$geoNear"}

// asksForNear reports whether a filter, or a part of one, has one of nearOperators. It encodes only
// what may be a document of an unusual type, since a long list would take as long again as sending it.
func asksForNear(v any) bool {
	has := func(key string, v any) bool { return slices.Contains(nearOperators, key) || asksForNear(v) }
	switch v := v.(type) {
	case bson.D:
		return slices.ContainsFunc(v, func(e bson.E) bool { return has(e.Key, e.Value) })
	case bson.A:
		return slices.ContainsFunc(v, asksForNear)
	case bson.M:
		for key, value := range v {
			if has(key, value) {
				return true
			}
		}
		return false
	case bson.Raw:
		return hasKey(v, nearOperators...)
	}
	t := reflect.TypeOf(v)
	for t != nil && (t.Kind() == reflect.Slice || t.Kind() == reflect.Pointer) {
		t = t.Elem()
	}
	if t == nil || t.Kind() != reflect.Struct && t.Kind() != reflect.Map && t.Kind() != reflect.Interface {
		return false
	}
	doc, _ := bson.Marshal(bson.D{{Value: v}}) // If only the client's registry can encode it, it goes unchecked.
	return hasKey(doc, nearOperators...)
}

// encodeFilter is checkFilter for a filter that goes into a digest. It returns the filter as coll
// would send it, or nil if there is none.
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
	if asksForNear(doc) {
		return nil, errNear(field)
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
