package byid_test

import (
	"context"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/event"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/byid"
	"github.com/objectid/objectid/internal/servertest"
	"github.com/objectid/objectid/opaque"
)

var seeds = flag.Uint64("seeds", 18, "how many random lists to walk")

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

func decimal(s string) bson.Decimal128 {
	d, _ := bson.ParseDecimal128(s)
	return d
}

// everyType holds the least value of each type but array, and some others.
var everyType = []any{
	bson.MinKey{}, bson.Undefined{}, nil, math.NaN(), decimal("NaN"), math.Inf(-1), decimal("-Inf"), int64(math.MinInt64), -0.5, 0, 1, 1.0,
	decimal("1.00"), int64(1<<53 + 1), float64(1 << 53), math.Inf(1), "", "a", "A", "b", "$a", "é", "10", "9", bson.Symbol("ab"),
	bson.D{}, bson.D{{Key: "k", Value: "a"}}, bson.D{{Key: "k", Value: "A"}}, bson.D{{Key: "k", Value: bson.A{1}}}, bson.D{{Key: "k", Value: bson.M{"$ne": 1}}},
	bson.Binary{}, bson.Binary{Subtype: 0x80}, bson.Binary{Data: []byte{1}}, bson.ObjectID{}, bson.ObjectID{9}, false, true,
	bson.DateTime(math.MinInt64), bson.DateTime(-1), bson.DateTime(math.MaxInt64), bson.Timestamp{}, bson.Timestamp{T: math.MaxUint32, I: 1},
	bson.Regex{}, bson.Regex{Pattern: "."}, bson.Regex{Pattern: ".", Options: "i"}, bson.DBPointer{DB: "a"}, bson.DBPointer{DB: "a", Pointer: bson.ObjectID{1}},
	bson.JavaScript(""), bson.JavaScript("f"), bson.CodeWithScope{Scope: bson.D{}}, bson.CodeWithScope{Code: "f", Scope: bson.M{"a": 1}}, bson.MaxKey{},
}

// randomRows returns documents whose fields are missing, or take a few or all of everyType.
func randomRows(rng *rand.Rand, n int, values []any) []bson.M {
	docs := make([]bson.M, n)
	for i := range docs {
		docs[i] = bson.M{"_id": objectid.ID{1, byte(rng.Uint32()), byte(i)}, "p": bson.M{}, "shop": i % 4}
		if rng.IntN(3) == 0 {
			docs[i]["_id"] = []any{i, float64(i) + 0.5, fmt.Sprint("id", i), bson.M{"k": i}, bson.DateTime(i)}[rng.IntN(5)]
		}
	}
	docs[0]["_id"], docs[1]["_id"], docs[2]["_id"], docs[4]["_id"] = nil, bson.MaxKey{}, objectid.ID{}, bson.MinKey{}
	for _, field := range []string{"a", "b", "x", "y"} {
		some := slices.Clone(values)
		rng.Shuffle(len(some), func(i, j int) { some[i], some[j] = some[j], some[i] })
		some = append(some[:[]int{1, 4, len(some)}[rng.IntN(3)]], nil)
		for _, doc := range docs {
			if field == "x" || field == "y" {
				doc = doc["p"].(bson.M)
			}
			if rng.IntN(8) > 0 {
				doc[field] = some[rng.IntN(len(some))]
			}
		}
	}
	docs[5]["p"], docs[6]["p"] = 7, nil
	return docs
}

func TestPaginateGivesTheServersOwnOrder(t *testing.T) {
	t.Parallel()
	for seed := range *seeds {
		rng, coll := rand.New(rand.NewPCG(seed, 1)), plainCollection(t)
		if seed%6 == 5 {
			coll = servertest.Sharded(t, "c", "n")
		}
		q, values := byid.PageQuery{Limit: 1 + rng.IntN(9), Sealer: byid.Unsealed, Filter: bson.M{}}, everyType
		if rng.IntN(3) == 0 {
			q.Collation = &options.Collation{Locale: "en", Strength: 2, NumericOrdering: true}
			values = slices.DeleteFunc(slices.Clone(values), func(v any) bool { _, ok := v.(bson.Symbol); return ok }) // the server refuses it
		}
		if rng.IntN(3) == 0 {
			q.Filter = bson.M{"$or": bson.A{bson.M{"shop": bson.M{"$lt": 2}}, bson.M{"a": nil}}}
		}
		if rng.IntN(3) == 0 {
			q.Fields = []string{"n", "p.x.k"}
		}
		insertRows(t, coll, randomRows(rng, 90, values)...)
		for _, i := range rng.Perm(5)[:1+rng.IntN(3)] {
			q.Sort = append(q.Sort, bson.E{Key: []string{"a", "b", "p.x", "p.y", "_id"}[i], Value: 1 - 2*rng.IntN(2)})
		}
		sort := q.Sort
		if !slices.ContainsFunc(sort, func(e bson.E) bool { return e.Key == "_id" }) {
			sort = append(slices.Clone(sort), bson.E{Key: "_id", Value: sort[len(sort)-1].Value})
		}
		if rng.IntN(2) == 0 && len(sort) > 1 {
			addIndex(t, coll, sort, []*options.Collation{q.Collation, q.Collation, nil}[rng.IntN(3)])
		}

		var want []row
		cursor, err := coll.Find(t.Context(), q.Filter, options.Find().SetSort(sort).SetCollation(q.Collation))
		require.NoError(t, err)
		require.NoError(t, cursor.All(t.Context(), &want))
		pages, err := walk(t, coll, q)
		require.NoError(t, err, "seed %d", seed)
		require.Equal(t, want, rowsOf(pages), "seed %d: %v", seed, sort)
		require.Len(t, pages, (len(want)+q.Limit-1)/q.Limit)
		require.Empty(t, pages[0].Previous)
		for i := len(pages) - 1; i > 0; i-- {
			require.Equal(t, pages[i-1], paginate(t, coll, q, pages[i].Previous), "seed %d: %v", seed, sort)
		}
	}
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
	pages, err := walk(t, servertest.Connect(t, servertest.MongoURI(t), options.Client().SetMonitor(monitor)).Database(coll.Database().Name()).Collection("c"), q)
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
