package snowflake

import (
	"fmt"
	"math"
	"math/bits"
	"time"
)

// A Layout says how an ID's bits are shared, from the highest: the ticks of Unit
// since Epoch, the worker, and a sequence within the tick.
//
// The bits number at most 63 together, and the last two fields at most 32 each.
// [NewGenerator] refuses any other layout; under one, Decompose returns the zero
// Parts and Between is empty.
type Layout struct {
	Epoch                              time.Time
	Unit                               time.Duration
	TimeBits, WorkerBits, SequenceBits int
}

// Standard returns the layout for new systems: milliseconds from 2024 to 2093,
// 1,024 workers, and 4,096 IDs a millisecond for each.
func Standard() Layout {
	return Layout{time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC), time.Millisecond, 41, 10, 12}
}

// Twitter returns the [Standard] layout with Twitter's epoch, in November 2010.
func Twitter() Layout {
	l := Standard()
	l.Epoch = time.UnixMilli(1288834974657).UTC()
	return l
}

// Parts are the fields of an ID.
type Parts struct {
	Time             time.Time // the start of its tick, in UTC
	Worker, Sequence uint32
}

// Decompose returns the fields of id, or the zero Parts if id is negative or has
// more bits than l.
func (l Layout) Decompose(id ID) Parts {
	if l.check() != nil || id < 0 || int64(id)>>l.tickShift() > l.lastTick() {
		return Parts{}
	}
	return Parts{
		Time:     l.startOf(int64(id) >> l.tickShift()),
		Worker:   uint32(int64(id) >> l.SequenceBits & ones(l.WorkerBits)),
		Sequence: uint32(int64(id) & ones(l.SequenceBits)),
	}
}

// Between returns the least and greatest ID that could be made at or after from
// and before to. It rounds outward to whole ticks, and cuts off what l cannot
// hold. If there is no such ID, first is greater than last.
func (l Layout) Between(from, to time.Time) (first, last ID) {
	if l.check() != nil || !from.Round(0).Before(to) {
		return math.MaxInt64, 0
	}
	lo, hi := max(l.tickAt(from), 0), min(l.tickAt(to.Add(-time.Nanosecond)), l.lastTick())
	if lo > hi {
		return math.MaxInt64, 0
	}
	return l.compose(lo, 0, 0), l.compose(hi, ones(l.WorkerBits), ones(l.SequenceBits))
}

func (l Layout) check() error {
	switch t, w, s := l.TimeBits, l.WorkerBits, l.SequenceBits; {
	case l.Unit <= 0:
		return fmt.Errorf("snowflake: the layout's unit is %v, want one above zero", l.Unit)
	case t < 1 || t > 63 || w < 0 || w > 32 || s < 0 || s > 32 || t+w+s > 63:
		return fmt.Errorf("snowflake: the layout's %d+%d+%d bits do not fit: want 1 or more for time, 0 to 32 each for worker and sequence, and at most 63 in all", t, w, s)
	}
	return nil
}

// ones returns the greatest number that n bits hold.
func ones(n int) int64 { return int64(uint64(1)<<n - 1) }

func (l Layout) tickShift() int { return l.WorkerBits + l.SequenceBits }

// lastTick returns the greatest tick that l can hold. It is never MaxInt64, since
// tickAt returns that for any time that is too far off.
func (l Layout) lastTick() int64 { return min(ones(l.TimeBits), math.MaxInt64-1) }

func (l Layout) compose(tick, worker, sequence int64) ID {
	return ID(tick<<l.tickShift() | worker<<l.SequenceBits | sequence)
}

// Ticks are converted in 128 bits, since a Duration ends at 292 years and a
// layout need not.

// tickAt returns t's tick, or -1 before the epoch.
func (l Layout) tickAt(t time.Time) int64 {
	seconds, nanos := t.Unix(), t.Nanosecond()-l.Epoch.Nanosecond()
	if seconds < l.Epoch.Unix() || seconds == l.Epoch.Unix() && nanos < 0 {
		return -1
	}
	if nanos < 0 {
		seconds, nanos = seconds-1, nanos+1e9
	}
	hi, lo := bits.Mul64(uint64(seconds-l.Epoch.Unix()), 1e9)
	lo, carry := bits.Add64(lo, uint64(nanos), 0)
	hi += carry
	if hi >= uint64(l.Unit) {
		return math.MaxInt64
	}
	tick, _ := bits.Div64(hi, lo, uint64(l.Unit))
	return int64(min(tick, math.MaxInt64))
}

// startOf returns when tick begins, or a time far off if no Time can hold that.
func (l Layout) startOf(tick int64) time.Time {
	const far = 1 << 60
	seconds, nanos := uint64(far), uint64(0)
	if hi, lo := bits.Mul64(uint64(tick), uint64(l.Unit)); hi < 1e9 {
		seconds, nanos = bits.Div64(hi, lo, 1e9)
	}
	return time.Unix(l.Epoch.Unix()+int64(min(seconds, far)), int64(l.Epoch.Nanosecond())+int64(nanos)).UTC()
}
