package typed_test

import (
	"encoding/json"
	"fmt"
	"log"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/opaque"
	"github.com/objectid/objectid/typed"
)

func Example() {
	// Order and User are as in the package's documentation.
	var order Order
	err := json.Unmarshal([]byte(`{"id": "ord_6bCiwtiIsWI9iwKZstFWyO", "by": "65f1a2b3c4d5e6f708192a3b"}`), &order)
	fmt.Println(order.ID, err)

	stored, _ := bson.MarshalExtJSON(order, false, false)
	fmt.Printf("%s\n", stored)
	// Output:
	// ord_6bCiwtiIsWI9iwKZstFWyO <nil>
	// {"_id":{"$oid":"66a0f1c27be4d9fa31c0ffee"},"by":{"$oid":"65f1a2b3c4d5e6f708192a3b"}}
}

// alsoHex writes opaque IDs, and still reads the hex that clients have kept.
type alsoHex struct{ *opaque.Codec }

func (c alsoHex) Decode(s string) (objectid.ID, error) {
	if id, err := objectid.Parse(s); err == nil {
		return id, nil
	}
	return c.Codec.Decode(s)
}

func (c alsoHex) Pattern() string { return c.Codec.Pattern() + "|^[0-9a-fA-F]{24}$" }

type MovingOrder struct{}

func (MovingOrder) IDCodec() typed.Codec { return alsoHex{orderIDs} }

// While an existing API moves to opaque IDs, a codec of its own can accept both
// forms. Until that ends, IDs can still be guessed.
func ExampleCodec_alsoHex() {
	fmt.Println(typed.Parse[MovingOrder]("66a0f1c27be4d9fa31c0ffee"))
	fmt.Println(typed.Parse[MovingOrder]("ord_6bCiwtiIsWI9iwKZstFWyO"))
	// Output:
	// ord_6bCiwtiIsWI9iwKZstFWyO <nil>
	// ord_6bCiwtiIsWI9iwKZstFWyO <nil>
}

var (
	keys       opaque.Keyring
	invoiceIDs = keys.Codec("inv")
)

type Invoice struct {
	ID typed.ID[Invoice] `json:"id"`
}

func (Invoice) IDCodec() typed.Codec { return invoiceIDs }

// A test gets the same IDs and the same JSON on every run from a fixed key, and a
// generator with a fixed identity, a fixed first counter and a clock that the test moves.
func Example_goldenTest() {
	if err := keys.SetKeys(make([]byte, 32)); err != nil {
		log.Fatal(err)
	}
	now := time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	g, err := objectid.NewGenerator(objectid.WithClock(func() time.Time { return now }),
		objectid.WithCounter(1), objectid.WithMachineID(7), objectid.WithProcessID(9))
	if err != nil {
		log.Fatal(err)
	}
	for range 2 {
		id := g.New() // the code under test takes g.New in place of objectid.New
		reply, _ := json.Marshal(Invoice{typed.ID[Invoice](id)})
		fmt.Printf("%v %s\n", id, reply)
		now = now.Add(time.Hour)
	}
	// Output:
	// 69a42a400000070009000001 {"id":"inv_4OJFmbYKq0pBY2NbSz12ZP"}
	// 69a438500000070009000002 {"id":"inv_1W20YmYLcLEB5Ie7LfhiM5"}
}
