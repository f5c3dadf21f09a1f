package byid_test

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"math/rand/v2"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/byid"
	"github.com/objectid/objectid/internal/testenv/devserver"
	"github.com/objectid/objectid/internal/testenv/servertest"
	"github.com/objectid/objectid/opaque"
)

func sealer(tb testing.TB, prefix string, keys ...byte) *opaque.Codec {
	var all [][]byte
	for _, b := range keys {
		all = append(all, bytes.Repeat([]byte{b}, 32))
	}
	c, err := opaque.New(prefix, all[0], all[1:]...)
	require.NoError(tb, err)
	return c
}

func TestACursorOpensOnlyWhereItWasMade(t *testing.T) {
	id := objectid.New()
	coll := insertRows(t, plainCollection(t), bson.M{"_id": id, "a": 1}, bson.M{"a": 2})
	good := byid.PageQuery{Sort: sortBy("a"), Limit: 1, Sealer: sealer(t, "cursor", 1)}
	good.Cursor = paginate(t, coll, good, "").Next
	require.Regexp(t, `^[\w-]+$`, good.Cursor)
	shown, err := byid.Unsealed.Open(good.Cursor)
	require.NoError(t, err)
	require.NotContains(t, string(shown), string(id[:4]))

	rotated := good
	rotated.Sealer, rotated.Limit, rotated.Sort = sealer(t, "cursor", 2, 1), 5, sortBy("a", "_id")
	require.Equal(t, []row{{1}}, paginate(t, coll, rotated, good.Cursor).Items)

	refused := func(coll *mongo.Collection, change func(*byid.PageQuery)) {
		t.Helper()
		q := good
		change(&q)
		_, err := walk(t, coll, q)
		require.ErrorIs(t, err, byid.ErrBadQuery)
		require.Less(t, len(err.Error()), 100)
	}
	refused(coll.Database().Collection("other"), func(*byid.PageQuery) {})
	refused(plainCollection(t), func(*byid.PageQuery) {})
	refused(coll, func(q *byid.PageQuery) { q.Sort = sortBy("-a") })
	refused(coll, func(q *byid.PageQuery) { q.Sort = sortBy("b") })
	refused(coll, func(q *byid.PageQuery) { q.Scope = "status=closed" })
	refused(coll, func(q *byid.PageQuery) { q.Collation = &options.Collation{Locale: "en"} })
	refused(coll, func(q *byid.PageQuery) { q.Sealer = sealer(t, "cursor", 2) })
	refused(coll, func(q *byid.PageQuery) { q.Sealer = sealer(t, "other", 1) })
	refused(coll, func(q *byid.PageQuery) { q.Sealer = byid.Unsealed })
	refused(coll, func(q *byid.PageQuery) { q.Cursor = strings.Repeat("A", 16<<10+4) })
	refused(coll, func(q *byid.PageQuery) { q.Cursor, _ = q.Sealer.Seal([]byte("a resume token")) })
	for i := 1; i < len(good.Cursor); i++ {
		refused(coll, func(q *byid.PageQuery) { q.Cursor = q.Cursor[:i] })
		refused(coll, func(q *byid.PageQuery) { q.Cursor = q.Cursor[:i] + string(q.Cursor[i]^1) + q.Cursor[i+1:] })
	}
}

// version1 is the start of a forward cursor for shop.orders by {a: 1}.
const version1 = "7061676501" + "4d91240e7762c537" + "00"

// forge returns the data of a cursor with the given value for a, and 0 for _id.
func forge(tb testing.TB, header []byte, a any) []byte {
	key, err := bson.Marshal(bson.D{{Value: a}, {Value: 0}})
	require.NoError(tb, err)
	return slices.Concat(header, key)
}

func TestCursorsAreWrittenInFormatVersion2(t *testing.T) {
	coll := numbered(t, 6)
	q := byid.PageQuery{
		Filter: bson.D{{Key: "n", Value: bson.M{"$in": bson.A{5, 4, 3, 2, 1, int64(0)}}}, {Key: "at", Value: bson.M{"$ne": time.Now()}}},
		Sort:   sortBy("a"), Limit: 4, Sealer: byid.Unsealed,
	}
	numbers := ""
	for n := range 6 {
		numbers += "\x12" + string(rune(n)) + "\x00\x00\x00\x00\x00\x00\x00"
	}
	outline := "\x03" + "\x03\x04" + numbers + "\x00$in\x00\x00n\x00" + "\x03\x89$ne\x00\x00at\x00" + "\x00"
	list, err := bson.Marshal(bson.D{
		{Key: "db", Value: coll.Database().Name()}, {Key: "collection", Value: "c"}, {Key: "sort", Value: sortBy("a", "_id")}, {Key: "collation"},
		{Key: "filter", Value: []byte(outline)}, {Key: "stages", Value: []byte("\x03\x00")},
	})
	require.NoError(t, err)
	digest, next := sha256.Sum256(list), paginate(t, coll, q, "").Next
	for text, rest := range map[string]string{
		next:                                "00" + "11000000" + "100001000000" + "100003000000" + "00" + "010200",
		paginate(t, coll, q, next).Previous: "01" + "11000000" + "100002000000" + "100004000000" + "00",
	} {
		data, err := byid.Unsealed.Open(text)
		require.NoError(t, err)
		require.Equal(t, "7061676502"+hex.EncodeToString(digest[:8])+rest, hex.EncodeToString(data))
	}
}

