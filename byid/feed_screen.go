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

// Where many calls wait with filters of their own, most changes match few of them. One query with a
// $facet for each filter says which, and the rest need no fetch. It only ever saves work: if it
// fails or runs out of time, each filter is fetched.
const (
	minFacets    = 3 // with fewer, their fetches are as quick
	maxFacets    = 1000
	maxFacetSize = 8 << 10
	screenTime   = time.Second
)

// screen returns those of errands that would surely find nothing among changes.
func screen(ctx context.Context, coll *mongo.Collection, changes []change, errands []errand) (needless map[errand]bool) {
	errands = slices.DeleteFunc(errands, func(e errand) bool {
		return len(changes)-e.first > hubBatch || e.filter == "" || len(e.filter) > maxFacetSize || !isPlain(bson.Raw(e.filter))
	})
	if len(errands) < minFacets {
		return nil
	}
	needless = map[errand]bool{}
	for some := range slices.Chunk(errands, maxFacets) {
		first, facets := len(changes), make(bson.D, len(some))
		for i, e := range some {
			first = min(first, e.first)
			facets[i] = bson.E{Key: strconv.Itoa(i), Value: bson.A{bson.M{"$match": bson.Raw(e.filter)}, bson.M{"$limit": 1}, bson.M{"$project": onlyMark}}}
		}
		results, err := runFacets(ctx, coll, changes[first:], facets)
		if err != nil {
			break
		}
		for _, result := range results {
			i, _ := strconv.Atoi(result.Key())
			matches, _ := result.Value().Array().Values()
			needless[some[i]] = len(matches) == 0
		}
	}
	return needless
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
