package byid_test

import (
	"maps"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/byid"
)

const benchSize = 1_000_000

// benchmarkPartition cuts coll into 8 parts, beside the server's own way to do so.
func benchmarkPartition(b *testing.B, coll *mongo.Collection) {
	b.Run("bucketAuto", func(b *testing.B) {
		for b.Loop() {
			cursor, err := coll.Aggregate(b.Context(), bson.A{
				bson.M{"$match": bson.M{"_id": objectid.All()}},
				bson.M{"$bucketAuto": bson.M{"groupBy": "$_id", "buckets": 8}},
			}, options.Aggregate().SetAllowDiskUse(true))
			require.NoError(b, err)
			require.Equal(b, 8, cursor.RemainingBatchLength())
		}
	})
	b.Run("byid", func(b *testing.B) {
		for b.Loop() {
			parts, err := byid.Partition(b.Context(), coll, objectid.All(), 8)
			require.NoError(b, err)
			require.Len(b, parts, 8)
		}
	})
}

func BenchmarkPartition(b *testing.B) {
	benchmarkPartition(b, fill(b, plainCollection(b), history(b, benchSize)))
}

func BenchmarkPartitionClustered(b *testing.B) {
	benchmarkPartition(b, fill(b, clusteredCollection(b), history(b, benchSize)))
}

func BenchmarkPartitionHashed(b *testing.B) {
	benchmarkPartition(b, fill(b, hashedCollection(b), history(b, benchSize)))
}

// BenchmarkBatch finds a batch of 1,000 at the start of a collection and near its end.
func BenchmarkBatch(b *testing.B) {
	ids := history(b, benchSize)
	coll := fill(b, plainCollection(b), ids)
	from := func(id objectid.ID) func(*testing.B) {
		return func(b *testing.B) {
			for b.Loop() {
				for _, err := range byid.Batches(b.Context(), coll, objectid.All().Above(id), 1000, byid.SkipOtherIDs()) {
					require.NoError(b, err)
					break
				}
			}
		}
	}
	b.Run("first", from(ids[0]))
	b.Run("after-900000", from(ids[900_000]))
}

// sortedMillion returns a million rows, with an index on p.x and _id. The first 100,000
// tie on p.x, as many more lack it, and the rest tie in tens.
func sortedMillion(tb testing.TB) (*mongo.Collection, []objectid.ID) {
	coll, ids := plainCollection(tb), history(tb, benchSize)
	for start := 0; start < benchSize; start += 50_000 {
		docs := make([]bson.M, 50_000)
		for i := range docs {
			n := start + i
			docs[i] = bson.M{"_id": ids[n], "n": n, "p": bson.M{"y": n % 7}}
			if n >= 200_000 {
				docs[i]["p"] = bson.M{"x": n % 80_000, "y": n % 7}
			} else if n < 100_000 {
				docs[i]["p"] = bson.M{"x": 40_000, "y": n % 7}
			}
		}
		_, err := coll.InsertMany(tb.Context(), docs)
		require.NoError(tb, err)
	}
	addIndex(tb, coll, sortBy("p.x", "_id"), nil)
	return coll, ids
}

func documentAt(tb testing.TB, coll *mongo.Collection, sort bson.D, depth int) bson.Raw {
	doc, err := coll.FindOne(tb.Context(), bson.M{}, options.FindOne().SetSort(sort).SetSkip(int64(depth))).Raw()
	require.NoError(tb, err)
	return doc
}

// cursorsAt returns the cursors that lead on and back from the row with an _id.
func cursorsAt(tb testing.TB, coll *mongo.Collection, q byid.PageQuery, id bson.RawValue) (next, previous string) {
	q.Limit, q.At = 1, id
	next = paginate(tb, coll, q, "").Next
	return next, paginate(tb, coll, q, next).Previous
}

// BenchmarkPageBesideOr reads the page of BenchmarkPage beside the usual keyset query, which
// has no cursor to open or seal, and loses rows where values are missing or of mixed types.
// The cursor is from a page of one row, so it knows nothing of its tie. That is the worst case.
func BenchmarkPageBesideOr(b *testing.B) {
	const depth = 90_000
	coll, _ := sortedMillion(b)
	q := byid.PageQuery{Sort: sortBy("-p.x", "-_id"), Limit: 20, Sealer: sealer(b, "cursor", 1)}
	from := documentAt(b, coll, q.Sort, depth)
	next, _ := cursorsAt(b, coll, q, from.Lookup("_id"))
	want := paginate(b, coll, q, next).Items
	b.Run("$or", func(b *testing.B) {
		x, id := from.Lookup("p", "x"), from.Lookup("_id")
		for b.Loop() {
			var rows []row
			after := bson.M{"$or": bson.A{bson.M{"p.x": bson.M{"$lt": x}}, bson.M{"p.x": x, "_id": bson.M{"$lt": id}}}}
			cursor, err := coll.Find(b.Context(), after, options.Find().SetSort(q.Sort).SetLimit(21))
			require.NoError(b, err)
			require.NoError(b, cursor.All(b.Context(), &rows))
			require.Equal(b, want[19], rows[19])
		}
	})
	b.Run("Paginate", func(b *testing.B) {
		for b.Loop() {
			require.Equal(b, want[19], paginate(b, coll, q, next).Items[19])
		}
	})
	b.Run("Relay", func(b *testing.B) {
		for b.Loop() {
			require.Equal(b, want[19], relay(b, coll, q, byid.RelayArgs{After: &next}).Edges[19].Node)
		}
	})
}

