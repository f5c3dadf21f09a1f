package interop

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/internal/testenv/servertest"
	"github.com/objectid/objectid/mongov2"
	"github.com/objectid/objectid/typed"
)

func BenchmarkParse(b *testing.B) {
	o := objectid.New().Hex()
	b.Run("driver", loop(func() { driverID, _ = bson.ObjectIDFromHex(o) }))
	b.Run("objectid", loop(func() { ourID, _ = objectid.Parse(o) }))
	hidden := invoiceIDs.Encode(objectid.New())
	b.Run("opaque", loop(func() { ourID, _ = invoiceIDs.Decode(hidden) }))
}

func BenchmarkHex(b *testing.B) {
	d, o := bson.NewObjectID(), objectid.New()
	b.Run("driver", loop(func() { text = d.Hex() }))
	b.Run("objectid", loop(func() { text = o.Hex() }))
	b.Run("opaque", loop(func() { text = invoiceIDs.Encode(o) }))
}

func thousand[T any](newID func() T) []T {
	ids := make([]T, 1000)
	for i := range ids {
		ids[i] = newID()
	}
	return ids
}

func marshalJSON[T any](newID func() T) func(*testing.B) {
	return func(b *testing.B) {
		ids := thousand(newID)
		for b.Loop() {
			if _, err := json.Marshal(ids); err != nil {
				b.Fatal(err)
			}
		}
	}
}

func BenchmarkMarshalJSON1000(b *testing.B) {
	b.Run("driver", marshalJSON(bson.NewObjectID))
	b.Run("objectid", marshalJSON(objectid.New))
	b.Run("opaque", marshalJSON(typed.New[invoice]))
}

func unmarshalJSON[T any](newID func() T) func(*testing.B) {
	return func(b *testing.B) {
		want, got := thousand(newID), make([]T, 1000)
		data, err := json.Marshal(want)
		require.NoError(b, err)
		for b.Loop() {
			if err := json.Unmarshal(data, &got); err != nil {
				b.Fatal(err)
			}
		}
		require.Equal(b, want, got)
	}
}

func BenchmarkUnmarshalJSON1000(b *testing.B) {
	b.Run("driver", unmarshalJSON(bson.NewObjectID))
	b.Run("objectid", unmarshalJSON(objectid.New))
	b.Run("opaque", unmarshalJSON(typed.New[invoice]))
}

type order[T any] struct {
	ID       T      `bson:"_id"`
	Customer string `bson:"customer"`
	Item     string `bson:"item"`
	Quantity int    `bson:"quantity"`
}

func insertMany[T any](newID func() T, opts ...*options.ClientOptions) func(*testing.B) {
	return func(b *testing.B) {
		coll := servertest.Database(b, opts...).Collection("orders")
		insert := func() error {
			_, err := coll.InsertMany(b.Context(), thousand(func() order[T] { return order[T]{newID(), "Acme", "teapot", 1} }))
			return err
		}
		sustained(20, insert)(b) // warm the server up
		b.ResetTimer()
		sustained(100, insert)(b)
		b.StopTimer()
	}
}

func BenchmarkInsertMany1000(b *testing.B) {
	b.Run("driver", insertMany(bson.NewObjectID))
	b.Run("objectid", insertMany(objectid.New, mongov2.Options()))
}
