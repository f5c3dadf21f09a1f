package job

import (
	"context"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/objectid/objectid/byid/job/internal/record"
	"github.com/objectid/objectid/internal/mongoinfo"
)

// A job's records are keyed by names: its database's, its collection's and its own. But progress
// belongs to the data, and data gets renamed, copied and reloaded. So a claim also holds two UUIDs,
// the collection's and State's. A rename keeps a UUID, and a copy gets a new one:
//
//	the collection's   State's   what happened                    the progress
//	the same           the same  nothing, or a rename             counts
//	new                new       data and records were copied     counts
//	new                the same  the collection was replaced      is in doubt
//	the same           new       the records alone were restored  is in doubt
//
// Only the user can say whether progress that is in doubt counts. That is ErrReplaced.
//
// Every call begins with three steps:
//
//  1. This file finds the records that have the collection's name or its UUID.
//  2. doubt.go chooses the current one among them, and says whether it is in doubt.
//  3. move.go settles them: it leaves one claim, under the job's own key, with the present UUIDs.
//
// For example, a job has done half of "orders", whose UUID is A. Then "orders" is renamed to
// "archive", and a new "orders" is loaded, with the UUID B. State holds:
//
//	orders:  uuid A, half done
//
// A run on "orders" finds that record by its name. Its UUID is not B, so it is in doubt. A is now
// called "archive", so that name gets a copy. The original is bound to B, together with the doubt:
//
//	archive: uuid A, half done
//	orders:  uuid B, half done, in doubt
//
// A run on "archive" now goes on. One on "orders" gives ErrReplaced, until Keep clears the doubt
// or Forget deletes the record.
//
// One kind of record has neither the collection's name nor its UUID, and may still be its own. If
// "orders" is copied with its records and then renamed, nothing leads from the new name to them.
// So progress that was copied here for a collection that is absent is an orphan, and every
// collection that has no sure record of its own is asked about it.

// A history is what State holds about a job on one collection, under any key.
type history struct {
	mongoinfo.Identity            // the collection's
	key                record.Key // the job's own
	token              string     // this call's
	stateUUID          string
	home               string            // State's database
	catalog            mongoinfo.Catalog // all of the collection's database; read only if some record needs it

	current    record.Job   // the records that count; its Version is 0 if there are none
	doubt      string       // why current is in doubt, if it is
	superseded []record.Job // the collection's other records
	orphans    []record.Job // none if current is surely the collection's own

	otherCopies []record.Job // claims that were copied here for other collections; orphans are among them
}

// readHistory returns the job's history as it is, without settling it.
func (j *job) readHistory(ctx context.Context) (h history, err error) {
	err = retry(ctx, isOutage, func() (err error) {
		h, err = j.lookUp(ctx)
		return err
	})
	return h, err
}

// lookUp tries once to read the job's history.
func (j *job) lookUp(ctx context.Context) (h history, err error) {
	h = history{key: j.key, token: j.token, home: j.State.Database().Name()}
	var state mongoinfo.Identity
	if h.Identity, state, err = j.identify(ctx); err != nil {
		return h, err
	}
	h.stateUUID = state.UUID
	found, err := j.findRecords(ctx, &h)
	if err != nil {
		return h, err
	}
	if slices.ContainsFunc(found, func(c record.Job) bool { return c.UUID != "" && c.UUID != h.UUID }) {
		if h.catalog, err = mongoinfo.ReadCatalog(ctx, j.coll.Database(), bson.M{}); err != nil {
			return h, err
		}
	}
	h.chooseCurrent(found)
	if len(h.orphans) == 0 && !h.hasSureRecord() {
		h.orphans, err = j.findOrphans(ctx, h)
	}
	return h, err
}

