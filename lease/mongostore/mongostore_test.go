package mongostore_test

// The suite that every store passes is in package lease.

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/event"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"go.mongodb.org/mongo-driver/v2/mongo/writeconcern"

	"github.com/objectid/objectid/internal/servertest"
	"github.com/objectid/objectid/lease"
	"github.com/objectid/objectid/lease/mongostore"
)

func TestMain(m *testing.M) { servertest.Main(m) }

func TestTheCallersSettingsAndTransactionAreIgnored(t *testing.T) {
	var sent bson.Raw
	db := servertest.Database(t, options.Client().
		SetBSONOptions(&options.BSONOptions{IntMinSize: true, OmitZeroStruct: true}).
		SetMonitor(&event.CommandMonitor{Started: func(_ context.Context, e *event.CommandStartedEvent) { sent = e.Command }}))
	store := mongostore.New(db.Collection("leases", options.Collection().SetWriteConcern(writeconcern.Unacknowledged())))
	r := lease.Record{Revision: 1, Start: time.Unix(1, 0).UTC(), End: time.Unix(2, 0).UTC(), Token: "T"}

	session, err := db.Client().StartSession()
	require.NoError(t, err)
	defer session.EndSession(t.Context())
	require.NoError(t, session.StartTransaction())
	require.NoError(t, store.CompareAndSwap(mongo.NewSessionContext(t.Context(), session), lease.Record{}, r))
	require.JSONEq(t, `{"w":"majority","j":true}`, sent.Lookup("writeConcern").String())
	require.NoError(t, session.AbortTransaction(t.Context()))

	require.ErrorIs(t, store.CompareAndSwap(t.Context(), lease.Record{}, r), lease.ErrConflict)
	got, err := store.Get(t.Context(), 0)
	require.NoError(t, err)
	require.Equal(t, r, got)
}

func TestAForeignDocumentIsABadRecord(t *testing.T) {
	coll := servertest.Database(t).Collection("orders")
	_, err := coll.InsertOne(t.Context(), bson.M{"_id": "teapot"})
	require.NoError(t, err)
	_, err = lease.Acquire(t.Context(), mongostore.New(coll))
	require.ErrorIs(t, err, lease.ErrBadRecord)
	require.ErrorContains(t, err, `"teapot"`)
}
