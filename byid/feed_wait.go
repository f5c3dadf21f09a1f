package byid

import (
	"context"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/objectid/objectid/byid/internal/feedcursor"
	"github.com/objectid/objectid/internal/clock"
)

// This file is a call's side of waiting, and feed_hub.go is what the calls share.

// readOrWait is read, but while the part is empty it waits until the given time. If the shared stream
// fails, or cannot serve f, it reads from f's own place again. So only its own errors reach the caller.
func (f *follower) readOrWait(ctx context.Context, until time.Time) error {
	if f.hub == nil {
		f.hub = joinHub(f.coll, f.Updates)
	}
	if f.wait(ctx, until, nil) {
		return ctx.Err()
	}
	for failures := 0; ; {
		endTurn, err := f.hub.takeTurn(ctx)
		if err != nil {
			return err
		}
		if failures == 0 && f.hub.reaches(f.at) { // It has been opened meanwhile.
			endTurn()
			if f.wait(ctx, until, nil) {
				return ctx.Err()
			}
			failures++
			continue
		}
		from, wasOpen, start := f.at.Token, f.stream != nil, time.Now()
		err = f.read(ctx)
		endTurn()
		switch {
		case err != nil || len(f.docs) > 0 || !time.Now().Before(until):
			return err
		case f.more || f.at.scanning || wasOpen: // A stream that was open has caught up with an earlier present.
			continue
		case from == nil || time.Since(start) > maxTurn:
			from = f.at.Token
		}
		// Where it costs little, the shared stream begins at f's cursor, which other calls may have too.
		if f.wait(ctx, until, from) {
			return ctx.Err()
		}
		failures++
		if err := clock.Sleep(ctx, min(clock.Backoff(failures, time.Second), time.Until(until))); err != nil {
			return err
		}
	}
}

// wait waits on the shared stream until f has documents, the given time has come or ctx ends. It
// reports false if that stream cannot serve f. If f has just caught up, from is where it may be opened.
func (f *follower) wait(ctx context.Context, until time.Time, from bson.Raw) bool {
	for {
		w := &waiter{filter: f.filter, limit: f.Limit, token: f.at.Token, woken: make(chan struct{})}
		if !f.hub.add(w, f.at, from) {
			return false
		}
		f.closeStream()
		token, d, failed := f.await(ctx, w, until)
		if failed {
			return false
		}
		if d == nil {
			f.at.Token, f.more = token, false
			return true
		}
		if d.err != nil || f.take(d.fetched, d.changes, d.end) != nil {
			return false
		}
		if len(f.docs) > 0 || !time.Now().Before(until) {
			return true
		}
		from = nil
	}
}

// await returns what the hub has fetched for w, or else how far it has moved w's token.
func (f *follower) await(ctx context.Context, w *waiter, until time.Time) (token bson.Raw, d *delivery, failed bool) {
	defer f.hub.remove(w)
	for timer := time.NewTimer(time.Until(until)); ; timer.Reset(maxTurn / 10) {
		select {
		case <-ctx.Done():
			return f.at.Token, nil, false
		case <-timer.C:
			// However short its wait, a call gets what the hub had read before it came.
			if token := f.hub.tokenOf(w); !feedcursor.Before(token, w.owed) {
				return token, nil, false
			}
		case <-w.woken:
			if w.delivery == nil {
				return nil, nil, true
			}
			select {
			case <-ctx.Done():
				return f.at.Token, nil, false
			case <-w.delivery.done:
				return nil, w.delivery, false
			}
		}
	}
}
