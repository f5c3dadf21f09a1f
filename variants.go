package objectid

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"sync"
	"time"

	"github.com/objectid/objectid/internal/clock"
)

// NewAt returns a new ID stamped t, for backfills. The other eight bytes are a
// randomly seeded sequence, so any number of IDs can share a second, and live
// generators are undisturbed. A time that does not fit is [ErrTimeRange].
//
// For the bound of a query, use a [Range] or [MinAt] instead.
func NewAt(t time.Time) (ID, error) {
	if err := checkTime(t); err != nil {
		return ID{}, err
	}
	return makeID(t.Unix(), currentSeed().backfill.Add(1)), nil
}

// Derive returns the ID made of t's second and the first eight bytes of the SHA-256
// of key. An import that is run again thus makes the same IDs, in any language. The
// key should name the record's source and tenant, as in "crm/acme/order/1042".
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
// Invariant: milli never falls and n always rises. mu guards both.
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
func NewPrecise() ID { return currentSeed().precise.next(clock.Now()) }

func (p *preciseSequence) next(now time.Time) ID {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.milli = max(p.milli, min(now.UnixMilli(), maxSecond*1000+999))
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
