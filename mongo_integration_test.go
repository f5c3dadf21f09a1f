package objectid_test

import (
	"context"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	bson1 "go.mongodb.org/mongo-driver/bson"
	"go.mongodb.org/mongo-driver/bson/primitive"
	mongo1 "go.mongodb.org/mongo-driver/mongo"
	options1 "go.mongodb.org/mongo-driver/mongo/options"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/internal/testenv/servertest"
	"github.com/objectid/objectid/mongov1"
	"github.com/objectid/objectid/mongov2"
)

type userID struct{ objectid.ID }

type document struct {
	ID      objectid.ID            `bson:"_id,omitempty"`
	Ptr     *objectid.ID           `bson:"ptr"`
	Slice   []objectid.ID          `bson:"slice"`
	Map     map[string]objectid.ID `bson:"map"`
	User    userID                 `bson:"user"`
	UserPtr *userID                `bson:"userPtr"`
	Omitted objectid.ID            `bson:"omitted,omitempty"`
}

func newDocument() document {
	id := objectid.New
	pointee := id()
	return document{
		ID: id(), Ptr: &pointee, Slice: []objectid.ID{id(), id()}, Map: map[string]objectid.ID{"k": id()},
		User: userID{id()}, UserPtr: &userID{id()},
	}
}

func (d driver) ids(t *testing.T, filter M) []objectid.ID {
	t.Helper()
	var docs []document
	require.NoError(t, d.find(filter, &docs))
	ids := []objectid.ID{}
	for _, doc := range docs {
		ids = append(ids, doc.ID)
	}
	return ids
}

// insertAt stores one document per time, with the time in createdAt.
func (d driver) insertAt(t *testing.T, times []time.Time) (ids []objectid.ID) {
	t.Helper()
	var docs []any
	for _, at := range times {
		id, err := objectid.NewAt(at)
		require.NoError(t, err)
		ids, docs = append(ids, id), append(docs, M{"_id": id, "createdAt": at})
	}
	d.insert(docs...)
	return ids
}

func TestStoredTypeIsObjectID(t *testing.T) {
	eachDriver(t, func(t *testing.T, d driver) {
		a, b, c := newDocument(), newDocument(), newDocument()
		d.insert(a, &b, M{"_id": c.ID, "ptr": c.Ptr, "slice": c.Slice, "map": M{"k": c.Map["k"]}, "user": c.User, "userPtr": c.UserPtr})
		filter := M{"omitted": M{"$exists": false}}
		for _, field := range []string{"_id", "ptr", "slice.0", "slice.1", "map.k", "user", "userPtr"} {
			filter[field] = M{"$type": "objectId"}
		}
		var got []document
		require.NoError(t, d.find(filter, &got))
		require.Equal(t, []document{a, b, c}, got)
	})
}

func TestWrites(t *testing.T) {
	eachDriver(t, func(t *testing.T, d driver) {
		a, b, c := newDocument(), newDocument(), newDocument()
		inserted := d.insert(a, b, document{})
		id, err := objectid.From(inserted[0])
		require.NoError(t, err)
		require.Equal(t, a.ID, id)
		filled, err := objectid.From(inserted[2])
		require.NoError(t, err)
		require.NotZero(t, filled, "with omitempty the driver assigns _id")

		both := []objectid.ID{a.ID, b.ID}
		require.Equal(t, both, d.ids(t, M{"_id": M{"$in": both}}))

		require.EqualValues(t, 1, d.update(M{"_id": b.ID}, M{"$set": M{"ptr": c.ID}, "$push": M{"slice": c.ID}}))
		require.Equal(t, both[1:], d.ids(t, M{"ptr": d.native(c.ID), "slice": d.native(c.ID)}))

		require.EqualValues(t, 2, d.bulk(c, M{"_id": M{"$in": []objectid.ID{a.ID, filled}}}))
		require.Equal(t, []objectid.ID{b.ID, c.ID}, d.ids(t, M{}))
	})
}

func TestDocumentsAreSharedWithTheDriversType(t *testing.T) {
	eachDriver(t, func(t *testing.T, d driver) {
		theirs, ours := objectid.New(), objectid.New()
		d.insert(M{"_id": d.native(theirs)}, M{"_id": ours})
		require.Equal(t, []objectid.ID{theirs, ours}, d.ids(t, M{}))
		var got []M
		require.NoError(t, d.find(M{}, &got))
		require.Equal(t, []M{{"_id": d.native(theirs)}, {"_id": d.native(ours)}}, got)
	})
}

