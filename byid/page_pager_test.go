package byid_test

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/event"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"go.mongodb.org/mongo-driver/v2/mongo/readconcern"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/byid"
	"github.com/objectid/objectid/internal/testenv/servertest"
	"github.com/objectid/objectid/mongov2"
	"github.com/objectid/objectid/opaque"
	"github.com/objectid/objectid/typed"
)

// numbered returns a collection of n rows, whose _id is their number.
func numbered(t *testing.T, n int) *mongo.Collection {
	docs := make([]bson.M, n)
	for i := range docs {
		docs[i] = bson.M{"_id": i, "a": i / 2}
	}
	return insertRows(t, plainCollection(t), docs...)
}

type ticket struct{}

func (ticket) IDCodec() typed.Codec { return new(opaque.Keyring).Codec("tkt") }

func TestABadAtSaysNothingAboutHiddenItems(t *testing.T) {
	shown, hidden := objectid.New(), objectid.New()
	coll := insertRows(t, plainCollection(t), bson.M{"_id": "$a"}, bson.M{"_id": shown}, bson.M{"_id": hidden, "hidden": bson.A{true}}, bson.M{"_id": objectid.ID{}})
	var deep any = 1
	for range 250 {
		deep = bson.M{"k": deep}
	}
	for _, coll := range []*mongo.Collection{coll, servertest.Reopen(t, coll, mongov2.StrictOptions())} {
		for _, stages := range []mongo.Pipeline{nil, {stage("$set", bson.M{"a": 1})}} {
			q := byid.PageQuery{Filter: bson.M{"hidden": nil}, Sort: sortBy("hidden", "n"), Stages: stages, Limit: 1, Sealer: byid.Unsealed}
			for _, q.At = range []any{
				hidden, objectid.New(), objectid.ID{}, &objectid.ID{}, bson.ObjectID{}, typed.ID[ticket]{}, shown.String(), "", "$_id", strings.Repeat("x", 17<<20),
				bson.M{"$ne": nil}, bson.M{"$gt": bson.MinKey{}}, bson.M{"\x00": 1}, bson.Regex{Pattern: "."}, bson.A{shown}, bson.Undefined{}, deep,
			} {
				pages, err := walk(t, coll, q)
				require.ErrorIs(t, err, byid.ErrBadQuery, "%T", q.At)
				require.EqualError(t, err, "byid: the list has no item with that ID")
				require.Equal(t, []row{}, pages[0].Items)
			}
			for at, want := range map[any]int{shown: 1, &shown: 1, typed.ID[ticket](shown): 1, "$a": 0, (*objectid.ID)(nil): 0} {
				q.At = at
				require.Equal(t, []row{{want}}, paginate(t, coll, q, "").Items, "%T", at)
			}
			q.At, q.Last = shown, true
			_, err := walk(t, coll, q)
			require.ErrorIs(t, err, byid.ErrBadQuery)
		}
	}
}

func TestAHintDoesNotKeepAtOrJoinFromTheIDIndex(t *testing.T) {
	coll := numbered(t, 1000)
	addIndex(t, coll, sortBy("a", "_id"), nil)
	q := byid.PageQuery{Sort: sortBy("a"), Hint: sortBy("a", "_id"), At: 900, Join: messyJoin, Limit: 2, Sealer: byid.Unsealed}
	for _, query := range servertest.Profile(t, coll, func() { require.Equal(t, []row{{1901}}, paginate(t, coll, q, "").Items) }) {
		require.Less(t, query.Keys, 10)
	}
}

func TestAJoinThatCannotBeMatchedIsAnError(t *testing.T) {
	coll := numbered(t, 3)
	for cause, stages := range map[string][]mongo.Pipeline{
		"two results for one item": {{stage("$set", bson.M{"x": bson.A{1, 2}}), stage("$unwind", "$x")}},
		"_id is missing, or":       {{stage("$unset", "_id")}, {stage("$set", bson.M{"_id": bson.M{"$toString": "$_id"}})}},
		"has $out":                 {{stage("$out", "other")}},
		"has $merge":               {{stage("$match", bson.M{}), stage("$merge", "other")}},
	} {
		for _, join := range stages {
			queries := []byid.PageQuery{{Join: join}}
			if strings.HasPrefix(cause, "has") {
				queries = append(queries, byid.PageQuery{Stages: join})
			}
			for _, q := range queries {
				q.Limit, q.Sealer = 2, byid.Unsealed
				pages, err := walk(t, coll, q)
				require.ErrorContains(t, err, cause)
				require.NotErrorIs(t, err, byid.ErrBadQuery)
				require.Equal(t, []byid.Page[row]{{Items: []row{}}}, pages)
			}
		}
	}
	names, err := coll.Database().ListCollectionNames(t.Context(), bson.M{})
	require.NoError(t, err)
	require.Equal(t, []string{"c"}, names)
}

