// Package lease gives each process of a fleet a machine ID that no other has, so
// that duplicate IDs are impossible rather than unlikely.
//
// A grant is a slot and a window of whole seconds, written to a [Store] by
// compare-and-swap before it is used. Windows of one slot never overlap, and a
// holder stamps IDs only inside its own. So safety rests on the compare-and-swap
// alone: not on clocks, on connections, or on noticing an expiry in time.
// A paused or cut-off holder just runs out of window. A write whose outcome is
// unknown grants nothing until the holder reads it back and finds its own token,
// and [Lease.Close] never gives up a second that was used.
//
// Deleting a record, as a TTL index would, or restoring the store from a backup
// voids that safety.
package lease

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/objectid/objectid/internal/clock"
	"github.com/objectid/objectid/internal/trait"
)

// Errors of [Acquire] and [Lease.Err], matched with [errors.Is].
var (
	// ErrNoSlots reports that every slot is held.
	ErrNoSlots = errors.New("lease: no free slot")

	// ErrTaken reports that another process holds the slot claimed with [WithSlot].
	ErrTaken = errors.New("lease: slot taken")

	// ErrClockSkew reports that this host's clock is too far from the store's.
	ErrClockSkew = errors.New("lease: clock skew")
)

const (
	// defaultPatience is how long the store may keep failing before Acquire gives up,
	// if its context has no deadline.
	defaultPatience = time.Minute

	// releaseWait is how long a failed Acquire waits for its slot to be released.
	releaseWait = time.Second

	// A claimed slot that is held is read every watchEvery. A write to it counts as a
	// sign of life only after settleTime.
	watchEvery = 200 * time.Millisecond
	settleTime = time.Second
)

// A Lease holds a slot, renewing it in the background until [Lease.Close].
// It implements objectid.Lease, and is safe for concurrent use.
type Lease struct {
	// Invariant: Slot answers only inside a window that the store has confirmed,
	// and never at or after the end to which Close shortens it. The holder belongs
	// to Acquire, then to the renewing goroutine, then to Close.
	holder *holder
	close  func() error

	generators //nolint:unused // The root package keeps its state for this lease here, through trait.StateOf.

	mu       sync.Mutex // guards the rest
	windows  []window   // one for each time that it took a slot, in order; they do not overlap
	answered time.Time  // the end of the latest second for which Slot said ok
	closed   bool
	err      error
	skew     time.Duration
}

// A window is a slot and the Unix seconds for which it was granted, end excluded.
type window struct {
	slot       uint32
	start, end int64
}

type generators = trait.State //nolint:unused // See the field.

// Acquire takes a slot in store and returns once its window has begun. The context
// bounds only that wait. If it ends while a claimed slot is still held, the error
// matches [ErrTaken] as well as the context's.
//
// While the store fails, as during an election, Acquire keeps trying until the
// context's deadline, or for a minute if it has none. A refused login fails at once.
// A bad record costs only its own slot; if no slot is left, the error matches both
// [ErrNoSlots] and [ErrBadRecord].
//
// A holder that later loses its slot takes another by itself, unless it claimed one.
func Acquire(ctx context.Context, store Store, opts ...Option) (*Lease, error) {
	c, err := newConfig(opts)
	if err != nil {
		return nil, err
	}
	if store == nil {
		return nil, errors.New("lease: the store is nil")
	}
	l := &Lease{holder: newHolder(store, c)}
	if err := l.acquire(ctx); err != nil {
		if l.holder.unsure {
			abandon(func() error { return l.holder.release(time.Time{}) })
		}
		return nil, err
	}

	// Renew from now on: the wait for the window to begin may outlast the TTL.
	renewing, stop := context.WithCancel(context.Background())
	var wg sync.WaitGroup
	wg.Go(func() { l.keepRenewing(renewing) })
	l.close = sync.OnceValue(func() error {
		stop()
		answered := l.stopAnswering()
		wg.Wait()
		return l.holder.release(answered)
	})
	for {
		wait := clock.Behind(c.now(), time.Unix(l.latest().start, 0))
		if wait == 0 {
			return l, nil
		}
		if err := clock.Wait(ctx, wait); err != nil {
			abandon(l.Close)
			return nil, fmt.Errorf("lease: waiting for the window to begin: %w", err)
		}
	}
}

// abandon runs release for a caller that has run out of time. It waits a little, so
// that a retry finds the slot free. Should the release fail, the slot expires.
func abandon(release func() error) {
	released, done := context.WithCancel(context.Background())
	go func() {
		defer done()
		_ = release()
	}()
	_ = clock.Sleep(released, releaseWait)
}

