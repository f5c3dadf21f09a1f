package servertest

import (
	"context"
	"crypto/rand"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/event"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
)

// OnCommand returns the options for a client that calls f before it sends each command.
func OnCommand(f func(*event.CommandStartedEvent)) *options.ClientOptions {
	return options.Client().SetMonitor(&event.CommandMonitor{Started: func(_ context.Context, e *event.CommandStartedEvent) { f(e) }})
}

// AtLeast reports whether the server's major version is at least the given one.
func AtLeast(tb testing.TB, client *mongo.Client, major int) bool {
	tb.Helper()
	var build struct {
		Version []int `bson:"versionArray"`
	}
	require.NoError(tb, client.Database("admin").RunCommand(tb.Context(), bson.M{"buildInfo": 1}).Decode(&build))
	return build.Version[0] >= major
}

// FailNext makes the next matching command fail as data says, on a server from
// devserver.StartMongodWithFailPoints. Any goroutine may call it.
func FailNext(tb testing.TB, client *mongo.Client, data bson.M) {
	tb.Helper()
	FailPoint(tb, client, bson.M{"times": 1}, data)
}

// FailPoint is FailNext with any of the server's modes, such as "alwaysOn" or "off".
func FailPoint(tb testing.TB, client *mongo.Client, mode any, data bson.M) {
	tb.Helper()
	command := bson.D{{Key: "configureFailPoint", Value: "failCommand"}, {Key: "mode", Value: mode}, {Key: "data", Value: data}}
	assert.NoError(tb, client.Database("admin").RunCommand(context.Background(), command).Err())
}

// Sharded returns a collection behind mongos that is hashed on field, in a new
// database that is dropped when tb ends.
func Sharded(tb testing.TB, name, field string) *mongo.Collection {
	tb.Helper()
	client := Connect(tb, ClusterURI(tb))
	db := client.Database("db" + rand.Text())
	require.NoError(tb, client.Database("admin").RunCommand(tb.Context(), bson.M{"enableSharding": db.Name()}).Err()) // for servers before 6.0
	command := bson.D{{Key: "shardCollection", Value: db.Name() + "." + name}, {Key: "key", Value: bson.M{field: "hashed"}}}
	require.NoError(tb, client.Database("admin").RunCommand(tb.Context(), command).Err())
	tb.Cleanup(func() { require.NoError(tb, db.Drop(context.Background())) })
	return db.Collection(name)
}

// Work is what the server read for one operation.
type Work struct {
	Keys int `bson:"keysExamined"`
	Docs int `bson:"docsExamined"`
}

// Profile returns the server's account of each query on coll that f makes.
func Profile(tb testing.TB, coll *mongo.Collection, f func()) (queries []Work) {
	tb.Helper()
	ctx, db := tb.Context(), coll.Database()
	log := db.Collection("system.profile")
	require.NoError(tb, log.Drop(ctx))
	require.NoError(tb, db.RunCommand(ctx, bson.M{"profile": 2}).Err())
	f()
	require.NoError(tb, db.RunCommand(ctx, bson.M{"profile": 0}).Err())
	cursor, err := log.Find(ctx, bson.M{"ns": db.Name() + "." + coll.Name(), "keysExamined": bson.M{"$exists": true}})
	require.NoError(tb, err)
	require.NoError(tb, cursor.All(ctx, &queries))
	require.NotEmpty(tb, queries)
	return queries
}
