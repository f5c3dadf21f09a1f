package byid

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
)

// Where many calls wait with filters of their own, most changes match few of them. A query with a
// $facet for each filter says which, and the rest need no fetch. Facets are costly, so many filters
// are first tried in groups. It only ever saves work: if it fails or runs out of time, each filter is fetched.
const (
	minFacets    = 3 // with fewer, their fetches are as quick
	groupSize    = 32
	maxFilters   = 1024 // in one query
	maxFacetSize = 8 << 10
	screenTime   = time.Second
)

// screen returns those of errands that would surely find nothing among changes.
func screen(ctx context.Context, coll *mongo.Collection, changes []change, errands []errand) (needless map[errand]bool) {
	errands = slices.DeleteFunc(errands, func(e errand) bool {
		return len(changes)-e.first > hubBatch || e.filter == "" || len(e.filter) > maxFacetSize || !isPlain(bson.Raw(e.filter))
	})
	needless = map[errand]bool{}
	for left := range slices.Chunk(errands, maxFilters) {
		for _, size := range []int{groupSize, 1} {
			groups := slices.Collect(slices.Chunk(left, size))
			if len(groups) < minFacets {
				continue
			}
			idle, err := idleGroups(ctx, coll, changes, groups)
			if err != nil {
				return needless
			}
			for _, e := range idle {
				needless[e] = true
			}
			left = slices.DeleteFunc(left, func(e errand) bool { return needless[e] })
		}
	}
	return needless
}

// idleGroups returns the errands of the groups in which no filter matches any of changes.
func idleGroups(ctx context.Context, coll *mongo.Collection, changes []change, groups [][]errand) (idle []errand, err error) {
	first, facets := len(changes), make(bson.D, len(groups))
	for i, group := range groups {
		filters := make([]bson.Raw, len(group))
		for j, e := range group {
			first, filters[j] = min(first, e.first), bson.Raw(e.filter)
		}
		facets[i] = bson.E{Key: strconv.Itoa(i), Value: bson.A{bson.M{"$match": bson.M{"$or": filters}}, bson.M{"$limit": 1}, bson.M{"$project": onlyMark}}}
	}
	results, err := runFacets(ctx, coll, changes[first:], facets)
	for _, result := range results {
		if matches, _ := result.Value().Array().Values(); len(matches) == 0 {
			i, _ := strconv.Atoi(result.Key())
			idle = append(idle, groups[i]...)
		}
	}
	return idle, err
}

var onlyMark = bson.M{"_id": bson.M{"$literal": 0}}

// runFacets returns the results of facets over the documents of changes. It sends the command itself,
// since Aggregate would not pass the time limit on to the server.
func runFacets(ctx context.Context, coll *mongo.Collection, changes []change, facets bson.D) ([]bson.RawElement, error) {
	ctx, cancel := context.WithTimeout(ctx, screenTime)
	defer cancel()
	pipeline, err := bson.Marshal(bson.M{"pipeline": bson.A{bson.M{"$match": wasChanged(changes)}, bson.M{"$facet": facets}}})
	if err != nil {
		return nil, err
	}
	reply, err := coll.Database().RunCommand(ctx, bson.D{
		{Key: "aggregate", Value: coll.Name()},
		{Key: "pipeline", Value: bson.Raw(pipeline).Lookup("pipeline")}, // As bytes, it is out of reach of the client's registry.
		{Key: "hint", Value: idHint(nil)},
		{Key: "readConcern", Value: bson.M{"level": "majority", "afterClusterTime": changes[len(changes)-1].time}},
		{Key: "cursor", Value: bson.M{}},
	}).Raw()
	if err != nil {
		return nil, err
	}
	results, _ := reply.Lookup("cursor", "firstBatch", "0").DocumentOK()
	return results.Elements()
}

var plainOperators = []string{"$eq", "$ne", "$gt", "$gte", "$lt", "$lte", "$in", "$nin", "$exists", "$not", "$and", "$or", "$nor"}

// isPlain reports whether a filter has only comparisons, which are quick and fail on no document.
func isPlain(filter bson.Raw) bool {
	elements, err := filter.Elements()
	return err == nil && !slices.ContainsFunc(elements, func(e bson.RawElement) bool {
		v := e.Value()
		nested := v.Type == bson.TypeEmbeddedDocument || v.Type == bson.TypeArray
		return strings.HasPrefix(e.Key(), "$") && !slices.Contains(plainOperators, e.Key()) ||
			v.Type == bson.TypeRegex || nested && !isPlain(v.Value)
	})
}
