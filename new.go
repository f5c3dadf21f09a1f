package objectid

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/objectid/objectid/internal/clock"
)

var defaultGenerator atomic.Pointer[Generator]

// builtIn is the default generator that this package made, whether or not it is
// still the default. Its lock also keeps calls of Reseed apart.
var builtIn struct {
	mu sync.Mutex
	g  *Generator
}

// Default returns the generator behind [New] and [Fill]. Unless [SetDefault]
// gave one, it is made on first use, with no options, and starts no goroutine.
// If OBJECTID_MACHINE_ID is invalid, it logs one warning with [slog] and takes
// a random identity.
func Default() *Generator {
	if g := defaultGenerator.Load(); g != nil {
		return g
	}
	return initDefault()
}

// initDefault makes the built-in generator the default, unless another has been
// set.
func initDefault() *Generator {
	builtIn.mu.Lock()
	g, err := newBuiltIn()
	if builtIn.g == nil || builtIn.g.seq.Load() != g.seq.Load() { // OBJECTID_MACHINE_ID may have changed
		builtIn.g = g
	}
	g = builtIn.g
	builtIn.mu.Unlock()

	// Publish before logging: the log handler may want an ID.
	if !defaultGenerator.CompareAndSwap(nil, g) {
		return Default()
	}
	if err != nil {
		slog.Warn("objectid: using a random identity", "error", err)
	}
	return g
}

// newBuiltIn always returns a generator. The error says why it had to take a random
// identity.
func newBuiltIn() (*Generator, error) {
	g, err := NewGenerator()
	if err != nil {
		g, _ = NewGenerator(WithRandomIdentity()) // cannot fail
	}
	return g, err
}

// SetDefault makes g the generator behind [New] and [Fill]. It does not close
// the previous one. Nil restores the built-in default.
func SetDefault(g *Generator) { defaultGenerator.Store(g) }

// New returns a new ID from the default generator.
func New() ID { return Default().New() }

// Fill fills dst with new IDs from the default generator.
func Fill(dst []ID) { Default().Fill(dst) }

// A seed is all that a process draws at random once, and again at each Reseed or leap.
type seed struct {
	machine  uint32
	process  uint16
	backfill atomic.Uint64    // NewAt's sequence
	precise  *preciseSequence // a leap passes it on to the next seed
	reseeded bool             // the process may be a clone, which its host and PID do not tell apart
}

// newSeed starts the sequences in the lower half of their range, so that they do
// not wrap.
func newSeed() *seed {
	s := &seed{machine: uint32(randomBelow(maxMachine + 1)), process: uint16(randomBelow(1 << 16))}
	s.backfill.Store(randomBelow(1 << 63))
	s.precise = new(preciseSequence)
	s.precise.redraw()
	return s
}

var processSeed atomic.Pointer[seed]

// currentSeed returns the process's seed, which is drawn on first use.
func currentSeed() *seed {
	if processSeed.Load() == nil {
		processSeed.CompareAndSwap(nil, newSeed())
	}
	return processSeed.Load()
}

// Reseed makes this process stop sharing IDs with any copy of itself. Call it from the
// after-restore hook of any platform that may resume one snapshot several times. A leap of
// the wall clock has much the same effect, but not every platform shows one.
//
// It also cures the default generator and [NewPrecise] after the clock has jumped
// ahead and been corrected.
//
// It draws the random machine and process fields anew, and the sequences of [NewAt]
// and NewPrecise. The built-in default generator takes a random identity, or just a
// random process field if OBJECTID_MACHINE_ID is a number. It is still the same
// *Generator, and its [Stats] run on. Generators made later without an identity
// option do the same. IDs from before and after are like those of two processes:
// unique by odds, and in no order.
//
// It does not renew the generators that the program has already made, so make them,
// and any lease or segment, after the restore. Reseed is safe for concurrent use.
func Reseed() {
	builtIn.mu.Lock()
	defer builtIn.mu.Unlock()
	s := newSeed()
	s.reseeded = true
	processSeed.Store(s)
	systemRegistry.leaps.drawAgain()
	if builtIn.g != nil {
		fresh, _ := newBuiltIn() // a bad variable was reported on first use
		builtIn.g.switchTo(fresh.seq.Load())
	}
}

// NewAt returns a new ID stamped t, for backfills. The other eight bytes are a
// randomly seeded sequence, so any number of IDs can share a second, and live
// generators are undisturbed. A time that does not fit is [ErrTimeRange].
//
// For the bound of a query, use a [Range] or [MinAt] instead.
func NewAt(t time.Time) (ID, error) {
	if err := checkTime(t); err != nil {
		return ID{}, err
	}
	return makeID(t.Unix(), seedAt(clock.Unix()).backfill.Add(1)), nil
}

// Derive returns the ID made of t's second and the first eight bytes of the SHA-256
// of key. An import that is run again thus makes the same IDs, in any language. The
// key should name the record's source and tenant, with each part quoted so that two
// lists of parts never give one key: fmt.Sprintf("%q %q %q", "crm", tenant, number).
//
// Whoever guesses the key and the second knows the ID, and its machine, process and
// counter mean nothing. An empty key is an error, and a time that does not fit is
// [ErrTimeRange].
func Derive(t time.Time, key string) (ID, error) {
	if key == "" {
		return ID{}, errors.New("objectid: the key to derive an ID from is empty")
	}
	if err := checkTime(t); err != nil {
		return ID{}, err
	}
	sum := sha256.Sum256([]byte(key))
	return makeID(t.Unix(), binary.BigEndian.Uint64(sum[:])), nil
}

// A preciseSequence makes NewPrecise's IDs.
// Invariant: milli never falls, and n rises unless milli does. mu guards both.
type preciseSequence struct {
	mu    sync.Mutex
	milli int64
	n     uint64
}

// NewPrecise returns a new ID made of the current second, two bytes of
// milliseconds and a randomly seeded 48-bit sequence, so that IDs from different
// hosts sort by millisecond. Within a process each is greater than the last:
// when the clock goes back, by however much, they keep the latest time used
// until it catches up, or until [Reseed].
func NewPrecise() ID {
	now := clock.Now()
	return seedAt(now.Unix()).precise.next(now)
}

// redraw starts n anew, in a millisecond that p has not used.
func (p *preciseSequence) redraw() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.milli, p.n = p.milli+1, randomBelow(1<<47)
}

func (p *preciseSequence) next(now time.Time) ID {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.milli = min(max(p.milli, now.UnixMilli()), maxSecond*1000+999)
	p.n++
	return makeID(p.milli/1000, uint64(p.milli%1000)<<48|p.n)
}

// PreciseTime returns the time of an ID from [NewPrecise], in UTC. For any other
// ID the milliseconds mean nothing; they are capped at 999.
func PreciseTime(id ID) time.Time {
	milli := min(binary.BigEndian.Uint16(id[4:]), 999)
	return id.Timestamp().Add(time.Duration(milli) * time.Millisecond)
}

// NewSecure returns a new ID made of the current second and eight bytes from
// crypto/rand. It hides the host and the rate of IDs, and is ordered by second
// only. It is not a secret: 64 bits are too few for a token.
func NewSecure() ID {
	id := makeID(clampSecond(clock.Unix()), 0)
	_, _ = rand.Read(id[4:]) // never fails
	return id
}
