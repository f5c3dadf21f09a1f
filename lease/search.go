package lease

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"math/rand/v2"
	"slices"
)

const (
	// triesPerListing is how many slots are tried before the store is listed again.
	// A try reads one record, while a listing reads them all.
	triesPerListing = 128

	// The first try is among this many of the lowest free slots. Each try that fails
	// widens the choice eightfold, up to widestChoice.
	firstChoice  = 128
	widestChoice = 1 << 15
)

// takeAnySlot lists the store and tries the slots that were free. It returns
// ErrConflict if others took all that it tried.
func (h *holder) takeAnySlot(ctx context.Context, now reading) error {
	list, badRecords := h.store.List(ctx)
	var wrongPlace interface{ WrongPlace() } // see package record
	if badRecords != nil && (!errors.Is(badRecords, ErrBadRecord) || errors.As(badRecords, &wrongPlace)) {
		return fmt.Errorf("lease: listing slots: %w", badRecords)
	}
	records := make(map[uint32]Record, len(list))
	for _, r := range list {
		if r.Token == h.self.Token && r.Held(now.store) {
			return h.replace(ctx, r, now) // a write of ours that landed late
		}
		records[r.Slot] = r
	}
	tries := 0
	for old := range h.freeSlots(records, now) {
		var err error
		// The listing cannot be trusted once others are seen to be writing, and in it a
		// bad record looks like a slot that was never granted.
		if tries > 0 || badRecords != nil {
			old, err = h.read(ctx, old.Slot)
		}
		switch {
		case errors.Is(err, ErrBadRecord):
			badRecords = cmp.Or(badRecords, err)
			continue
		case err != nil:
			return err
		case old.Token == h.self.Token || !old.Held(now.store):
			if err := h.replace(ctx, old, now); !errors.Is(err, ErrConflict) {
				return err
			}
		}
		if tries++; tries == triesPerListing {
			break
		}
	}
	switch {
	case tries > 0:
		return fmt.Errorf("lease: looking for a slot: %w", ErrConflict)
	case badRecords != nil:
		return fmt.Errorf("%w: all %d are held or bad: %w", ErrNoSlots, h.slots, badRecords)
	}
	return fmt.Errorf("%w: all %d are held", ErrNoSlots, h.slots)
}

// freeSlots yields the record of each slot that is not held, in the order in which
// to try them. Each is drawn at random from the lowest that are left: at random, so
// that holders starting together seldom meet, and from the lowest, because records
// are never deleted. Slots whose old window has yet to end come last.
func (h *holder) freeSlots(records map[uint32]Record, now reading) iter.Seq[Record] {
	return func(yield func(Record) bool) {
		recordOf := func(slot uint32) Record {
			r := records[slot]
			r.Slot = slot
			return r
		}
		var ready, ending []uint32
		next := uint32(0)
		for choice := firstChoice; ; choice = min(8*choice, widestChoice) {
			for ; next < h.slots && len(ready) < choice; next++ {
				switch r := records[next]; {
				case r.Held(now.store):
				case r.End.After(now.local):
					ending = append(ending, next)
				default:
					ready = append(ready, next)
				}
			}
			if len(ready) == 0 {
				break
			}
			i, last := rand.IntN(len(ready)), len(ready)-1
			if !yield(recordOf(ready[i])) {
				return
			}
			ready[i], ready = ready[last], ready[:last]
		}
		rand.Shuffle(len(ending), func(i, j int) { ending[i], ending[j] = ending[j], ending[i] })
		slices.SortStableFunc(ending, func(a, b uint32) int { return records[a].End.Compare(records[b].End) })
		for _, slot := range ending {
			if !yield(recordOf(slot)) {
				return
			}
		}
	}
}
