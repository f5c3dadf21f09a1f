package mongodriver

import (
	"reflect"
	"runtime"

	"go.mongodb.org/mongo-driver/v2/mongo"
)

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
