//go:build !race

// The race detector changes what allocates.

package mongov2_test

import (
	"bytes"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/internal/testenv/codectest"
	"github.com/objectid/objectid/mongov2"
	"github.com/objectid/objectid/typed"
)

// allocations returns how many it takes to write a document that holds v, and to read it.
func allocations[T any](t *testing.T, v T) (writing, reading float64) {
	r, doc := mongov2.StrictOptions().Registry, &struct{ V T }{v}
	var buf bytes.Buffer
	enc := bson.NewEncoder(bson.NewDocumentWriter(&buf))
	enc.SetRegistry(r)
	writing = testing.AllocsPerRun(20, func() { require.NoError(t, enc.Encode(doc)) })

	dec := bson.NewDecoder(bson.NewDocumentReader(&buf))
	dec.SetRegistry(r)
	var got struct{ V T }
	reading = testing.AllocsPerRun(20, func() {
		got.V = *new(T)
		require.NoError(t, dec.Decode(&got))
	})
	require.Equal(t, v, got.V)
	return writing, reading
}

// requireListAllocations checks what a list of 1,000 takes beyond one of 10. Reading element
// by element would show, since the driver allocates each key, and the list grows.
func requireListAllocations[T any](t *testing.T, id T, writingEach int) {
	shortWriting, shortReading := allocations(t, slices.Repeat([]T{id}, 10))
	writing, reading := allocations(t, slices.Repeat([]T{id}, 1000))
	require.LessOrEqual(t, writing, shortWriting+float64(990*writingEach), "%T", id)
	require.Equal(t, shortReading, reading, "%T", id)
}

func TestALongListAllocatesAsOftenAsAShortOne(t *testing.T) {
	type wrapper struct{ objectid.ID }
	requireListAllocations(t, objectid.New(), 0)
	requireListAllocations(t, typed.New[codectest.Kind](), 0)
	requireListAllocations(t, objectid.Binary{ID: objectid.New()}, 0)
	requireListAllocations(t, wrapper{objectid.New()}, 1) // the result of its own MarshalBSONValue
}

func TestAnIDAllocatesNoMoreThanTheDriversType(t *testing.T) {
	theirWriting, theirReading := allocations(t, bson.NewObjectID())
	writing, reading := allocations(t, objectid.New())
	require.LessOrEqual(t, writing, theirWriting)
	require.LessOrEqual(t, reading, theirReading)
}
