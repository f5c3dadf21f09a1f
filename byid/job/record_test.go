package job_test

import (
	"bytes"
	"os"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/byid/job"
	"github.com/objectid/objectid/internal/testenv/servertest"
)

// storeVersion1 writes the records of a job on tenant 1 that was stopped after 30
// orders. The second checkpoint is left from an earlier generation.
func storeVersion1(t *testing.T, coll *mongo.Collection) job.Spec {
	key := `"_id": {"db": "` + coll.Database().Name() + `", "collection": "orders", "name": "j", "worker": `
	const at = `{"$date": "2026-03-01T12:00:00Z"}`
	for _, text := range []string{
		`{` + key + `0}, "v": 1, "epoch": 9000000000009, "generation": 7, "at": ` + at + `, "finished": false,
			"filter": "07eaea24fad3780bc96e571514a8899e3494deceb1c29159a1e4a005c044f0eb", "token": "T", "host": "web-1", "pid": 42, "expires": ` + at + `}`,
		`{` + key + `1}, "v": 1, "epoch": 9000000000009, "generation": 7, "at": ` + at + `, "documents": 10,
			"done": ["[1970-01-01T00:00:00Z, 2001-09-09T01:47:00Z)", "[3b9aca140000000000000000, 3b9aca1e0000000000000000]"]}`,
		`{` + key + `2}, "v": 1, "epoch": 6, "generation": 5, "at": ` + at + `, "documents": 99, "done": ["[1970-01-01T00:00:00Z, 2030-01-01T00:00:00Z)"]}`,
	} {
		var record bson.D
		require.NoError(t, bson.UnmarshalExtJSON([]byte(text), false, &record))
		_, err := stateOf(coll).InsertOne(t.Context(), record)
		require.NoError(t, err)
	}
	return job.Spec{Name: "j", Filter: bson.M{"tenant": bson.M{"$in": bson.A{1, "one"}}, "gone": nil}}
}

func TestVersion1RecordsAreResumed(t *testing.T) {
	coll := newOrders(t, 90)
	require.Equal(t, 30, mustRun(t, coll, objectid.All(), storeVersion1(t, coll)))
	for i, o := range all[order](t, coll) {
		require.Equal(t, i >= 30 && o.Tenant == 1, o.N == 1, "order %d", i)
	}
}

// storeReleased writes the records that a released version left of a job over the first 60 orders,
// and returns the job's spec and range. A job that is "stopped" or "killed" has done 20 of its 40.
func storeReleased(t *testing.T, coll *mongo.Collection, release, name string) (job.Spec, objectid.Range) {
	text, err := os.ReadFile("testdata/" + release + ".jsonl")
	require.NoError(t, err)
	text = bytes.ReplaceAll(text, []byte("shop"), []byte(coll.Database().Name()))
	text = regexp.MustCompile(`"uuid":"\w+"`).ReplaceAll(text, []byte(`"uuid":"`+uuidOf(t, coll)+`"`))
	require.NoError(t, coll.Database().CreateCollection(t.Context(), "objectid_jobs"))
	text = regexp.MustCompile(`"stateUuid":"\w+"`).ReplaceAll(text, []byte(`"stateUuid":"`+uuidOf(t, stateOf(coll))+`"`))
	for line := range bytes.Lines(text) {
		var record bson.Raw
		require.NoError(t, bson.UnmarshalExtJSON(line, true, &record))
		if record.Lookup("_id", "name").StringValue() == name {
			insertAll(t, stateOf(coll), []bson.Raw{record})
		}
	}
	setClaim(t, coll, bson.M{"expires": time.Unix(0, 0)})
	filter := bson.M{"tenant": bson.M{"$in": bson.A{0, int64(1), 0.5, "x", time.Unix(1, 0)}}, "gone": nil}
	return job.Spec{Name: name, Filter: filter}, firstSeconds(60)
}

func TestReleasedRecordsGoOnAndKeepTheirRange(t *testing.T) {
	for _, release := range []string{"dd7eb33", "1189fa8", "bafbdb6"} {
		for name, left := range map[string]int{"finished": 0, "stopped": 20, "killed": 20} {
			coll := newOrders(t, 90)
			spec, r := storeReleased(t, coll, release, name)
			if name != "finished" {
				require.Equal(t, 40, mustRun(t, coll, r, spec))
			}
			_, err := run(t, coll, objectid.Before(time.Now()), spec, increment(coll))
			require.ErrorIs(t, err, job.ErrChanged)
			require.Equal(t, 40, mustRun(t, coll, r, spec))
			require.Equal(t, job.Finished, status(t, coll).State)
			for i, o := range all[order](t, coll) {
				require.Equal(t, left > 0 && 29 <= i && i < 60 && o.Tenant < 2, o.N == 1, "%s, %s, order %d", release, name, i)
			}
		}
	}
}

func TestAReleasedRecordKeepsItsDigestAndGainsAnOutline(t *testing.T) {
	for _, name := range []string{"finished", "stopped"} {
		coll := newOrders(t, 90)
		spec, r := storeReleased(t, coll, "bafbdb6", name)
		digest := func() string { return all[bson.Raw](t, stateOf(coll))[0].Lookup("filter").StringValue() }
		released := digest()
		mustRun(t, coll, r, spec)
		slices.Reverse(spec.Filter.(bson.M)["tenant"].(bson.M)["$in"].(bson.A))
		spec.Incremental = true
		require.Equal(t, 60, mustRun(t, coll, firstSeconds(90), spec))
		require.Equal(t, released, digest())
	}
}

func TestAReleasedRecordIsInDoubtIfItsUUIDDiffers(t *testing.T) {
	coll := newOrders(t, 90)
	spec, r := storeReleased(t, coll, "1189fa8", "stopped")
	coll = copyTo(t, coll, servertest.Database(t))
	_, err := run(t, coll, r, spec, increment(coll))
	require.ErrorIs(t, err, job.ErrReplaced)
	require.NoError(t, job.Keep(t.Context(), coll, spec))
	require.Equal(t, 20, remaining(t, coll, r, spec))
}

func TestADamagedOrNewerRecordIsNamedAndNothingIsDone(t *testing.T) {
	coll := newOrders(t, 90)
	spec, state := storeVersion1(t, coll), stateOf(coll)
	for _, record := range all[bson.D](t, state)[:2] {
		id := bson.D{record[0]}
		refused := func(update bson.M, cause string) {
			_, err := state.UpdateOne(t.Context(), id, update)
			require.NoError(t, err)
			before := all[bson.Raw](t, state)
			_, err = run(t, coll, objectid.All(), spec, increment(coll))
			for _, err := range []error{err, job.Forget(t.Context(), coll, spec)} {
				require.ErrorContains(t, err, `name: "j", worker: `, "%v", update)
				require.ErrorContains(t, err, cause)
			}
			require.Equal(t, before, all[bson.Raw](t, state))
			_, err = state.ReplaceOne(t.Context(), id, record)
			require.NoError(t, err)
		}
		refused(bson.M{"$set": bson.M{"v": 2}}, "newer")
		for _, field := range record[1:] {
			refused(bson.M{"$unset": bson.M{field.Key: ""}}, "damaged")
			for _, bad := range []any{nil, 1.5, bson.A{nil}, bson.A{"[x, y]"}} {
				refused(bson.M{"$set": bson.M{field.Key: bad}}, field.Key)
			}
		}
	}
	require.Equal(t, map[int]int{0: 90}, tally(t, coll))
}
