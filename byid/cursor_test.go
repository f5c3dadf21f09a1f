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

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/byid"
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

func TestCursorsAreWrittenInFormatVersion1(t *testing.T) {
	coll, q := insertRows(t, plainCollection(t), bson.M{"_id": 0, "a": 1}, bson.M{"_id": 1, "a": 1}), byid.PageQuery{Sort: sortBy("a"), Limit: 1, Sealer: byid.Unsealed}
	list, err := bson.Marshal(bson.D{
		{Key: "db", Value: coll.Database().Name()}, {Key: "collection", Value: "c"}, {Key: "sort", Value: sortBy("a", "_id")}, {Key: "collation"},
	})
	require.NoError(t, err)
	digest, next := sha256.Sum256(list), paginate(t, coll, q, "").Next
	for text, rest := range map[string]string{
		next:                                "00" + "11000000" + "100001000000" + "100000000000" + "00",
		paginate(t, coll, q, next).Previous: "01" + "11000000" + "100001000000" + "100001000000" + "00",
	} {
		data, err := byid.Unsealed.Open(text)
		require.NoError(t, err)
		require.Equal(t, "7061676501"+hex.EncodeToString(digest[:8])+rest, hex.EncodeToString(data))
	}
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
