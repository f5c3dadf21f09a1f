package codectest_test

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	bson1 "go.mongodb.org/mongo-driver/bson"
	"go.mongodb.org/mongo-driver/bson/primitive"
	mongo1 "go.mongodb.org/mongo-driver/mongo"
	options1 "go.mongodb.org/mongo-driver/mongo/options"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/byid"
	"github.com/objectid/objectid/byid/job"
	"github.com/objectid/objectid/internal/testenv/codectest"
	"github.com/objectid/objectid/internal/testenv/servertest"
	"github.com/objectid/objectid/lease"
	"github.com/objectid/objectid/lease/mongostore"
	"github.com/objectid/objectid/mongov1"
	"github.com/objectid/objectid/mongov2"
	"github.com/objectid/objectid/segment"
	"github.com/objectid/objectid/typed"
)

// An M is a document for either driver.
type M = map[string]any

func TestMain(m *testing.M) { servertest.Main(m) }

// holders returns a zero T, in each sort of thing that can hold one.
func holders[T any](set T) []any {
	var zero T
	return []any{
		zero, &zero, []T{zero}, append(slices.Repeat([]T{set}, 500), zero), []*T{nil, &zero}, [2]T{set}, []any{set, zero},
		map[string]T{"k": zero}, struct{ V T }{}, &struct{ V any }{zero},
	}
}

// testRefuseZero gives each way of sending a value a zero ID in each holder.
func testRefuseZero(t *testing.T, coll *mongo.Collection, native []any, sends func(v any) []error) {
	type small struct{ objectid.ID }
	type large struct {
		objectid.ID
		note string
	}
	id := objectid.New()
	for _, v := range slices.Concat(native, holders(id), holders(small{id}), holders(large{id, "n"}), holders(typed.ID[codectest.Kind](id))) {
		for i, err := range sends(v) {
			if v1 := (mongo1.MarshalError{}); errors.As(err, &v1) {
				err = v1.Err
			}
			require.ErrorIs(t, err, objectid.ErrZero, "call %d with a %T", i, v)
			require.Regexp(t, `a \*?(objectid|bson|primitive|typed|codectest)\S+ is unset; assign it`, err.Error())
		}
	}
	n, err := coll.CountDocuments(t.Context(), M{})
	require.NoError(t, err)
	require.Zero(t, n)

	type optional struct {
		Ours   objectid.ID              `bson:",omitempty"`
		Typed  typed.ID[codectest.Kind] `bson:",omitempty"`
		Theirs bson.ObjectID            `bson:",omitempty"`
		Nil    *objectid.ID
	}
	for _, v := range []any{optional{}, objectid.Range{}, slices.Repeat([]objectid.ID{id}, 500)} {
		require.NoError(t, errors.Join(sends(v)...))
	}
}

func errOf[T any](_ T, err error) error { return err }

func TestRefuseZeroWithDriverV2(t *testing.T) {
	ctx, coll := t.Context(), servertest.Database(t, mongov2.StrictOptions()).Collection("c")
	testRefuseZero(t, coll, holders(bson.NewObjectID()), func(v any) []error {
		doc := M{"v": M{"w": v}}
		return []error{
			errOf(coll.InsertOne(ctx, doc)), errOf(coll.InsertMany(ctx, []M{{}, doc})),
			errOf(coll.UpdateOne(ctx, M{"none": 1}, M{"$set": doc})), errOf(coll.ReplaceOne(ctx, M{"none": 1}, doc)), errOf(coll.DeleteMany(ctx, doc)),
			errOf(coll.BulkWrite(ctx, []mongo.WriteModel{mongo.NewInsertOneModel().SetDocument(M{}), mongo.NewInsertOneModel().SetDocument(doc)})),
			errOf(coll.Find(ctx, doc)), errOf(coll.Aggregate(ctx, []M{{"$match": doc}})),
		}
	})
}

