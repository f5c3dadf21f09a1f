package byid

import (
	"context"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
)

// What follows the item (a: 5, _id: X) takes two exact queries: the rest of the fives, and what
// is beyond them. A shortcut takes one. It reads from the first five, and passes over the items up
// to X. That is cheap if there are few, and it is exact if X itself is met, since the server's order
// then says what follows. If X is not met, nothing is taken from the shortcut.

// A shortcut is a query that begins at the start of a cursor's tie.
type shortcut struct {
	fields int // how many of the sort's fields the tie has in common
	skip   int // how many items the server passes over
	slack  int // how many more may come before the cursor's own
}

// A tie is the items that have the first fields of a cursor's key, up to and including its own.
type tie struct{ fields, passed int }

// tieAt returns the widest tie that begins within a page and runs to keys[end], its first or last item.
func tieAt(keys []sortKey, end int) tie {
	first, last := keys[0], keys[len(keys)-1]
	for fields := 1; fields < len(first); fields++ {
		if first[fields-1].Equal(last[fields-1]) {
			continue
		}
		t := tie{fields: fields}
		for _, key := range keys {
			if key[:fields].same(keys[end][:fields]) {
				t.passed++
			}
		}
		return t
	}
	return tie{}
}

// shortcuts returns the shortcut through t, unless that would pass over more than a page.
func (t tie) shortcuts(limit int) []shortcut {
	if t.passed == 0 || t.passed > limit {
		return nil
	}
	return []shortcut{{fields: t.fields, skip: t.passed - 1}}
}

// blindShortcuts returns the shortcuts for a cursor that says nothing of its tie: one for a
// short tie, and one that begins at the very item.
func (o sortOrder) blindShortcuts() []shortcut {
	const shortTie = 10
	if len(o) == 1 {
		return []shortcut{{fields: 1}}
	}
	return []shortcut{{fields: 1, slack: shortTie - 1}, {fields: len(o)}}
}

// A span is the items that lie beyond from, and short of end if there is one.
type span struct {
	from      place
	end       sortKey
	shortcuts []shortcut // to try in turn
}

// A scanner gives f the items that its queries find, until it has given enough.
type scanner struct {
	*pager
	order  sortOrder // in the direction of travel
	within []bson.M  // conditions for every query
	left   int
	f      func(*mongo.Cursor) error
}

// scan calls f for the first n items of s, and reports whether it met the item that s begins from.
func (p *pager) scan(ctx context.Context, s span, n int, f func(*mongo.Cursor) error) (met bool, err error) {
	sc := &scanner{pager: p, order: p.order, left: n, f: f}
	if s.from.backward {
		sc.order = sc.order.reversed()
	}
	if s.end != nil && len(p.Stages) > 0 {
		// Queries that bound an index at both ends are many, and each would run the stages.
		sc.within, s.end = sc.order.notFrom(s.end), nil
	}
	key := s.from.key
	for i := 0; i < len(s.shortcuts) && !met && s.end == nil; i++ {
		if met, err = sc.try(ctx, s.shortcuts[i], key); err != nil {
			return false, err
		}
		if met {
			key = key[:s.shortcuts[i].fields-1] // What is left lies beyond the fields that the shortcut held equal.
		}
	}
	for conditions := range sc.order.between(key, s.from.inclusive, s.end) {
		if sc.left == 0 || err != nil {
			break
		}
		err = sc.query(ctx, conditions, request{limit: sc.left}, sc.give)
	}
	return met, err
}

// try takes a shortcut to the items after key, and reports whether it met that item.
func (sc *scanner) try(ctx context.Context, s shortcut, key sortKey) (met bool, err error) {
	last := s.fields - 1
	conditions := append(sc.order.equal(key[:last]), sc.order[last].from(key[last])...)
	passed := 0
	err = sc.query(ctx, conditions, request{skip: s.skip, limit: s.slack + 1 + sc.left}, func(c *mongo.Cursor) error {
		if met {
			return sc.give(c)
		}
		if passed <= s.slack {
			other, _ := sc.order.keyOf(c.Current) // An item that has no key is not the one.
			met = other.same(key)
		}
		passed++
		return nil
	})
	return met, err
}

func (sc *scanner) query(ctx context.Context, conditions []bson.M, q request, f func(*mongo.Cursor) error) (err error) {
	q.order = sc.order
	if q.match, err = allOf(slices.Concat(conditions, sc.within)...); err != nil {
		return err
	}
	return sc.find(ctx, q, f)
}

func (sc *scanner) give(c *mongo.Cursor) error {
	if sc.left == 0 {
		return nil
	}
	sc.left--
	return sc.f(c)
}

// exists reports whether any item lies beyond from.
func (p *pager) exists(ctx context.Context, from place) (found bool, err error) {
	_, err = p.scan(ctx, span{from: from}, 1, func(*mongo.Cursor) error {
		found = true
		return nil
	})
	return found, err
}