// identify returns as much as the user may see of the identities of the collection and of State.
func (j *job) identify(ctx context.Context) (coll, state mongoinfo.Identity, err error) {
	db, stateDB := j.coll.Database(), j.State.Database()
	both := bson.M{"name": bson.M{"$in": bson.A{j.coll.Name(), j.State.Name()}}}
	found, err := mongoinfo.ReadCatalog(ctx, db, both)
	coll = found[j.coll.Name()]
	if err == nil && (stateDB.Name() != db.Name() || stateDB.Client() != db.Client()) {
		found, err = mongoinfo.ReadCatalog(ctx, stateDB, both)
	}
	return coll, found[j.State.Name()], err
}

// findRecords returns the records that have the collection's name or its UUID, and sets h.otherCopies.
//
// Another call may be moving them meanwhile. So the order of the reads matters: the job's own key,
// where they go, is read before the last read of where they were. And each must be as the search saw it.
func (j *job) findRecords(ctx context.Context, h *history) (found []record.Job, err error) {
	claims, err := j.search(ctx, *h)
	if err != nil {
		return nil, err
	}
	own, err := j.read(ctx, j.key)
	if err != nil {
		return nil, err
	}
	if own.Version != 0 {
		found = append(found, own)
	}
	for _, c := range claims {
		switch {
		case c.Key == j.key && own.Version == 0:
			return nil, errRaced
		case c.Key == j.key, c.Key.Name != j.Name: // State's collation can match another name
		case c.Err != nil: // so it may be this collection's
			return nil, c.Err
		case h.sameUUID(c), h.sameDatabase(c) && c.Key.Collection == j.key.Collection:
			if c, err = j.reread(ctx, c); err != nil {
				return nil, err
			}
			found = append(found, c)
		case h.sameDatabase(c) && h.wasCopied(c):
			h.otherCopies = append(h.otherCopies, c)
		}
	}
	return found, nil
}

// findOrphans returns the progress that was copied here for a collection that is absent.
func (j *job) findOrphans(ctx context.Context, h history) (orphans []record.Job, err error) {
	if len(h.otherCopies) > 0 && h.catalog == nil {
		if h.catalog, err = mongoinfo.ReadCatalog(ctx, j.coll.Database(), bson.M{}); err != nil {
			return nil, err
		}
	}
	for _, c := range h.otherCopies {
		if h.catalog[c.Key.Collection].Exists || h.catalog.NameOf(c.UUID) != "" {
			continue
		}
		if c, err = j.reread(ctx, c); err != nil {
			return nil, err
		}
		if c.HasProgress() {
			orphans = append(orphans, c)
		}
	}
	return orphans, nil
}

// differ reports whether two UUIDs are both known, and are not the same.
func differ(a, b string) bool { return a != "" && b != "" && a != b }

func (h history) sameUUID(c record.Job) bool { return h.UUID != "" && c.UUID == h.UUID }

// sameDatabase reports whether c is for the job's database. A claim that was written beside
// its data, and is now here, came with that data.
func (h history) sameDatabase(c record.Job) bool { return c.Key.DB == h.key.DB || c.Key.DB == c.Home }

// wasCopied reports whether c was written in another State.
func (h history) wasCopied(c record.Job) bool {
	return differ(c.StateUUID, h.stateUUID) || c.Home != "" && c.Home != h.home
}

// renamedTo returns the present name of c's collection, if that is another than the job's and still exists.
func (h history) renamedTo(c record.Job) string {
	if c.UUID == h.UUID {
		return ""
	}
	return h.catalog.NameOf(c.UUID)
}

// all returns the collection's records, with the current ones last.
func (h history) all() []record.Job {
	if h.current.Version == 0 {
		return h.superseded
	}
	return append(slices.Clone(h.superseded), h.current)
}

// isOwned reports whether c's claim was not released. The owner in a copy works on the original.
func (h history) isOwned(c record.Job) bool { return c.Token != "" && !h.wasCopied(c) }

// owner returns the records of another call whose time has not run out, if there is one.
func (h history) owner() (record.Job, bool) {
	for _, c := range h.all() {
		if h.isOwned(c) && c.Held() && c.Token != h.token {
			return c, true
		}
	}
	return record.Job{}, false
}
