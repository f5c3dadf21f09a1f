package byid_test

import (
	"context"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/event"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/byid"
	"github.com/objectid/objectid/internal/testenv/servertest"
	"github.com/objectid/objectid/opaque"
)

// A row is a document that is known by its number.
type row struct{ N int }

func sortBy(fields ...string) (sort bson.D) {
	for _, field := range fields {
		if name, falling := strings.CutPrefix(field, "-"); falling {
			sort = append(sort, bson.E{Key: name, Value: -1})
		} else {
			sort = append(sort, bson.E{Key: name, Value: 1})
		}
	}
	return sort
}

func insertRows(tb testing.TB, coll *mongo.Collection, docs ...bson.M) *mongo.Collection {
	tb.Helper()
	for i, doc := range docs {
		doc["n"] = i
	}
	_, err := coll.InsertMany(tb.Context(), docs, options.InsertMany().SetOrdered(false))
	require.NoError(tb, err)
	return coll
}

func addIndex(tb testing.TB, coll *mongo.Collection, keys bson.D, collation *options.Collation) {
	tb.Helper()
	_, err := coll.Indexes().CreateOne(tb.Context(), mongo.IndexModel{Keys: keys, Options: options.Index().SetCollation(collation)})
	require.NoError(tb, err)
}

func paginate(tb testing.TB, coll *mongo.Collection, q byid.PageQuery, cursor string) byid.Page[row] {
	tb.Helper()
	q.Cursor = cursor
	page, err := byid.Paginate[row](tb.Context(), coll, q)
	require.NoError(tb, err)
	require.NotNil(tb, page.Items)
	return page
}

// walk returns the pages from q's cursor to the end, or to the first error.
func walk(tb testing.TB, coll *mongo.Collection, q byid.PageQuery) (pages []byid.Page[row], err error) {
	tb.Helper()
	for len(pages) < 1000 {
		page, err := byid.Paginate[row](tb.Context(), coll, q)
		if pages, q.Cursor = append(pages, page), page.Next; page.Next == "" {
			return pages, err
		}
	}
	tb.Fatal("the walk does not end")
	return nil, nil
}

func rowsOf(pages []byid.Page[row]) (rows []row) {
	for _, page := range pages {
		rows = append(rows, page.Items...)
	}
	return rows
}

func TestAWalkMeetsAnArrayAndNamesItsField(t *testing.T) {
	t.Parallel()
	odd := []any{
		bson.A{}, bson.A{1, 2}, bson.A{bson.A{1}}, bson.A{nil}, bson.A{bson.M{}}, bson.A{bson.M{"x": 1, "y": 9}, bson.M{"x": 2, "y": 0}},
		bson.A{bson.M{"x": "s", "y": 0}, bson.M{"x": 1, "y": 9}}, bson.A{bson.M{"x": 2, "y": 0}, bson.M{"y": 9}},
		bson.M{"x": bson.A{}}, bson.M{"x": bson.A{0, "s"}}, bson.M{"x": bson.A{bson.A{}}}, bson.M{"x": bson.A{true, bson.A{1}}},
	}
	var docs []bson.M
	for _, x := range []any{bson.MinKey{}, nil, 1, 2, "s", true} {
		for y := range 3 {
			docs = append(docs, bson.M{"_id": len(docs), "p": bson.M{"x": x, "y": 3 + y}})
		}
	}
	for _, indexed := range []bool{false, true} {
		for _, sort := range []bson.D{sortBy("p.x", "_id"), sortBy("-p.x", "-_id"), sortBy("p.x", "p.y", "_id"), sortBy("-p.x", "-p.y", "-_id")} {
			coll := insertRows(t, plainCollection(t), docs...)
			if indexed {
				addIndex(t, coll, sort, nil)
			}
			for _, p := range odd {
				_, err := coll.ReplaceOne(t.Context(), bson.M{"_id": 4.5}, bson.M{"p": p}, options.Replace().SetUpsert(true))
				require.NoError(t, err)
				_, err = walk(t, coll, byid.PageQuery{Sort: sort, Limit: 1, Sealer: byid.Unsealed})
				require.ErrorContains(t, err, `array on the path of the sort field "p.x"`, "%v by %v", p, sort)
				require.NotErrorIs(t, err, byid.ErrBadQuery)
			}
		}
	}
}