func TestStoredValuesOfOtherTypes(t *testing.T) {
	eachDriver(t, func(t *testing.T, d driver) {
		id := objectid.New()
		d.insert(M{"_id": id.Hex(), "ptr": nil, "user": nil, "userPtr": nil, "omitted": nil})
		var got []document
		require.NoError(t, d.find(M{}, &got))
		require.Equal(t, []document{{ID: id}}, got)

		for _, bad := range []any{"hello-world!", id[:], int64(123456789012), M{"a": 123456}} {
			d.insert(M{"_id": bad})
			require.ErrorIs(t, d.find(M{"_id": bad}, &got), objectid.ErrInvalid)
		}
	})
}

// This pins a trap and its cures, which docs/setup.md gives.
func TestAnIDStoredAsAStringIsAnotherKey(t *testing.T) {
	ctx, id := t.Context(), objectid.New()
	coll := servertest.Database(t).Collection("c")
	count := func(filter M) int64 {
		n, err := coll.CountDocuments(ctx, filter)
		require.NoError(t, err)
		return n
	}
	_, err := coll.InsertOne(ctx, M{"_id": id.Hex(), "item": "teapot"})
	require.NoError(t, err)
	require.Zero(t, count(M{"_id": id}))
	require.EqualValues(t, 1, count(M{"_id": M{"$in": bson.A{id, id.Hex()}}}))

	hex := M{"_id": M{"$type": "string", "$regex": "^[0-9a-fA-F]{24}$"}}
	_, err = coll.Aggregate(ctx, bson.A{
		M{"$match": hex}, M{"$set": M{"_id": M{"$toObjectId": "$_id"}}}, M{"$merge": M{"into": "c", "whenMatched": "fail"}},
	})
	require.NoError(t, err)
	_, err = coll.DeleteMany(ctx, hex)
	require.NoError(t, err)
	require.EqualValues(t, 1, count(M{"_id": id, "item": "teapot"}))
	require.EqualValues(t, 1, count(M{}))
}

func TestExtendedJSON(t *testing.T) {
	eachDriver(t, func(t *testing.T, d driver) {
		in := newDocument()
		data, err := d.toExtJSON(in, true, false)
		require.NoError(t, err)
		require.Contains(t, string(data), `"_id":{"$oid":"`+in.ID.Hex()+`"}`)
		var out document
		require.NoError(t, d.fromExtJSON(data, true, &out))
		require.Equal(t, in, out)
	})
}

func TestServerSortsAsCompareDoes(t *testing.T) {
	eachDriver(t, func(t *testing.T, d driver) {
		rng := rand.New(rand.NewPCG(3, 0))
		var ids []objectid.ID
		var docs []any
		for range 100 {
			for _, second := range []int64{0, 1<<31 - 1, 1 << 31, 1<<32 - 1, int64(rng.Uint32())} {
				id, err := objectid.FromParts(time.Unix(second, 0), rng.Uint32N(1<<24), uint16(rng.Uint32()), rng.Uint32N(1<<24))
				require.NoError(t, err)
				ids, docs = append(ids, id), append(docs, M{"_id": id})
			}
		}
		d.insert(docs...)
		slices.SortFunc(ids, objectid.ID.Compare)
		require.Equal(t, ids, d.ids(t, M{}))
	})
}

// This pins a limit of the server that the docs state.
func TestToDateReads2038As1901(t *testing.T) {
	id := objectid.MinAt(time.Unix(1<<31, 0))
	coll := servertest.Database(t).Collection("c")
	_, err := coll.InsertOne(t.Context(), M{"_id": id})
	require.NoError(t, err)
	cursor, err := coll.Aggregate(t.Context(), bson.A{M{"$project": M{"at": M{"$toDate": "$_id"}}}})
	require.NoError(t, err)
	var got []struct{ At time.Time }
	require.NoError(t, cursor.All(t.Context(), &got))
	require.Equal(t, 2038, id.Timestamp().Year())
	require.Equal(t, 1901, got[0].At.Year())
}

func TestRangesAgreeWithCreatedAt(t *testing.T) {
	eachDriver(t, func(t *testing.T, d driver) {
		rng := rand.New(rand.NewPCG(4, 0))
		at := func() time.Time { return time.UnixMilli((1<<31-5)*1000 + rng.Int64N(10000)) }
		var times []time.Time
		for range 100 {
			times = append(times, at())
		}
		d.insertAt(t, times)
		for range 25 {
			from, to := at(), at()
			if to.Before(from) {
				from, to = to, from
			}
			found := d.ids(t, M{"_id": objectid.Between(from, to)})
			require.Subset(t, found, d.ids(t, M{"createdAt": M{"$gte": from, "$lt": to}}))
			require.Subset(t, d.ids(t, M{"createdAt": M{"$gt": from.Add(-time.Second), "$lt": to.Add(time.Second)}}), found)

			older := d.ids(t, M{"_id": objectid.Before(to)})
			require.Subset(t, d.ids(t, M{"createdAt": M{"$lt": to}}), older)
			require.Equal(t, d.ids(t, M{}), append(older, d.ids(t, M{"_id": objectid.Since(to)})...))
		}
		plan := d.explain(M{"_id": objectid.Since(at())})
		require.Contains(t, plan, "IXSCAN")
		require.Contains(t, plan, `"_id_"`)
	})
}

