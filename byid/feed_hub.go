package byid

import (
	"context"
	"slices"
	"sync"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/objectid/objectid/byid/internal/feedcursor"
)

// A hub is the change stream that the calls which wait on one collection share. One goroutine reads
// it into a log of the latest changes. Each waiter has a token in that log or beyond it, and
// feed_dispatch.go either moves that on or wakes the waiter with the documents that follow it.
//
// The invariant: a waiter has been given all that matches up to its token, and the log holds every
// change after its own first token. The hub runs on a context of its own, and never waits for a call.
type hub struct {
	key     hubKey
	coll    *mongo.Collection
	members int // the calls that may use it; guarded by hubs

	ctx    context.Context // ends when the last member leaves
	cancel context.CancelFunc
	tasks  sync.WaitGroup
	turns  chan struct{} // holds a value for each turn that is being taken
	wanted chan struct{} // says that a waiter has come
	late   chan struct{} // says that one has come whose token is behind the log's end

	dispatching sync.Mutex // is held through a dispatch, and is taken before mu

	mu      sync.Mutex // guards the rest, the log, and the waiters' tokens and deliveries
	origin  feedcursor.Origin
	log     *changeLog // nil if no stream is open
	waiting map[*waiter]bool
}

type hubKey struct {
	client   *mongo.Client
	db, coll string
	updates  bool
}

// A changeLog is every change after the token from, up to the token end.
type changeLog struct {
	from, end bson.Raw
	changes   []change
	trimmed   bool // it has dropped its first changes
	stop      context.CancelFunc
}

// A waiter is a call that waits on a hub.
type waiter struct {
	filter bson.Raw
	limit  int
	token  bson.Raw
	owed   bson.Raw // the log's end when it came

	woken    chan struct{}
	delivery *delivery // set before it is woken, unless the hub cannot serve it
}

var hubs = struct {
	sync.Mutex
	all map[hubKey]*hub
}{all: map[hubKey]*hub{}}

// joinHub returns the hub of a collection, which lasts until all who joined it have left.
func joinHub(coll *mongo.Collection, updates bool) *hub {
	key := hubKey{coll.Database().Client(), coll.Database().Name(), coll.Name(), updates}
	hubs.Lock()
	defer hubs.Unlock()
	h := hubs.all[key]
	if h == nil {
		h = &hub{
			key: key, coll: coll, waiting: map[*waiter]bool{},
			turns: make(chan struct{}, maxTurns), wanted: make(chan struct{}, 1), late: make(chan struct{}, 1),
		}
		h.ctx, h.cancel = context.WithCancel(context.Background())
		h.tasks.Go(h.dispatchToLatecomers)
		hubs.all[key] = h
	}
	h.members++
	return h
}

func (h *hub) leave() {
	hubs.Lock()
	h.members--
	last := h.members == 0
	if last {
		delete(hubs.all, h.key)
	}
	hubs.Unlock()
	if last {
		h.cancel()
		h.tasks.Wait()
	}
}

// A crowd of calls takes turns at the server, which leaves the client's pool to the application.
// A turn that lasts too long no longer counts, so that slow calls hold up no others.
const (
	maxTurns = 4
	maxTurn  = 100 * time.Millisecond
)

func (h *hub) takeTurn(ctx context.Context) (end func(), err error) {
	select {
	case h.turns <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	release := sync.OnceFunc(func() { <-h.turns })
	timer := time.AfterFunc(maxTurn, release)
	return func() {
		timer.Stop()
		release()
	}, nil
}

// reaches reports whether a call can wait from the given place, without first catching up.
func (h *hub) reaches(at mark) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.reachesLocked(at)
}

func (h *hub) reachesLocked(at mark) bool {
	return h.log != nil && !at.scanning && at.Origin == h.origin && !feedcursor.Before(at.Token, h.log.from)
}