func TestATieAcrossAnEdgeIsAnError(t *testing.T) {
	coll := insertRows(t, plainCollection(t), bson.M{"_id": "a"}, bson.M{"_id": "b"}, bson.M{"_id": "B"}, bson.M{"_id": "c"})
	q := byid.PageQuery{Limit: 2, Sealer: byid.Unsealed, Collation: &options.Collation{Locale: "en", Strength: 2}}
	_, err := walk(t, coll, q)
	require.ErrorContains(t, err, `equal in all of ["_id"]`)
	q.Limit = 3
	pages, err := walk(t, coll, q)
	require.NoError(t, err)
	require.Len(t, rowsOf(pages), 4)

	require.NoError(t, coll.Database().CreateView(t.Context(), "view", "c", bson.A{bson.M{"$set": bson.M{"_id": objectid.New()}}}))
	view := coll.Database().Collection("view")
	q.Collation = nil
	_, err = walk(t, view, q)
	require.ErrorContains(t, err, "no cursor can fall between")
	q.Sort = sortBy("-n")
	pages, err = walk(t, view, q)
	require.NoError(t, err)
	require.Equal(t, []row{{3}, {2}, {1}, {0}}, rowsOf(pages))
}

func TestAWalkBesideWritesMeetsWhatStaysOnce(t *testing.T) {
	const n = 120
	ctx, rng, docs := t.Context(), rand.New(rand.NewPCG(2, 0)), make([]bson.M, n)
	for i := range docs {
		docs[i] = bson.M{"a": []any{nil, 1, 2, "s"}[rng.IntN(4)]}
	}
	coll, q := insertRows(t, plainCollection(t), docs...), byid.PageQuery{Sort: sortBy("-a"), Limit: 4, Sealer: byid.Unsealed}
	met, deleted := map[int]int{}, map[int]bool{}
	for page, next := paginate(t, coll, q, ""), n; ; page, next = paginate(t, coll, q, page.Next), next+1 {
		for _, item := range page.Items {
			met[item.N]++
		}
		if page.Next == "" {
			break
		}
		own, other := page.Items[len(page.Items)-1].N, rng.IntN(n)
		deleted[other] = met[other] == 0
		_, err := coll.DeleteMany(ctx, bson.M{"n": bson.M{"$in": bson.A{own, other}}})
		require.NoError(t, err)
		_, err = coll.InsertOne(ctx, bson.M{"n": next, "a": rng.IntN(3)})
		require.NoError(t, err)
	}
	for i := range n {
		require.True(t, met[i] == 1 || deleted[i] && met[i] == 0, "row %d was met %d times", i, met[i])
	}
}

func TestNoPageHoldsADocumentTwice(t *testing.T) {
	coll := insertRows(t, plainCollection(t), bson.M{"a": 1}, bson.M{"a": 1}, bson.M{"a": 2}, bson.M{"a": 4})
	q := byid.PageQuery{Sort: sortBy("a"), Limit: 1, Sealer: byid.Unsealed}
	first, finds := paginate(t, coll, q, ""), 0
	monitor := &event.CommandMonitor{Started: func(ctx context.Context, e *event.CommandStartedEvent) {
		if finds++; finds == 2 { // row 1 has been read
			_, err := coll.UpdateOne(ctx, bson.M{"n": 1}, bson.M{"$set": bson.M{"a": 3}})
			require.NoError(t, err, e.CommandName)
		}
	}}
	q.Limit, q.Cursor = 10, first.Next
	pages, err := walk(t, servertest.Reopen(t, coll, options.Client().SetMonitor(monitor)), q)
	require.NoError(t, err)
	require.Equal(t, [][]row{{{1}, {2}}, {{1}, {3}}}, [][]row{pages[0].Items, pages[1].Items})
}