// Releases dd7eb33 and 1189fa8 both made the first two of these cursors, and the latter made the third.
func TestReleasedCursorsOpen(t *testing.T) {
	t.Parallel()
	coll := servertest.Connect(t, devserver.MongoURI(servertest.Private(t, devserver.StartMongod).Addr)).Database("shop").Collection("orders")
	insertRows(t, coll, bson.M{"_id": 0, "a": 0}, bson.M{"_id": 1, "a": 0}, bson.M{"_id": 2, "a": 1}, bson.M{"_id": 3, "a": 1})
	q := byid.PageQuery{Filter: bson.M{"n": bson.M{"$gte": 0}}, Sort: sortBy("a"), Limit: 2, Sealer: sealer(t, "cursor", 1)}
	require.Equal(t, []row{{2}, {3}}, paginate(t, coll, q, "LkEywbSllXmTtRdJhsBhQbK0gMDVrYyyzvtz1a0eeRmNEc5RmzlAn3krLeDLWH8").Items)
	require.Equal(t, []row{{0}, {1}}, paginate(t, coll, q, "OF5OwuWqHtC_XXKVUrVSdhcoTkI6nTrEQG-i1wXdrXhgWhnB2eaLAZUi1xqhW60").Items)
	q.Scope = "acme"
	require.Equal(t, []row{{2}, {3}}, paginate(t, coll, q, "oQHnVkmcaL8-NQsS0uSqEaqiEbm7SnQCtG55BMCZPW35vtyB7dERm7O7dho6tcM").Items)
}

func TestACursorIsBoundToItsFilterAndStages(t *testing.T) {
	coll, now := numbered(t, 4), time.Now()
	type M = bson.M
	// Under $nor, each of these filters matches every row.
	query := func(filter any, stages ...bson.D) byid.PageQuery {
		return byid.PageQuery{Filter: M{"$nor": bson.A{filter}}, Stages: stages, Limit: 2, Sealer: byid.Unsealed}
	}
	opens := func(made, used byid.PageQuery) bool {
		used.Cursor = paginate(t, coll, made, "").Next
		pages, err := walk(t, coll, used)
		if errors.Is(err, byid.ErrBadQuery) {
			return false
		}
		require.NoError(t, err)
		require.Equal(t, []row{{2}, {3}}, rowsOf(pages))
		return true
	}
	encrypted := func(b byte) bson.Binary { return bson.Binary{Subtype: bson.TypeBinaryEncrypted, Data: []byte{b}} }
	for _, same := range [][2]any{
		{sortBy("x", "y"), sortBy("y", "x")},
		{M{"x": 1}, struct{ X int64 }{1}},
		{M{"x": M{"$gte": now}}, M{"x": M{"$gte": now.Add(time.Hour)}}},
		{M{"x": objectid.Before(now)}, M{"x": objectid.Day(now.AddDate(0, 0, 1))}},
		{M{"x": encrypted(1)}, M{"x": encrypted(2)}},
		{M{"x": M{"$in": bson.A{1, 2}, "$nin": bson.A{3, 4}, "$all": bson.A{5, 6}}}, M{"x": M{"$in": bson.A{2, 1}, "$nin": bson.A{4, 3}, "$all": bson.A{6, 5}}}},
		{M{"$or": []M{{"x": 1}, {"y": 1}}, "$and": []M{{"x": 2}, {"y": 2}}}, M{"$or": []M{{"y": 1}, {"x": 1}}, "$and": []M{{"y": 2}, {"x": 2}}}},
	} {
		require.True(t, opens(query(same[0]), query(same[1])), "%v", same)
		require.True(t, opens(query(M{"x": 1}, stage("$match", query(same[0]).Filter)), query(M{"x": 1}, stage("$match", query(same[1]).Filter))), "%v", same)
	}
	for _, other := range [][2]any{
		{M{"x": "open"}, M{"x": "closed"}},
		{M{"x": 1}, M{"y": 1}},
		{M{"x": objectid.New()}, M{"x": objectid.New()}},
		{M{"x": M{"$in": bson.A{objectid.New()}}}, M{"x": M{"$in": bson.A{objectid.New()}}}},
		{M{"x": M{"$gte": now}}, M{"x": M{"$lt": now}}},
		{M{"x": M{"$gte": 1}}, M{"x": M{"$gte": 2}}},
		{M{"x": bson.A{1, 2}}, M{"x": bson.A{2, 1}}},
	} {
		made, used := query(other[0]), query(other[1])
		require.False(t, opens(made, used), "%v", other)
		require.False(t, opens(query(M{"x": 1}, stage("$match", made.Filter)), query(M{"x": 1}, stage("$match", used.Filter))), "%v", other)
		made.Scope, used.Scope = "s", "s"
		require.True(t, opens(made, used), "only the scope counts")
	}
	require.False(t, opens(query(M{"x": 1}, stage("$sort", sortBy("x", "y"))), query(M{"x": 1}, stage("$sort", sortBy("y", "x")))))
}

