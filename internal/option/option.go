// Package option applies functional options, so that every package treats them alike.
package option

import (
	"fmt"
	"reflect"
)

// Apply applies opts to config in order, and stops at the first that fails or is nil.
func Apply[C any, O ~func(*C) error](pkg string, config *C, opts []O) error {
	for _, opt := range opts {
		if opt == nil {
			return fmt.Errorf("%s: an option is nil", pkg)
		}
		if err := opt(config); err != nil {
			return err
		}
	}
	return nil
}

// IsNil reports whether v is nil or a nil pointer, such as a constructor returns
// beside an error.
func IsNil(v any) bool {
	rv := reflect.ValueOf(v)
	return v == nil || rv.Kind() == reflect.Pointer && rv.IsNil()
}
