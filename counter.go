package objectid

import (
	"encoding/binary"
	"math/bits"
	"sync"
	"sync/atomic"
	"unsafe"
)

// cacheLine is enough padding to keep two words from sharing a cache line, or
// a pair of lines that are fetched together.
const cacheLine = 128

// A run hands out the counter values of one identity in one second.
//
// Invariant: next only rises, and values from limit up are never handed out. So
// taking an ID needs only an atomic add. Raising next past limit, which is called
// sealing, ends the run even for a goroutine that loaded it long ago.
type run struct {
	second       int64
	base         uint64 // the ID's tail with a counter of 0
	start, limit uint64 // the first counter value, and the one after the last
	spare        bool   // its identity is a spare one

	sealOnce sync.Once
	end      uint64 // the first value not handed out; set by seal

	_    [cacheLine]byte
	next atomic.Uint64
}

// noRun matches no reading of the clock and has nothing to hand out.
var noRun = &run{second: -1}

// A block is consecutive IDs of one second.
type block struct {
	second int64
	tail   uint64 // of the first
	n      uint64
}

// put writes b's first IDs to dst. They differ only in their last four bytes.
func (b block) put(dst []ID) {
	first := makeID(b.second, b.tail)
	head, low := binary.NativeEndian.Uint64(first[:]), uint32(b.tail)
	for i := range dst {
		id := &dst[i]
		binary.NativeEndian.PutUint64(id[:], head)
		binary.BigEndian.PutUint32(id[8:], low+uint32(i))
	}
}

// take returns up to n IDs, or none if r is spent or sealed.
func (r *run) take(n uint64) block {
	first := r.next.Add(n) - n
	if first >= r.limit {
		return block{}
	}
	return block{r.second, r.base | first, min(n, r.limit-first)}
}

// seal ends r and returns the first value that it did not hand out.
func (r *run) seal() uint64 {
	r.sealOnce.Do(func() { r.end = min(r.next.Add(r.limit)-r.limit, r.limit) })
	return r.end
}

// taken returns how many values r has handed out.
func (r *run) taken() uint64 {
	if next := r.next.Load(); next < r.limit {
		return next - r.start
	}
	return r.seal() - r.start
}

// A counter opens the runs of one identity. Every sequence that uses the identity
// shares it, so a lease and WithMachineID cannot repeat each other on one slot.
//
// Invariant: only the last run may be unsealed, its second never falls, and within
// a second each run starts where the one before it ended. mu guards the fields
// below it.
type counter struct {
	identity identity
	limit    uint64 // 1<<24, but for tests

	mu    sync.Mutex
	last  *run
	first uint64 // the value with which last's second began
}

// newCounter returns a counter that starts at random in the lower half of its
// range, which keeps apart two processes that share an identity.
func newCounter(id identity, limit uint64) *counter {
	return &counter{identity: id, limit: limit, first: 1 + randomBelow(limit/2-1)}
}

// open seals the last run and returns a new one for second. If c has already been
// used in a later second, the new run is for that one.
func (c *counter) open(second int64, spare bool) *run {
	c.mu.Lock()
	defer c.mu.Unlock()
	start := c.first
	if c.last != nil {
		start = c.last.seal()
		if second > c.last.second {
			// Carry on from the last value. Drawing a new start each second would give two
			// processes with the same identity a new chance to collide each time. Staying in
			// the lower half leaves every second at least half of the range. If the last
			// second needed more than half, this one starts from 0 and gets all of it.
			half := c.limit / 2
			if start-c.first > half {
				start = 0
			}
			start %= half
			c.first = start
		}
		second = max(second, c.last.second)
	}
	if second == 0 && c.identity == 0 {
		start = max(start, 1) // 0 would be the zero ID
	}
	c.last = &run{second: second, base: c.identity.tail(0), start: start, limit: c.limit, spare: spare}
	c.last.next.Store(start)
	return c.last
}

const (
	maxShards  = 1024
	shardBlock = 256 // IDs that a shard takes at once
)

// A shard holds a block of a run's IDs, so that goroutines on different shards
// seldom write to the same memory. mu guards the fields.
type shard struct {
	mu     sync.Mutex
	from   *run
	rest   block
	unused uint64 // IDs ever taken from the sequence and not handed out
	_      [cacheLine]byte
}

// take returns the tail of one of r's IDs, unless r is spent or sealed.
func (s *shard) take(r *run) (tail uint64, ok bool) {
	s.mu.Lock()
	if s.from != r || s.rest.n == 0 {
		s.from, s.rest = r, r.take(shardBlock)
		s.unused += s.rest.n
	}
	tail, ok = s.rest.tail, s.rest.n > 0
	if ok {
		s.rest.tail++
		s.rest.n--
		s.unused--
	}
	s.mu.Unlock()
	return tail, ok
}

// pickShard returns a shard that the calling goroutine tends to keep for the
// second, though any would be correct. Goroutines have separate stacks, so the
// address of a local variable tells them apart. The second is mixed in so that two
// which share a shard by chance do not do so for long.
func pickShard(shards []*shard, second int64) *shard {
	const golden = 0x9E3779B97F4A7C15 // 2^64/φ: multiplying by it mixes into the high bits
	var local byte
	h := (uint64(uintptr(unsafe.Pointer(&local))) ^ uint64(second)) * golden
	i, _ := bits.Mul64((h^h>>32)*golden, uint64(len(shards)))
	return shards[i]
}

// firstShards returns n of s's shards. They belong to the sequence so that a
// generator made for one call wastes no block.
func (s *sequence) firstShards(n int) []*shard {
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.shards) < n {
		s.shards = append(s.shards, new(shard))
	}
	return s.shards[:n:n]
}

// generated returns how many IDs s has handed out.
func (s *sequence) generated() uint64 {
	// Hold every shard at once. If one took a block meanwhile, the count would be
	// too high, and the next could be lower.
	var unused uint64
	for _, sh := range s.shards {
		sh.mu.Lock()
		defer sh.mu.Unlock()
		unused += sh.unused
	}
	return s.stats.Generated + s.run.taken() - unused
}
