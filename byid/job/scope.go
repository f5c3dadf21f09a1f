package job

import (
	"context"
	"fmt"
	"time"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/byid/job/internal/record"
	"github.com/objectid/objectid/internal/clock"
)

// compare sets a run over r beside what the job began with. It reports whether the run leaves
// the stored progress behind, and returns the range that the job is then for: none with Repeat.
func (j *job) compare(h history, r objectid.Range) (anew bool, covers objectid.Range, err error) {
	last := h.current
	switch {
	case !last.Blank() && last.Follows() != j.follows:
		return false, covers, fmt.Errorf("%w: Run and Follow cannot share a name; give this job another", ErrChanged)
	case j.Repeat:
		return h.doubt != "" || !j.sameFilter(last) || last.Finished && !j.joined, objectid.Range{}, nil
	case last.Blank():
		return true, r, nil
	case !j.sameFilter(last):
		return false, covers, fmt.Errorf("%w: it has another filter. Keep the old filter, and narrow it inside the function; "+
			"Forget, or another name, would repeat what is done", ErrChanged)
	}
	covers = last.Covers
	if covers.IsEmpty() && last.Finished { // The record has no range, so it is for what it has done.
		covers = hull(last.Done...)
	}
	if !covers.IsEmpty() && !j.Incremental && r.Intersect(covers) != r {
		return false, covers, fmt.Errorf("%w: the range %v is wider. Fix the cutoff, so that every run stays within %v; "+
			"Spec.Repeat would do every document again, and Spec.Incremental would do the newer ones", ErrChanged, r, covers)
	}
	return false, hull(covers, r), nil
}

// sameFilter reports whether stored is for this run's filter. Not every claim has an outline, so either digest may match.
func (j *job) sameFilter(stored record.Job) bool {
	return stored.Outline == j.outline || stored.Filter == j.digest
}

// join notes whether stored is under way with this run's filter. The run then shares in that work,
// and does not start anew when it is finished.
func (j *job) join(stored record.Job) {
	j.joined = j.joined || j.sameFilter(stored) && !stored.Finished
}

// awaitEnd waits, for an incremental job, until the last second of r is over. That is at most the present one.
func (j *job) awaitEnd(ctx context.Context, r objectid.Range) error {
	if !j.Incremental {
		return nil
	}
	return clock.Sleep(ctx, time.Until(r.Max().Timestamp().Add(time.Second)))
}
