package job

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/objectid/objectid/byid/job/internal/record"
)

// A job's records are keyed by the names of its database and collection, but progress
// belongs to the data. So a claim holds the UUIDs of the collection and of State, which a
// rename keeps and a copy does not. If neither has changed, the progress counts. If both
// have, the data was copied together with its records, and it counts too. Anything else is
// in doubt, and only the user can say whether the data is the same.
//
// This file finds a collection's records and judges them, and only reads.

// A history is what State holds about a job on one collection, under any key.
type history struct {
	identity             // the collection's
	key       record.Key // the job's own
	token     string     // this call's
	stateUUID string
	home      string  // State's database
	catalog   catalog // all of the collection's database; read only if some record needs it

	latest   record.Job   // the records that count; its Version is 0 if there are none
	replaced string       // why they are in doubt, if they are
	others   []record.Job // the collection's other records, which latest supersedes
	copies   []record.Job // claims that were copied here, under the names of other collections
	strays   []record.Job // progress that may be this collection's, or another's; none if latest is surely the one
}

// lookUp returns the job's history.
func (j *job) lookUp(ctx context.Context) (h history, err error) {
	h = history{key: j.key, token: j.token, home: j.State.Database().Name()}
	var state identity
	if h.identity, state, err = j.identify(ctx); err != nil {
		return h, err
	}
	h.stateUUID = state.uuid
	found, err := j.gather(ctx, &h)
	if err != nil {
		return h, err
	}
	if slices.ContainsFunc(found, func(c record.Job) bool { return c.UUID != "" && c.UUID != h.uuid }) {
		if h.catalog, err = readCatalog(ctx, j.coll.Database(), bson.M{}); err != nil {
			return h, err
		}
	}
	h.choose(found)
	// Records that have only the collection's name, and are in doubt, are no better than strays.
	weak := h.latest.Contested || h.replaced != "" && h.rank(h.latest) == rankName
	if len(h.strays) == 0 && (h.latest.Version == 0 || weak) {
		h.strays, err = j.findStrays(ctx, h)
	}
	return h, err
}

// gather returns the records that have the collection's name or its UUID, and sets h.copies.
//
// Another call may be moving them meanwhile. So the order of the reads matters: the job's own key,
// where they go, is read before the last read of where they were. And each must be as the search saw it.
func (j *job) gather(ctx context.Context, h *history) (found []record.Job, err error) {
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
		case h.concerns(c):
			if c, err = j.reread(ctx, c); err != nil {
				return nil, err
			}
			found = append(found, c)
		case h.sameDatabase(c) && h.copied(c):
			h.copies = append(h.copies, c)
		}
	}
	return found, nil
}

// findStrays returns the progress that was copied here for a collection that is absent, and
// so may have been renamed since.
func (j *job) findStrays(ctx context.Context, h history) (strays []record.Job, err error) {
	if len(h.copies) > 0 && h.catalog == nil {
		if h.catalog, err = readCatalog(ctx, j.coll.Database(), bson.M{}); err != nil {
			return nil, err
		}
	}
	for _, c := range h.copies {
		if h.catalog[c.Key.Collection].exists || h.catalog.nameOf(c.UUID) != "" {
			continue
		}
		if c, err = j.reread(ctx, c); err != nil {
			return nil, err
		}
		if len(c.Done) > 0 {
			strays = append(strays, c)
		}
	}
	return strays, nil
}

// concerns reports whether c has the collection's UUID or its name.
func (h history) concerns(c record.Job) bool {
	return h.sameUUID(c) || h.sameDatabase(c) && c.Key.Collection == h.key.Collection
}

func (h history) sameUUID(c record.Job) bool { return h.uuid != "" && c.UUID == h.uuid }

// sameDatabase reports whether c is for the job's database. A claim that was written beside
// its data, and is now here, came with that data.
func (h history) sameDatabase(c record.Job) bool { return c.Key.DB == h.key.DB || c.Key.DB == c.Home }

// copied reports whether c was written in another State.
func (h history) copied(c record.Job) bool {
	return differ(c.StateUUID, h.stateUUID) || c.Home != "" && c.Home != h.home
}

// livesOn returns the name of c's collection, if that is another than the job's and still exists.
func (h history) livesOn(c record.Job) string {
	if c.UUID == h.uuid {
		return ""
	}
	return h.catalog.nameOf(c.UUID)
}

