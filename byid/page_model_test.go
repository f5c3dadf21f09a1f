package byid_test

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/byid"
	"github.com/objectid/objectid/internal/testenv/servertest"
)

var seeds = flag.Uint64("seeds", 21, "how many random lists to walk")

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

func stage(name string, value any) bson.D { return bson.D{{Key: name, Value: value}} }

// A randomList is a query, and what one Find gives for it.
type randomList struct {
	*rand.Rand
	coll *mongo.Collection
	q    byid.PageQuery
	rows []row
	ids  []bson.RawValue
}

// forRandomLists runs f on one list for each seed.
func forRandomLists(t *testing.T, stream uint64, f func(*testing.T, randomList)) {
	t.Parallel()
	for seed := range *seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			l := randomList{Rand: rand.New(rand.NewPCG(seed, stream)), coll: plainCollection(t)}
			if seed%6 == 5 {
				l.coll = servertest.Sharded(t, "c", "n")
			}
			l.find(t, l.choose(t, someStages[seed%uint64(len(someStages))]))
			t.Logf("%+v", l.q)
			f(t, l)
		})
	}
}

// choose fills the collection and makes a query. It returns the sort, with _id.
func (l *randomList) choose(t *testing.T, stages mongo.Pipeline) bson.D {
	q, values := byid.PageQuery{Limit: 1 + l.IntN(9), Sealer: byid.Unsealed, Filter: bson.M{}, Stages: stages}, everyType
	if len(stages) > 1 { // MongoDB 8.0 can alter these in a $sort that follows $group
		values = slices.DeleteFunc(slices.Clone(values), func(v any) bool { _, ok := v.(bson.JavaScript); return ok || v == bson.MinKey{} || v == bson.MaxKey{} })
	}
	if l.IntN(3) == 0 {
		q.Collation = &options.Collation{Locale: "en", Strength: 2, NumericOrdering: true}
		values = slices.DeleteFunc(slices.Clone(values), func(v any) bool { _, ok := v.(bson.Symbol); return ok }) // the server refuses it
	}
	if l.IntN(3) == 0 {
		q.Filter = bson.M{"$or": bson.A{bson.M{"shop": bson.M{"$lt": 2}}, bson.M{"a": nil}}}
	}
	if l.IntN(3) == 0 {
		q.Fields = []string{"n", "p.x.k"}
	}
	insertRows(t, l.coll, randomRows(l.Rand, 90, values)...)
	for _, i := range l.Perm(5)[:1+l.IntN(3)] {
		q.Sort = append(q.Sort, bson.E{Key: []string{"a", "b", "p.x", "p.y", "_id"}[i], Value: 1 - 2*l.IntN(2)})
	}
	sort := q.Sort
	if !slices.ContainsFunc(sort, func(e bson.E) bool { return e.Key == "_id" }) {
		sort = append(slices.Clone(sort), bson.E{Key: "_id", Value: sort[len(sort)-1].Value})
	}
	if l.IntN(2) == 0 && len(sort) > 1 {
		addIndex(t, l.coll, sort, []*options.Collation{q.Collation, q.Collation, nil}[l.IntN(3)])
	}
	l.q = q
	return sort
}

// someStages leave a list alone, narrow it, swap its fields, or make it one of groups.
var someStages = []mongo.Pipeline{
	nil, {stage("$match", bson.M{"shop": bson.M{"$ne": 3}})},
	nil, {stage("$set", bson.M{"a": "$b", "b": "$p.x", "p": bson.M{"x": "$a"}})},
	nil, nil, {
		stage("$sort", bson.M{"n": 1}),
		stage("$group", bson.M{"_id": "$a", "n": bson.M{"$first": "$n"}, "a": bson.M{"$sum": 1}, "b": bson.M{"$first": "$b"}, "p": bson.M{"$first": "$p"}}),
	},
}

// find reads the list with one Find. What Stages give is stored for it first.
func (l *randomList) find(t *testing.T, sort bson.D) {
	ctx, source, filter := t.Context(), l.coll, l.q.Filter
	if l.q.Stages != nil {
		source, filter = l.coll.Database().Collection("staged"), bson.M{}
		wrap := stage("$replaceWith", bson.M{"_id": "$n", "item": "$$ROOT"}) // a group's _id may be one that cannot be stored
		pipeline := slices.Concat(mongo.Pipeline{stage("$match", l.q.Filter)}, l.q.Stages, mongo.Pipeline{wrap, stage("$out", "staged")})
		_, err := l.coll.Aggregate(ctx, pipeline, options.Aggregate().SetCollation(l.q.Collation))
		require.NoError(t, err)
		sort = slices.Clone(sort)
		for i := range sort {
			sort[i].Key = "item." + sort[i].Key
		}
	}
	cursor, err := source.Find(ctx, filter, options.Find().SetSort(sort).SetCollation(l.q.Collation))
	require.NoError(t, err)
	var docs []bson.Raw
	require.NoError(t, cursor.All(ctx, &docs))
	for _, doc := range docs {
		if l.q.Stages != nil {
			doc = doc.Lookup("item").Document()
		}
		l.rows, l.ids = append(l.rows, row{int(doc.Lookup("n").AsInt64())}), append(l.ids, doc.Lookup("_id"))
	}
}

// messyJoin drops a third of the items and the sort's fields, turns the order round, and
// changes what is left as joined does.
var messyJoin = mongo.Pipeline{
	stage("$match", bson.M{"n": bson.M{"$not": bson.M{"$mod": bson.A{3, 0}}}}),
	stage("$sort", bson.M{"n": -1}),
	stage("$project", bson.M{"n": bson.M{"$add": bson.A{"$n", 1000}}}),
}