func TestAnEmptyPageLeadsBackToItsCursorsItem(t *testing.T) {
	coll, q := insertRows(t, plainCollection(t), bson.M{}, bson.M{}, bson.M{}), byid.PageQuery{Sort: sortBy("n"), Limit: 1, Sealer: byid.Unsealed}
	middle := paginate(t, coll, q, paginate(t, coll, q, "").Next)
	_, err := coll.DeleteMany(t.Context(), bson.M{"n": bson.M{"$ne": 1}})
	require.NoError(t, err)
	after, before := paginate(t, coll, q, middle.Next), paginate(t, coll, q, middle.Previous)
	require.Equal(t, byid.Page[row]{Items: []row{}, Previous: after.Previous}, after)
	require.Equal(t, byid.Page[row]{Items: []row{}, Next: before.Next}, before)
	require.Equal(t, byid.Page[row]{Items: middle.Items, Next: middle.Next}, paginate(t, coll, q, after.Previous))
	require.Equal(t, byid.Page[row]{Items: middle.Items, Previous: middle.Previous}, paginate(t, coll, q, before.Next))
}

func TestFieldsAndHint(t *testing.T) {
	coll := insertRows(t, plainCollection(t), bson.M{"_id": 1, "p": bson.D{{Key: "x", Value: 1}, {Key: "y", Value: 2}}, "pq": 3})
	for want, fields := range map[string][]string{`{"_id":1,"p":{"x":1}}`: {}, `{"_id":1,"p":{"x":1,"y":2}}`: {"p", "p.y"}, `{"_id":1,"p":{"x":1},"pq":3}`: {"pq", "p.x.z", "_id"}} {
		page, err := byid.Paginate[bson.Raw](t.Context(), coll, byid.PageQuery{Sort: sortBy("p.x"), Limit: 1, Sealer: byid.Unsealed, Fields: fields})
		require.NoError(t, err)
		got, err := bson.MarshalExtJSON(page.Items[0], false, false)
		require.NoError(t, err)
		require.JSONEq(t, want, string(got))
	}
	_, err := walk(t, coll, byid.PageQuery{Limit: 1, Sealer: byid.Unsealed, Hint: "missing"})
	require.ErrorContains(t, err, "hint provided does not correspond")
}

func TestOnlyAClientsMistakeIsErrBadQuery(t *testing.T) {
	coll := insertRows(t, plainCollection(t), bson.M{"a": strings.Repeat("x", 13_000)}, bson.M{"a": "y"})
	for cause, q := range map[string]byid.PageQuery{
		"Filter has type int":       {Filter: 1},
		"Sort has 9 fields":         {Sort: sortBy(strings.Split("abcdefghi", "")...)},
		`Sort has "a", which`:       {Sort: sortBy("a", "-a")},
		`Sort has "a..b"`:           {Sort: sortBy("a..b")},
		`Sort has "$natural"`:       {Sort: sortBy("$natural")},
		`Sort has 2 for "a"`:        {Sort: bson.D{{Key: "a", Value: 2}}},
		`for "b", want 1 or -1`:     {Sort: bson.D{{Key: "b", Value: bson.M{"$meta": "textScore"}}}},
		"put $unset in Join":        {Fields: []string{"-risk"}},
		"the field's name and -1":   {Sort: bson.D{{Key: "-a", Value: 1}}},
		`Fields has "a.$"`:          {Fields: []string{"a.$"}},
		`["a" "_id"] are too long`:  {Sort: sortBy("a")},
		"PageQuery.Sealer is nil":   {},
		"PageQuery.Sealer: opaque:": {Sealer: new(opaque.Codec), Cursor: "x"},
	} {
		if q.Limit = 1; !strings.Contains(cause, "Sealer") {
			q.Sealer = byid.Unsealed
		}
		pages, err := walk(t, coll, q)
		require.ErrorContains(t, err, cause)
		require.NotErrorIs(t, err, byid.ErrBadQuery)
		require.Equal(t, []row{}, pages[0].Items)
	}
	for _, limit := range []int{0, 10_001} {
		_, err := walk(t, coll, byid.PageQuery{Limit: limit, Sealer: byid.Unsealed})
		require.ErrorIs(t, err, byid.ErrBadQuery)
		_, _, err = byid.List[row](t.Context(), coll, objectid.All(), byid.Query{Limit: limit})
		require.ErrorIs(t, err, byid.ErrBadQuery)
	}
	_, _, err := byid.List[row](t.Context(), coll, objectid.All(), byid.Query{Limit: 1, After: objectid.New(), Before: objectid.New()})
	require.ErrorIs(t, err, byid.ErrBadQuery)
}
