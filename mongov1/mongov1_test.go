package mongov1_test

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"testing"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/bson"
	"go.mongodb.org/mongo-driver/bson/bsoncodec"
	"go.mongodb.org/mongo-driver/bson/bsonrw"
	"go.mongodb.org/mongo-driver/bson/mgocompat"
	"go.mongodb.org/mongo-driver/bson/primitive"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/internal/testenv/codectest"
	"github.com/objectid/objectid/mongov1"
)

func TestDecodeOverExistingValues(t *testing.T) {
	type doc struct {
		V    objectid.ID
		P    *objectid.ID
		Keys map[objectid.ID]bool
	}
	id, old := objectid.New(), objectid.New()
	for _, tt := range []struct {
		in   bson.M
		want doc
		err  error
	}{
		{in: bson.M{"v": id, "p": id}, want: doc{V: id, P: &id}},
		{in: bson.M{"v": nil, "p": nil}},
		{in: bson.M{"v": primitive.Undefined{}}, want: doc{P: &old}},
		{in: bson.M{"keys": map[objectid.ID]bool{id: true}}, want: doc{old, &old, map[objectid.ID]bool{id: true}}},
		{in: bson.M{"v": "hello-world!"}, want: doc{V: old, P: &old}, err: objectid.ErrInvalid},
		{in: bson.M{"p": id[:]}, want: doc{V: old, P: &old}, err: objectid.ErrInvalid},
	} {
		data, err := bson.Marshal(tt.in)
		require.NoError(t, err)
		pointee := old
		got := doc{V: old, P: &pointee}
		require.ErrorIs(t, bson.Unmarshal(data, &got), tt.err)
		require.Equal(t, tt.want, got)
	}
}

func TestDecodeLoneValue(t *testing.T) {
	id := objectid.New()
	typ, data, err := bson.MarshalValue(id)
	require.NoError(t, err)
	var got objectid.ID
	require.NoError(t, bson.UnmarshalValue(typ, data, &got))
	require.Equal(t, id, got)
}

func encode(t *testing.T, r *bsoncodec.Registry, doc any, extJSON bool, option func(*bson.Encoder)) ([]byte, error) {
	var buf bytes.Buffer
	vw, err := bsonrw.NewBSONValueWriter(&buf)
	if extJSON {
		vw, err = bsonrw.NewExtJSONValueWriter(&buf, true, false)
	}
	require.NoError(t, err)
	enc, err := bson.NewEncoder(vw)
	require.NoError(t, err)
	require.NoError(t, enc.SetRegistry(r))
	option(enc)
	err = enc.Encode(doc)
	return buf.Bytes(), err
}

func decode(t *testing.T, r *bsoncodec.Registry, vr bsonrw.ValueReader, target any) error {
	dec, err := bson.NewDecoder(vr)
	require.NoError(t, err)
	require.NoError(t, dec.SetRegistry(r))
	return dec.Decode(target)
}

func noOption(*bson.Encoder) {}

// results returns all that can be seen of doc's trips through r.
func results(t *testing.T, r *bsoncodec.Registry, doc any) (seen []any) {
	for _, option := range []func(*bson.Encoder){
		noOption, (*bson.Encoder).NilSliceAsEmpty, (*bson.Encoder).NilMapAsEmpty, (*bson.Encoder).NilByteSliceAsEmpty,
		(*bson.Encoder).OmitZeroStruct, (*bson.Encoder).IntMinSize, (*bson.Encoder).UseJSONStructTags,
		(*bson.Encoder).StringifyMapKeysWithFmt, (*bson.Encoder).ErrorOnInlineDuplicates,
	} {
		data, err := encode(t, r, doc, false, option)
		seen = append(seen, data, fmt.Sprint(err))
	}
	data, err := encode(t, r, doc, false, noOption)
	if err != nil {
		return seen
	}
	for _, target := range codectest.Targets() {
		seen = append(seen, target, fmt.Sprint(decode(t, r, bsonrw.NewBSONDocumentReader(data), target)))
	}

	text, err := encode(t, r, doc, true, noOption)
	require.NoError(t, err)
	vr, err := bsonrw.NewExtJSONValueReader(bytes.NewReader(text), true)
	require.NoError(t, err)
	target := new(codectest.Target)
	return append(seen, text, target, fmt.Sprint(decode(t, r, vr, target)))
}

