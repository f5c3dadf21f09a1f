package model

import "github.com/objectid/objectid"

// UserID lacks only the method for gin.
type UserID struct{ objectid.ID }

func (*UserID) UnmarshalText([]byte) error
func (*UserID) UnmarshalJSON([]byte) error
func (*UserID) UnmarshalGQL(any) error
