package defined

import (
	oid "github.com/objectid/objectid"
	"github.com/objectid/objectid/typed"
	"go.mongodb.org/mongo-driver/v2/bson"
)

type Order struct{}

type (
	UserID    oid.ID          // want `stored as binary: write type UserID struct{ oid.ID }, or type UserID = oid.ID`
	FromAlias Alias           // want "stored as binary"
	Of[K any] oid.ID          // want "stored as binary"
	OrderID   typed.ID[Order] // want `write type OrderID = typed.ID\[Order\]`
	Key       oid.Binary      // want "written as hex: write type Key = oid.Binary"
	Window    oid.Range       // want "in a filter it is {}"
	Theirs    bson.ObjectID   // want "the driver knows only bson.ObjectID itself"
)

func _() {
	type local oid.ID // want "stored as binary"
}

type (
	Alias       = oid.ID
	TypedAlias  = typed.ID[Order]
	Wrapper     struct{ oid.ID }
	FromWrapper Wrapper
	List        []oid.ID
	Bytes       [12]byte
	OwnCodec    oid.ID
)

func (OwnCodec) MarshalBSONValue() (byte, []byte, error)
