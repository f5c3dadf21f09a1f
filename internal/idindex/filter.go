package idindex

import (
	"fmt"
	"reflect"

	"go.mongodb.org/mongo-driver/v2/bson"
)

// CheckFilter returns a user's filter in a form that can be part of another. A nil
// map or slice is refused, since it is likely a failed lookup. The error has no subject, as in "has type int",
// so the caller puts the filter's name first.
func CheckFilter(filter any) (any, error) {
	if raw, ok := filter.([]byte); ok {
		filter = bson.Raw(raw) // as Find takes it
	}
	switch v := reflect.ValueOf(filter); v.Kind() {
	case reflect.Invalid, reflect.Struct:
	case reflect.Map, reflect.Slice:
		if v.IsNil() {
			return nil, fmt.Errorf("is a nil %T, which would match every document; for that, leave it unset", filter)
		}
	case reflect.Pointer:
		if v.IsNil() {
			return nil, fmt.Errorf("is a nil %T, want a document", filter)
		}
	default:
		return nil, fmt.Errorf("has type %T, want a document", filter)
	}
	return filter, nil
}

// And returns a filter for what matches both ours and the user's, which may be nil.
func And(ours bson.D, users any) bson.D {
	if users == nil {
		return ours
	}
	return bson.D{{Key: "$and", Value: bson.A{ours, users}}}
}
