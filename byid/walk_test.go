package byid_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/byid"
	"github.com/objectid/objectid/internal/testenv/servertest"
)

// requireJobsFail checks that Partition and Batches both fail, and returns the errors.
func requireJobsFail(ctx context.Context, t *testing.T, coll *mongo.Collection, n int, opts ...byid.Option) []error {
	t.Helper()
	parts, err := byid.Partition(ctx, coll, objectid.All(), n, opts...)
	require.Error(t, err)
	require.Empty(t, parts)
	parts, errs := batches(ctx, coll, objectid.All(), n, opts...)
	require.Len(t, errs, 1)
	require.Empty(t, parts)
	return []error{err, errs[0]}
}

func TestAnyOtherTypeOfIDIsAnError(t *testing.T) {
	ids := history(t, 10)
	for _, newCollection := range layouts {
		coll := fill(t, newCollection(t), ids)
		for name, other := range map[string]any{
			"string": ids[0].Hex(), "binary": ids[0][:], "null": nil, "32-bit integer": 7, "embedded document": bson.M{"a": 1},
			"boolean": true, "UTC datetime": time.Now(),
		} {
			_, err := coll.InsertOne(t.Context(), bson.M{"_id": other})
			require.NoError(t, err)
			for _, err := range requireJobsFail(t.Context(), t, coll, 2) {
				require.ErrorIs(t, err, byid.ErrOtherIDs)
				require.ErrorContains(t, err, name)
			}
			parts, err := byid.Partition(t.Context(), coll, objectid.All(), 2, byid.SkipOtherIDs())
			require.NoError(t, err)
			require.Equal(t, []int{5, 5}, sizes(parts, ids))
			parts, errs := batches(t.Context(), coll, objectid.All(), 5, byid.SkipOtherIDs())
			require.Empty(t, errs)
			require.Equal(t, []int{5, 5}, sizes(parts, ids))
			_, err = coll.DeleteOne(t.Context(), bson.M{"_id": other})
			require.NoError(t, err)
		}
	}
}

func TestASpanOfTimeIsRefusedWhereIDsAreNotTimes(t *testing.T) {
	ctx, now := t.Context(), time.Now()
	random, byHand := objectid.MaxAt(now.AddDate(1, 0, 1)), objectid.ID{11: 1}
	for _, c := range []struct {
		id      objectid.ID
		r       objectid.Range
		refused bool
	}{
		{random, objectid.Before(now), true},
		{random, objectid.Day(now), true},
		{random, objectid.All(), false},
		{random, objectid.All().Below(objectid.MaxAt(now)), false},
		{objectid.MaxAt(now.AddDate(1, 0, -1)), objectid.Before(now), false},
		{byHand, objectid.Before(now), true},
		{byHand, objectid.Day(now), false},
		{objectid.ID{}, objectid.Before(now), false},
	} {
		coll := fill(t, plainCollection(t), []objectid.ID{c.id})
		_, err := byid.Partition(ctx, coll, c.r, 2)
		_, errs := batches(ctx, coll, c.r, 2)
		for _, err := range []error{err, errors.Join(errs...)} {
			if require.Equal(t, c.refused, err != nil, "%v: %v", c, err); c.refused {
				require.Regexp(t, c.id.Hex()+".*TrustTimes", err)
			}
		}
		_, err = byid.Partition(ctx, coll, c.r, 2, byid.TrustTimes())
		require.NoError(t, err)
	}
}

func TestBadArgumentsAreNamed(t *testing.T) {
	ctx, id, coll := t.Context(), objectid.New(), new(mongo.Collection) // which would panic if it were used
	errs := requireJobsFail(ctx, t, coll, 0)
	require.ErrorContains(t, errs[0], "n is 0")
	require.ErrorContains(t, errs[1], "size is 0")
	for _, err := range requireJobsFail(ctx, t, nil, 1) {
		require.ErrorContains(t, err, "the collection is nil")
	}
	for _, err := range requireJobsFail(ctx, t, coll, 1, nil) {
		require.ErrorContains(t, err, "an option is nil")
	}
	for cause, q := range map[string]byid.Query{
		"Limit is 0":               {},
		"Limit is 10001":           {Limit: 10_001},
		"After and Query.Before":   {Limit: 1, After: id, Before: id},
		"Filter has type string":   {Limit: 1, Filter: "shop = 1"},
		"Filter is a nil *bson.M,": {Limit: 1, Filter: (*bson.M)(nil)},
	} {
		_, _, err := byid.List[order](ctx, coll, objectid.All(), q)
		require.ErrorContains(t, err, cause)
	}
	_, _, err := byid.List[order](ctx, nil, objectid.All(), byid.Query{Limit: 1})
	require.ErrorContains(t, err, "the collection is nil")
}

func TestAContextEndsEveryCall(t *testing.T) {
	coll := fill(t, plainCollection(t), history(t, 10))
	ctx, cancel := context.WithCancel(t.Context())
	var errs []error
	for _, err := range byid.Batches(ctx, coll, objectid.All(), 1) {
		errs = append(errs, err)
		cancel()
	}
	cancel()
	require.Len(t, errs, 2)
	require.NoError(t, errs[0])
	_, _, err := byid.List[order](ctx, coll, objectid.All(), byid.Query{Limit: 1})
	for _, err := range append(requireJobsFail(ctx, t, coll, 2), errs[1], err) {
		require.ErrorIs(t, err, context.Canceled)
	}
}

func TestAClientsEncodingChangesNothing(t *testing.T) {
	ids := history(t, 10)
	opts := options.Client().SetRegistry(bson.NewMgoRegistry()).SetBSONOptions(&options.BSONOptions{OmitZeroStruct: true, ObjectIDAsHexString: true})
	requireEven(t, fill(t, servertest.Database(t, opts).Collection("c"), ids), ids, objectid.All(), 5, 5)
}
