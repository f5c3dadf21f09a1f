package v1hook_test

// This test binary must not link package mongov1.

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/bson"
	"go.mongodb.org/mongo-driver/mongo"
	"go.mongodb.org/mongo-driver/mongo/options"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/internal/testenv/servertest"
)

func TestMain(m *testing.M) { servertest.Main(m) }

func TestDriverV1AloneFailsWithAdvice(t *testing.T) {
	ctx := t.Context()
	client, err := mongo.Connect(ctx, options.Client().ApplyURI(servertest.MongoURI(t)))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, client.Disconnect(context.Background())) })
	coll := client.Database(servertest.Database(t).Name()).Collection("c")

	type wrapper struct{ objectid.ID }
	id := objectid.New()
	for _, v := range []any{id, &id, []objectid.ID{id}, wrapper{id}, struct{ Field objectid.ID }{id}} {
		_, err := coll.InsertOne(ctx, bson.M{"v": v})
		require.ErrorContains(t, err, `import _ "github.com/objectid/objectid/mongov1"`, "%T", v)
	}
	n, err := coll.CountDocuments(ctx, bson.M{})
	require.NoError(t, err)
	require.Zero(t, n)
}