func TestAForgedCursorIsRefusedOrOnlyComparedWith(t *testing.T) {
	t.Parallel()
	coll := insertRows(t, plainCollection(t), bson.M{"a": 1}, bson.M{"a": "secret", "hidden": true}, bson.M{"a": "s"}, bson.M{"a": true})
	q := byid.PageQuery{Sort: sortBy("a"), Limit: 1, Sealer: byid.Unsealed, Filter: bson.M{"hidden": nil}}
	genuine, err := byid.Unsealed.Open(paginate(t, coll, q, "").Next)
	require.NoError(t, err)
	header := genuine[:len(version1)/2]
	from := func(data []byte) ([]row, error) {
		q.Limit = 9
		q.Cursor, _ = byid.Unsealed.Seal(data)
		pages, err := walk(t, coll, q)
		return rowsOf(pages), err
	}
	for _, tt := range []struct {
		a    any
		want []row
	}{{bson.M{"$ne": nil}, []row{{3}}}, {bson.M{"$where": "1"}, []row{{3}}}, {bson.Regex{Pattern: "^s"}, nil}, {"$a", []row{{2}, {3}}}} {
		rows, err := from(forge(t, header, tt.a))
		require.NoError(t, err)
		require.Equal(t, tt.want, rows, "%v", tt.a)
	}
	var deep any = 1
	for range 250 {
		deep = bson.M{"k": deep}
	}
	for _, a := range []any{bson.A{1}, deep} {
		_, err = from(forge(t, header, a))
		require.ErrorIs(t, err, byid.ErrBadQuery)
	}

	// A tie is only a hint.
	for _, tie := range []string{"\x01\x01\x00", "\x01\x02\x00", "\x01\xff\xff"} {
		rows, err := from(append(slices.Clone(genuine), tie...))
		require.NoError(t, err)
		require.Equal(t, []row{{2}, {3}}, rows)
	}
	for _, tie := range []string{"\x00\x01\x00", "\x02\x01\x00", "\x01\x00\x00", "\x01\x01"} {
		_, err = from(append(slices.Clone(genuine), tie...))
		require.ErrorIs(t, err, byid.ErrBadQuery)
	}

	// Whatever the decoder lets through, the server takes.
	rng := rand.New(rand.NewPCG(3, 0))
	for _, a := range everyType {
		for range 30 {
			data := forge(t, header, a)
			data[len(header)+rng.IntN(len(data)-len(header))] = []byte{0, 1, 2, 7, 0xff, byte(rng.IntN(20))}[rng.IntN(6)]
			rows, err := from(data)
			require.True(t, err == nil || errors.Is(err, byid.ErrBadQuery), "%x: %v", data, err)
			require.NotContains(t, rows, row{1})
		}
	}
}

// FuzzCursor needs no server: a cursor that is accepted gets as far as the ended context.
func FuzzCursor(f *testing.F) {
	client, err := mongo.Connect(options.Client().SetDialer(noNetwork{}))
	require.NoError(f, err)
	ctx, cancel := context.WithCancel(f.Context())
	cancel()
	open := func(data []byte) error {
		q := byid.PageQuery{Sort: sortBy("a"), Limit: 1, Sealer: byid.Unsealed}
		q.Cursor, _ = byid.Unsealed.Seal(data)
		_, err := byid.Paginate[row](ctx, client.Database("shop").Collection("orders"), q)
		return err
	}
	f.Cleanup(func() { require.NoError(f, client.Disconnect(context.Background())) })
	header, err := hex.DecodeString(version1)
	require.NoError(f, err)
	for _, a := range everyType {
		require.ErrorIs(f, open(forge(f, header, a)), context.Canceled, "format version 1, with %v", a)
		f.Add(forge(f, header, a))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if err := open(data); len(data) > 0 && !errors.Is(err, byid.ErrBadQuery) {
			require.ErrorIs(t, err, context.Canceled)
			require.NoError(t, bson.Raw(data[len(header):]).Validate())
		}
	})
}

type noNetwork struct{}

func (noNetwork) DialContext(context.Context, string, string) (net.Conn, error) {
	return nil, errors.ErrUnsupported
}
