package shop

import (
	"io"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/byid"
	"github.com/objectid/objectid/opaque"
	"github.com/objectid/objectid/typed"
)

var (
	Keys     opaque.Keyring
	orderIDs = Keys.Codec("ord")
	userIDs  = Keys.Codec("usr")
)

func (Order) IDCodec() typed.Codec { return orderIDs }
func (User) IDCodec() typed.Codec  { return userIDs }

type (
	OrderID = typed.ID[Order]
	UserID  = typed.ID[User]
	NoteID  struct{ objectid.ID }
)

// gqlgen does not see the methods of an embedded field.
func (n NoteID) MarshalGQL(w io.Writer)    { n.ID.MarshalGQL(w) }
func (n *NoteID) UnmarshalGQL(v any) error { return n.ID.UnmarshalGQL(v) }

// It cannot bind two kinds to one scalar, so a field of type ID! comes from a method.
func (o Order) TextID() string { return o.ID.String() }
func (u User) TextID() string  { return u.ID.String() }

type Order struct {
	ID    OrderID `bson:"_id"`
	By    User
	Payer UserID
	Note  NoteID
	Batch objectid.ID
}

type User struct{ ID UserID }

type (
	OrderConnection = byid.Connection[Order]
	OrderEdge       = byid.Edge[Order]
	PageInfo        = byid.PageInfo
)