func TestRangesNeverWrapOnTheServer(t *testing.T) {
	eachDriver(t, func(t *testing.T, d driver) {
		year := func(y int) time.Time { return time.Date(y, 6, 1, 0, 0, 0, 0, time.UTC) }
		all := d.insertAt(t, []time.Time{time.Unix(0, 0), year(2024), year(2050), time.Unix(1<<32-1, 0)})
		d.insert(M{"_id": objectid.ID{}})
		for _, tt := range []struct {
			r    objectid.Range
			want []objectid.ID
		}{
			{objectid.Range{}, all[:0]},
			{objectid.Before(time.Time{}), all[:0]},
			{objectid.Since(time.Time{}), all},
			{objectid.Between(year(2060), year(2000)), all[:0]},
			{objectid.Between(year(1900), year(1960)), all[:0]},
			{objectid.Between(year(1900), year(2030)), all[:2]},
			{objectid.Between(year(2030), year(2200)), all[2:]},
			{objectid.Since(year(2200)), all[:0]},
			{objectid.Before(year(2200)), all},
		} {
			require.Equal(t, tt.want, d.ids(t, M{"_id": tt.r}), "%v", tt.r)
		}
	})
}

func TestARangeIsCheckpointedInADocument(t *testing.T) {
	eachDriver(t, func(t *testing.T, d driver) {
		type job struct {
			Name string         `bson:"_id"`
			Left objectid.Range `bson:"left"`
		}
		r := objectid.Before(time.Now())
		d.insert(job{"purge", r})
		for _, left := range []objectid.Range{r.Above(objectid.MaxAt(time.Unix(5, 0))), r.Above(objectid.ID{0x10, 11: 7}), {}} {
			require.EqualValues(t, 1, d.update(M{"_id": "purge"}, M{"$set": M{"left": left}}))
			got := []job{{Left: objectid.All()}}
			require.NoError(t, d.find(M{}, &got))
			require.Equal(t, []job{{"purge", left}}, got)
		}
		d.update(M{"_id": "purge"}, M{"$set": M{"left": M{}}})
		require.ErrorIs(t, d.find(M{}, new([]job)), objectid.ErrInvalid)
	})
}

// This pins a trap and its cure, which docs/ranges.md gives.
func TestARangeOnAnArrayNeedsElemMatch(t *testing.T) {
	eachDriver(t, func(t *testing.T, d driver) {
		at := func(second int64) objectid.ID { return objectid.MinAt(time.Unix(second, 0)) }
		around, inside := objectid.New(), objectid.New()
		d.insert(M{"_id": around, "refs": []objectid.ID{at(1), at(9)}}, M{"_id": inside, "refs": []objectid.ID{at(5)}})
		r := objectid.Between(time.Unix(4, 0), time.Unix(6, 0))
		require.Equal(t, []objectid.ID{around, inside}, d.ids(t, M{"refs": r}))
		require.Equal(t, []objectid.ID{inside}, d.ids(t, M{"refs": M{"$elemMatch": r}}))
	})
}

func TestDayFindsItsDateOnTheServer(t *testing.T) {
	eachDriver(t, func(t *testing.T, d driver) {
		for _, tt := range []struct {
			zone, date string
			hours      int
		}{
			{"America/New_York", "2024-03-10", 23},
			{"America/New_York", "2024-11-03", 25},
			{"America/Sao_Paulo", "2018-11-04", 23},
		} {
			loc, err := time.LoadLocation(tt.zone)
			require.NoError(t, err)
			noon, err := time.ParseInLocation(time.DateTime, tt.date+" 12:00:00", loc)
			require.NoError(t, err)
			var times []time.Time
			for h := -20; h < 20; h++ {
				at := noon.Add(time.Duration(h) * time.Hour)
				times = append(times, at.Add(-time.Millisecond), at)
			}
			d.insertAt(t, times)
			date := M{"$dateToString": M{"date": "$createdAt", "format": "%Y-%m-%d", "timezone": tt.zone}}
			want := d.ids(t, M{"$expr": M{"$eq": []any{date, tt.date}}})
			require.Len(t, want, 2*tt.hours)
			require.Equal(t, want, d.ids(t, M{"_id": objectid.Day(noon)}))
		}
	})
}

