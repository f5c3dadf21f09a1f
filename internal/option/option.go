// Package option applies functional options, so that every package treats them alike.
package option

import "fmt"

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
