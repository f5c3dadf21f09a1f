package objectid

// Linux hands out PIDs below this only just after a boot or the start of a
// container. Every copy of a service is then likely to have the same one, so it
// cannot tell them apart.
const firstOrdinaryPID = 300

// processFromPID returns the process field for pid.
func processFromPID(pid int, s *seed) uint16 {
	if pid < firstOrdinaryPID {
		return s.process
	}
	return uint16(pid)
}

// withHighPID mixes into a host's machine field the bits of pid that the process field has
// no room for. So no two PIDs on the host give one identity.
func withHighPID(machine uint32, pid int) uint32 { return machine ^ uint32(pid>>16) }
