//go:build !(linux && amd64)

package clock

import (
	"syscall"
	"time"
)

// Now returns the wall clock's time.
func Now() time.Time {
	now := time.Now()
	wall := now.Round(0)
	// A bubble's time has no monotonic reading for Round to strip.
	if now == wall { //nolint:staticcheck // Equal would not see the difference.
		var tv syscall.Timeval
		if syscall.Gettimeofday(&tv) == nil {
			return time.Unix(tv.Unix())
		}
	}
	return wall
}

// Unix returns Now().Unix().
func Unix() int64 { return Now().Unix() }
