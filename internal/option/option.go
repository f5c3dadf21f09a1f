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

// A Readiness lets [NotReady] ask whether a value that embeds it has been configured
// yet. It adds nothing to that value's exported methods.
type Readiness struct{ check func() error }

// NewReadiness returns a Readiness that answers with check.
func NewReadiness(check func() error) Readiness { return Readiness{check} }

func (r Readiness) notReady() error {
	if r.check == nil {
		return nil
	}
	return r.check()
}

// NotReady returns why v cannot be used yet, if it has a [Readiness] that says so.
func NotReady(v any) error {
	if r, ok := v.(interface{ notReady() error }); ok {
		return r.notReady()
	}
	return nil
}