func joined(rows []row) []row {
	kept := []row{}
	for _, r := range rows {
		if r.N%3 != 0 {
			kept = append(kept, row{r.N + 1000})
		}
	}
	return kept
}

func TestPaginateGivesTheServersOwnOrder(t *testing.T) {
	forRandomLists(t, 1, func(t *testing.T, l randomList) {
		pages, err := walk(t, l.coll, l.q)
		require.NoError(t, err)
		require.Equal(t, l.rows, rowsOf(pages))
		require.Len(t, pages, (len(l.rows)+l.q.Limit-1)/l.q.Limit)
		require.Empty(t, pages[0].Previous)
		for i := len(pages) - 1; i > 0; i-- {
			require.Equal(t, pages[i-1], paginate(t, l.coll, l.q, pages[i].Previous))
		}

		q := l.q
		q.Join = messyJoin
		for i, page := range pages {
			page.Items = joined(page.Items)
			require.Equal(t, page, paginate(t, l.coll, q, q.Cursor), "page %d", i)
			q.Cursor = page.Next
		}

		// requirePage checks a page of the rows from i to j, and the pages on each side.
		n, limit := len(l.rows), l.q.Limit
		requirePage := func(q byid.PageQuery, i, j int) {
			page := paginate(t, l.coll, q, "")
			require.Equal(t, l.rows[i:j], page.Items)
			require.Equal(t, []bool{i > 0, j < n}, []bool{page.Previous != "", page.Next != ""})
			if i > 0 {
				require.Equal(t, l.rows[max(i-limit, 0):i], paginate(t, l.coll, q, page.Previous).Items)
			}
			if j < n {
				require.Equal(t, l.rows[j:min(j+limit, n)], paginate(t, l.coll, q, page.Next).Items)
			}
			q.Join, page.Items = messyJoin, joined(page.Items)
			require.Equal(t, page, paginate(t, l.coll, q, ""))
		}
		q = l.q
		q.Last = true
		requirePage(q, max(n-limit, 0), n)
		for _, i := range []int{0, n - 1, l.IntN(n), l.IntN(n), l.IntN(n)} {
			q.Last, q.At = false, l.ids[i]
			if id, ok := l.ids[i].ObjectIDOK(); ok && id.IsZero() || l.ids[i].Type == bson.TypeUndefined {
				_, err := walk(t, l.coll, q)
				require.ErrorIs(t, err, byid.ErrBadQuery)
				continue
			}
			requirePage(q, i, min(i+limit, n))
		}
	})
}

// specified is the algorithm of the GraphQL Cursor Connections Specification, on a server
// that can always tell what lies behind a cursor. Cursors that cross leave nothing.
func specified(all []byid.Edge[row], args byid.RelayArgs, limit int) byid.Connection[row] {
	edges := []byid.Edge[row]{}
	started, ended := args.After == nil, false
	for _, e := range all {
		ended = ended || args.Before != nil && e.Cursor == *args.Before
		if started && !ended {
			edges = append(edges, e)
		}
		started = started || e.Cursor == *args.After
	}
	var info byid.PageInfo
	if args.Last != nil {
		info.HasPreviousPage, info.HasNextPage = len(edges) > *args.Last, args.Before != nil
		edges = edges[max(len(edges)-*args.Last, 0):]
	} else {
		if args.First != nil {
			limit = *args.First
		}
		info.HasPreviousPage, info.HasNextPage = args.After != nil, len(edges) > limit
		edges = edges[:min(len(edges), limit)]
	}
	if len(edges) > 0 {
		info.StartCursor, info.EndCursor = &edges[0].Cursor, &edges[len(edges)-1].Cursor
	}
	return byid.Connection[row]{Edges: edges, PageInfo: info}
}

func relay(tb testing.TB, coll *mongo.Collection, q byid.PageQuery, args byid.RelayArgs) byid.Connection[row] {
	tb.Helper()
	c, err := byid.Relay[row](tb.Context(), coll, q, args)
	require.NoError(tb, err)
	return c
}

func TestRelayFollowsTheSpecification(t *testing.T) {
	forRandomLists(t, 2, func(t *testing.T, l randomList) {
		whole := l.q
		whole.Limit = 100
		all := relay(t, l.coll, whole, byid.RelayArgs{}).Edges
		require.Len(t, all, len(l.rows))
		for i, e := range all {
			require.Equal(t, l.rows[i], e.Node)
		}
		for round := range 3 * 16 {
			var args byid.RelayArgs
			count, i := l.IntN(l.q.Limit+1), l.IntN(len(all))
			j := min(max(i-2+l.IntN(14), 0), len(all)-1)
			for bit, set := range []func(){
				func() { args.First = &count }, func() { args.Last = &count },
				func() { args.After = &all[i].Cursor }, func() { args.Before = &all[j].Cursor },
			} {
				if round>>bit&1 == 1 {
					set()
				}
			}
			if args.First != nil && args.Last != nil {
				_, err := byid.Relay[row](t.Context(), l.coll, l.q, args)
				require.ErrorIs(t, err, byid.ErrBadQuery)
				continue
			}
			q, want := l.q, specified(all, args, l.q.Limit)
			if round >= 2*16 {
				plain := want.Edges
				q.Join, want.Edges = messyJoin, []byid.Edge[row]{}
				for _, e := range plain {
					for _, r := range joined([]row{e.Node}) {
						want.Edges = append(want.Edges, byid.Edge[row]{Node: r, Cursor: e.Cursor})
					}
				}
			}
			require.Equal(t, want, relay(t, l.coll, q, args), "arguments %04b: %d between %d and %d", round%16, count, i, j)
		}
	})
}