// M is a document that both drivers take.
type M = map[string]any

// A driver is one collection as seen through one driver set-up.
type driver struct {
	native      func(objectid.ID) any // converts to the driver's own type
	insert      func(docs ...any) (ids []any)
	find        func(filter M, results any) error // sorted by _id
	update      func(filter, update M) (modified int64)
	bulk        func(insert any, thenDelete M) (deleted int64)
	explain     func(filter M) string
	toExtJSON   func(any, bool, bool) ([]byte, error)
	fromExtJSON func([]byte, bool, any) error
}

// eachDriver runs test on a new collection with each set-up.
func eachDriver(t *testing.T, test func(*testing.T, driver)) {
	t.Run("v2", func(t *testing.T) { test(t, driverV2(t, options.Client())) })
	t.Run("v2 with Options", func(t *testing.T) { test(t, driverV2(t, mongov2.Options())) })
	t.Run("v1", func(t *testing.T) { test(t, driverV1(t, options1.Client())) })
	t.Run("v1 custom registry", func(t *testing.T) {
		r := bson1.NewRegistry()
		mongov1.Register(r)
		test(t, driverV1(t, options1.Client().SetRegistry(r)))
	})
}

func driverV2(t *testing.T, opts *options.ClientOptions) driver {
	ctx, coll := t.Context(), servertest.Database(t, opts).Collection("c")
	return driver{
		native: func(id objectid.ID) any { return bson.ObjectID(id) },
		insert: func(docs ...any) []any {
			res, err := coll.InsertMany(ctx, docs)
			require.NoError(t, err)
			return res.InsertedIDs
		},
		find: func(filter M, results any) error {
			cursor, err := coll.Find(ctx, filter, options.Find().SetSort(M{"_id": 1}))
			require.NoError(t, err)
			return cursor.All(ctx, results)
		},
		update: func(filter, update M) int64 {
			res, err := coll.UpdateMany(ctx, filter, update)
			require.NoError(t, err)
			return res.ModifiedCount
		},
		bulk: func(insert any, thenDelete M) int64 {
			res, err := coll.BulkWrite(ctx, []mongo.WriteModel{
				mongo.NewInsertOneModel().SetDocument(insert), mongo.NewDeleteManyModel().SetFilter(thenDelete),
			})
			require.NoError(t, err)
			return res.DeletedCount
		},
		explain: func(filter M) string {
			find := bson.D{{Key: "find", Value: "c"}, {Key: "filter", Value: filter}}
			raw, err := coll.Database().RunCommand(ctx, bson.M{"explain": find}).Raw()
			require.NoError(t, err)
			return raw.Lookup("queryPlanner", "winningPlan").String()
		},
		toExtJSON:   bson.MarshalExtJSON,
		fromExtJSON: bson.UnmarshalExtJSON,
	}
}

func driverV1(t *testing.T, opts *options1.ClientOptions) driver {
	ctx := t.Context()
	client, err := mongo1.Connect(ctx, opts.ApplyURI(servertest.MongoURI(t)))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, client.Disconnect(context.Background())) })
	coll := client.Database(servertest.Database(t).Name()).Collection("c")
	return driver{
		native: func(id objectid.ID) any { return primitive.ObjectID(id) },
		insert: func(docs ...any) []any {
			res, err := coll.InsertMany(ctx, docs)
			require.NoError(t, err)
			return res.InsertedIDs
		},
		find: func(filter M, results any) error {
			cursor, err := coll.Find(ctx, filter, options1.Find().SetSort(M{"_id": 1}))
			require.NoError(t, err)
			return cursor.All(ctx, results)
		},
		update: func(filter, update M) int64 {
			res, err := coll.UpdateMany(ctx, filter, update)
			require.NoError(t, err)
			return res.ModifiedCount
		},
		bulk: func(insert any, thenDelete M) int64 {
			res, err := coll.BulkWrite(ctx, []mongo1.WriteModel{
				mongo1.NewInsertOneModel().SetDocument(insert), mongo1.NewDeleteManyModel().SetFilter(thenDelete),
			})
			require.NoError(t, err)
			return res.DeletedCount
		},
		explain: func(filter M) string {
			find := bson1.D{{Key: "find", Value: "c"}, {Key: "filter", Value: filter}}
			var raw bson1.Raw
			require.NoError(t, coll.Database().RunCommand(ctx, bson1.M{"explain": find}).Decode(&raw))
			return raw.Lookup("queryPlanner", "winningPlan").String()
		},
		toExtJSON:   bson1.MarshalExtJSON,
		fromExtJSON: bson1.UnmarshalExtJSON,
	}
}
