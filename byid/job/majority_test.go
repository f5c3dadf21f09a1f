package job_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/byid/job"
	"github.com/objectid/objectid/internal/testenv/devserver"
	"github.com/objectid/objectid/internal/testenv/servertest"
	"github.com/objectid/objectid/lease"
	"github.com/objectid/objectid/lease/mongostore"
)

// MongoDB 5.0 dropped the setting, so a fail point gives its error.
func TestAServerWithoutMajorityReadsIsNamedAtOnce(t *testing.T) {
	client := servertest.Connect(t, "mongodb://"+servertest.Private(t, devserver.StartMongodWithFailPoints).Addr)
	coll := client.Database("db").Collection("orders")
	_, err := coll.InsertOne(t.Context(), bson.M{})
	require.NoError(t, err)
	servertest.FailPoint(t, client, "alwaysOn", bson.M{"failCommands": bson.A{"find"}, "errorCode": 148})

	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	_, errRun := job.Run(ctx, coll, objectid.All(), job.Spec{Name: "j"}, nothing)
	_, errAcquire := lease.Acquire(ctx, mongostore.New(coll.Database().Collection("leases")))
	require.NoError(t, ctx.Err())
	for _, err := range []error{errRun, errAcquire} {
		require.ErrorIs(t, err, errors.ErrUnsupported)
		require.ErrorContains(t, err, "enableMajorityReadConcern=false")
	}
}
