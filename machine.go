package objectid

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/objectid/objectid/internal/invalid"
)

const machineEnv = "OBJECTID_MACHINE_ID"

var hostMachine = sync.OnceValue(func() uint32 { return withHighPID(readHost().machine(), os.Getpid()) })

// machineFromEnv returns the option that the environment stands for.
func machineFromEnv(s *seed) (Option, error) {
	value := os.Getenv(machineEnv)
	text := strings.ToLower(strings.TrimSpace(value))
	switch {
	case text == "" && !s.reseeded:
		return withHostMachine, nil
	case text == "" || text == "random":
		return WithRandomIdentity(), nil
	}
	// ParseUint could detect the base, but would then read a padded "010" as octal.
	base := 10
	if digits, ok := strings.CutPrefix(text, "0x"); ok {
		text, base = digits, 16
	}
	n, err := strconv.ParseUint(text, base, 24)
	if err != nil {
		return nil, fmt.Errorf(`objectid: %s is %s, want 0 to 16777215, 0x0 to 0xFFFFFF, or "random"`,
			machineEnv, invalid.Quote(value))
	}
	return WithMachineID(uint32(n)), nil
}

// withHostMachine is the option that stands for no choice at all.
func withHostMachine(c *config) error {
	c.machine, c.unchosen = hostMachine(), true
	return nil
}

// A host holds what tells one machine from another. MAC addresses are not enough,
// since cloned machines and containers can share them. A field that cannot be read
// is left empty.
type host struct {
	interfaces                 []net.Interface
	name, bootID, pidNamespace string
}

func readHost() host {
	var h host
	h.interfaces, _ = net.Interfaces()
	h.name, _ = os.Hostname()
	bootID, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	h.bootID = string(bootID)
	h.pidNamespace, _ = os.Readlink("/proc/self/ns/pid")
	return h
}

// machine returns a hash of h, or a random number if h has no MAC address.
func (h host) machine() uint32 {
	var macs []string
	for _, ifc := range h.interfaces {
		blank := !slices.ContainsFunc(ifc.HardwareAddr, func(b byte) bool { return b != 0 })
		if !blank && ifc.Flags&net.FlagLoopback == 0 {
			macs = append(macs, ifc.HardwareAddr.String())
		}
	}
	if len(macs) == 0 {
		return currentSeed().machine
	}
	slices.Sort(macs)
	sum := sha256.Sum256([]byte(strings.Join(append(macs, h.name, h.bootID, h.pidNamespace), "\x00")))
	return binary.BigEndian.Uint32(sum[:]) >> 8
}

// An identity is an ID's machine and process fields as one 40-bit number. A
// generator's own identity comes from its options or its lease. A spare identity
// is one that it draws at random when it cannot safely use its own.
type identity uint64

const maxIdentity identity = 1<<40 - 1

func newIdentity(machine uint32, process uint16) identity {
	return identity(machine)<<16 | identity(process)
}

// tail returns the last eight bytes of i's ID with the given counter.
func (i identity) tail(counter uint32) uint64 { return uint64(i)<<24 | uint64(counter) }

// drawIdentity returns a random identity that is at least floor. If floor is above
// the highest identity, it returns any.
func drawIdentity(floor identity) identity {
	if floor > maxIdentity {
		floor = 0
	}
	return floor + identity(randomBelow(uint64(maxIdentity-floor)+1))
}

// randomBelow returns a number below n from crypto/rand. Callers pass a power
// of two or at most 1<<40, so the remainder is biased by at most 1 in 1<<24.
func randomBelow(n uint64) uint64 {
	var b [8]byte
	_, _ = rand.Read(b[:]) // never fails
	return binary.BigEndian.Uint64(b[:]) % n
}
