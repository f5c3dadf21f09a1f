// Package trait lets one of our packages ask something of another's type without
// importing it, and without adding a method to that type's public API. The type embeds a
// trait under an unexported name. The trait's method is unexported too, so only the
// functions here can call it.
package trait

import "sync"

// A State is a map that lives as long as the value that embeds it. The root package
// keeps its generators' state in a lease's, as a table of its own would keep every lease
// alive.
type State struct{ m sync.Map }

func (s *State) ownMap() *sync.Map { return &s.m }

// StateOf returns v's map, or nil if it has no [State].
func StateOf(v any) *sync.Map {
	if s, ok := v.(interface{ ownMap() *sync.Map }); ok {
		return s.ownMap()
	}
	return nil
}

// A Readiness lets [NotReady] ask whether a value that embeds it has been configured
// yet. Package typed asks that of a codec.
type Readiness struct{ check func() error }

// NewReadiness returns a Readiness that answers with check.
func NewReadiness(check func() error) Readiness { return Readiness{check} }

func (r Readiness) notReady() error {
	if r.check == nil {
		return nil
	}
	return r.check()
}

// NotReady returns why v cannot be used yet, if it has a [Readiness] that says so.
func NotReady(v any) error {
	if r, ok := v.(interface{ notReady() error }); ok {
		return r.notReady()
	}
	return nil
}

// An Encoding lets [EncodeBytes] get an ID's text from a codec that embeds it, without the
// copy that converting a string would take.
type Encoding struct{ encode func(id [12]byte) []byte }

// NewEncoding returns an Encoding that answers with encode.
func NewEncoding(encode func(id [12]byte) []byte) Encoding { return Encoding{encode} }

func (e Encoding) ownEncoding() Encoding { return e }

// EncodeBytes returns id's text in a new slice, or nil if the codec gives none.
func EncodeBytes(codec interface{ ownEncoding() Encoding }, id [12]byte) []byte {
	if e := codec.ownEncoding(); e.encode != nil {
		return e.encode(id)
	}
	return nil
}
