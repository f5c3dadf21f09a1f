package job

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/objectid/objectid/byid/job/internal/record"
)

// This file judges the records that were found for a collection. See history.go for an overview.

// Evidence is what ties a record to the collection. The record with the strongest is the current one.
type evidence int

const (
	sameNameOnly   evidence = iota
	boundWithDoubt          // it was given the collection's UUID, to await an answer
	copiedWithName          // it has the name, and came with a copy since the last run here
	madeOnIt                // it has the collection's UUID, and no doubt
)

func (h history) evidence(c record.Job) evidence {
	switch {
	case h.sameUUID(c) && c.Replaced == "":
		return madeOnIt
	case h.sameUUID(c):
		return boundWithDoubt
	case h.wasCopied(c) && !c.Blank():
		return copiedWithName
	}
	return sameNameOnly
}

// chooseCurrent sorts the collection's records into the current, the superseded and orphans.
func (h *history) chooseCurrent(found []record.Job) {
	if len(found) == 0 {
		return
	}
	// Several have the same evidence only where a move was cut short, or two first runs met.
	slices.SortFunc(found, func(a, b record.Job) int {
		return cmp.Or(cmp.Compare(h.evidence(b), h.evidence(a)), progressFirst(a, b), cmp.Compare(b.Epoch, a.Epoch))
	})
	best, copies := found[0], 0
	for copies < len(found) && h.evidence(found[copies]) == copiedWithName && found[copies].HasProgress() {
		copies++
	}
	switch doubt := h.doubtAbout(best, found[1:]); {
	case copies > 1: // Nothing says which of them came with the data.
		h.orphans, h.superseded = found[:copies], found[copies:]
	case best.Blank() && doubt != "": // There is nothing to ask about.
		h.superseded = found
	default:
		h.current, h.doubt, h.superseded = best, doubt, found[1:]
	}
}

func progressFirst(a, b record.Job) int {
	switch {
	case a.HasProgress() == b.HasProgress():
		return 0
	case a.HasProgress():
		return -1
	}
	return 1
}

// hasSureRecord reports whether the current record is more likely the collection's than any orphan.
func (h history) hasSureRecord() bool {
	guess := h.doubt != "" && h.evidence(h.current) == sameNameOnly
	return h.current.Version != 0 && !h.current.Contested && !guess
}

// doubtAbout returns why c's progress is in doubt, or "" if it counts.
func (h history) doubtAbout(c record.Job, others []record.Job) string {
	newCollection, newState := differ(c.UUID, h.UUID), differ(c.StateUUID, h.stateUUID)
	replacedToo := func(other record.Job) bool {
		return other.Replaced != "" || differ(other.UUID, h.UUID) && !h.wasCopied(other)
	}
	var what string
	switch {
	case c.Replaced != "":
		return c.Replaced
	case newCollection && h.renamedTo(c) != "":
		what = fmt.Sprintf("which has been renamed to %q, and this is another collection", h.renamedTo(c))
	case newCollection && !newState:
		what = "which has since been replaced: loaded again, swapped by a rename, rewritten by $out or resharded"
	case newState && !newCollection:
		what = "and its records have since been restored or moved without the collection"
	case h.wasCopied(c) && c.Token != "":
		what = "which was copied while the job had an owner, so the data and the records may disagree"
	case h.evidence(c) == copiedWithName && slices.ContainsFunc(others, replacedToo):
		what = "whose records were copied in beside those of the collection that this one replaced"
	default:
		return ""
	}
	return fmt.Sprintf("%d documents were done in %q, %s", c.Count(), c.Key.DB+"."+c.Key.Collection, what)
}

// A candidate is progress that may be the collection's, of which the user is asked.
type candidate struct {
	record.Job
	name  string // by which Spec.Record chooses it; settling the history does not change that
	story string
}

func (h history) candidates() (all []candidate) {
	if h.doubt != "" {
		all = append(all, candidate{h.current, h.key.DB + "." + h.key.Collection, h.doubt})
	}
	for _, c := range h.orphans {
		name := c.Key.DB + "." + collectionOf(c) + spareSuffix(c)
		const story = "%d documents were done in %q, whose records were copied here, and this may be that collection under a new name"
		all = append(all, candidate{c, name, fmt.Sprintf(story, c.Count(), name)})
	}
	return all
}

// describe tells of the candidates, and if there are several, of how to choose one.
func describe(candidates []candidate) string {
	var names, stories []string
	for _, c := range candidates {
		names, stories = append(names, c.name), append(stories, c.story)
	}
	if len(candidates) > 1 {
		stories = append(stories, fmt.Sprintf("to keep one of these, set Spec.Record (--record) to its name in %q", names))
	}
	return strings.Join(stories, "; ")
}

// checkDoubt returns [ErrReplaced] if the user has to answer for the job's progress.
func (j *job) checkDoubt(h history) error {
	candidates := h.candidates()
	if j.Repeat || len(candidates) == 0 {
		return nil
	}
	return fmt.Errorf("%w: %s. If this is the same data, call Keep (objectid jobs keep), and the job goes on from there. "+
		"If it is new data, call Forget (objectid jobs forget), and the job does all of it", ErrReplaced, describe(candidates))
}
