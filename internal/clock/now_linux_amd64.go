package clock

import (
	"syscall"
	"time"
)

// Here Gettimeofday is one vDSO call, where time.Now makes two. On other
// platforms it is a true system call.

// Now returns the wall clock's time.
func Now() time.Time {
	var tv syscall.Timeval
	_ = syscall.Gettimeofday(&tv) // fails only on a bad address
	return time.Unix(tv.Unix())
}

// Unix returns Now().Unix().
func Unix() int64 {
	var tv syscall.Timeval
	_ = syscall.Gettimeofday(&tv)
	return tv.Sec
}
