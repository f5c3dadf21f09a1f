package objectid

import (
	"bytes"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/bson/primitive"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/objectid/objectid/internal/testenv/servertest"
)

func TestMain(m *testing.M) { servertest.Main(m) }

const sampleHex = "65f1a2b3c4d5e6f708192a3b"

var (
	sample     = ID{0x65, 0xf1, 0xa2, 0xb3, 0xc4, 0xd5, 0xe6, 0xf7, 0x08, 0x19, 0x2a, 0x3b}
	sampleTime = time.Date(2024, 3, 13, 12, 57, 23, 0, time.UTC)
	lastTime   = time.Date(2106, 2, 7, 6, 28, 15, 0, time.UTC)
)

func seeded(seed uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, 0)) }

func randomID(rng *rand.Rand) ID { return makeID(int64(rng.Uint32()), rng.Uint64()) }

func TestParts(t *testing.T) {
	require.Equal(t, sampleTime, sample.Timestamp())
	require.Equal(t, uint32(0xc4d5e6), sample.Machine())
	require.Equal(t, uint16(0xf708), sample.Process())
	require.Equal(t, uint32(0x192a3b), sample.Counter())
	require.False(t, sample.IsZero())
	require.True(t, ID{}.IsZero())

	id, err := FromParts(sampleTime.Add(999*time.Millisecond), 0xc4d5e6, 0xf708, 0x192a3b)
	require.NoError(t, err)
	require.Equal(t, sample, id)

	id, err = FromParts(lastTime, 0xFFFFFF, 0xFFFF, 0xFFFFFF)
	require.NoError(t, err)
	require.Equal(t, "ffffffffffffffffffffffff", id.String())
	require.Equal(t, lastTime, id.Timestamp())
}

func TestFromPartsRefusesWhatDoesNotFit(t *testing.T) {
	for _, when := range []time.Time{{}, time.Unix(0, -1), lastTime.Add(time.Second)} {
		_, err := FromParts(when, 0, 0, 0)
		require.ErrorIs(t, err, ErrTimeRange)
	}
	_, err := FromParts(sampleTime, 1<<24, 0, 0)
	require.ErrorIs(t, err, ErrInvalid)
	require.ErrorContains(t, err, "machine")
	_, err = FromParts(sampleTime, 0, 0, 1<<24)
	require.ErrorIs(t, err, ErrInvalid)
	require.ErrorContains(t, err, "counter")
}

func TestFromBytesTakesExactlyTwelve(t *testing.T) {
	id, err := FromBytes(sample[:])
	require.NoError(t, err)
	require.Equal(t, sample, id)
	for _, n := range []int{0, 11, 13, 24} {
		_, err := FromBytes(make([]byte, n))
		require.ErrorIs(t, err, ErrInvalid)
	}
}

func TestCompareIsByteOrder(t *testing.T) {
	rng := seeded(1)
	for range 10000 {
		a, b := randomID(rng), randomID(rng)
		copy(b[:rng.IntN(13)], a[:])
		require.Equal(t, bytes.Compare(a[:], b[:]), a.Compare(b))
	}
}

type (
	definedID ID //objectidvet:ignore As must take it all the same.
	wrapperID struct{ ID }
)

func TestAsAndFromTakeEveryHolderOfAnID(t *testing.T) {
	oid := bson.ObjectID(sample)
	for _, v := range []any{
		sample, &sample, oid, &oid, primitive.ObjectID(sample), definedID(sample), [12]byte(sample),
		wrapperID{sample}, &wrapperID{sample}, Binary{sample}, struct{ Binary }{Binary{sample}},
		struct{ *ID }{&sample}, struct{ wrapperID }{wrapperID{sample}}, struct{ definedID }{definedID(sample)},
	} {
		id, ok := As(v)
		require.True(t, ok, "%T", v)
		require.Equal(t, sample, id)
		require.Equal(t, sample, MustFrom(v))
	}
}

func TestOnlyFromTakesAString(t *testing.T) {
	id, ok := As(sampleHex)
	require.False(t, ok)
	require.Zero(t, id)
	require.Equal(t, sample, MustFrom(sampleHex))
}

func TestAsAndFromRefuseAllElse(t *testing.T) {
	cyclic := map[string]any{}
	cyclic["self"] = cyclic
	type loop struct{ *loop }
	ring := &loop{}
	ring.loop = ring
	for _, v := range []any{
		nil, "", "hello-world!", int64(123456789012), sample[:], []byte(sampleHex), [16]byte{}, [12]int8{},
		(*ID)(nil), (*bson.ObjectID)(nil), (*wrapperID)(nil), bson.Binary{Data: sample[:]}, cyclic, ring,
		struct{ *ID }{}, struct{ Named ID }{sample}, struct{}{},
		struct {
			ID   //objectidvet:ignore As must refuse it.
			Name string
		}{ID: sample},
	} {
		_, ok := As(v)
		require.False(t, ok, "%T", v)
		_, err := From(v)
		require.ErrorIs(t, err, ErrInvalid, "%T", v)
		require.PanicsWithError(t, err.Error(), func() { MustFrom(v) })
	}
}

type costlyStringer struct{}

func (costlyStringer) String() string { panic("formatted") }

func TestFromNamesTheTypeWithoutFormattingTheValue(t *testing.T) {
	_, err := From(costlyStringer{})
	require.ErrorContains(t, err, "objectid.costlyStringer")
	require.NotContains(t, err.Error(), "formatted")
}
