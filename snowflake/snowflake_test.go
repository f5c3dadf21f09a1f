package snowflake

import (
	"encoding/json"
	"math"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	bson1 "go.mongodb.org/mongo-driver/bson"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/internal/testenv/servertest"
	_ "github.com/objectid/objectid/mongov1"
)

func TestMain(m *testing.M) { servertest.Main(m) }

var badText = map[string]string{
	"": "empty", "-1": "negative", "+1": "digits", "1e3": "digits", "1.0": "digits", " 1": "digits", "1_0": "digits", "0x1": "digits",
	"01": "leading zero", "9223372036854775808": "63 bits", strings.Repeat("1", 1<<10): "63 bits",
}

func TestParseRefuses(t *testing.T) {
	for in, cause := range badText {
		_, err := Parse(in)
		require.ErrorIs(t, err, objectid.ErrInvalid)
		require.ErrorContains(t, err, cause)
	}
}

func FuzzParse(f *testing.F) {
	f.Add("0")
	f.Add("9223372036854775807")
	for in := range badText {
		f.Add(in)
	}
	f.Fuzz(func(t *testing.T, s string) {
		n, err := strconv.ParseInt(s, 10, 64)
		valid := err == nil && n >= 0 && strconv.FormatInt(n, 10) == s
		id, err := Parse(s)
		require.Equal(t, valid, err == nil)
		if valid {
			require.EqualValues(t, n, id)
		}
	})
}

func TestJSON(t *testing.T) {
	data, err := json.Marshal(map[ID]ID{1: math.MaxInt64})
	require.NoError(t, err)
	require.JSONEq(t, `{"1":"9223372036854775807"}`, string(data))
	for in, want := range map[string]ID{`"9007199254740993"`: 1<<53 + 1, `9007199254740993`: 1<<53 + 1, `"\u0031"`: 1, `""`: 0, `null`: 7} {
		id := ID(7)
		require.NoError(t, json.Unmarshal([]byte(in), &id))
		require.Equal(t, want, id)
	}
	for _, in := range []string{`-1`, `"-1"`, `1.5`, `1e3`, `9223372036854775808`, `true`, `{}`, `"1`, ``} {
		id := ID(7)
		require.ErrorIs(t, id.UnmarshalJSON([]byte(in)), objectid.ErrInvalid, in)
		require.EqualValues(t, 7, id)
	}
}

func TestANegativeIDIsNotWritten(t *testing.T) {
	_, jsonErr := json.Marshal(ID(-1))
	_, bsonErr := bson.Marshal(bson.M{"v": ID(-1)})
	_, sqlErr := ID(-1).Value()
	for _, err := range []error{jsonErr, bsonErr, sqlErr} {
		require.ErrorIs(t, err, objectid.ErrInvalid)
	}
}

func TestBSONAndSQLValues(t *testing.T) {
	const refused = 7
	for v, want := range map[any]ID{
		int64(math.MaxInt64): math.MaxInt64, "12": 12, nil: 0, uint64(5): 5,
		int64(-1): refused, int32(-1): refused, 1.0: refused, "x": refused, "": refused, true: refused,
	} {
		data, err := bson.Marshal(bson.M{"v": v})
		require.NoError(t, err)
		for _, read := range []func(*struct{ V ID }) error{
			func(d *struct{ V ID }) error { return bson.Unmarshal(data, d) },
			func(d *struct{ V ID }) error { return bson1.Unmarshal(data, d) },
			func(d *struct{ V ID }) error { return d.V.Scan(v) },
		} {
			got := struct{ V ID }{refused}
			if err := read(&got); want == refused {
				require.ErrorIs(t, err, objectid.ErrInvalid, "%v", v)
			} else {
				require.NoError(t, err)
			}
			require.Equal(t, want, got.V)
		}
	}
	require.ErrorIs(t, new(ID).UnmarshalBSONValue(byte(bson.TypeInt64), []byte{1}), objectid.ErrInvalid)
}

func TestStoredAsLong(t *testing.T) {
	coll := servertest.Database(t).Collection("c")
	_, err := coll.InsertMany(t.Context(), []bson.M{{"_id": ID(math.MaxInt64)}, {"_id": ID(5)}})
	require.NoError(t, err)
	var got []ID
	require.NoError(t, coll.Distinct(t.Context(), "_id", bson.M{"_id": bson.M{"$type": "long"}}).Decode(&got))
	require.Equal(t, []ID{5, math.MaxInt64}, got)
}

func TestJSONReadsANumberLong(t *testing.T) {
	var id ID
	require.NoError(t, json.Unmarshal([]byte(`{ "$numberLong": "301234567890123457" }`), &id))
	for _, bad := range []string{`{"$numberLong":""}`, `{"$numberLong":"-1"}`, `{"$numberLong":1}`, `{"$numberLong":"1","$numberLong":"2"}`, `{"a":"1"}`} {
		require.ErrorIs(t, json.Unmarshal([]byte(bad), &id), objectid.ErrInvalid, bad)
	}
	require.EqualValues(t, int64(301234567890123457), id)
}
