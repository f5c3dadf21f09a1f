//go:build slow

package byid_test

import (
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/byid"
	"github.com/objectid/objectid/internal/testenv/servertest"
)

func TestSlowAMillionDocuments(t *testing.T) {
	ids := history(t, 1_000_000)
	for name, newCollection := range layouts {
		t.Run(name, func(t *testing.T) {
			coll := fill(t, newCollection(t), ids)
			requireEven(t, coll, ids, objectid.All(), 64, 64)

			// Keeping the IDs alone would take 12 MB.
			var start, end runtime.MemStats
			runtime.ReadMemStats(&start)
			_, err := byid.Partition(t.Context(), coll, objectid.All(), 8)
			runtime.ReadMemStats(&end)
			require.NoError(t, err)
			require.Less(t, end.TotalAlloc-start.TotalAlloc, uint64(6<<20))

			if name == "plain" {
				requireDeepPagesAreCheap(t, coll, ids[900_000], nil)
			}
		})
	}
}

func TestSlowAnyPageOfAMillionReadsFewKeys(t *testing.T) {
	coll, _ := sortedMillion(t)
	addIndex(t, coll, sortBy("p.x", "p.y", "_id"), nil)
	_, err := coll.Database().Collection("users").InsertMany(t.Context(), []bson.M{{"_id": 0}, {"_id": 1}, {"_id": 2}, {"_id": 3}, {"_id": 4}, {"_id": 5}, {"_id": 6}})
	require.NoError(t, err)
	mostKeys, mostDocs := map[string]int{}, map[string]int{}
	for _, sort := range []bson.D{sortBy("p.x", "_id"), sortBy("-p.x", "-_id"), sortBy("p.x", "p.y", "_id"), sortBy("-_id")} {
		var rows []struct {
			ID bson.RawValue `bson:"_id"`
		}
		cursor, err := coll.Find(t.Context(), bson.M{}, options.Find().SetSort(sort).SetProjection(bson.M{"_id": 1}))
		require.NoError(t, err)
		require.NoError(t, cursor.All(t.Context(), &rows))
		// These are near the ends of the list, and in and at the ends of its two long runs.
		for _, depth := range []int{5, 50_000, 90_000, 99_995, 399_995, 499_995, 550_000, 600_005, 899_995, 999_990} {
			measure := func(name string, want int, read func() int) {
				var keys, docs int
				for _, query := range servertest.Profile(t, coll, func() { require.Equal(t, min(20, want), read(), name) }) {
					keys, docs = keys+query.Keys, docs+query.Docs
				}
				require.LessOrEqual(t, max(keys, docs), 100, "%s by %v at %d", name, sort, depth)
				mostKeys[name], mostDocs[name] = max(mostKeys[name], keys), max(mostDocs[name], docs)
			}
			q := byid.PageQuery{Sort: sort, Limit: 20, Sealer: byid.Unsealed}
			page := func(q byid.PageQuery, cursor string) func() int {
				return func() int { return len(paginate(t, coll, q, cursor).Items) }
			}
			edges := func(args byid.RelayArgs) func() int {
				return func() int { return len(relay(t, coll, q, args).Edges) }
			}
			next, previous := cursorsAt(t, coll, q, rows[depth].ID)
			left := benchSize - depth - 1
			measure("Next", left, page(q, next))
			measure("Previous", depth+1, page(q, previous))

			at, last, join := q, q, q
			at.At, last.Last = rows[depth].ID, true
			join.Join = mongo.Pipeline{stage("$lookup", bson.M{"from": "users", "localField": "p.y", "foreignField": "_id", "as": "user"})}
			if left > 20 {
				measure("Next", left-19, page(q, paginate(t, coll, at, "").Next)) // which knows its tie
			}
			measure("After", left, edges(byid.RelayArgs{After: &next}))
			measure("At", left+1, page(at, ""))
			measure("Last", 20, page(last, ""))
			measure("Join", left, page(join, next))
			for _, gap := range []int{-3, 4, min(5000, left-1)} {
				before, _ := cursorsAt(t, coll, q, rows[depth+gap].ID)
				measure("After and Before", max(gap-1, 0), edges(byid.RelayArgs{After: &next, Before: &before}))
				measure("After and Before", max(gap-1, 0), edges(byid.RelayArgs{After: &next, Before: &before, Last: &q.Limit}))
			}
		}
	}
	t.Logf("the most keys: %v; the most documents: %v", mostKeys, mostDocs)
}
