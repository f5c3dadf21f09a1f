package main

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/internal/testenv/servertest"
)

func TestTimeline(t *testing.T) {
	coll := collectionWith(t, "2024-10-31T23:59:59-04:00", "2024-11-03T01:30:00-04:00", "2024-11-03T01:30:00-05:00")
	db := coll.Database()
	timeline := func(args string) result {
		return command("", append(strings.Fields("timeline --tz America/New_York --collection c "+args),
			"--db", db.Name(), "--uri", servertest.MongoURI(t))...)
	}
	require.NoError(t, db.RunCommand(t.Context(), bson.M{"profile": 2}).Err())
	t.Cleanup(func() { require.NoError(t, db.RunCommand(context.Background(), bson.M{"profile": 0}).Err()) })

	half, full := strings.Repeat("█", 25), strings.Repeat("█", 50)
	require.Equal(t, result{
		stdout: "2024-10-31  1  " + half + "\n2024-11-01  0\n2024-11-02  0\n2024-11-03  2  " + full + "\n",
		stderr: "objectid: not ObjectIds, and left out: 2 of the collection's _ids\n",
	}, timeline(""))
	require.Equal(t, "2024-11-03 01:00 -04:00  1  "+full+"\n2024-11-03 01:00 -05:00  1  "+full+"\n",
		timeline("--by hour --from 2024-11-03T01:10:00-04:00").stdout)
	require.Equal(t, `{"start":"2024-10-01T00:00:00-04:00","end":"2024-11-01T00:00:00-04:00","count":1}
{"start":"2024-11-01T00:00:00-04:00","end":"2024-12-01T00:00:00-05:00","count":2}
`, timeline("--by month --json --from 2024-10-01 --to 2024-12-01").stdout)
	require.Equal(t, 25, strings.Count(timeline("--by hour --day 2024-11-03").stdout, "\n"))
	require.Contains(t, timeline("--from 2025-01-01").stderr, "no documents")
	require.Equal(t, 2, timeline("--from 1970-01-01").status)
	require.Contains(t, timeline("--collection typo").stderr, `no collection "typo"`)

	var plans []string
	require.NoError(t, db.Collection("system.profile").Distinct(t.Context(), "planSummary", bson.M{"ns": db.Name() + ".c"}).Decode(&plans))
	require.NotEmpty(t, plans)
	for _, plan := range plans {
		require.Regexp(t, `^(COUNT_SCAN|IXSCAN|EXPRESS_IXSCAN) \{ _id: 1 \}$|^IDHACK$|^EOF$`, plan)
	}
}

func TestPeriodsTileToTheEndOfTime(t *testing.T) {
	periods, err := splitPeriods(objectid.Since(time.Time{}), "month", time.FixedZone("", 19800))
	require.NoError(t, err)
	require.Len(t, periods, 136*12+2)
	for i, p := range periods[1:] {
		require.Equal(t, periods[i].End, p.Start)
		require.Equal(t, "01 00:00", p.Start.Format("02 15:04"))
	}
}

func TestTimelineDoesNotScanAClusteredCollection(t *testing.T) {
	db := servertest.Database(t)
	require.NoError(t, db.CreateCollection(t.Context(), "c", options.CreateCollection().SetClusteredIndex(bson.M{"key": bson.M{"_id": 1}, "unique": true})))
	coll := db.Collection("c")
	for i := range 50 {
		insertIDs(t, coll, objectid.MaxAt(time.Unix(int64(i)*86400, 0)))
	}
	for _, query := range servertest.Profile(t, coll, func() { require.Contains(t, on(t, coll, "timeline --day 1970-01-09").stdout, "  1  ") }) {
		require.Less(t, query.Docs, 5)
	}
}