// add makes w wait from the given place, and reports whether it can. From is set if the call has just
// caught up. The stream is then opened there, if there is none or it began later than that call's place.
func (h *hub) add(w *waiter, at mark, from bson.Raw) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if !feedcursor.TimeOf(from).IsZero() { // Tokens of another form could not be compared.
		h.origin = at.Origin
		if h.log == nil {
			h.openLocked(from)
		} else if !h.log.trimmed && feedcursor.Before(at.Token, h.log.from) {
			h.log.stop()
			h.openLocked(at.Token)
		}
	}
	if !h.reachesLocked(at) {
		return false
	}
	h.waiting[w], w.owed = true, h.log.end
	signal(h.wanted)
	if feedcursor.Before(w.token, h.log.end) {
		signal(h.late)
	}
	return true
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func (h *hub) tokenOf(w *waiter) bson.Raw {
	h.mu.Lock()
	defer h.mu.Unlock()
	return w.token
}

// remove ends w's wait, and its share in any delivery.
func (h *hub) remove(w *waiter) {
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.waiting, w)
	if d := w.delivery; d != nil {
		d.wantedBy--
		if d.wantedBy == 0 {
			d.cancel()
		}
	}
}

// wakeLocked ends w's wait with a delivery, or with nil if the hub cannot serve it.
func (h *hub) wakeLocked(w *waiter, d *delivery) {
	delete(h.waiting, w)
	w.delivery = d
	close(w.woken)
}

func (h *hub) openLocked(from bson.Raw) {
	ctx, stop := context.WithCancel(h.ctx)
	log := &changeLog{from: from, end: from, stop: stop}
	h.log = log
	mongos := h.origin.Mongos
	h.tasks.Go(func() {
		defer stop()
		h.readInto(ctx, log, from, mongos)
		h.mu.Lock()
		defer h.mu.Unlock()
		if h.log == log {
			h.log = nil
			for w := range h.waiting {
				h.wakeLocked(w, nil)
			}
		}
	})
}

const (
	hubBatch   = 256                // changes that are read and dispatched at once
	maxLog     = 16 * hubBatch      // changes that are kept for calls that come back
	hubAwait   = closeGrace * 4 / 5 // so that a read which cannot be killed still ends in time
	hubTimeout = time.Minute        // for each command, in place of the client's timeoutMS
	nudgeGap   = time.Second
)

// readInto reads a change stream into log until ctx ends or the stream fails. It drops the error:
// each waiter meets it again on a stream of its own, if it concerns that one.
func (h *hub) readInto(ctx context.Context, log *changeLog, from bson.Raw, mongos bool) {
	inTime, cancel := context.WithTimeout(ctx, hubTimeout)
	s, err := openChangeStream(inTime, h.coll, h.key.updates, from, options.ChangeStream().SetResumeAfter(from).SetMaxAwaitTime(hubAwait))
	cancel()
	if err != nil {
		return
	}
	defer s.close()
	for cursor, nudged := s.changes.ID(), time.Now(); h.awaitWaiter(ctx); {
		inTime, cancel := context.WithTimeout(ctx, hubTimeout)
		if mongos && time.Since(nudged) > nudgeGap {
			s.nudge(inTime)
			nudged = time.Now()
		}
		changes, err := s.batch(inTime, hubBatch)
		cancel()
		if err != nil || s.changes.ID() != cursor { // If the driver has resumed, the server may not be what it was.
			return
		}
		h.mu.Lock()
		log.append(changes, s.token)
		h.mu.Unlock()
		h.dispatch()
	}
}

// awaitWaiter holds the next read back for a moment if nobody waits, since the last calls may be
// about to leave, and would have to wait for it to be killed. It reports whether ctx goes on.
func (h *hub) awaitWaiter(ctx context.Context) bool {
	h.mu.Lock()
	idle := len(h.waiting) == 0
	select {
	case <-h.wanted:
	default:
	}
	h.mu.Unlock()
	if idle {
		select {
		case <-h.wanted:
		case <-ctx.Done():
		case <-time.After(maxTurn):
		}
	}
	return ctx.Err() == nil
}

func (l *changeLog) append(changes []change, end bson.Raw) {
	l.changes, l.end = append(l.changes, changes...), end
	if extra := len(l.changes) - maxLog; extra > 0 {
		l.from, l.changes, l.trimmed = l.changes[extra-1].token, l.changes[extra:], true
	}
}

// after returns the index of the first change after token.
func (l *changeLog) after(token bson.Raw) int {
	i, _ := slices.BinarySearchFunc(l.changes, token, func(c change, token bson.Raw) int {
		if feedcursor.Before(token, c.token) {
			return 1
		}
		return -1
	})
	return i
}
