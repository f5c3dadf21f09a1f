package job_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/byid/job"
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
