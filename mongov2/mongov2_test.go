package mongov2_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/internal/bsonvalue"
	"github.com/objectid/objectid/internal/testenv/codectest"
	"github.com/objectid/objectid/mongov2"
	"github.com/objectid/objectid/typed"
)

func encode(r *bson.Registry, doc any, configure ...func(*bson.Encoder)) ([]byte, error) {
	var buf bytes.Buffer
	enc := bson.NewEncoder(bson.NewDocumentWriter(&buf))
	enc.SetRegistry(r)
	for _, f := range configure {
		f(enc)
	}
	err := enc.Encode(doc)
	return buf.Bytes(), err
}

func decode(r *bson.Registry, vr bson.ValueReader, target any) error {
	dec := bson.NewDecoder(vr)
	dec.SetRegistry(r)
	return dec.Decode(target)
}

func reader(data []byte) bson.ValueReader { return bson.NewDocumentReader(bytes.NewReader(data)) }

// results returns all that can be seen of doc's trips through r.
func results(t *testing.T, r *bson.Registry, doc any) (seen []any) {
	data, err := encode(r, doc)
	seen = append(seen, data, fmt.Sprint(err))
	for _, option := range []func(*bson.Encoder){
		(*bson.Encoder).NilSliceAsEmpty, (*bson.Encoder).NilMapAsEmpty, (*bson.Encoder).NilByteSliceAsEmpty,
		(*bson.Encoder).OmitZeroStruct, (*bson.Encoder).IntMinSize, (*bson.Encoder).UseJSONStructTags,
		(*bson.Encoder).StringifyMapKeysWithFmt, (*bson.Encoder).ErrorOnInlineDuplicates,
	} {
		data, err := encode(r, doc, option)
		seen = append(seen, data, fmt.Sprint(err))
	}
	if err != nil {
		return seen
	}
	for _, target := range codectest.Targets() {
		seen = append(seen, target, fmt.Sprint(decode(r, reader(data), target)))
	}

	var text strings.Builder
	enc := bson.NewEncoder(bson.NewExtJSONValueWriter(&text, true, false))
	enc.SetRegistry(r)
	require.NoError(t, enc.Encode(doc))
	vr, err := bson.NewExtJSONValueReader(strings.NewReader(text.String()), true)
	require.NoError(t, err)
	target := new(codectest.Target)
	return append(seen, text.String(), target, fmt.Sprint(decode(r, vr, target)))
}

func TestRegisterChangesNoResult(t *testing.T) {
	for _, newRegistry := range []func() *bson.Registry{bson.NewRegistry, bson.NewMgoRegistry} {
		plain, registered := newRegistry(), newRegistry()
		mongov2.Register(registered)
		for _, doc := range codectest.Documents(bson.Undefined{}) {
			require.Equal(t, results(t, plain, doc), results(t, registered, doc), "%#v", doc)
		}
	}
}

func TestOptionsHoldANewRegistryAndNothingElse(t *testing.T) {
	opts := mongov2.Options()
	require.NotSame(t, opts.Registry, mongov2.Options().Registry)
	encoder, err := opts.Registry.LookupEncoder(reflect.TypeFor[objectid.ID]())
	require.NoError(t, err)
	require.Contains(t, fmt.Sprintf("%T", encoder), "mongov2.")
	opts.Registry = nil
	require.Equal(t, &options.ClientOptions{}, opts)
}

func TestALaterCodecForIDsAppliesInLists(t *testing.T) {
	r := mongov2.Options().Registry
	r.RegisterTypeEncoder(reflect.TypeFor[objectid.ID](), bson.ValueEncoderFunc(
		func(_ bson.EncodeContext, vw bson.ValueWriter, _ reflect.Value) error { return vw.WriteBoolean(true) }))
	r.RegisterTypeDecoder(reflect.TypeFor[objectid.ID](), bson.ValueDecoderFunc(
		func(_ bson.DecodeContext, vr bson.ValueReader, _ reflect.Value) error { return vr.Skip() }))

	data, err := encode(r, bson.M{"list": make([]objectid.ID, 100)})
	require.NoError(t, err)
	require.Equal(t, bson.TypeBoolean, bson.Raw(data).Lookup("list", "99").Type)
	data, err = bson.Marshal(bson.M{"list": bson.A{objectid.New()}})
	require.NoError(t, err)
	var got codectest.Target
	require.NoError(t, decode(r, reader(data), &got))
	require.Equal(t, []objectid.ID{{}}, got.List)
}

