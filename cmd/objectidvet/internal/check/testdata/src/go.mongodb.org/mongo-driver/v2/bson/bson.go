// Package bson is a stub.
package bson

type ObjectID [12]byte

func (ObjectID) Hex() string
func (ObjectID) String() string
func (ObjectID) IsZero() bool
func ObjectIDFromHex(s string) (ObjectID, error)
func IsValidObjectID(s string) bool

type (
	M map[string]any
	A []any
	D []E
	E struct {
		Key   string
		Value any
	}
)

func Marshal(val any) ([]byte, error)
func Unmarshal(data []byte, val any) error

const TypeObjectID = 7

type Registry struct{}

func (*Registry) RegisterTypeMapEntry(bt byte, rt any)
