package job

import (
	"cmp"
	"context"
	"iter"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/objectid/objectid/byid"
)

const (
	maxPart = 10_000 // the most that a feed gives at once

	// maxTail is the deadline of one byid.Tail. It takes the place of the client's timeoutMS,
	// within which a feed that is far behind might never catch up.
	maxTail = 10 * time.Minute
)

// feedQuery returns the query for the job's feed. It has a scope, since the claim vouches for the filter.
func (j *job) feedQuery(cursor string) byid.FeedQuery {
	limit := min(cmp.Or(j.Size, defaultSize), maxPart)
	return byid.FeedQuery{Filter: j.index.Filter, Cursor: cursor, Limit: limit, Wait: idleGap, Sealer: byid.Unsealed, Scope: "job"}
}

// A reader gives the parts of a feed, and rides out outages between them.
type reader struct {
	coll  *mongo.Collection
	query byid.FeedQuery // its cursor follows the last part

	pull func() (byid.Feed[bson.Raw], error, bool) // nil if no feed is open
	stop func()
}

func (r *reader) next(ctx context.Context) (part byid.Feed[bson.Raw], err error) {
	err = retry(ctx, isOutage, func() (err error) {
		if r.pull == nil {
			r.open(ctx)
		}
		if part, err, _ = r.pull(); err != nil {
			r.close()
		}
		return err
	})
	r.query.Cursor = part.Next
	return part, err
}

func (r *reader) open(ctx context.Context) {
	r.pull, r.stop = iter.Pull2(func(yield func(byid.Feed[bson.Raw], error) bool) {
		ctx, cancel := context.WithTimeout(ctx, maxTail)
		defer cancel()
		byid.Tail[bson.Raw](ctx, r.coll, r.query)(yield)
	})
}

func (r *reader) close() {
	if r.pull != nil {
		r.stop()
		r.pull = nil
	}
}
