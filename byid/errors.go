package byid

import (
	"errors"
	"fmt"

	"github.com/objectid/objectid/internal/idindex"
)

// ErrOtherIDs reports a collection with an _id that is not an ObjectId, such as a
// hex string. No range holds it, so its document would be left out.
var ErrOtherIDs = idindex.ErrOtherIDs

var errNilCollection = errors.New("byid: the collection is nil")

// ErrBadQuery is matched by the errors of [List], [Paginate], [Relay], [Follow] and [Tail] for
// what a client got wrong, such as a limit or a cursor. Their text is fit to show to that client.
var ErrBadQuery = errors.New("byid: bad query")

type badQueryError struct{ error }

func (e badQueryError) Unwrap() []error { return []error{ErrBadQuery, e.error} }

func badQueryf(format string, args ...any) error { return badQueryError{fmt.Errorf(format, args...)} }

const maxLimit = 10_000

func checkLimit(field string, limit int) error {
	if limit < 1 || limit > maxLimit {
		return badQueryf("byid: %s is %d, want 1 to %d", field, limit, maxLimit)
	}
	return nil
}
