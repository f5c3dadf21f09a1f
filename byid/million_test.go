//go:build slow

package byid_test

import (
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/byid"
	"github.com/objectid/objectid/internal/servertest"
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
	most := 0
	for _, sort := range []bson.D{sortBy("p.x", "_id"), sortBy("-p.x", "-_id"), sortBy("p.x", "p.y", "_id"), sortBy("-_id")} {
		// These are near the ends of the list, and in and at the ends of its two long runs.
		for _, depth := range []int{5, 50_000, 99_995, 399_995, 499_995, 550_000, 600_005, 899_995, 999_990} {
			q := byid.PageQuery{Sort: sort, Limit: 20, Sealer: byid.Unsealed}
			next, previous := cursorsAt(t, coll, q, depth)
			for cursor, left := range map[string]int{next: benchSize - depth - 1, previous: depth + 1} {
				keys := 0
				for _, query := range servertest.Profile(t, coll, func() { require.Len(t, paginate(t, coll, q, cursor).Items, min(20, left)) }) {
					keys += max(query.Keys, query.Docs)
				}
				require.LessOrEqual(t, keys, 100, "%v at %d", sort, depth)
				most = max(most, keys)
			}
		}
	}
	t.Logf("at most %d keys", most)
}
