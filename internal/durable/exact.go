package durable

import (
	"fmt"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/objectid/objectid/internal/digest"
)

// CheckExact refuses a record that was decoded from raw, if a field of it is missing or null
// there, or was read only by converting it, such as 1 to true. A write that has the record as
// its filter would never match.
func CheckExact(raw bson.Raw, record any) error {
	again, err := bson.Marshal(record)
	if err != nil {
		return err
	}
	fields, err := bson.Raw(again).Elements()
	for _, field := range fields {
		if want, got := field.Value(), raw.Lookup(field.Key()); !got.Equal(want) && digest.Value(got) != digest.Value(want) {
			return fmt.Errorf("%s is not a valid %v", field.Key(), want.Type)
		}
	}
	return err
}
