package job

import (
	"slices"

	"github.com/objectid/objectid"
)

// A rangeSet is ranges in order, no two of which overlap or touch.
type rangeSet []objectid.Range

// union returns the set of the IDs in ranges, whose order it changes.
func union(ranges []objectid.Range) (set rangeSet) {
	slices.SortFunc(ranges, func(a, b objectid.Range) int { return a.Min().Compare(b.Min()) })
	for _, r := range ranges {
		switch last := len(set) - 1; {
		case r.IsEmpty():
		case last < 0 || !objectid.All().Above(set[last].Max()).Below(r.Min()).IsEmpty():
			set = append(set, r)
		case r.Max().Compare(set[last].Max()) > 0:
			set[last] = objectid.Span(set[last].Min(), r.Max())
		}
	}
	return set
}

// missing returns the parts of r that are not in s, in order.
func (s rangeSet) missing(r objectid.Range) (gaps []objectid.Range) {
	for _, done := range s {
		gaps, r = append(gaps, r.Below(done.Min())), r.Above(done.Max())
	}
	return slices.DeleteFunc(append(gaps, r), objectid.Range.IsEmpty)
}

// texts returns s as it is stored.
func (s rangeSet) texts() []string {
	texts := make([]string, len(s))
	for i, r := range s {
		texts[i] = r.String()
	}
	return texts
}

// hull returns the least range that holds all of ranges, whose order it changes.
func hull(ranges ...objectid.Range) objectid.Range {
	set := union(ranges)
	if len(set) == 0 {
		return objectid.Range{}
	}
	return objectid.Span(set[0].Min(), set[len(set)-1].Max())
}
