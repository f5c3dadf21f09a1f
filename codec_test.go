package objectid

import (
	"bytes"
	"encoding/gob"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/bson/primitive"
	"go.mongodb.org/mongo-driver/v2/bson"
)

// before is what a target holds before a decode.
var before = ID{1, 2, 3}

func TestJSONWritesAString(t *testing.T) {
	type doc struct {
		ID       ID
		Ptr, Nil *ID
		Zero     ID
		Omitted  ID `json:",omitzero"`
		Keys     map[ID]int
	}
	in := doc{ID: sample, Ptr: &sample, Keys: map[ID]int{sample: 1}}
	data, err := json.Marshal(in)
	require.NoError(t, err)
	want := `{"ID":"@","Ptr":"@","Nil":null,"Zero":"000000000000000000000000","Keys":{"@":1}}`
	require.JSONEq(t, strings.ReplaceAll(want, "@", sampleHex), string(data))
	var out doc
	require.NoError(t, json.Unmarshal(data, &out))
	require.Equal(t, in, out)
}

var (
	goodJSON = map[string]ID{
		`"` + sampleHex + `"`:                       sample,
		`"` + strings.ToUpper(sampleHex) + `"`:      sample,
		`"\u0036` + sampleHex[1:] + `"`:             sample,
		`{"$oid":"` + sampleHex + `"}`:              sample,
		` { "\u0024oid" : "` + sampleHex + "\"\n} ": sample,
		`""`:   {},
		`null`: before,
	}
	badJSON = []string{
		`123456789012`, `{"a":123456}`, `"hello-world!"`, `"1234567890"`, `[1,2,3,4,56]`, `true`, `{}`, `[]`, ``, `"`,
		`651234567890123456e78901`, `1e999999`, `"null"`, `" ` + sampleHex + `"`, `"` + sampleHex, sampleHex,
		`'` + sampleHex + `'`, `["` + sampleHex + `"]`, `["$oid","` + sampleHex + `"]`,
		`[101,241,162,179,196,213,230,247,8,25,42,59]`,
		`{"$oid":""}`, `{"$oid":null}`, `{"$oid":1}`, `{"$oid":"hello-world!"}`, `{"$OID":"` + sampleHex + `"}`,
		`{"$oid":"` + sampleHex + `","x":1}`, `{"x":1,"$oid":"` + sampleHex + `"}`,
		`{"$oid":"` + sampleHex + `","$oid":"` + sampleHex + `"}`, `{"$oid":{"$oid":"` + sampleHex + `"}}`,
		`{"$oid":"` + sampleHex + `"}x`,
	}
)

func TestUnmarshalJSON(t *testing.T) {
	for in, want := range goodJSON {
		id := before
		require.NoError(t, id.UnmarshalJSON([]byte(in)), in)
		require.Equal(t, want, id, in)
	}
	for _, in := range badJSON {
		id := before
		require.ErrorIs(t, id.UnmarshalJSON([]byte(in)), ErrInvalid, in)
		require.Equal(t, before, id, in)
	}
}

func FuzzUnmarshalJSON(f *testing.F) {
	for in := range goodJSON {
		f.Add([]byte(in))
	}
	for _, in := range badJSON {
		f.Add([]byte(in))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		id := before
		if err := id.UnmarshalJSON(data); err != nil {
			require.ErrorIs(t, err, ErrInvalid)
			require.Equal(t, before, id)
			return
		}
		// The driver reads all that we do, once escapes and spaces are gone.
		var v any
		require.NoError(t, json.Unmarshal(data, &v))
		plain, err := json.Marshal(v)
		require.NoError(t, err)
		if v == "" {
			require.Zero(t, id)
			return
		}
		require.NotEqual(t, 12, len(plain), "read as raw bytes")
		oid := bson.ObjectID(before)
		require.NoError(t, oid.UnmarshalJSON(plain))
		require.Equal(t, ID(oid), id)
	})
}

func TestTextAndBinary(t *testing.T) {
	text, err := sample.AppendText([]byte("id="))
	require.NoError(t, err)
	require.Equal(t, "id="+sampleHex, string(text))
	raw, err := sample.AppendBinary([]byte{9})
	require.NoError(t, err)
	require.Equal(t, append([]byte{9}, sample[:]...), raw)

	id := before
	for _, in := range []string{"hello-world!", sampleHex[:23] + "g", " "} {
		require.ErrorIs(t, id.UnmarshalText([]byte(in)), ErrInvalid)
	}
	for _, in := range []string{"", "hello-world", sampleHex[1:], sampleHex[1:] + "g"} {
		require.ErrorIs(t, id.UnmarshalBinary([]byte(in)), ErrInvalid)
	}
	require.Equal(t, before, id)
	require.NoError(t, id.UnmarshalText(nil))
	require.Zero(t, id)

	require.NoError(t, id.UnmarshalBinary([]byte(sampleHex)))
	require.Equal(t, sample, id)

	id = before
	var buf bytes.Buffer
	require.NoError(t, gob.NewEncoder(&buf).Encode(sample))
	require.NoError(t, gob.NewDecoder(&buf).Decode(&id))
	require.Equal(t, sample, id)
}

func bsonValue(tb testing.TB, v any) (byte, []byte) {
	tb.Helper()
	typ, data, err := bson.MarshalValue(v)
	require.NoError(tb, err)
	return byte(typ), data
}

