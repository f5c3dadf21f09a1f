package mongostore_test

// The suite that every store passes is run by the tests of package lease.

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/event"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"go.mongodb.org/mongo-driver/v2/mongo/writeconcern"

	"github.com/objectid/objectid/internal/testenv/devserver"
	"github.com/objectid/objectid/internal/testenv/servertest"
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

func TestAFewStrayDocumentsAreReportedAndPassedOver(t *testing.T) {
	ctx, coll := t.Context(), servertest.Database(t).Collection("leases")
	store, docs := mongostore.New(coll), []bson.M{{"_id": "\x1b[2J\u009b\u202e"}, {"_id": bson.M{"\x1b": 1}}}
	for i := range 998 {
		docs = append(docs, bson.M{"_id": fmt.Sprint("tickets", i), "v": 1, "last": 1000})
	}
	_, err := coll.InsertMany(ctx, docs)
	require.NoError(t, err)
	l, err := lease.Acquire(ctx, store)
	require.NoError(t, err)
	require.NoError(t, l.Close())
	records, err := store.List(ctx)
	require.Len(t, records, 1)
	require.ErrorIs(t, err, lease.ErrBadRecord)
	require.Regexp(t, `^[ -~\n]+and 990 more bad records$`, err.Error())
	require.ErrorContains(t, err, `"\x1b[2J\u009b\u202e"`)

	_, err = coll.InsertOne(ctx, bson.M{"_id": "teapot"})
	require.NoError(t, err)
	_, err = lease.Acquire(ctx, store)
	require.ErrorIs(t, err, lease.ErrBadRecord)
	require.ErrorContains(t, err, "not a place for leases")
}

func TestAFieldOfAnotherTypeIsABadRecord(t *testing.T) {
	ctx, coll := t.Context(), servertest.Database(t).Collection("leases")
	for _, change := range []bson.M{
		{"released": 1}, {"v": true}, {"rev": true}, {"pid": false}, {"token": bson.NewObjectID()}, {"host": []byte("web")},
		{"skewMs": int64(math.MaxInt64)}, {"start": 1.0, "pid": int64(7)},
	} {
		doc := bson.M{"rev": 1, "v": 1, "start": 1, "end": 2, "released": true, "token": "T", "host": "web", "pid": 7, "skewMs": 0}
		maps.Copy(doc, change)
		_, err := coll.ReplaceOne(ctx, bson.M{"_id": 0}, doc, options.Replace().SetUpsert(true))
		require.NoError(t, err)
		l, err := lease.Acquire(ctx, mongostore.New(coll), lease.WithSlot(0))
		if len(change) == 1 {
			require.ErrorIs(t, err, lease.ErrBadRecord, "%v", change)
		} else { // any kind of number will do
			require.NoError(t, err)
			require.NoError(t, l.Close())
		}
	}
}

func TestARefusedLoginIsAPermissionError(t *testing.T) {
	server := servertest.Private(t, devserver.StartMongodWithLogin)
	for _, login := range []string{"", "root:wrong@"} {
		coll := servertest.Connect(t, "mongodb://"+login+server.Addr).Database("fleet").Collection("leases")
		_, err := lease.Acquire(t.Context(), mongostore.New(coll))
		require.ErrorIs(t, err, fs.ErrPermission)
	}
}
