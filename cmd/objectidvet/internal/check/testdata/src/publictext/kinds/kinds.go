package kinds

import "github.com/objectid/objectid/typed"

var shopIDs typed.Codec

type Shop struct{}

func (Shop) IDCodec() typed.Codec { return shopIDs }

type User struct{}

func (User) IDCodec() typed.Codec { return typed.Hex }