// acquire gets the first grant. It waits out a dead holder of a claimed slot, and a store that fails.
func (l *Lease) acquire(ctx context.Context) error {
	_, hasDeadline := ctx.Deadline()
	var rival rivalWatch
	for failures, healthy := 0, time.Now(); ; {
		err := l.renew(ctx)
		wait := watchEvery
		switch {
		case err == nil || isFinal(err):
			return err
		case errors.Is(err, ErrTaken):
			if rival.isAlive(err, l.holder.rival.Revision) {
				return err
			}
			failures, healthy = 0, time.Now()
		case ctx.Err() == nil:
			if failures++; !hasDeadline && time.Since(healthy) >= defaultPatience {
				return err
			}
			wait = clock.Backoff(failures, time.Second)
		}
		if ended := clock.Sleep(ctx, wait); ended != nil {
			return withEnd(cmp.Or(rival.taken, err), ended)
		}
	}
}

// isFinal reports whether trying again would not mend err.
func isFinal(err error) bool {
	final := []error{ErrNoSlots, ErrClockSkew, ErrBadRecord, fs.ErrPermission, fs.ErrInvalid, errors.ErrUnsupported}
	return slices.ContainsFunc(final, func(target error) bool { return errors.Is(err, target) })
}

// withEnd returns an error that matches both err and ended, which is the context's.
func withEnd(err, ended error) error {
	if errors.Is(err, ended) {
		return err
	}
	return fmt.Errorf("%w: %w", err, ended)
}

// A rivalWatch tells whether the holder of a claimed slot lives.
type rivalWatch struct {
	taken   error     // names that holder
	since   time.Time // when it was first seen
	settled int64     // its revision once any last write has had time to show
}

// isAlive is called each time the slot is found taken. A write while we watch shows that
// the holder lives, but not at first: one that has just died may have left a write on its way.
func (w *rivalWatch) isAlive(taken error, revision int64) bool {
	if w.taken == nil {
		w.since = time.Now()
	}
	w.taken = taken
	if w.settled != 0 && revision > w.settled {
		return true
	}
	if time.Since(w.since) >= settleTime {
		w.settled = revision
	}
	return false
}

func (l *Lease) keepRenewing(ctx context.Context) {
	ttl, every := l.holder.ttl, l.holder.renewEvery()
	pause := func() time.Duration { return every - rand.N(every/8) } // so that holders drift apart
	for failures, wait := 0, pause(); clock.Sleep(ctx, wait) == nil; {
		if l.renew(ctx) == nil {
			failures, wait = 0, pause()
			continue
		}
		limit := ttl / 3
		if l.holder.now().Unix() < l.latest().end {
			limit = ttl / 60 // the store may be back for only the last of the window
		}
		failures++
		wait = clock.Backoff(failures, min(limit, 5*time.Second))
	}
}

// renew makes one attempt to hold a slot for another TTL, and publishes the outcome.
func (l *Lease) renew(ctx context.Context) error {
	err := l.holder.hold(ctx)

	l.mu.Lock()
	defer l.mu.Unlock()
	l.skew = l.holder.skew
	if err == nil || ctx.Err() == nil {
		l.err = err
	}
	if err == nil {
		r := l.holder.granted
		granted := window{r.Slot, r.Start.Unix(), r.End.Unix()}
		if n := len(l.windows); n > 0 && l.windows[n-1].slot == granted.slot && l.windows[n-1].start == granted.start {
			l.windows = l.windows[:n-1] // it was extended
		}
		l.windows = append(l.windows, granted)
	}
	return err
}

// latest returns the last window granted. There must be one.
func (l *Lease) latest() window {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.windows[len(l.windows)-1]
}

// Slot returns the number that only this holder may put in IDs stamped t, if t is
// inside one of its windows. Once it has answered for a second, it gives the same
// answer until Close; after Close, ok is always false. It does no I/O.
func (l *Lease) Slot(t time.Time) (slot uint32, ok bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return 0, false
	}
	for _, w := range slices.Backward(l.windows) {
		if w.start <= t.Unix() && t.Unix() < w.end {
			l.answered = later(l.answered, time.Unix(t.Unix()+1, 0))
			return w.slot, true
		}
	}
	return 0, false
}

// Err returns why the last renewal failed, or nil. The window may still be open.
func (l *Lease) Err() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.err
}

// Skew returns this host's clock minus the store's, as last measured. It leaves
// out what the round trip could explain, so clocks that agree give 0.
func (l *Lease) Skew() time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.skew
}

// Close stops answering and renewing, then shortens the window so that the slot
// can be taken from the next second on. If it cannot reach the store, it fails
// within seconds, and the slot expires by itself. It may be called again.
func (l *Lease) Close() error { return l.close() }

// stopAnswering makes Slot refuse from now on, and returns the end of the latest
// second for which it said ok.
func (l *Lease) stopAnswering() (answered time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closed = true
	return l.answered
}

func later(a, b time.Time) time.Time {
	if a.Before(b) {
		return b
	}
	return a
}
