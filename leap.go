package objectid

import (
	"sync"
	"sync/atomic"
	"time"
)

// When some platforms resume a snapshot, the monotonic clock goes on from where it stopped,
// while the wall clock is set to the present. A copy of the process that sees that leap draws
// anew what it had in common with the others. A laptop's sleep and a step of the clock look the
// same, so a leap never costs a machine ID that was configured or leased.

// minLeap is well above what a busy host puts between its readings of the two clocks.
const minLeap = 2 * time.Second

// A leapWatch compares the readings of one clock. mu guards last.
type leapWatch struct {
	mu    sync.Mutex
	last  time.Time
	drawn atomic.Pointer[identity] // at the latest leap; nil before the first
}

// observe reports whether the clock has leapt since its last reading. A time without a
// monotonic reading never has.
func (w *leapWatch) observe(now time.Time) (leapt bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	wall, monotonic := now.Round(0).Sub(w.last), now.Sub(w.last)
	w.last = now
	leapt = wall-monotonic > minLeap
	if leapt {
		w.draw()
	}
	return leapt
}

func (w *leapWatch) draw() {
	id := drawIdentity(0)
	w.drawn.Store(&id)
}

// drawAgain replaces what a leap drew, if there has been one.
func (w *leapWatch) drawAgain() {
	if w.drawn.Load() != nil {
		w.draw()
	}
}

// redraw returns id, with the fields in mask replaced if there has been a leap.
func (w *leapWatch) redraw(id, mask identity) identity {
	if drawn := w.drawn.Load(); drawn != nil {
		return id&^mask | *drawn&mask
	}
	return id
}

// systemLook says when the system's clock was last looked at for a leap. Its lock makes
// a caller wait until another has acted on what it saw.
var systemLook struct {
	mu     sync.Mutex
	second atomic.Int64
}

// The first reading is taken at start-up, as a snapshot may come before the first ID.
func init() { systemRegistry.leaps.observe(time.Now()) }

// seedAt returns the process's seed, given the clock's second. A leap changes the second,
// so only then does it look for one.
func seedAt(second int64) *seed {
	if second != systemLook.second.Load() {
		lookAtSystemClock(second)
	}
	return currentSeed()
}

func lookAtSystemClock(second int64) {
	systemLook.mu.Lock()
	defer systemLook.mu.Unlock()
	if systemRegistry.leaps.observe(time.Now()) {
		old, s := currentSeed(), newSeed()
		s.reseeded, s.precise = old.reseeded, old.precise
		s.precise.redraw()
		processSeed.CompareAndSwap(old, s) // or else Reseed has just done it
	}
	systemLook.second.Store(second)
}
