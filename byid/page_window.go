package byid

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/objectid/objectid/internal/idindex"
)

// A window is a run of a list's items, in the list's order. Pages and connections are
// both made from one.
type window[T any] struct {
	items []T       // never nil
	keys  []sortKey // one for each item
	// These lead on from the two ends, as they were before Join dropped anything. Their
	// keys are nil if there were no items.
	ahead, behind place

	more      bool // other items follow, in the direction that was read
	metCursor bool // the item that the window was read from is still in the list
}

// read returns up to n of the first items of s.
func read[T any](ctx context.Context, p *pager, s span, n int) (w window[T], err error) {
	joining := len(p.Join) > 0
	// One more than was asked for shows whether others follow.
	w.items = []T{}
	w.metCursor, err = p.scan(ctx, s, n+1, func(c *mongo.Cursor) error {
		key, err := p.order.keyOf(c.Current)
		if err != nil {
			return err
		}
		w.keys = append(w.keys, key)
		if len(w.keys) > n || joining {
			return nil
		}
		return appendDecoded(&w.items, c)
	})
	if err != nil {
		return w, err
	}
	n = min(n, p.order.beforeRepeat(w.keys))
	w.more = n < len(w.keys)
	if w.more && n > 0 {
		if err := p.checkEdge(ctx, w.keys[n-1], w.keys[n]); err != nil {
			return w, err
		}
	}
	w.keys, w.items = w.keys[:n], w.items[:min(n, len(w.items))]
	if n == 0 {
		return w, nil
	}
	if s.from.backward {
		slices.Reverse(w.keys)
		slices.Reverse(w.items)
	}
	w.ahead = place{key: w.keys[n-1], tie: tieAt(w.keys, n-1)}
	w.behind = place{key: w.keys[0], tie: tieAt(w.keys, 0), backward: true}
	if joining {
		err = w.join(ctx, p)
	}
	return w, err
}

// checkEdge fails if a window's last item ties with the next, which a cursor would pass.
func (p *pager) checkEdge(ctx context.Context, last, next sortKey) error {
	if p.surelyDiffer(p.order.id(last), p.order.id(next)) {
		return nil
	}
	// Only the server knows which other values are equal, such as 1 and 1.0, or "a" and "A".
	both, err := allOf(append(p.order.equal(last), p.order.equal(next)...)...)
	if err != nil {
		return err
	}
	return p.find(ctx, request{match: both, order: p.order, limit: 1}, func(*mongo.Cursor) error {
		return fmt.Errorf("the items with _id %s and %s are equal in all of %q, so no cursor can fall between them; with another Limit, "+
			"the page may end elsewhere", idindex.Describe(p.order.id(last)), idindex.Describe(p.order.id(next)), p.order.paths())
	})
}

// surelyDiffer reports whether two _ids are known to differ without asking the server.
func (p *pager) surelyDiffer(a, b bson.RawValue) bool {
	switch {
	case p.Collation != nil:
		return a.Type == bson.TypeObjectID && !a.Equal(b)
	case len(p.Stages) > 0: // They promise distinct _ids, and asking would run them again.
		return !a.Equal(b)
	}
	return alwaysDiffer(a, b)
}

// alwaysDiffer reports whether two _ids differ, whatever the collection's default collation.
func alwaysDiffer(a, b bson.RawValue) bool {
	switch {
	case a.Equal(b):
		return false
	case a.Type == bson.TypeString && b.Type == bson.TypeString:
		return stringsAlwaysDiffer(a.StringValue(), b.StringValue())
	}
	oneSpelling := []bson.Type{bson.TypeInt32, bson.TypeInt64, bson.TypeBinary}
	return a.Type == bson.TypeObjectID || a.Type == b.Type && slices.Contains(oneSpelling, a.Type)
}

// stringsAlwaysDiffer reports whether two strings first differ in characters that every collation tells apart.
// Some pass over a leading 0, or take i or j for y, v for w, or the Hungarian ssz for szsz.
func stringsAlwaysDiffer(a, b string) bool {
	const distinct = "123456789abcdefghklmnopqrtuxABCDEFGHKLMNOPQRTUX"
	for i := range min(len(a), len(b)) {
		if x, y := a[i:i+1], b[i:i+1]; x != y {
			return strings.Contains(distinct, x) && strings.Contains(distinct, y) && !strings.EqualFold(x, y)
		}
	}
	return false
}
