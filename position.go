package objectid

import "time"

// A position is the second and identity under which a sequence is counting.
type position struct {
	second   int64
	identity identity
	latest   int64 // the latest second ever used; above second after a long rollback
	spare    bool  // identity is not the generator's own
	unleased bool  // and that is only because the lease had no slot when second began
	spent    bool  // the counter has run out
}

// nowhere is the position before the first ID.
var nowhere = position{second: -1, latest: -1}

// An owner says which identity a generator may call its own in a second.
type owner func(second int64) (own identity, ok bool)

// advance returns the position for an ID made at now. It is p itself if p will do.
// Draw is drawIdentity, or a test's stand-in.
//
// Invariant: a (second, identity) pair is never entered twice, so IDs differ as
// long as each pair's counter does not wrap. The generator's own identity is
// entered only in a second that it has not touched; a spare, once drawn, only
// moves forward in time. Further, the pair only rises, unless the clock is back
// by more than maxDrift or no identity is left above.
func (p position) advance(now time.Time, maxDrift time.Duration, owns owner, draw func(floor identity) identity) position {
	second := clampSecond(now.Unix())
	if second < p.second && startOf(p.second).Sub(now) <= maxDrift {
		second = p.second
	}
	own, held := owns(second)
	untouched := second > p.latest || second == p.second && p.unleased
	next := position{second: second, latest: max(p.latest, second), spare: true, unleased: untouched}

	switch {
	case held && untouched && (second > p.second || own > p.identity):
		next.identity, next.spare, next.unleased = own, false, false
	case second > p.second && p.spare:
		next.identity = p.identity
	case second != p.second:
		next.identity = draw(0)
	case !p.spent && (p.spare || held && own == p.identity):
		return p
	case p.spare && p.identity < maxIdentity:
		// Drawing above the last one each time would reach the top in some 27 draws.
		next.identity = p.identity + 1
	default:
		next.identity = draw(p.identity + 1)
	}
	return next
}