func TestRefuseZeroWithDriverV1(t *testing.T) {
	ctx, r, seen := t.Context(), bson1.NewRegistry(), servertest.Database(t).Collection("c")
	mongov1.Register(r)
	mongov1.RefuseZero(r)
	client, err := mongo1.Connect(ctx, options1.Client().SetRegistry(r).ApplyURI(servertest.MongoURI(t)))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, client.Disconnect(context.Background())) })
	coll := client.Database(seen.Database().Name()).Collection("c")
	testRefuseZero(t, seen, holders(primitive.NewObjectID()), func(v any) []error {
		doc := M{"v": M{"w": v}}
		return []error{
			errOf(coll.InsertOne(ctx, doc)), errOf(coll.InsertMany(ctx, []any{M{}, doc})),
			errOf(coll.UpdateOne(ctx, M{"none": 1}, M{"$set": doc})), errOf(coll.ReplaceOne(ctx, M{"none": 1}, doc)), errOf(coll.DeleteMany(ctx, doc)),
			errOf(coll.BulkWrite(ctx, []mongo1.WriteModel{mongo1.NewInsertOneModel().SetDocument(M{}), mongo1.NewInsertOneModel().SetDocument(doc)})),
			errOf(coll.Find(ctx, doc)), errOf(coll.Aggregate(ctx, []M{{"$match": doc}})),
		}
	})
}

func TestOurPackagesWorkOnAStrictClient(t *testing.T) {
	ctx, db := t.Context(), servertest.Database(t, mongov2.StrictOptions())
	coll := db.Collection("c")
	zero, err := bson.Marshal(M{"_id": objectid.ID{}})
	require.NoError(t, err)
	require.NoError(t, errOf(coll.InsertMany(ctx, []any{bson.Raw(zero), M{"_id": objectid.New()}, M{"_id": objectid.New()}})))
	zeros, err := coll.CountDocuments(ctx, M{"_id": M{"$lt": objectid.All().Min()}})
	require.NoError(t, err)
	require.EqualValues(t, 1, zeros)

	q, met := byid.PageQuery{Limit: 1, Sealer: byid.Unsealed}, 0
	for more := true; more; more = q.Cursor != "" {
		page, err := byid.Paginate[M](ctx, coll, q)
		require.NoError(t, err)
		met, q.Cursor = met+len(page.Items), page.Next
	}
	listed, _, err := byid.List[M](ctx, coll, objectid.All(), byid.Query{Limit: 9})
	require.NoError(t, err)
	parts, err := byid.Partition(ctx, coll, objectid.All(), 2)
	require.NoError(t, err)
	progress, err := job.Run(ctx, coll, objectid.All(), job.Spec{Name: "j", Filter: M{"a": nil}},
		func(ctx context.Context, batch bson.D) error { return errOf(coll.DeleteMany(ctx, batch)) })
	require.NoError(t, err)
	require.Equal(t, []int{3, 2, 2, 2}, []int{met, len(listed), len(parts), int(progress.Done)})

	l, err := lease.Acquire(ctx, mongostore.New(db.Collection("leases")))
	require.NoError(t, err)
	require.NoError(t, l.Close())
	tickets, err := segment.New(db.Collection("counters"), "tickets")
	require.NoError(t, err)
	require.NoError(t, errors.Join(errOf(tickets.Next(ctx)), tickets.Close()))
}

func TestRefuseZeroDoesNotSeeANilOrOmittedID(t *testing.T) {
	coll := servertest.Database(t, mongov2.StrictOptions()).Collection("c")
	for range 2 {
		_, err := coll.ReplaceOne(t.Context(), bson.M{"_id": (*objectid.ID)(nil)}, bson.M{}, options.Replace().SetUpsert(true))
		require.NoError(t, err)
	}
	n, err := coll.CountDocuments(t.Context(), bson.M{"_id": nil})
	require.NoError(t, err)
	require.EqualValues(t, 1, n)

	var doc struct {
		ID objectid.ID `bson:"_id,omitempty"`
	}
	result, err := coll.InsertOne(t.Context(), &doc)
	require.NoError(t, err)
	require.NotZero(t, objectid.MustFrom(result.InsertedID))
	require.Zero(t, doc.ID)
}
