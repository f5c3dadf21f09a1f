package objectid

import (
	"errors"
	"fmt"
	"math"
	"os"
	"time"

	"github.com/objectid/objectid/internal/clock"
	"github.com/objectid/objectid/internal/option"
)

// An Option configures [NewGenerator]. If one is repeated, the last counts.
type Option func(*config) error

type config struct {
	machineBy string // the name of the option that chose the machine field
	machine   uint32
	unchosen  bool // the machine field is the host's or random
	random    bool // the process field is random, unless process is set
	lease     Lease
	process   *uint16

	maxDrift time.Duration
	shards   int
	cached   bool
	now      func() time.Time
	first    *uint32
	registry *registry
	seed     *seed
}

// WithMachineID sets the machine field, from 0 to 0xFFFFFF.
//
// It, [WithRandomIdentity] and [WithLease] exclude one another. With none of
// them, the field comes from the environment variable OBJECTID_MACHINE_ID
// (decimal, 0x hex, or "random" for WithRandomIdentity); else from a hash of the
// MAC addresses, host name, boot ID, PID namespace and the PID's high bits; and
// with no MAC address it is random.
func WithMachineID(id uint32) Option {
	return func(c *config) error {
		if id > maxMachine {
			return fmt.Errorf("objectid: WithMachineID(%#x): the machine ID is above %#x", id, maxMachine)
		}
		c.machine = id
		return c.chooseMachine("WithMachineID")
	}
}

// WithProcessID sets the process field. The default is the low 16 bits of the
// PID, or random for a PID below 300, which is what containers have.
func WithProcessID(id uint16) Option {
	return func(c *config) error {
		c.process = &id
		return nil
	}
}

// WithRandomIdentity fills the machine and process fields at random, once per
// process or [Reseed], as today's MongoDB drivers do. [WithProcessID] still sets the latter.
func WithRandomIdentity() Option {
	return func(c *config) error {
		c.machine, c.unchosen, c.random = c.seed.machine, true, true
		return c.chooseMachine("WithRandomIdentity")
	}
}

// WithLease takes the machine field from l's slot. A slot above 0xFFFFFF counts
// as no lease.
func WithLease(l Lease) Option {
	return func(c *config) error {
		if option.IsNil(l) {
			return errors.New("objectid: WithLease: the lease is nil")
		}
		c.lease = l
		return c.chooseMachine("WithLease")
	}
}

// WithMaxDrift sets how far the clock may fall behind the latest second used
// before the generator gives up order to follow it. The default is 5 seconds.
func WithMaxDrift(d time.Duration) Option {
	return func(c *config) error {
		if d < 0 {
			return fmt.Errorf("objectid: WithMaxDrift(%v): the drift is negative", d)
		}
		c.maxDrift = d
		return nil
	}
}

// WithShards spreads [Generator.New] over n counters, from 1 to 1024, so that
// goroutines do not contend. With more than one, IDs are ordered by second only.
func WithShards(n int) Option {
	return func(c *config) error {
		if n < 1 || n > maxShards {
			return fmt.Errorf("objectid: WithShards(%d): want 1 to %d shards", n, maxShards)
		}
		c.shards = n
		return nil
	}
}

// WithCachedClock reads the clock in a goroutine, which [Generator.Close] stops,
// instead of in each call. IDs stay unique and ordered, but when that goroutine
// is starved their timestamps can be seconds old, and a [Range] can miss them.
func WithCachedClock() Option {
	return func(c *config) error {
		c.cached = true
		return nil
	}
}

// WithClock replaces the system clock, for tests and simulations. Such a
// generator stands for a separate process: it shares nothing with any other, so
// two of them need different identities. Now is called from any goroutine, and
// must not call the generator.
func WithClock(now func() time.Time) Option {
	return func(c *config) error {
		if now == nil {
			return errors.New("objectid: WithClock: the clock is nil")
		}
		r := newRegistry(maxCounter + 1)
		c.registry = r
		c.now = func() time.Time {
			t := now()
			r.leaps.observe(t)
			return t
		}
		return nil
	}
}

// WithCounter sets the counter of the first ID, from 0 to 0xFFFFFF, which is otherwise
// random. It needs [WithClock]. With [WithMachineID] and [WithProcessID] too, a test gets
// the same IDs on every run, unless a fault makes the generator take a spare identity.
func WithCounter(first uint32) Option {
	return func(c *config) error {
		if first > maxCounter {
			return fmt.Errorf("objectid: WithCounter(%#x): the counter is above %#x", first, maxCounter)
		}
		c.first = &first
		return nil
	}
}

// chooseMachine records that the named option has set the machine field. It fails
// if another option already has.
func (c *config) chooseMachine(name string) error {
	if c.machineBy != "" && c.machineBy != name {
		return fmt.Errorf("objectid: %s and %s exclude one another", c.machineBy, name)
	}
	c.machineBy = name
	return nil
}

// newConfig applies opts, then the environment, then the defaults.
func newConfig(opts []Option) (*config, error) {
	c := &config{maxDrift: 5 * time.Second, shards: 1, registry: systemRegistry, seed: seedAt(clock.Unix())}
	if err := option.Apply("objectid", c, opts); err != nil {
		return nil, err
	}
	if c.first != nil {
		if c.now == nil {
			return nil, errors.New("objectid: WithCounter needs WithClock: on the system clock, a restart would repeat IDs")
		}
		c.registry.first = c.first
	}
	if c.machineBy != "" {
		return c, nil
	}
	opt, err := machineFromEnv(c.seed)
	if err != nil {
		return nil, err
	}
	c.random = c.seed.reseeded
	return c, opt(c)
}

// sourceKey returns where the generator's own identity is to come from.
func (c *config) sourceKey() sourceKey {
	process := processFromPID(os.Getpid(), c.seed)
	if c.process != nil {
		process = *c.process
	} else if c.random {
		process = c.seed.process
	}
	key := sourceKey{identity: newIdentity(c.machine, process), lease: c.lease}
	if c.unchosen {
		key.redrawn = newIdentity(maxMachine, 0)
	}
	if c.process == nil && c.lease == nil && (c.unchosen || process != uint16(os.Getpid())) {
		key.redrawn |= newIdentity(0, math.MaxUint16)
	}
	return key
}
