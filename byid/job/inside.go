package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"sync/atomic"

	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/objectid/objectid/internal/mongodriver"
	"github.com/objectid/objectid/internal/mongoerr"
)

// This file catches the ways in which the user's function leaves its transaction.

var (
	errOutside = errors.New("do returned nil without using its context's session, so it wrote outside the transaction, or not at all")

	errNested = errors.New("do began a transaction of its own, which would commit apart from the job's and could be done twice; " +
		"where its context has a session, have it join that, as docs/jobs.md#a-helper-with-a-transaction shows")
)

// callInside calls f in ctx's transaction, and reports whether it used that.
func callInside(ctx context.Context, f func(context.Context) error) (used bool, err error) {
	if err := ctx.Err(); err != nil {
		return false, err
	}
	inner, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	watch := &sessionWatch{Context: inner, stop: stop}
	err = f(watch)
	used = watch.used.Load()
	switch {
	case errors.Is(context.Cause(inner), errNested):
		return used, errNested
	case errors.Is(err, mongo.ErrWrongClient):
		return used, fmt.Errorf("do's context holds a transaction on the client of the job's collection, so open do's collections "+
			"on that client; with another context, a write would be outside the transaction and could be done twice: %w", err)
	case isRefusedInTransaction(err):
		return used, fmt.Errorf("do runs in a transaction, which cannot do this; create or drop indexes and collections before the job: %w", err)
	case used:
		return used, cmp.Or(err, ctx.Err()) // f may have given up without saying so
	}
	return used, err
}

func isRefusedInTransaction(err error) bool {
	const invalidOptions, notSupportedInTransaction = 72, 263
	return mongoerr.HasCode(err, notSupportedInTransaction) ||
		mongoerr.HasCode(err, invalidOptions) && strings.Contains(err.Error(), "transaction")
}

// A sessionWatch is a context that notes whether it has been asked for its session, as it is by
// each of the driver's operations. The operations of another session's transaction ask it only
// for other values. That ends it, so that their transaction does not commit. They ask nothing
// if a context with a deadline or a cancellation of its own stands between.
type sessionWatch struct {
	context.Context
	used atomic.Bool
	stop context.CancelCauseFunc
}

func (s *sessionWatch) Value(key any) any {
	value := s.Context.Value(key)
	if _, ok := value.(*mongo.Session); ok {
		s.used.Store(true)
	} else if mongodriver.CalledByTransaction(reflect.ValueOf(callInside).Pointer()) {
		s.stop(errNested)
	}
	return value
}
