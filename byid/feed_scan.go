package byid

import (
	"context"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"go.mongodb.org/mongo-driver/v2/mongo/readconcern"

	"github.com/objectid/objectid/internal/mongoerr"
)

// The stream moves on during the scan, or a long scan would outlast the oplog. It gives only the
// _ids that the scan has passed, and leaves the rest for the scan to find. A page is read no
// earlier than the stream's place, so nothing falls between them.
//
// But a page may be read later than that place, and see an insert that the stream has yet to give.
// So after each page the stream is read ahead, without moving the place, and the documents that it
// names are left out of the page. The scan has then passed their _ids, and the stream gives them.

// scan fills the part with the next of the documents that exist. F's own stream must be open at its
// place, and is of no use afterwards.
func (f *follower) scan(ctx context.Context) error {
	page, readBy, err := f.readPage(ctx)
	if err != nil {
		return err
	}
	coming, err := f.readAhead(ctx, page.keys, readBy)
	if err != nil {
		return err
	}
	tied, err := f.findTies(ctx, page.keys)
	if err != nil {
		return err
	}
	for i, key := range page.keys {
		f.at.Scanned = key[0]
		if !coming[bytesOf(key[0])] {
			after := f.at
			after.id, after.tied = key[0], i+1 < len(page.keys) && tied[bytesOf(key[0])] && tied[bytesOf(page.keys[i+1][0])]
			f.docs, f.marks = append(f.docs, page.items[i]), append(f.marks, after)
		}
	}
	if !page.more {
		f.at.scanning, f.at.Scanned = false, bson.RawValue{}
	}
	return nil
}

// readPage returns the next page, and a time that no write which it saw is after. That includes the
// change of a transaction across shards, which is visible a little before its time.
func (f *follower) readPage(ctx context.Context) (page window[bson.Raw], readBy bson.Timestamp, err error) {
	var rest span
	if !f.at.Scanned.IsZero() {
		rest.from.key = sortKey{f.at.Scanned}
	}
	try := func(concern *readconcern.ReadConcern, hint any) error {
		q := PageQuery{Hint: hint, Limit: f.Limit, Sealer: Unsealed}
		if f.filter != nil {
			q.Filter = f.filter
		}
		p, err := newPager(f.coll.Clone(options.Collection().SetReadConcern(concern)), q)
		if err != nil {
			return err
		}
		return readAfter(ctx, f.coll, f.at.Time, func(ctx context.Context) (err error) {
			page, err = read[bson.Raw](ctx, p, rest, f.Limit-len(f.docs))
			readBy = clusterTime(mongo.SessionFromContext(ctx))
			return err
		})
	}
	// A snapshot sees no updates, so any index will do. Where there is none to be had, that of _id will.
	err = try(readconcern.Snapshot(), nil)
	const invalidOptions, snapshotTooOld, snapshotUnavailable = 72, 239, 246
	if mongoerr.HasCode(err, invalidOptions, snapshotTooOld, snapshotUnavailable) {
		err = try(readconcern.Majority(), idHint(f.filter))
	}
	return page, readBy, err
}

// readAhead returns those of keys that the stream has a change for, up to the given time.
func (f *follower) readAhead(ctx context.Context, keys []sortKey, until bson.Timestamp) (coming map[string]bool, err error) {
	coming = make(map[string]bool, len(keys))
	for _, key := range keys {
		coming[bytesOf(key[0])] = false
	}
	s := f.stream
	s.size = maxBatch
	if f.at.Mongos {
		s.goal, f.at.Time = until, until
	}
	for done := len(keys) == 0; !done; {
		changes, err := s.next(ctx)
		if err != nil {
			return nil, err
		}
		f.more = f.more || len(changes) > 0
		for _, c := range changes {
			if _, inPage := coming[bytesOf(c.id)]; inPage {
				coming[bytesOf(c.id)] = true
			}
		}
		done = s.caughtUp || len(changes) > 0 && changes[len(changes)-1].time.After(until)
	}
	return coming, nil
}

// findTies returns those of keys that the server takes to be equal to another, as it can across shards.
func (f *follower) findTies(ctx context.Context, keys []sortKey) (tied map[string]bool, err error) {
	var unsure []bson.RawValue
	for i := 1; i < len(keys) && f.at.Mongos; i++ {
		if !alwaysDiffer(keys[i-1][0], keys[i][0]) {
			unsure = append(unsure, keys[i][0])
		}
	}
	if len(unsure) == 0 {
		return nil, nil
	}
	tied = map[string]bool{}
	return tied, readAfter(ctx, f.coll, f.at.Time, func(ctx context.Context) error {
		cursor, err := f.coll.Aggregate(ctx, bson.A{
			bson.M{"$match": hasID(unsure)},
			bson.M{"$group": bson.M{"_id": "$_id", "id": bson.M{"$push": "$_id"}}},
			bson.M{"$match": bson.M{"id.1": bson.M{"$exists": true}}},
			bson.M{"$unwind": "$id"},
		})
		if err != nil {
			return err
		}
		return each(ctx, cursor, func(c *mongo.Cursor) error {
			tied[bytesOf(c.Current.Lookup("id"))] = true
			return nil
		})
	})
}