// The ranks of a collection's records. The highest counts.
const (
	rankName    = iota // it has only the collection's name
	rankDoubted        // it was bound to the collection, to await an answer
	rankCopied         // it has the name, and came with a copy since the last run here
	rankUUID           // it was made on this very collection
)

func (h history) rank(c record.Job) int {
	switch {
	case h.sameUUID(c) && c.Replaced == "":
		return rankUUID
	case h.sameUUID(c):
		return rankDoubted
	case h.copied(c) && !c.Blank():
		return rankCopied
	}
	return rankName
}

// choose sorts the collection's records into latest, others and strays.
func (h *history) choose(found []record.Job) {
	if len(found) == 0 {
		return
	}
	// Within a rank, there are several only where a move was cut short, or two first runs met.
	slices.SortFunc(found, func(a, b record.Job) int {
		return cmp.Or(h.rank(b)-h.rank(a), min(len(b.Done), 1)-min(len(a.Done), 1), cmp.Compare(b.Epoch, a.Epoch))
	})
	best, copies := found[0], 0
	for copies < len(found) && h.rank(found[copies]) == rankCopied && len(found[copies].Done) > 0 {
		copies++
	}
	switch cause := h.cause(best, found[1:]); {
	case copies > 1: // Nothing says which of them came with the data.
		h.strays, h.others = found[:copies], found[copies:]
	case best.Blank() && cause != "": // There is nothing to ask about.
		h.others = found
	default:
		h.latest, h.replaced, h.others = best, cause, found[1:]
	}
}

// cause returns why c's progress is in doubt, or "" if it counts.
func (h history) cause(c record.Job, others []record.Job) string {
	newCollection, newState := differ(c.UUID, h.uuid), differ(c.StateUUID, h.stateUUID)
	replacedToo := func(other record.Job) bool {
		return other.Replaced != "" || differ(other.UUID, h.uuid) && !h.copied(other)
	}
	var what string
	switch {
	case c.Replaced != "":
		return c.Replaced
	case newCollection && h.livesOn(c) != "":
		what = fmt.Sprintf("which has been renamed to %q, and this is another collection", h.livesOn(c))
	case newCollection && !newState:
		what = "which has since been replaced: loaded again, swapped by a rename, rewritten by $out or resharded"
	case newState && !newCollection:
		what = "and its records have since been restored or moved without the collection"
	case h.copied(c) && c.Token != "":
		what = "which was copied while the job had an owner, so the data and the records may disagree"
	case h.rank(c) == rankCopied && slices.ContainsFunc(others, replacedToo):
		what = "whose records were copied in beside those of the collection that this one replaced"
	default:
		return ""
	}
	return fmt.Sprintf("%s, %s", describe(c), what)
}

func describe(c record.Job) string {
	return fmt.Sprintf("%d documents were done in %q", c.Count(), c.Key.DB+"."+c.Key.Collection)
}

// doubt returns [ErrReplaced] if the user has to answer for the job's progress.
func (j *job) doubt(h history) error {
	if j.Repeat || h.replaced == "" && len(h.strays) == 0 {
		return nil
	}
	return fmt.Errorf("%w: %s. If this is the same data, call Keep (objectid jobs keep), and the job goes on from there. "+
		"If it is new data, call Forget (objectid jobs forget), and the job does all of it", ErrReplaced, h.question())
}

// question names all the progress that may be the collection's.
func (h history) question() string {
	var texts []string
	if h.replaced != "" {
		texts = append(texts, h.replaced)
	}
	for _, c := range h.strays {
		texts = append(texts, describe(c)+", whose records were copied here, and this may be that collection under a new name")
	}
	return strings.Join(texts, "; ")
}

// all returns the collection's records, with those that count last.
func (h history) all() []record.Job {
	if h.latest.Version == 0 {
		return h.others
	}
	return append(slices.Clone(h.others), h.latest)
}

// owned reports whether c's claim was not released. The owner in a copy works on the original.
func (h history) owned(c record.Job) bool { return c.Token != "" && !h.copied(c) }

// owner returns the records of another call whose time has not run out, if there is one.
func (h history) owner() (record.Job, bool) {
	for _, c := range h.all() {
		if h.owned(c) && c.Held() && c.Token != h.token {
			return c, true
		}
	}
	return record.Job{}, false
}
