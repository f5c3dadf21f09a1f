package byid_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/byid"
	"github.com/objectid/objectid/internal/testenv/servertest"
)

func page(tb testing.TB, coll *mongo.Collection, r objectid.Range, q byid.Query) (ids []objectid.ID, more bool) {
	tb.Helper()
	items, more, err := byid.List[order](tb.Context(), coll, r, q)
	require.NoError(tb, err)
	require.NotNil(tb, items)
	for _, item := range items {
		ids = append(ids, item.ID)
	}
	return ids, more
}

func TestListMeetsEachDocumentOnceInEveryDirection(t *testing.T) {
	ids := history(t, 100)
	coll, r := fill(t, plainCollection(t), ids), objectid.Span(ids[10], ids[81])
	for _, newestFirst := range []bool{false, true} {
		var want []objectid.ID
		for i := 10; i <= 81; i += 3 {
			want = append(want, ids[i])
		}
		if newestFirst {
			slices.Reverse(want)
		}
		for _, limit := range []int{1, 5, 8, len(want), 10_000} {
			q := byid.Query{Filter: bson.M{"shop": 1}, Limit: limit, NewestFirst: newestFirst}
			var forward, got []objectid.ID
			for more := true; more; q.After = got[len(got)-1] {
				got, more = page(t, coll, r, q)
				forward = append(forward, got...)
				require.Equal(t, len(forward) < len(want), more)
			}
			require.Equal(t, want, forward)

			q.After, q.Before = objectid.ID{}, q.After
			back := []objectid.ID{q.Before}
			for more := true; more; q.Before = got[0] {
				got, more = page(t, coll, r, q)
				back = append(got, back...)
				require.Equal(t, len(back) < len(want), more)
			}
			require.Equal(t, want, back)
			got, more := page(t, coll, r, q)
			require.Empty(t, got)
			require.False(t, more)
		}
	}
}

func TestListTakesEveryFormOfFilter(t *testing.T) {
	ids := history(t, 9)
	coll, r := fill(t, plainCollection(t), ids), objectid.All().Above(ids[2])
	raw, err := bson.Marshal(bson.M{"shop": 0})
	require.NoError(t, err)
	for want, filters := range map[int][]any{
		6: {nil, bson.M{}, bson.D{}},
		2: {bson.D{{Key: "shop", Value: 0}}, raw, bson.Raw(raw), struct{ Shop int }{}, &bson.M{"shop": 0}},
		1: {bson.M{"_id": bson.M{"$in": ids[:4]}}, bson.M{"$and": bson.A{bson.M{"_id": ids[5]}}}},
	} {
		for _, filter := range filters {
			got, _ := page(t, coll, r, byid.Query{Filter: filter, Limit: 10})
			require.Len(t, got, want, "%#v", filter)
		}
	}
}

func TestAFilterThatWouldMisleadIsRefused(t *testing.T) {
	coll, near := plainCollection(t), bson.M{"place": bson.M{"$near": bson.A{0, 0}}}
	for cause, filters := range map[string][]any{
		"would match every document": {bson.M(nil), bson.D(nil), bson.Raw(nil), []byte(nil), map[string]string(nil)},
		"put $geoNear":               {near, bson.M{"$and": bson.A{near}}, bson.D{{Key: "$and", Value: []bson.M{near}}}, struct{ Place any }{near["place"]}, bson.M{"place": bson.M{"$nearSphere": bson.A{0, 0}}}},
	} {
		for _, filter := range filters {
			q := byid.PageQuery{Filter: filter, Limit: 1, Sealer: byid.Unsealed}
			_, _, listErr := byid.List[order](t.Context(), coll, objectid.All(), byid.Query{Filter: filter, Limit: 1})
			_, pageErr := byid.Paginate[order](t.Context(), coll, q)
			_, relayErr := byid.Relay[order](t.Context(), coll, q, byid.RelayArgs{})
			for _, err := range []error{listErr, pageErr, relayErr} {
				require.ErrorContains(t, err, cause)
				require.NotErrorIs(t, err, byid.ErrBadQuery)
			}
		}
	}
}

func TestAListOverAllLeavesOutNoOtherIDInSilence(t *testing.T) {
	ids := history(t, 9)
	for _, newCollection := range layouts {
		coll := fill(t, newCollection(t), append(ids[:9:9], objectid.ID{}))
		walk := func(r objectid.Range, q byid.Query) (met int, err error) {
			for q.Limit = 2; ; {
				items, more, err := byid.List[order](t.Context(), coll, r, q)
				if met += len(items); !more {
					return met, err
				}
				q.After = items[len(items)-1].ID
			}
		}
		for _, other := range []any{ids[0].Hex(), 7, nil, time.Now()} {
			_, err := coll.InsertOne(t.Context(), bson.M{"_id": other, "shop": -1})
			require.NoError(t, err)
			for _, newestFirst := range []bool{false, true} {
				_, err := walk(objectid.All(), byid.Query{NewestFirst: newestFirst})
				require.ErrorIs(t, err, byid.ErrOtherIDs, "%v", other)
				require.ErrorContains(t, err, "SkipOtherIDs")
				for q, r := range map[*byid.Query]objectid.Range{
					{SkipOtherIDs: true}:                        objectid.All(),
					{Filter: bson.M{"shop": bson.M{"$gte": 0}}}: objectid.All(),
					{}: objectid.Before(time.Now()),
				} {
					q.NewestFirst = newestFirst
					met, err := walk(r, *q)
					require.NoError(t, err)
					require.Equal(t, len(ids), met)
				}
			}
			_, err = coll.DeleteOne(t.Context(), bson.M{"shop": -1, "_id": other})
			require.NoError(t, err)
		}
	}
}

// requireDeepPagesAreCheap checks pages that start at cursor, in every direction.
func requireDeepPagesAreCheap(tb testing.TB, coll *mongo.Collection, cursor objectid.ID, filter any) {
	tb.Helper()
	queries := servertest.Profile(tb, coll, func() {
		for _, q := range []byid.Query{{After: cursor}, {Before: cursor}, {After: cursor, NewestFirst: true}, {Before: cursor, NewestFirst: true}} {
			q.Limit, q.Filter = 20, filter
			got, _ := page(tb, coll, objectid.All(), q)
			require.Len(tb, got, 20)
		}
	})
	require.Equal(tb, slices.Repeat([]servertest.Work{{Keys: 21, Docs: 21}}, 4), queries)
}

func TestADeepPageReadsOnlyItsOwnKeys(t *testing.T) {
	ids := history(t, 2000)
	coll := fill(t, plainCollection(t), ids)
	requireDeepPagesAreCheap(t, coll, ids[1800], nil)
	_, err := coll.Indexes().CreateOne(t.Context(), mongo.IndexModel{Keys: bson.D{{Key: "shop", Value: 1}, {Key: "_id", Value: 1}}})
	require.NoError(t, err)
	requireDeepPagesAreCheap(t, coll, ids[1800], bson.M{"shop": 1})
}

func TestADeepPageOfAClusteredCollectionReadsOnlyItsOwnDocuments(t *testing.T) {
	ids := history(t, 2000)
	coll := fill(t, clusteredCollection(t), ids)
	old := !servertest.AtLeast(t, coll.Database().Client(), 7)
	for _, query := range servertest.Profile(t, coll, func() {
		page(t, coll, objectid.All(), byid.Query{After: ids[1000], Limit: 20, SkipOtherIDs: old})
		page(t, coll, objectid.All(), byid.Query{Before: ids[1000], Limit: 20, SkipOtherIDs: old})
	}) {
		require.LessOrEqual(t, query.Docs, 22)
	}
}
