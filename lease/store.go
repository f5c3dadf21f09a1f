package lease

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// Errors of a [Store], matched with [errors.Is].
var (
	// ErrConflict reports a write that was not made because the record changed.
	ErrConflict = errors.New("lease: record changed")

	// ErrBadRecord reports a record that is corrupt or of a newer format version.
	// It is never overwritten, and a search for a free slot passes over it.
	ErrBadRecord = errors.New("lease: bad record")
)

// A Store keeps one [Record] per slot, for good. Its methods are called from any
// goroutine, and return when their context ends. What they read may be out of
// date, but must never be a write that can still be undone.
//
// An error for a refused login or a missing right should match [io/fs.ErrPermission],
// one for a name that the store cannot have [io/fs.ErrInvalid], and one for a server that
// lacks a feature [errors.ErrUnsupported], so that [Acquire] does not retry it.
type Store interface {
	// Now returns the time by the store's clock.
	Now(ctx context.Context) (time.Time, error)

	// Get returns slot's record. For a slot never granted, only Slot is set.
	Get(ctx context.Context, slot uint32) (Record, error)

	// List returns the records in order of slot. With an error that matches
	// ErrBadRecord, it also returns those that it could read.
	List(ctx context.Context) ([]Record, error)

	// CompareAndSwap durably replaces old with next, whose Slot is the same and
	// whose Revision is one more. If the record is no longer old, it writes nothing
	// and returns ErrConflict. An equal Revision is not enough, since that starts again
	// if a record is deleted. After any other error the outcome is unknown.
	CompareAndSwap(ctx context.Context, old, next Record) error
}

// A Record is the latest grant of a slot.
type Record struct {
	Slot     uint32
	Revision int64 // how many times the record has been written

	// The window is whole seconds by the holder's clock, End excluded. End is also
	// the slot's high-water mark: no later window starts before it.
	Start, End time.Time
	Released   bool // the holder has closed its lease

	Token string // random, and the same for the life of one Lease
	Host  string
	PID   int
	Skew  time.Duration // the holder's clock minus the store's, in whole milliseconds
}

// Held reports whether r's holder still has the slot when the store's clock
// shows now.
func (r Record) Held(now time.Time) bool {
	return r.Revision > 0 && !r.Released && now.Add(r.Skew).Before(r.End)
}

// takenError names r's holder.
func takenError(r Record) error {
	return fmt.Errorf("%w: slot %d is held by host %q, PID %d, until %s",
		ErrTaken, r.Slot, r.Host, r.PID, r.End.UTC().Format(time.RFC3339))
}