func TestACorruptListIsAnError(t *testing.T) {
	r := mongov2.Options().Registry
	good, err := bson.Marshal(bson.M{"list": bson.A{objectid.New(), objectid.New()}})
	require.NoError(t, err)
	const lengthAt = 4 + len("\x04list\x00")
	for _, length := range []string{"\x00\x00\x00\x00", "\x05\x00\x00\x00", "\x14\x00\x00\x00", "\xff\x00\x00\x00", "\xff\xff\xff\xff"} {
		data := bytes.Clone(good)
		copy(data[lengthAt:], length)
		var got codectest.Target
		require.Error(t, decode(r, reader(data), &got), "%q", length)
		require.Nil(t, got.List)
	}
}

func TestRefuseZeroChangesNothingElse(t *testing.T) {
	lax, strict, refused := mongov2.Options().Registry, mongov2.StrictOptions().Registry, 0
	for _, doc := range codectest.Documents(bson.Undefined{}) {
		data, _ := encode(lax, doc)
		if _, err := encode(strict, doc); errors.Is(err, objectid.ErrZero) {
			require.Contains(t, bson.Raw(data).String(), objectid.ID{}.String())
			refused++
		} else {
			require.NotContains(t, bson.Raw(data).String(), objectid.ID{}.String())
			require.Equal(t, results(t, lax, doc), results(t, strict, doc), "%#v", doc)
		}
	}
	require.Positive(t, refused)
}

func FuzzCorruptBSON(f *testing.F) {
	r := mongov2.Options().Registry
	codectest.FuzzAgainst[bson.ObjectID](f, func(data []byte, target any) error {
		if mayClaimAMegabyte(data) {
			return errors.New("passed over, since the driver would spend seconds allocating")
		}
		return decode(r, reader(data), target)
	})
}

// mayClaimAMegabyte reports whether data holds a type with a length, a key, and a large length.
func mayClaimAMegabyte(data []byte) bool {
	for i, typ := range data {
		_, value, _ := bytes.Cut(data[i+1:], []byte{0})
		hasLength := typ == bsonvalue.String || typ == bsonvalue.Binary || bsonvalue.RefusedUnread(typ)
		if hasLength && len(value) >= 4 && int32(binary.LittleEndian.Uint32(value)) > 1<<20 {
			return true
		}
	}
	return false
}

// The driver's type refuses these unread, so ours must too.
func TestAFalseLengthInPlaceOfAnIDAllocatesLittle(t *testing.T) {
	r := mongov2.Options().Registry
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for _, typ := range []bson.Type{
		bson.TypeArray, bson.TypeEmbeddedDocument, bson.TypeDBPointer, bson.TypeJavaScript, bson.TypeSymbol, bson.TypeCodeWithScope,
	} {
		data, err := bson.Marshal(bson.M{"v": bson.A{objectid.New()}})
		require.NoError(t, err)
		copy(data[4:], string(rune(typ))+"v\x00\xff\xff\xff\x0f")
		for _, target := range []any{
			new(struct{ V objectid.ID }), new(struct{ V *objectid.ID }), new(struct{ V objectid.Binary }), new(struct{ V typed.ID[codectest.Kind] }),
		} {
			require.ErrorIs(t, decode(r, reader(data), target), objectid.ErrInvalid)
		}
	}
	runtime.ReadMemStats(&after)
	require.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(1<<20))
}

func TestALaterDecoderForUnmarshalersAppliesInLists(t *testing.T) {
	r, calls := mongov2.Options().Registry, 0
	r.RegisterInterfaceDecoder(reflect.TypeFor[bson.ValueUnmarshaler](), bson.ValueDecoderFunc(func(_ bson.DecodeContext, vr bson.ValueReader, _ reflect.Value) error {
		calls++
		return vr.Skip()
	}))
	data, err := bson.Marshal(bson.M{"wrappers": bson.A{objectid.New(), objectid.New()}})
	require.NoError(t, err)
	require.NoError(t, decode(r, reader(data), new(codectest.Target)))
	require.Equal(t, 2, calls)
}
