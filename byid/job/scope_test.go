package job_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/byid/job"
)

// firstSeconds returns the span of time that holds the first n orders.
func firstSeconds(n int) objectid.Range { return objectid.Before(idOf(n).Timestamp()) }

func TestAOneOffJobKeepsItsFirstRange(t *testing.T) {
	coll, spec := newOrders(t, 100), job.Spec{Name: "j", Size: 10}
	require.Zero(t, mustRun(t, coll, objectid.Before(time.Time{}), spec), "an unset cutoff is not kept")
	_, err := run(t, coll, firstSeconds(50), spec, func(context.Context, bson.D) error { return errStop })
	require.ErrorIs(t, err, errStop)
	require.Equal(t, 20, mustRun(t, coll, firstSeconds(20), spec))

	coll = rename(t, coll, "renamed")
	_, err = run(t, coll, firstSeconds(51), spec, increment(coll))
	_, dry := job.Remaining(t.Context(), coll, firstSeconds(51), spec)
	for _, err := range []error{err, dry} {
		require.ErrorIs(t, err, job.ErrChanged)
		require.Regexp(t, `Fix the cutoff.* 2001-09-09T01:47:30Z\).*Repeat.*Incremental`, err.Error())
	}
	require.Equal(t, 50, mustRun(t, coll, firstSeconds(50), spec))

	require.Equal(t, 70, mustRun(t, coll, firstSeconds(70), job.Spec{Name: "j", Incremental: true}))
	require.Equal(t, 70, mustRun(t, coll, firstSeconds(70), spec))
	require.Equal(t, map[int]int{1: 70, 0: 30}, tally(t, coll))
}

func TestAnIncrementalJobRecordsNoSecondThatIsNotOver(t *testing.T) {
	coll, r := newOrders(t, 1), objectid.Between(idOf(0).Timestamp(), time.Now())
	_, err := run(t, coll, r, job.Spec{Name: "j", Incremental: true}, func(ctx context.Context, batch bson.D) error {
		require.False(t, r.Contains(objectid.New()))
		return increment(coll)(ctx, batch)
	})
	require.NoError(t, err)
}

func TestASpanOfTimeIsRefusedWhereIDsAreNotTimes(t *testing.T) {
	for _, id := range []objectid.ID{{11: 1}, {0: 0xf0}} {
		coll, spec := newOrders(t, 10), job.Spec{Name: "j", Repeat: true, Filter: bson.M{"tenant": 1}}
		_, err := coll.InsertOne(t.Context(), order{ID: id})
		require.NoError(t, err)
		_, err = run(t, coll, firstSeconds(10), spec, increment(coll))
		_, dry := job.Remaining(t.Context(), coll, firstSeconds(10), spec)
		for _, err := range []error{err, dry} {
			require.Regexp(t, id.Hex()+".*Spec.TrustTimes", err)
		}
		require.Empty(t, all[bson.Raw](t, stateOf(coll)))

		require.Equal(t, 3, mustRun(t, coll, objectid.All(), spec))
		require.Equal(t, 3, mustRun(t, coll, upTo(10), spec))
		spec.TrustTimes = true
		require.Equal(t, 3, mustRun(t, coll, firstSeconds(10), spec))
	}
}