func TestJoinSeesTheWholePageAndNoMore(t *testing.T) {
	coll := numbered(t, 9)
	q := byid.PageQuery{Sort: sortBy("a"), Limit: 3, Sealer: byid.Unsealed, Join: mongo.Pipeline{stage("$sort", bson.M{"n": -1}), stage("$limit", 1)}}
	pages, err := walk(t, coll, q)
	require.NoError(t, err)
	require.Equal(t, []row{{2}, {5}, {8}}, rowsOf(pages))
}

func TestJoinLeavesOutAnItemThatIsHiddenMeanwhile(t *testing.T) {
	coll := numbered(t, 2)
	monitor := &event.CommandMonitor{Started: func(ctx context.Context, e *event.CommandStartedEvent) {
		if e.CommandName == "aggregate" {
			_, err := coll.UpdateByID(ctx, 1, bson.M{"$set": bson.M{"hidden": true}})
			require.NoError(t, err)
		}
	}}
	q := byid.PageQuery{Filter: bson.M{"hidden": nil}, Limit: 2, Sealer: byid.Unsealed, Join: mongo.Pipeline{stage("$unset", "a")}}
	for _, q.Collation = range []*options.Collation{nil, {Locale: "en"}} {
		_, err := coll.UpdateByID(t.Context(), 1, bson.M{"$unset": bson.M{"hidden": ""}})
		require.NoError(t, err)
		require.Equal(t, []row{{0}}, paginate(t, servertest.Reopen(t, coll, options.Client().SetMonitor(monitor)), q, "").Items)
	}
}

// counted returns coll on a client that notes its commands, and a function that returns and forgets them.
func counted(tb testing.TB, coll *mongo.Collection) (*mongo.Collection, func() []bson.Raw) {
	var commands []bson.Raw
	monitored := servertest.OnCommand(func(e *event.CommandStartedEvent) { commands = append(commands, e.Command) })
	return servertest.Reopen(tb, coll, monitored), func() (since []bson.Raw) {
		since, commands = commands, nil
		return since
	}
}

func TestHowManyCommandsAPageTakes(t *testing.T) {
	coll, commands := counted(t, numbered(t, 30))
	unset := mongo.Pipeline{stage("$unset", "note")}
	for want, q := range map[int][]byid.PageQuery{1: {{}, {Stages: unset}}, 2: {{Join: unset}}} {
		for _, q := range q {
			q.Sort, q.Limit, q.Sealer = sortBy("a", "-n"), 5, byid.Unsealed
			second := paginate(t, coll, q, paginate(t, coll, q, "").Next)
			edge := relay(t, coll, q, byid.RelayArgs{}).PageInfo.EndCursor
			for _, read := range []func(){
				func() { paginate(t, coll, q, second.Next) },
				func() { paginate(t, coll, q, second.Previous) },
				func() { relay(t, coll, q, byid.RelayArgs{After: edge}) },
			} {
				commands()
				read()
				require.Len(t, commands(), want, "%+v", q)
			}
		}
	}
}

func TestAPageIsExactWhenItsCursorsTieHasChanged(t *testing.T) {
	for name, change := range map[string]mongo.WriteModel{
		"an item before it is deleted":  mongo.NewDeleteOneModel().SetFilter(bson.M{"_id": 3}),
		"its own is deleted":            mongo.NewDeleteOneModel().SetFilter(bson.M{"_id": 4}),
		"an item is inserted before it": mongo.NewInsertOneModel().SetDocument(bson.M{"_id": 3.5, "a": 1}),
	} {
		docs := make([]bson.M, 9)
		for i := range docs {
			docs[i] = bson.M{"_id": i, "a": i / 3}
		}
		coll, q := insertRows(t, plainCollection(t), docs...), byid.PageQuery{Sort: sortBy("a"), Limit: 5, Sealer: byid.Unsealed}
		next := paginate(t, coll, q, "").Next
		_, err := coll.BulkWrite(t.Context(), []mongo.WriteModel{change})
		require.NoError(t, err)
		require.Equal(t, []row{{5}, {6}, {7}, {8}}, paginate(t, coll, q, next).Items, name)
	}
}

type countingSealer struct {
	byid.Sealer
	seals *int
}

func (s countingSealer) Seal(data []byte) (string, error) {
	*s.seals++
	return s.Sealer.Seal(data)
}

func TestRelayRunsItsStagesAFewTimesAndSealsEachCursorOnce(t *testing.T) {
	coll, commands := counted(t, numbered(t, 60))
	seals := 0
	for _, tie := range []int{2, 60} {
		q := byid.PageQuery{Sort: sortBy("x", "y", "a"), Limit: 60, Sealer: countingSealer{byid.Unsealed, &seals}}
		q.Stages = mongo.Pipeline{stage("$set", bson.M{"x": bson.M{"$floor": bson.M{"$divide": bson.A{"$n", tie}}}})}
		edges := relay(t, coll, q, byid.RelayArgs{}).Edges
		commands()
		seals = 0
		require.Equal(t, edges[21:30], relay(t, coll, q, byid.RelayArgs{After: &edges[20].Cursor, Before: &edges[30].Cursor}).Edges)
		runs := commands()
		require.LessOrEqual(t, len(runs), 5)
		require.True(t, runs[0].Lookup("allowDiskUse").Boolean())
		require.Equal(t, 9, seals)
	}
}