// BenchmarkWalkBesideOr reads 50 pages in turn, from the same depth and beside the same kind
// of query. They are sorted by two fields and _id.
func BenchmarkWalkBesideOr(b *testing.B) {
	const depth, pages = 90_000, 50
	coll, _ := sortedMillion(b)
	sort := sortBy("-p.x", "-p.y", "-_id")
	addIndex(b, coll, sort, nil)
	type start struct {
		from       bson.Raw // the row before the page
		next, edge string   // the cursors that lead on from it
		want       row      // the page's last
	}
	q := byid.PageQuery{Sort: sort, Limit: 20, Sealer: sealer(b, "cursor", 1)}
	opening := q
	opening.At = documentAt(b, coll, sort, depth-19).Lookup("_id")
	starts, next := make([]start, pages), paginate(b, coll, opening, "").Next
	for i := range starts {
		page, from := paginate(b, coll, q, next), documentAt(b, coll, sort, depth+20*i)
		edge, _ := cursorsAt(b, coll, q, from.Lookup("_id"))
		starts[i], next = start{from, next, edge, page.Items[19]}, page.Next
	}
	watched, commands := counted(b, coll)
	measure := func(name string, read func(*mongo.Collection, start) row) {
		b.Run(name, func(b *testing.B) {
			for i := 0; b.Loop(); i++ {
				require.Equal(b, starts[i%pages].want, read(coll, starts[i%pages]))
			}
			for _, s := range starts {
				read(watched, s)
			}
			b.ReportMetric(float64(len(commands()))/float64(pages), "trips/page")
		})
	}
	measure("$or", func(coll *mongo.Collection, s start) row {
		var either []bson.M
		equal := bson.M{}
		for _, e := range sort {
			v, lower := s.from.Lookup(strings.Split(e.Key, ".")...), maps.Clone(equal)
			lower[e.Key], equal[e.Key] = bson.M{"$lt": v}, v
			either = append(either, lower)
		}
		var rows []row
		cursor, err := coll.Find(b.Context(), bson.M{"$or": either}, options.Find().SetSort(sort).SetLimit(21))
		require.NoError(b, err)
		require.NoError(b, cursor.All(b.Context(), &rows))
		return rows[19]
	})
	measure("Paginate", func(coll *mongo.Collection, s start) row { return paginate(b, coll, q, s.next).Items[19] })
	measure("Relay", func(coll *mongo.Collection, s start) row {
		return relay(b, coll, q, byid.RelayArgs{After: &s.edge}).Edges[19].Node
	})
}

// BenchmarkPage reads 20 rows at a depth of 90,000, among rows that tie in tens.
func BenchmarkPage(b *testing.B) {
	const depth = 90_000
	coll, ids := sortedMillion(b)
	q := byid.PageQuery{Sort: sortBy("-p.x", "-_id"), Limit: 20, Sealer: sealer(b, "cursor", 1)}
	b.Run("skip", func(b *testing.B) {
		for b.Loop() {
			var rows []row
			cursor, err := coll.Find(b.Context(), bson.M{}, options.Find().SetSort(q.Sort).SetSkip(depth).SetLimit(20))
			require.NoError(b, err)
			require.NoError(b, cursor.All(b.Context(), &rows))
			require.Len(b, rows, 20)
		}
	})
	paginating := func(q byid.PageQuery) func(*testing.B) {
		next, _ := cursorsAt(b, coll, q, documentAt(b, coll, q.Sort, depth).Lookup("_id"))
		return func(b *testing.B) {
			for b.Loop() {
				require.Len(b, paginate(b, coll, q, next).Items, 20)
			}
		}
	}
	b.Run("Paginate", paginating(q))
	q.Sort = sortBy("_id")
	b.Run("Paginate-by-_id", paginating(q))
	b.Run("List", func(b *testing.B) {
		for b.Loop() {
			rows, _, err := byid.List[row](b.Context(), coll, objectid.All(), byid.Query{After: ids[depth], Limit: 20})
			require.NoError(b, err)
			require.Len(b, rows, 20)
		}
	})
}
