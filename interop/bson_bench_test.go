package interop

import (
	"bytes"
	"io"
	"testing"

	"github.com/stretchr/testify/require"
	bson1 "go.mongodb.org/mongo-driver/bson"
	"go.mongodb.org/mongo-driver/bson/primitive"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/mongov1"
	"github.com/objectid/objectid/mongov2"
	"github.com/objectid/objectid/typed"
)

// Each benchmark encodes a document and decodes it into a new value, as a
// service does for each request.

// A shipment is a document with three IDs.
type shipment[T any] struct {
	ID       T      `bson:"_id"`
	Order    T      `bson:"order"`
	Customer T      `bson:"customer"`
	Carrier  string `bson:"carrier"`
	Parcels  int    `bson:"parcels"`
}

func newShipment[T any](newID func() T) shipment[T] {
	return shipment[T]{newID(), newID(), newID(), "Acme", 1}
}

// A team is a document with a list of 1,000 IDs.
type team[T any] struct {
	Members []T `bson:"members"`
}

func newTeam[T any](newID func() T) team[T] { return team[T]{thousand(newID)} }

type memberID struct{ objectid.ID }

func newMemberID() memberID { return memberID{objectid.New()} }

func roundTripV2[D any](r *bson.Registry, want D) func(*testing.B) {
	return func(b *testing.B) {
		var buf bytes.Buffer
		enc := bson.NewEncoder(bson.NewDocumentWriter(&buf))
		enc.SetRegistry(r)
		dec := bson.NewDecoder(bson.NewDocumentReader(&buf))
		dec.SetRegistry(r)
		var got, zero D
		for b.Loop() {
			if err := enc.Encode(&want); err != nil {
				b.Fatal(err)
			}
			got = zero
			if err := dec.Decode(&got); err != nil {
				b.Fatal(err)
			}
		}
		require.Equal(b, want, got)
	}
}

func roundTripV1[D any](want D) func(*testing.B) {
	return func(b *testing.B) {
		var got, zero D
		for b.Loop() {
			data, err := bson1.Marshal(&want)
			if err != nil {
				b.Fatal(err)
			}
			got = zero
			if err := bson1.Unmarshal(data, &got); err != nil {
				b.Fatal(err)
			}
		}
		require.Equal(b, want, got)
	}
}

func BenchmarkDocumentV2(b *testing.B) {
	b.Run("driver", roundTripV2(bson.NewRegistry(), newShipment(bson.NewObjectID)))
	b.Run("objectid", roundTripV2(mongov2.Options().Registry, newShipment(objectid.New)))
	b.Run("wrapper", roundTripV2(mongov2.Options().Registry, newShipment(newMemberID)))
	b.Run("without-Options", roundTripV2(bson.NewRegistry(), newShipment(objectid.New)))
}

func BenchmarkListV2(b *testing.B) {
	b.Run("driver", roundTripV2(bson.NewRegistry(), newTeam(bson.NewObjectID)))
	b.Run("objectid", roundTripV2(mongov2.Options().Registry, newTeam(objectid.New)))
	b.Run("wrapper", roundTripV2(mongov2.Options().Registry, newTeam(newMemberID)))
	b.Run("typed", roundTripV2(mongov2.Options().Registry, newTeam(typed.New[invoice])))
	b.Run("without-Options", roundTripV2(bson.NewRegistry(), newTeam(objectid.New)))
}

// A short list gains the least, as it takes a few steps to get at a list's bytes.
func BenchmarkPairV2(b *testing.B) {
	b.Run("driver", roundTripV2(bson.NewRegistry(), team[bson.ObjectID]{[]bson.ObjectID{{1}, {2}}}))
	b.Run("objectid", roundTripV2(mongov2.Options().Registry, team[objectid.ID]{[]objectid.ID{{1}, {2}}}))
}

func BenchmarkDocumentV1(b *testing.B) {
	b.Run("driver", roundTripV1(newShipment(primitive.NewObjectID)))
	b.Run("objectid", roundTripV1(newShipment(objectid.New)))
	b.Run("wrapper", roundTripV1(newShipment(newMemberID)))
}

func BenchmarkListV1(b *testing.B) {
	b.Run("driver", roundTripV1(newTeam(primitive.NewObjectID)))
	b.Run("objectid", roundTripV1(newTeam(objectid.New)))
	b.Run("wrapper", roundTripV1(newTeam(newMemberID)))
}

// encodeV2 and encodeV1 only write, since that is all that RefuseZero affects.

func encodeV2[D any](r *bson.Registry, doc D) func(*testing.B) {
	return func(b *testing.B) {
		enc := bson.NewEncoder(bson.NewDocumentWriter(io.Discard))
		enc.SetRegistry(r)
		for b.Loop() {
			if err := enc.Encode(&doc); err != nil {
				b.Fatal(err)
			}
		}
	}
}

func encodeV1[D any](strict bool, doc D) func(*testing.B) {
	return func(b *testing.B) {
		r := bson1.NewRegistry()
		if mongov1.Register(r); strict {
			mongov1.RefuseZero(r)
		}
		for b.Loop() {
			if _, err := bson1.MarshalWithRegistry(r, &doc); err != nil { //nolint:staticcheck // A collection encodes this way.
				b.Fatal(err)
			}
		}
	}
}

func BenchmarkStrictDocumentV2(b *testing.B) {
	b.Run("Options", encodeV2(mongov2.Options().Registry, newShipment(objectid.New)))
	b.Run("StrictOptions", encodeV2(mongov2.StrictOptions().Registry, newShipment(objectid.New)))
}

func BenchmarkStrictListV2(b *testing.B) {
	b.Run("Options", encodeV2(mongov2.Options().Registry, newTeam(objectid.New)))
	b.Run("StrictOptions", encodeV2(mongov2.StrictOptions().Registry, newTeam(objectid.New)))
}

func BenchmarkStrictDocumentV1(b *testing.B) {
	b.Run("Register", encodeV1(false, newShipment(objectid.New)))
	b.Run("RefuseZero", encodeV1(true, newShipment(objectid.New)))
}

func BenchmarkStrictListV1(b *testing.B) {
	b.Run("Register", encodeV1(false, newTeam(objectid.New)))
	b.Run("RefuseZero", encodeV1(true, newTeam(objectid.New)))
}
