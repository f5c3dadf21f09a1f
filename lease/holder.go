package lease

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	mathrand "math/rand/v2"
	"os"
	"slices"
	"time"
)

// A holder is one lease's side of the protocol with the store. It is used by one
// goroutine at a time.
//
// Invariant: every write is a compare-and-swap on a record that was read or
// written before. It stays within this holder's own window and extends it, or
// starts at or after the old End. Only release lowers End. So a record that bears
// this holder's token is this holder's window, however the write came to land.
type holder struct {
	config
	store Store
	self  Record // the fields that name this holder

	granted Record // the latest record confirmed to be ours
	// If unsure, the record of slot target may be ours, and is read before all else.
	target uint32
	unsure bool
	lost   bool   // granted has been overwritten, or there is none
	rival  Record // the record behind the last ErrTaken
	skew   time.Duration
}

func newHolder(store Store, c config) *holder {
	host, _ := os.Hostname() // only for people to read
	return &holder{config: c, store: timedStore{store, c.callTimeout()}, self: Record{Token: rand.Text(), Host: host, PID: os.Getpid()}, lost: true}
}

// A reading is one moment on both clocks.
type reading struct{ local, store time.Time }

// hold extends this holder's window, or gets it a new one.
func (h *holder) hold(ctx context.Context) error {
	for round := 0; ; round++ {
		now, err := h.readClocks(ctx)
		if err != nil {
			return err
		}
		candidates, err := h.candidates(ctx, now, round)
		if err != nil {
			return err
		}
		for _, old := range candidates {
			if err = h.write(ctx, old, h.nextRecord(old, now)); !errors.Is(err, ErrConflict) {
				return err
			}
		}
		// Each conflict is another's success, unless the reads are stale.
		if round == maxRounds {
			return err
		}
	}
}

const (
	maxRounds     = 16
	triesPerRound = 8
)

// readClocks fails if the clocks are too far apart.
func (h *holder) readClocks(ctx context.Context) (reading, error) {
	before := h.now().Round(0)
	store, err := h.store.Now(ctx)
	if err != nil {
		return reading{}, fmt.Errorf("lease: reading the store's clock: %w", err)
	}
	// The store read its clock at some moment of the round trip. Count only the skew
	// that no such moment explains, so that a slow call is not taken for a bad clock.
	after := h.now().Round(0)
	h.skew = (max(before.Sub(store), 0) + min(after.Sub(store), 0)).Truncate(time.Millisecond)
	if h.skew.Abs() > h.maxSkew {
		return reading{}, fmt.Errorf("%w: this host is %v from the store, and the limit is %v", ErrClockSkew, h.skew, h.maxSkew)
	}
	// Not after, which a jump of the clock during the call would have let through.
	return reading{store.Add(h.skew), store}, nil
}

// candidates returns the records to try to replace, best first.
func (h *holder) candidates(ctx context.Context, now reading, round int) ([]Record, error) {
	if h.unsure {
		r, err := h.read(ctx, h.target)
		if err != nil {
			return nil, err
		}
		if r.Token == h.self.Token {
			return []Record{r}, nil
		}
		h.unsure, h.lost = false, true
	}
	switch {
	case !h.lost:
		return []Record{h.granted}, nil
	case h.claim == nil:
		return h.freeSlots(ctx, now, round)
	}
	r, err := h.read(ctx, *h.claim)
	if err != nil {
		return nil, err
	}
	if r.Token != h.self.Token && r.Held(now.store) {
		h.rival = r
		return nil, takenError(r)
	}
	return []Record{r}, nil
}

// freeSlots picks at random among the lowest free slots. Random, so that holders
// starting together seldom meet; lowest, because records are never deleted. The
// choice widens with each round that is lost.
func (h *holder) freeSlots(ctx context.Context, now reading, round int) ([]Record, error) {
	list, err := h.store.List(ctx)
	if err != nil {
		return nil, fmt.Errorf("lease: listing slots: %w", err)
	}
	records := make(map[uint32]Record, len(list))
	for _, r := range list {
		if r.Token == h.self.Token && r.Held(now.store) {
			return []Record{r}, nil // a write that landed late
		}
		records[r.Slot] = r
	}
	var free []Record
	for slot := uint32(0); slot < h.slots && len(free) < 128<<min(round, 8); slot++ {
		r := records[slot]
		if r.Slot = slot; !r.Held(now.store) {
			free = append(free, r)
		}
	}
	if len(free) == 0 {
		return nil, fmt.Errorf("%w: all %d are held", ErrNoSlots, h.slots)
	}
	mathrand.Shuffle(len(free), func(i, j int) { free[i], free[j] = free[j], free[i] })
	// Put last those whose old window has yet to end.
	slices.SortStableFunc(free, func(a, b Record) int { return later(a.End, now.local).Compare(later(b.End, now.local)) })
	return free[:min(len(free), triesPerRound)], nil
}

// nextRecord returns the grant that follows old.
func (h *holder) nextRecord(old Record, now reading) Record {
	next := h.self
	next.Slot, next.Revision, next.Skew = old.Slot, old.Revision+1, h.skew
	// A new window also follows our own last one, so that no second has two answers.
	switch {
	case old.Token != h.self.Token:
		next.Start = later(later(old.End, h.granted.End), now.local.Truncate(time.Second))
	case h.lost: // a grant whose reply never came
		next.Start = later(old.Start, h.granted.End)
	default:
		next.Start = old.Start
	}
	end := later(now.local, next.Start).Add(h.ttl)
	next.End = later(old.End, end.Add(time.Second-1).Truncate(time.Second))
	return next
}

func (h *holder) read(ctx context.Context, slot uint32) (Record, error) {
	r, err := h.store.Get(ctx, slot)
	if err != nil {
		return Record{}, fmt.Errorf("lease: reading slot %d: %w", slot, err)
	}
	return r, nil
}

func (h *holder) write(ctx context.Context, old, next Record) error {
	if err := h.store.CompareAndSwap(ctx, old, next); err != nil {
		// Even a conflict may be with an earlier write of ours whose reply was lost.
		h.target, h.unsure = old.Slot, true
		return fmt.Errorf("lease: writing slot %d: %w", old.Slot, err)
	}
	h.granted, h.unsure, h.lost = next, false, false
	return nil
}

// release gives up the slot, ending its window no earlier than answered.
func (h *holder) release(answered time.Time) (err error) {
	ctx, cancel := context.WithTimeout(context.Background(), h.callTimeout())
	defer cancel()
	slot := h.granted.Slot
	if h.unsure {
		slot = h.target
	}
	// A renewal that Close cut short may land in between.
	for range 3 {
		var old Record
		if old, err = h.store.Get(ctx, slot); err != nil || old.Token != h.self.Token {
			break
		}
		next := old
		next.Revision, next.Released = old.Revision+1, true
		if end := later(later(old.Start, answered), h.now().Truncate(time.Second)); end.Before(old.End) {
			next.End = end
		}
		if err = h.store.CompareAndSwap(ctx, old, next); !errors.Is(err, ErrConflict) {
			break
		}
	}
	if err != nil {
		return fmt.Errorf("lease: releasing slot %d: %w", slot, err)
	}
	return nil
}