func TestFastCodecsChangeNoResult(t *testing.T) {
	newMgoRegistry := func() *bsoncodec.Registry {
		return mgocompat.NewRegistryBuilder().Build() //nolint:staticcheck // There is no other way to a new one.
	}
	for _, newRegistry := range []func() *bsoncodec.Registry{bson.NewRegistry, newMgoRegistry} {
		slow, fast := newRegistry(), newRegistry()
		mongov1.RegisterSlow(slow)
		mongov1.Register(fast)
		for _, doc := range codectest.Documents(primitive.Undefined{}) {
			require.Equal(t, results(t, slow, doc), results(t, fast, doc), "%#v", doc)
		}
	}
}

// The driver caches a decoder for each field's type that it meets, even when
// writing. Register replaces those of IDs, but cannot find those of wrappers.
func TestAMarshalBeforeRegisterSpoilsOnlyWrappers(t *testing.T) {
	type plain struct {
		V objectid.ID
		P *objectid.ID
		L []objectid.ID
	}
	type wrapped struct{ V struct{ objectid.ID } }
	id, r := objectid.New(), bson.NewRegistry()
	want := plain{id, &id, []objectid.ID{id}}
	data, err := encode(t, r, want, false, noOption)
	require.NoError(t, err)
	_, err = encode(t, r, wrapped{}, false, noOption)
	require.NoError(t, err)

	mongov1.Register(r)
	var got plain
	require.NoError(t, decode(t, r, bsonrw.NewBSONDocumentReader(data), &got))
	require.Equal(t, want, got)
	require.ErrorContains(t, decode(t, r, bsonrw.NewBSONDocumentReader(data), new(wrapped)), "cannot decode objectID")
}

func TestRefuseZeroChangesNothingElse(t *testing.T) {
	lax, strict, refused := bson.NewRegistry(), bson.NewRegistry(), 0
	mongov1.Register(lax)
	mongov1.Register(strict)
	mongov1.RefuseZero(strict)
	for _, doc := range codectest.Documents(primitive.Undefined{}) {
		data, _ := encode(t, lax, doc, false, noOption)
		if _, err := encode(t, strict, doc, false, noOption); errors.Is(err, objectid.ErrZero) {
			require.Contains(t, bson.Raw(data).String(), objectid.ID{}.String())
			refused++
		} else {
			require.NotContains(t, bson.Raw(data).String(), objectid.ID{}.String())
			require.Equal(t, results(t, lax, doc), results(t, strict, doc), "%#v", doc)
		}
	}
	require.Positive(t, refused)
}

func TestAnEarlierCodecForIDsIsKept(t *testing.T) {
	id, r := objectid.New(), bson.NewRegistry()
	r.RegisterTypeEncoder(reflect.TypeOf(id), bsoncodec.ValueEncoderFunc(func(_ bsoncodec.EncodeContext, vw bsonrw.ValueWriter, v reflect.Value) error {
		return vw.WriteString("own:" + v.Interface().(objectid.ID).Hex())
	}))
	r.RegisterTypeDecoder(reflect.TypeOf(id), bsoncodec.ValueDecoderFunc(func(_ bsoncodec.DecodeContext, vr bsonrw.ValueReader, v reflect.Value) error {
		s, err := vr.ReadString()
		v.Set(reflect.ValueOf(objectid.MustParse(s[len("own:"):])))
		return err
	}))
	mongov1.Register(r)
	type doc struct {
		V objectid.ID
		L []objectid.ID
	}
	want, got := doc{id, []objectid.ID{id}}, doc{}
	data, err := encode(t, r, want, false, noOption)
	require.NoError(t, err)
	require.Equal(t, 2, bytes.Count(data, []byte("own:")))
	require.NoError(t, decode(t, r, bsonrw.NewBSONDocumentReader(data), &got))
	require.Equal(t, want, got)
}

func FuzzCorruptBSON(f *testing.F) {
	codectest.FuzzAgainst[primitive.ObjectID](f, bson.Unmarshal)
}
