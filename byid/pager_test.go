package byid_test

import (
	"context"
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
	require.Equal(t, []row{{0}}, paginate(t, servertest.Reopen(t, coll, options.Client().SetMonitor(monitor)), q, "").Items)
}

func TestHowManyCommandsAPageTakes(t *testing.T) {
	ids := history(t, 9)
	var commands []string
	monitor := &event.CommandMonitor{Started: func(_ context.Context, e *event.CommandStartedEvent) { commands = append(commands, e.CommandName) }}
	coll := servertest.Reopen(t, fill(t, plainCollection(t), ids), options.Client().SetMonitor(monitor))
	unset := mongo.Pipeline{stage("$unset", "note")}
	for want, q := range map[string]byid.PageQuery{"find find": {}, "aggregate aggregate": {Stages: unset}, "find find aggregate": {Join: unset}} {
		q.Sort, q.Limit, q.Sealer = sortBy("shop"), 2, byid.Unsealed
		next := paginate(t, coll, q, "").Next
		commands = nil
		require.Len(t, paginate(t, coll, q, next).Items, 2)
		require.Equal(t, want, strings.Join(commands, " "))
	}
}

func TestStagesThatRepeatAnIDAtAnEdgeAreAnError(t *testing.T) {
	_, err := walk(t, numbered(t, 4), byid.PageQuery{Stages: mongo.Pipeline{stage("$set", bson.M{"_id": "$a"})}, Limit: 1, Sealer: byid.Unsealed})
	require.ErrorContains(t, err, "no cursor can fall between")
}