var (
	goodBSON = map[any]ID{bson.ObjectID(sample): sample, sampleHex: sample, bson.Null{}: {}, bson.Undefined{}: {}}
	badBSON  = []any{
		"hello-world!", "1234567", "", int64(123456789012), 1.5, true, sample[:], sample[:7], bson.Symbol(sampleHex),
		bson.JavaScript(sampleHex), bson.M{"a": int32(1)}, bson.M{"$oid": sampleHex}, bson.A{bson.ObjectID(sample)},
	}
)

func TestUnmarshalBSONValue(t *testing.T) {
	for v, want := range goodBSON {
		typ, data := bsonValue(t, v)
		id := before
		for n := range data {
			require.ErrorIs(t, id.UnmarshalBSONValue(typ, data[:n]), ErrInvalid, "%v cut to %d", v, n)
		}
		require.ErrorIs(t, id.UnmarshalBSONValue(typ, append(bytes.Clone(data), 0)), ErrInvalid)
		require.Equal(t, before, id)
		require.NoError(t, id.UnmarshalBSONValue(typ, data))
		require.Equal(t, want, id)
	}
	for _, v := range badBSON {
		id := before
		require.ErrorIs(t, id.UnmarshalBSONValue(bsonValue(t, v)), ErrInvalid, "%v", v)
		require.Equal(t, before, id)
	}
}

func TestAnIDStoredAsBinaryIsNamedInTheError(t *testing.T) {
	var id ID
	err := id.UnmarshalBSONValue(bsonValue(t, primitive.ObjectID(sample))) // driver v2 does not know v1's type
	require.ErrorIs(t, err, ErrInvalid)
	require.ErrorContains(t, err, sampleHex)
	require.ErrorContains(t, err, "the other's ObjectID")
}

// This pins a difference from the driver's type that the docs state.
func TestUndefinedGivesAPointerToZero(t *testing.T) {
	data, err := bson.Marshal(bson.M{"ours": bson.Undefined{}, "theirs": bson.Undefined{}})
	require.NoError(t, err)
	var doc struct {
		Ours   *ID
		Theirs *bson.ObjectID
	}
	require.NoError(t, bson.Unmarshal(data, &doc))
	require.Equal(t, &ID{}, doc.Ours)
	require.Nil(t, doc.Theirs)
}

func FuzzUnmarshalBSONValue(f *testing.F) {
	for _, v := range append(slices.Collect(maps.Keys(goodBSON)), badBSON...) {
		typ, data := bsonValue(f, v)
		f.Add(typ, data)
	}
	f.Fuzz(func(t *testing.T, typ byte, data []byte) {
		id := before
		if err := id.UnmarshalBSONValue(typ, data); err != nil {
			require.ErrorIs(t, err, ErrInvalid)
			require.Equal(t, before, id)
			return
		}
		var oid bson.ObjectID
		require.NoError(t, bson.UnmarshalValue(bson.Type(typ), data, &oid))
		require.Equal(t, ID(oid), id)
	})
}

// The methods for SQL, gin and gqlgen meet their real libraries in interop/.

func TestHooksRefuseAndChangeNothing(t *testing.T) {
	id := before
	for _, v := range []any{"hello-world!", sample[:], int64(123456789012), 6.5e23, json.Number("651234567890123456e78901"), sampleTime} {
		require.ErrorIs(t, id.Scan(v), ErrInvalid, "%v", v)
		require.ErrorIs(t, id.UnmarshalGQL(v), ErrInvalid, "%v", v)
	}
	require.ErrorIs(t, id.Scan(""), ErrInvalid)
	require.ErrorIs(t, id.UnmarshalGQL(nil), ErrInvalid)
	require.ErrorIs(t, id.UnmarshalParam("hello-world!"), ErrInvalid)
	require.Equal(t, before, id)
}

// Binary meets PostgreSQL and Redis in interop/.

func TestBinaryIsTwelveBytesInSQLAlone(t *testing.T) {
	v, err := Binary{sample}.Value()
	require.NoError(t, err)
	require.Equal(t, sample[:], v)

	data, err := json.Marshal(Binary{sample})
	require.NoError(t, err)
	require.Equal(t, `"`+sampleHex+`"`, string(data))
	typ, raw := bsonValue(t, Binary{sample})
	require.EqualValues(t, 7, typ)
	require.Equal(t, sample[:], raw)
}

func TestBinaryReadsBytesAndHex(t *testing.T) {
	for _, src := range []any{sample[:], []byte(sampleHex), sampleHex} {
		b := Binary{before}
		require.NoError(t, b.Scan(src))
		require.Equal(t, sample, b.ID)
	}
	b := Binary{before}
	require.NoError(t, b.Scan(nil))
	require.Zero(t, b)
	for s, want := range map[string]ID{string(sample[:]): sample, sampleHex: sample, "": {}} {
		b := Binary{before}
		require.NoError(t, b.ScanRedis(s))
		require.Equal(t, want, b.ID)
	}
}

func TestBinaryRefusesAllElseAndChangesNothing(t *testing.T) {
	b := Binary{before}
	for _, src := range []any{"hello-world!", "", []byte{}, sample[:11], make([]byte, 24), int64(123456789012)} {
		require.ErrorIs(t, b.Scan(src), ErrInvalid, "%v", src)
	}
	for _, s := range []string{"hello", sampleHex[1:] + "g"} {
		require.ErrorIs(t, b.ScanRedis(s), ErrInvalid)
	}
	require.Equal(t, before, b.ID)
}
