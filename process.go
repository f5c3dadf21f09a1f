package objectid

import "sync"

// Linux hands out PIDs below this only just after a boot or a container's
// start, so whole fleets share them.
const firstOrdinaryPID = 300

var randomProcess = sync.OnceValue(func() uint16 { return uint16(randomBelow(1 << 16)) })

// processFromPID returns the process field for pid.
func processFromPID(pid int) uint16 {
	if pid < firstOrdinaryPID {
		return randomProcess()
	}
	return uint16(pid)
}
