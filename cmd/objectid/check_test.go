package main

import (
	"encoding/json"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/internal/testenv/servertest"
)

func TestCheckCountsEachTrouble(t *testing.T) {
	ctx, db, id := t.Context(), servertest.Database(t), objectid.MustParse(sample)
	for name, opts := range map[string]*options.CreateCollectionOptionsBuilder{
		"plain":     options.CreateCollection(),
		"clustered": options.CreateCollection().SetClusteredIndex(bson.M{"key": bson.M{"_id": 1}, "unique": true}),
		"collated":  options.CreateCollection().SetCollation(&options.Collation{Locale: "en", Strength: 2}),
	} {
		require.NoError(t, db.CreateCollection(ctx, name, opts))
		coll := db.Collection(name)
		require.Equal(t, result{stdout: "ObjectIds: 0\nNo trouble found.\n"}, on(t, coll, "check"))
		insertIDs(t, coll, id, objectid.MaxAt(id.Timestamp().Add(time.Hour)))
		require.Equal(t, result{stdout: "ObjectIds: 2, from 2024-03-13T13:57:23+01:00 to 2024-03-13T14:57:23+01:00\nNo trouble found.\n"},
			on(t, coll, "check --tz Europe/Paris"))

		insertIDs(t, coll, sample, "ABCDEF"+sample[6:], id[:], objectid.ID{}, objectid.ID{11: 1}, objectid.All().Max(), objectid.MinAt(time.Now().Add(time.Hour)),
			bson.MinKey{}, nil, math.NaN(), 7, sample+"\n", id[:11], bson.M{"a": 1}, false, time.Now(), bson.MaxKey{})
		r := on(t, coll, "check --json")
		require.Equal(t, result{status: 1, stdout: r.stdout}, r)
		var got checkResult
		require.NoError(t, json.Unmarshal([]byte(r.stdout), &got))
		counts := map[string]int64{"objectIds": got.ObjectIDs}
		for _, trouble := range got.Troubles {
			counts[trouble.Kind] = trouble.Count
		}
		require.Equal(t, map[string]int64{"objectIds": 5, "hexString": 2, "binary": 1, "otherType": 10, "zero": 1, "1970": 1, "future": 1}, counts, name)
		require.Contains(t, on(t, coll, "check").stdout, "hex strings: 2, such as \""+sample+"\"\n  No range matches")
	}

	require.NoError(t, db.RunCommand(ctx, bson.M{"profile": 2}).Err())
	on(t, db.Collection("plain"), "check")
	require.NoError(t, db.RunCommand(ctx, bson.M{"profile": 0}).Err())
	var read []int
	require.NoError(t, db.Collection("system.profile").Distinct(ctx, "docsExamined", bson.M{"ns": db.Name() + ".plain"}).Decode(&read))
	require.Equal(t, []int{0}, read)
}

func TestCheckKeepsAnExampleHarmless(t *testing.T) {
	coll := servertest.Database(t).Collection("c")
	insertIDs(t, coll, "\x1b[2J\u009b\u202e\n"+strings.Repeat("x", 500))
	require.Regexp(t, `^ObjectIds: 0\nother types: 1, such as [ -~]{80,110}\n[ -~]+\n$`, on(t, coll, "check").stdout)
}
