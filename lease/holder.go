package lease

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"time"
)

// A holder is one lease's side of the protocol with the store. It is used by one
// goroutine at a time.
//
// Invariant: every write is a compare-and-swap on a record that was read or
// written before. A write either extends this holder's own window, or starts a new
// one at or after the old record's End. Only release lowers End. So a record with
// this holder's token always describes a window that is this holder's, even if the
// write that made it seemed to fail.
type holder struct {
	config
	store Store
	self  Record // the fields that name this holder

	granted Record // the latest record confirmed to be ours
	lost    bool   // granted has been overwritten, or there is none

	// After a write that failed, the record that it was to replace may have become ours
	// all the same. That slot is read before all else.
	unsure   bool
	replaced Record

	rival Record // the record behind the last ErrTaken
	skew  time.Duration
}

func newHolder(store Store, c config) *holder {
	host, _ := os.Hostname() // only for people to read
	return &holder{config: c, store: timedStore{store, c.callTimeout()}, self: Record{Token: rand.Text(), Host: host, PID: os.Getpid()}, lost: true}
}

// A reading is one moment on both clocks.
type reading struct {
	local, store time.Time
	taken        time.Time // for its monotonic part, which a jump of the clock leaves alone
}

// maxRounds is how often in a row a holder may lose a race before it pauses. Each
// loss is another holder's success, unless the reads are stale.
const maxRounds = 16

// hold extends this holder's window, or gets it a new one.
func (h *holder) hold(ctx context.Context) (err error) {
	for range maxRounds {
		if err = h.tryToHold(ctx); !errors.Is(err, ErrConflict) {
			break
		}
	}
	return err
}

// tryToHold makes one attempt for hold. It returns ErrConflict if it lost a race.
func (h *holder) tryToHold(ctx context.Context) error {
	now, err := h.readClocks(ctx)
	if err != nil {
		return err
	}
	if h.unsure {
		r, err := h.read(ctx, h.replaced.Slot)
		if err != nil && !errors.Is(err, ErrBadRecord) {
			return err
		}
		if r.Token == h.self.Token {
			return h.replace(ctx, r, now)
		}
		h.unsure, h.lost = false, true
	}
	switch {
	case !h.lost:
		return h.replace(ctx, h.granted, now)
	case h.claim == nil:
		return h.takeAnySlot(ctx, now)
	}
	r, err := h.read(ctx, *h.claim)
	if err != nil {
		return err
	}
	if r.Token != h.self.Token && r.Held(now.store) {
		h.rival = r
		return takenError(r)
	}
	return h.replace(ctx, r, now)
}

// readClocks reads this host's clock and the store's. It fails if they are too far
// apart.
func (h *holder) readClocks(ctx context.Context) (reading, error) {
	before := h.now().Round(0)
	// This is an attempt's first call, so it is the one that hangs on a frozen server.
	// It must leave enough of the window to try the server that takes over.
	timed := h.store
	if left := h.granted.End.Sub(before); left > 0 {
		timed = timedStore{h.store, left / 3}
	}
	store, err := timed.Now(ctx)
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
	// The local time is worked out from the store's. The reading in after could have
	// jumped during the call, and the check above would not have seen it.
	return reading{store.Add(h.skew), store, time.Now()}, nil
}

// nextRecord returns the grant that follows old.
func (h *holder) nextRecord(old Record, now reading) Record {
	next := h.self
	next.Slot, next.Revision, next.Skew = old.Slot, old.Revision+1, h.skew
	// A new window must also start after this holder's last one, in whichever slot, or
	// Slot could give two answers for one second.
	switch {
	case old.Token != h.self.Token:
		next.Start = later(later(old.End, h.granted.End), now.local.Truncate(time.Second))
	case h.lost: // a grant whose reply never came
		next.Start = later(old.Start, h.granted.End)
	default:
		next.Start = old.Start
	}
	end := later(now.local.Add(time.Since(now.taken)), next.Start).Add(h.ttl)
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

// replace writes the grant that follows old.
func (h *holder) replace(ctx context.Context, old Record, now reading) error {
	next := h.nextRecord(old, now)
	if err := h.store.CompareAndSwap(ctx, old, next); err != nil {
		// Even a conflict may be with an earlier write of ours whose reply was lost.
		h.replaced, h.unsure = old, true
		return fmt.Errorf("lease: writing slot %d: %w", old.Slot, err)
	}
	h.granted, h.unsure, h.lost = next, false, false
	return nil
}

// release gives up the slot, ending its window no earlier than answered.
func (h *holder) release(answered time.Time) error {
	slot := h.granted.Slot
	if h.unsure {
		slot = h.replaced.Slot
	}
	// A client may send each call to another server, of which one may be frozen. So first
	// come many short calls, and then patient ones, for a store that is only slow.
	err := h.tryToRelease(slot, answered, h.callTimeout()/10)
	if err != nil {
		err = h.tryToRelease(slot, answered, h.callTimeout())
	}
	if err != nil {
		return fmt.Errorf("lease: releasing slot %d: %w", slot, err)
	}
	return nil
}

// tryToRelease repeats the release while its calls time out or conflict, for callTimeout in
// all. Each call to the store is limited to patience.
func (h *holder) tryToRelease(slot uint32, answered time.Time, patience time.Duration) error {
	ctx, cancel := context.WithTimeout(context.Background(), h.callTimeout())
	defer cancel()
	store := timedStore{h.store, patience}
	for conflicts := 0; ; {
		started := time.Now()
		old, err := store.Get(ctx, slot)
		if next, needed := h.releasedRecord(old, answered); err == nil && needed {
			err = store.CompareAndSwap(ctx, old, next)
		}
		if errors.Is(err, ErrConflict) && conflicts < 2 {
			conflicts++ // a write that was cut short may land in between
		} else if err == nil || ctx.Err() != nil || time.Since(started) < patience/2 {
			return err // a time-out is known by how long it took, since each store has its own errors for one
		}
	}
}

// releasedRecord returns what to write over old, and false if old is another's.
func (h *holder) releasedRecord(old Record, answered time.Time) (next Record, needed bool) {
	switch {
	case old.Token == h.self.Token:
		next = old
		if end := later(later(old.Start, answered), h.now().Truncate(time.Second)); end.Before(old.End) {
			next.End = end
		}
	case h.unsure && old.Revision == h.replaced.Revision && old.Token == h.replaced.Token:
		// Our write may still be on its way, and would strand the slot. An empty window in
		// its place makes it fail.
		next = h.self
		next.Slot, next.Start = old.Slot, later(old.End, time.Unix(0, 0))
		next.End = next.Start
	default:
		return Record{}, false
	}
	next.Revision, next.Released = old.Revision+1, true
	return next, true
}
