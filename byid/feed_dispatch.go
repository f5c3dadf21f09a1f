package byid

import (
	"context"
	"maps"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/objectid/objectid/byid/internal/feedcursor"
)

// This file hands a hub's changes to its waiters.

// An errand is a fetch that some waiters need. They share it only if it is the same in every byte.
type errand struct {
	filter string
	first  int // the index in the log of the first change that they lack
	limit  int
}

// A delivery is the result of an errand, which may be read once done is closed.
type delivery struct {
	changes []change
	end     bson.Raw // the token that follows them
	fetched
	err  error
	done chan struct{}

	wantedBy int // how many waiters; when the last has gone, the fetch is cancelled
	cancel   context.CancelFunc
}

// dispatchToLatecomers serves the waiters who are behind the log, while the stream may be waiting for more.
func (h *hub) dispatchToLatecomers() {
	for {
		select {
		case <-h.late:
			h.dispatch()
		case <-h.ctx.Done():
			return
		}
	}
}

// dispatch brings every waiter up to the log's end, or wakes it.
func (h *hub) dispatch() {
	h.dispatching.Lock()
	defer h.dispatching.Unlock()
	log, errands := h.gather()
	needless := screen(h.ctx, h.coll, log.changes, slices.Collect(maps.Keys(errands)))

	h.mu.Lock()
	defer h.mu.Unlock()
	for e, waiters := range errands {
		waiters = slices.DeleteFunc(waiters, func(w *waiter) bool { return !h.waiting[w] })
		if needless[e] {
			for _, w := range waiters {
				w.token = log.end
			}
		} else if len(waiters) > 0 {
			h.deliverLocked(waiters, log.changes[e.first:], log.end)
		}
	}
}

// gather returns the log as it is now, and the waiters who lack some of its changes.
func (h *hub) gather() (log changeLog, errands map[errand][]*waiter) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.log == nil {
		return log, nil
	}
	log, errands = *h.log, map[errand][]*waiter{}
	for w := range h.waiting {
		switch first := log.after(w.token); {
		case feedcursor.Before(w.token, log.from):
			h.wakeLocked(w, nil)
		case first < len(log.changes):
			e := errand{string(w.filter), first, w.limit}
			errands[e] = append(errands[e], w)
		case feedcursor.Before(w.token, log.end):
			w.token = log.end
		}
	}
	return log, errands
}

// deliverLocked wakes waiters who have one errand, and begins to fetch their documents.
func (h *hub) deliverLocked(waiters []*waiter, changes []change, end bson.Raw) {
	ctx, cancel := context.WithCancel(h.ctx)
	d := &delivery{changes: changes, end: end, done: make(chan struct{}), wantedBy: len(waiters), cancel: cancel}
	for _, w := range waiters {
		h.wakeLocked(w, d)
	}
	filter, limit := waiters[0].filter, waiters[0].limit
	h.tasks.Go(func() {
		defer close(d.done)
		endTurn, err := h.takeTurn(ctx)
		if err != nil {
			d.err = err
			return
		}
		defer endTurn()
		d.fetched, d.err = fetch(ctx, h.coll, filter, bson.RawValue{}, changes, limit)
	})
}
