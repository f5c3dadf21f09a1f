package byid_test

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/event"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/byid"
	"github.com/objectid/objectid/internal/idindex"
	"github.com/objectid/objectid/internal/testenv/devserver"
	"github.com/objectid/objectid/internal/testenv/servertest"
)

func TestAFailingServer(t *testing.T) {
	t.Parallel()
	ctx, server := t.Context(), servertest.Private(t, devserver.StartMongodWithFailPoints)
	admin := servertest.Connect(t, devserver.MongoURI(server.Addr))
	var failIf atomic.Pointer[func(*event.CommandStartedEvent) bool]
	monitored := servertest.OnCommand(func(e *event.CommandStartedEvent) {
		if fails := failIf.Load(); fails != nil && (*fails)(e) {
			servertest.FailNext(t, admin, bson.M{"failCommands": bson.A{e.CommandName}, "errorCode": 8})
		}
	})
	db := servertest.Connect(t, devserver.MongoURI(server.Addr), monitored).Database("d")
	failing := func(fails func(*event.CommandStartedEvent) bool, f func() error) {
		failIf.Store(&fails)
		defer failIf.Store(nil)
		require.ErrorContains(t, f(), "failCommand")
	}
	getMore := func(e *event.CommandStartedEvent) bool { return e.CommandName == "getMore" }

	// A reply holds 16 MB, so these take more than one.
	large := db.Collection("large")
	for _, id := range history(t, 5) {
		_, err := large.InsertOne(ctx, order{ID: id, Note: strings.Repeat("x", 6<<20)})
		require.NoError(t, err)
	}
	list := func() error {
		_, _, err := byid.List[order](ctx, large, objectid.All(), byid.Query{Limit: 5})
		return err
	}
	_, _, err := byid.List[struct{ Note int }](ctx, large, objectid.All(), byid.Query{Limit: 5})
	require.ErrorContains(t, err, "cannot decode string")
	status, err := admin.Database("admin").RunCommand(ctx, bson.M{"serverStatus": 1}).Raw()
	require.NoError(t, err)
	require.Zero(t, status.Lookup("metrics", "cursor", "open", "total").AsInt64(), "List left its cursor open")
	failing(getMore, list)

	numbers := make([]bson.M, 10_001)
	for i := range numbers {
		numbers[i] = bson.M{"_id": i}
	}
	_, err = db.Collection("numbers").InsertMany(ctx, numbers)
	require.NoError(t, err)
	failing(getMore, func() error {
		return idindex.Index{Coll: db.Collection("numbers")}.EachOutside(ctx, func(bson.RawValue) {})
	})

	coll, counted := fill(t, db.Collection("c"), history(t, 3000)), false
	failing(func(e *event.CommandStartedEvent) bool {
		counted = counted || e.CommandName == "aggregate"
		return counted && e.CommandName == "find"
	}, func() error {
		_, err := byid.Partition(ctx, coll, objectid.All(), 2)
		return err
	})

	// With no primary, waiting for one would outlast the test.
	_ = admin.Database("admin").RunCommand(ctx, bson.D{{Key: "replSetStepDown", Value: 3600}, {Key: "force", Value: true}})
	secondary := servertest.Connect(t, "mongodb://"+server.Addr+"/?replicaSet=rs&readPreference=secondaryPreferred", options.Client().SetServerSelectionTimeout(time.Hour))
	soon, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	parts, err := byid.Partition(soon, secondary.Database("d").Collection("c"), objectid.All(), 2)
	require.NoError(t, err)
	require.Len(t, parts, 2)
}

// Through mongos, Partition counts ever smaller pieces, but one ID cannot be divided.
func TestPartitionEndsWhereOneIDRepeatsThousandsOfTimes(t *testing.T) {
	ctx, id := t.Context(), objectid.New()
	coll := fill(t, hashedCollection(t), history(t, 5000))
	require.NoError(t, coll.Database().CreateView(ctx, "view", coll.Name(), mongo.Pipeline{{{Key: "$set", Value: bson.M{"_id": id}}}}))
	soon, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	parts, err := byid.Partition(soon, coll.Database().Collection("view"), objectid.All(), 2)
	require.NoError(t, err)
	requireTiles(t, objectid.All(), parts)
}
