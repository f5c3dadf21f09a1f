package main

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/objectid/objectid"
)

func TestSplitPrintsFiltersWithEqualCounts(t *testing.T) {
	const burst = "2024-03-01T12:00:00Z"
	coll := collectionWith(t, "2020-01-01T00:00:00Z", burst, burst, burst, burst, burst)
	r := on(t, coll, "split -n 3")
	require.Equal(t, result{status: 1, stderr: r.stderr}, r)
	require.Contains(t, r.stderr, "--skip-other-ids")

	counts := func(args string) (counts []int64) {
		r := on(t, coll, "split --skip-other-ids "+args)
		require.Zero(t, r.status, r.stderr)
		for line := range strings.Lines(r.stdout) {
			var filter bson.D
			require.NoError(t, bson.UnmarshalExtJSON([]byte(line), true, &filter))
			n, err := coll.CountDocuments(t.Context(), filter)
			require.NoError(t, err)
			counts = append(counts, n)
		}
		return counts
	}
	require.Equal(t, []int64{2, 2, 2}, counts("-n 3"))
	require.Equal(t, []int64{2, 3}, counts("-n 2 --day 2024-03-01"))
	require.Equal(t, []int64{1}, counts("-n 8 --to 2021-01-01"))

	require.Equal(t, "65e11a800000000000000000 65e26bffffffffffffffffff\n",
		on(t, coll, "split --skip-other-ids -n 1 --day 2024-03-01 --format bounds").stdout)
	require.JSONEq(t, `{"part":1,"min":"65e11a800000000000000000","max":"65e26bffffffffffffffffff",
		"range":"[2024-03-01T00:00:00Z, 2024-03-02T00:00:00Z)","filter":`+output(t, "range", "--day", "2024-03-01")+`}`,
		on(t, coll, "split --skip-other-ids -n 1 --day 2024-03-01 --json").stdout)
}

func TestSplitRefusesASpanOfTimeWhereIDsAreNotTimes(t *testing.T) {
	coll := collectionWith(t, "2020-01-01T00:00:00Z", "2100-01-01T00:00:00Z")
	const split = "split --skip-other-ids -n 1"
	r := on(t, coll, split+" --to 2021-01-01")
	require.Equal(t, result{status: 1, stderr: r.stderr}, r)
	require.Regexp(t, "over a year ahead.*--trust-times", r.stderr)
	require.Zero(t, on(t, coll, split+" --to 2021-01-01 --trust-times").status)
	require.Zero(t, on(t, coll, split).status)
}

func TestAFilterNarrowsSplitAndTimeline(t *testing.T) {
	coll := collectionWith(t, slices.Repeat([]string{"2024-03-01T12:00:30Z", "2024-03-01T12:02:00Z"}, 20)...)
	early, err := coll.Find(t.Context(), bson.M{"_id": objectid.All()}, options.Find().SetSort(bson.M{"_id": 1}).SetLimit(6))
	require.NoError(t, err)
	for early.Next(t.Context()) {
		_, err := coll.UpdateByID(t.Context(), early.Current.Lookup("_id"), bson.M{"$set": bson.M{`"shop"`: objectid.MustParse(sample)}})
		require.NoError(t, err)
	}
	const filter = ` --filter {"\"shop\"":{"$oid":"` + sample + `"}}`
	r := on(t, coll, "split --skip-other-ids -n 3"+filter)
	require.Equal(t, 3, strings.Count(r.stdout, "\n"), r.stderr)
	for line := range strings.Lines(r.stdout) {
		var whole bson.D
		require.NoError(t, bson.UnmarshalExtJSON([]byte(line), true, &whole))
		n, err := coll.CountDocuments(t.Context(), whole)
		require.NoError(t, err)
		require.EqualValues(t, 2, n)
	}
	require.Contains(t, on(t, coll, "split --skip-other-ids -n 1 --json"+filter).stdout, `"filter":{"$and":[`)
	require.Contains(t, on(t, coll, `split --skip-other-ids -n 1 --format shell --filter {"a":1}`).stdout,
		`} }, EJSON.parse("{\"a\":{\"$numberInt\":\"1\"}}", { relaxed: false })] }`)
	require.Equal(t, result{stdout: `{"start":"2024-03-01T12:00:30Z","end":"2024-03-01T12:00:31Z","count":6}` + "\n"}, on(t, coll, "timeline --json"+filter))
	require.Regexp(t, `^2024-03-01 12:00 \+00:00  20  █+\n2024-03-01 12:01 \+00:00   0\n2024-03-01 12:02 \+00:00  20  █+\n$`, on(t, coll, "timeline --by minute").stdout)

	for args, cause := range map[string]string{
		`split -n 2 --format bounds --filter {}`:     "would leave out --filter",
		`split -n 2 --filter {a:1}`:                  "at byte 2",
		`timeline --filter {}{}`:                     "at byte 3",
		`timeline --filter=`:                         "at byte 0",
		`timeline --filter []`:                       "want a document",
		`timeline --filter {} --filter {}`:           "given twice",
		`timeline --filter {"a":1,"b":{"$oid":"x"}}`: `in the field "b"`,
		`timeline --filter {"a":{"$nope":1}}`:        "unknown operator: $nope",
		`split -n 2 --filter {"$expr":{"$nope":1}}`:  "$nope",
	} {
		r := on(t, coll, args)
		require.Equal(t, result{status: 2, stderr: r.stderr}, r, args)
		require.Contains(t, r.stderr, cause)
	}
}
