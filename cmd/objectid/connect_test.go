package main

import (
	"net"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/internal/testenv/devserver"
	"github.com/objectid/objectid/internal/testenv/servertest"
)

func TestCollectionsWithoutAnIndexAreRefused(t *testing.T) {
	db := servertest.Database(t)
	series := options.CreateCollection().SetTimeSeriesOptions(options.TimeSeries().SetTimeField("at"))
	require.NoError(t, db.CreateCollection(t.Context(), "series", series))
	for _, args := range []string{"timeline", "check", "split -n 2"} {
		require.Contains(t, on(t, db.Collection("series"), args).stderr, "query it by its time field")
	}
	require.NoError(t, db.CreateView(t.Context(), "view", "c", bson.A{}))
	require.Contains(t, on(t, db.Collection("view"), "check").stderr, "is a view")
}

func TestLoginsAndAFrozenServer(t *testing.T) {
	t.Parallel()
	ctx, server := t.Context(), servertest.Private(t, devserver.StartMongodWithLogin)
	uri := func(user, addr string) string {
		return "mongodb://" + user + ":secret@" + addr + "/shop?authSource=admin"
	}
	client := servertest.Connect(t, uri("root", server.Addr))
	insertIDs(t, client.Database("shop").Collection("c"), objectid.ID{}, objectid.MustParse(sample))
	require.NoError(t, client.Database("admin").RunCommand(ctx,
		bson.D{{Key: "createUser", Value: "guest"}, {Key: "pwd", Value: "secret"}, {Key: "roles", Value: bson.A{}}}).Err())

	r := command("", "timeline", "--collection=c", "--uri", uri("root", server.Addr))
	require.True(t, strings.HasPrefix(r.stdout, "2024-03-13  1"), r)
	require.Contains(t, r.stderr, "the zero ID, which has no time, and left out: 1 ")
	requireRefused(t, 1, "not authorized", "timeline", "--collection=c", "--uri", uri("guest", server.Addr))
	requireRefused(t, 1, `no collection "typo"`, "timeline", "--collection=typo", "--uri", uri("root", server.Addr))

	// The options only shorten the wait.
	proxy := servertest.NewProxy(t, server.Addr)
	flags := addMongoFlags(new(cobra.Command))
	flags.uri, flags.collection = uri("root", proxy.Addr)+"&connectTimeoutMS=1000&heartbeatFrequencyMS=500&serverSelectionTimeoutMS=2000", "c"
	err := flags.withCollection(ctx, func(coll *mongo.Collection) error {
		proxy.Partition()
		_, err := coll.CountDocuments(ctx, bson.M{})
		return err
	})
	require.ErrorContains(t, err, "MongoDB timed out")
}

func TestPasswordsAreNeverPrinted(t *testing.T) {
	// A listener of our own that never answers.
	l, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer l.Close()
	host := l.Addr().String() + "/?serverSelectionTimeoutMS=50"
	for _, uri := range []string{
		"mongodb://u:s3cret@" + host, "mongodb://u:s3@cret@" + host, "mongodb://u:s3/cret@" + host, "mongodb://u:s3?cret@" + host,
		"mongodb://u:s3:cret@" + host, "mongodb://u:%s3cret@" + host, `mongodb://u:s3"cret@` + host, "mongo://u:s3cret@" + host,
		"u:s3cret@" + host, "mongodb://u:s3cret@" + host + "&w=-1", "mongodb://" + host + "&tlsCertificateKeyFilePassword=%s3cret",
		"mongodb://" + host + "&authMechanismProperties=AWS_SESSION_TOKEN:%s3cret",
	} {
		t.Setenv(uriEnv, uri)
		for _, args := range [][]string{
			{"timeline", "--db=d", "--collection=c", "--uri=" + uri}, {"timeline", "--db=d", "--collection=c"},
			{"timeline", uri}, {uri}, {"timeline", "--by", uri}, {"timeline", "--from", strings.Repeat(" ", 48) + uri}, {"timeline", "--help"},
		} {
			r := command("", args...)
			require.NotEmpty(t, r.stdout+r.stderr)
			require.NotRegexp(t, "s3|cret", r.stdout+r.stderr, "%q", args)
		}
	}
}