func TestUnderACollationAnIDIsMatchedExactlyAndByItsIndex(t *testing.T) {
	docs := make([]bson.M, 1000)
	for i := range docs {
		docs[i] = bson.M{"_id": fmt.Sprint("u", i), "a": i, "status": "Open"}
	}
	docs[500]["_id"], docs[600]["status"] = "U2", "closed"
	coll, loose := insertRows(t, plainCollection(t), docs...), &options.Collation{Locale: "en", Strength: 2}
	addIndex(t, coll, sortBy("status", "a", "_id"), loose)
	insertRows(t, coll.Database().Collection("users"), bson.M{"_id": "U1"}, bson.M{"_id": "u2"})
	q := byid.PageQuery{Filter: bson.M{"status": "open"}, Sort: sortBy("a"), Collation: loose, Limit: 2, Sealer: byid.Unsealed}
	for _, q.At = range []any{"U1", "u600"} {
		_, err := walk(t, coll, q)
		require.ErrorIs(t, err, byid.ErrBadQuery)
	}
	for _, query := range servertest.Profile(t, coll, func() {
		q.At = "U2"
		require.Equal(t, []row{{500}, {501}}, paginate(t, coll, q, "").Items)
		q.At, q.Join = "u1", mongo.Pipeline{stage("$lookup", bson.M{"from": "users", "localField": "_id", "foreignField": "_id", "as": "user"}), stage("$unwind", "$user")}
		require.Equal(t, []row{{2}}, paginate(t, coll, q, "").Items)
	}) {
		require.Less(t, query.Keys+query.Docs, 20)
	}
}

// touch keeps changing an indexed field of coll's n rows at random, until the test ends.
func touch(t *testing.T, coll *mongo.Collection, n int) {
	var writers sync.WaitGroup
	t.Cleanup(writers.Wait)
	for seed := range uint64(2) {
		writers.Go(func() {
			for rng := rand.New(rand.NewPCG(seed, 0)); t.Context().Err() == nil; {
				some := bson.M{"_id": bson.M{"$mod": bson.A{n / 20, rng.IntN(n / 20)}}}
				_, _ = coll.UpdateMany(t.Context(), some, bson.M{"$set": bson.M{"touched": rng.IntN(1000)}})
			}
		})
	}
}

func TestWalksBesideUpdatesMeetEachRowOnce(t *testing.T) {
	const n = 3000
	for name, newCollection := range map[string]func(testing.TB) *mongo.Collection{"plain": plainCollection, "mongos": hashedCollection} {
		t.Run(name, func(t *testing.T) {
			docs, want := make([]bson.M, n), make([]row, n)
			for i := range docs {
				docs[i], want[i] = bson.M{"_id": 2 * i, "tenant": 1, "a": i / 3, "touched": 0}, row{i}
			}
			for i := range n {
				docs = append(docs, bson.M{"_id": 2*i + 1, "tenant": 2})
			}
			coll := insertRows(t, newCollection(t), docs...)
			addIndex(t, coll, sortBy("tenant", "touched"), nil)
			addIndex(t, coll, sortBy("tenant", "a", "_id"), nil)
			touch(t, coll, n)
			q := byid.PageQuery{Filter: bson.M{"tenant": 1, "touched": bson.M{"$gte": 0}}, Sort: sortBy("a"), Limit: 1500, Sealer: byid.Unsealed}
			joined, unindexed := q, q
			joined.Limit = n // The filter's index then looks as good to the server as that of _id.
			joined.Join = mongo.Pipeline{stage("$unset", "touched")}
			q.Hint, joined.Hint = sortBy("tenant", "a", "_id"), sortBy("tenant", "a", "_id")
			unindexed.Sort = sortBy("n")
			snapshot := coll.Database().Collection(coll.Name(), options.Collection().SetReadConcern(readconcern.Snapshot()))
			for range *walks {
				for q, coll := range map[*byid.PageQuery]*mongo.Collection{&q: coll, &joined: coll, &unindexed: snapshot} {
					pages, err := walk(t, coll, *q)
					require.NoError(t, err)
					require.True(t, slices.Equal(want, rowsOf(pages)), "%d rows for %+v", len(rowsOf(pages)), *q)
				}
			}
		})
	}
}

var walks = flag.Int("walks", 8, "how many walks to make beside updates")

func TestStagesThatRepeatAnIDAtAnEdgeAreAnError(t *testing.T) {
	_, err := walk(t, numbered(t, 4), byid.PageQuery{Stages: mongo.Pipeline{stage("$set", bson.M{"_id": "$a"})}, Limit: 1, Sealer: byid.Unsealed})
	require.ErrorContains(t, err, "no cursor can fall between")
}
