package mongodriver

import (
	"context"
	"reflect"
	"runtime"

	"go.mongodb.org/mongo-driver/v2/mongo"
)

// WithoutSession returns ctx with no session, so that what is done with it joins no transaction of the caller's.
func WithoutSession(ctx context.Context) context.Context { return mongo.NewSessionContext(ctx, nil) }

var (
	withTransaction   = reflect.ValueOf((*mongo.Session).WithTransaction).Pointer()
	commitTransaction = reflect.ValueOf((*mongo.Session).CommitTransaction).Pointer()
)

// CalledByTransaction reports whether its caller is inside a session's WithTransaction or
// CommitTransaction that was called since the function whose code begins at outer.
// The driver tells nobody of a transaction that begins, so this reads the call stack.
func CalledByTransaction(outer uintptr) bool {
	var stack [64]uintptr
	for _, pc := range stack[:runtime.Callers(2, stack[:])] {
		switch runtime.FuncForPC(pc - 1).Entry() {
		case withTransaction, commitTransaction:
			return true
		case outer:
			return false
		}
	}
	return false
}
