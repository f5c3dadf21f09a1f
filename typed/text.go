package typed

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/internal/invalid"
	"github.com/objectid/objectid/internal/trait"
	"github.com/objectid/objectid/opaque"
)

// The methods in this file deal in public text. Their errors do not quote the
// input, which may be a raw ID.

// Parse reads the text of an ID with K's codec. It refuses empty text.
func Parse[K Kind](s string) (ID[K], error) {
	var id ID[K]
	err := id.UnmarshalParam(s)
	if err == nil && s == "" {
		err = fmt.Errorf("%w: it is empty", objectid.ErrInvalid)
	}
	return id, err
}

// String returns id's text.
func (id ID[K]) String() string {
	text, err := id.text()
	if err != nil {
		return strings.TrimSpace("<no codec "+standIn().Encode(objectid.ID(id))) + ">"
	}
	return text
}

// standIn tells IDs apart while their kind has no codec. Its key is never known outside the process.
var standIn = sync.OnceValue(func() *opaque.Codec {
	key := make([]byte, 32)
	_, _ = rand.Read(key)               // never fails
	codec, _ := opaque.New("temp", key) // as the prefix and the key are valid
	return codec
})

func (id ID[K]) text() (string, error) {
	codec, err := codecOf[K]()
	if err != nil {
		return "", err
	}
	return encode(objectid.ID(id), codec)
}

func encode(id objectid.ID, codec Codec) (string, error) {
	text := codec.Encode(id)
	if text == "" && !id.IsZero() {
		return "", fmt.Errorf("typed: the codec, a %T, gave no text for an ID", codec)
	}
	return text, nil
}

// Format implements [fmt.Formatter], so that every verb formats id's text and none
// its bytes. With [Hex], it formats as an [objectid.ID] does.
func (id ID[K]) Format(f fmt.State, verb rune) {
	if codec, _ := codecOf[K](); showsRaw(codec) {
		objectid.ID(id).Format(f, verb)
		return
	}
	_, _ = fmt.Fprintf(f, fmt.FormatString(f, verb), id.String())
}

// AppendText implements [encoding.TextAppender]. It appends id's text.
func (id ID[K]) AppendText(b []byte) ([]byte, error) {
	text, err := id.text()
	return append(b, text...), err
}

// MarshalText implements [encoding.TextMarshaler], which makes an ID a string in
// JSON, as a value or as a map key.
func (id ID[K]) MarshalText() ([]byte, error) {
	codec, err := codecOf[K]()
	if err != nil {
		return nil, err
	}
	if c, ok := codec.(*opaque.Codec); ok {
		if text := trait.EncodeBytes(c, id); text != nil {
			return text, nil
		}
	}
	text, err := encode(objectid.ID(id), codec)
	return append([]byte(nil), text...), err
}

// UnmarshalText implements [encoding.TextUnmarshaler]. It reads what [Parse] reads;
// empty text gives the zero ID.
func (id *ID[K]) UnmarshalText(text []byte) error {
	if len(text) > invalid.MaxLen {
		return tooLong(text)
	}
	codec, err := codecOf[K]()
	if err != nil {
		return err
	}
	return decode((*objectid.ID)(id), codec, text)
}

// UnmarshalParam lets gin bind a query, URI or form parameter. It reads what
// [ID.UnmarshalText] reads.
func (id *ID[K]) UnmarshalParam(param string) error {
	codec, err := codecOf[K]()
	if err != nil {
		return err
	}
	return decode((*objectid.ID)(id), codec, param)
}

// decode is the one way from text to an ID. It leaves id as it is on an error.
func decode[T string | []byte](id *objectid.ID, codec Codec, text T) (err error) {
	var raw objectid.ID
	switch c, direct := codec.(*opaque.Codec); {
	case len(text) == 0:
	case direct: // a call through the interface would move the string to the heap
		raw, err = c.Decode(string(text))
	default:
		raw, err = codec.Decode(string(text))
	}
	if err == nil {
		*id = raw
	}
	return err
}

func tooLong(text []byte) error {
	return fmt.Errorf("%w: it has %d bytes, and the limit is %d", objectid.ErrInvalid, len(text), invalid.MaxLen)
}

// UnmarshalJSON implements [json.Unmarshaler]. It reads a string as
// [ID.UnmarshalText] does, and null changes nothing. Only with [Hex] does it also
// read {"$oid": "<24 hex digits>"}.
func (id *ID[K]) UnmarshalJSON(data []byte) error {
	codec, err := codecOf[K]()
	switch {
	case string(data) == "null":
		return nil
	case err != nil:
		return err
	case showsRaw(codec):
		return (*objectid.ID)(id).UnmarshalJSON(data)
	case len(data) > invalid.MaxLen:
		return tooLong(data)
	}
	if n := len(data); n >= 2 && data[0] == '"' && data[n-1] == '"' {
		// What an opaque codec accepts has no escapes, so it need not be searched for them first.
		text := data[1 : n-1]
		if _, strict := codec.(*opaque.Codec); strict && decode((*objectid.ID)(id), codec, text) == nil {
			return nil
		}
		if isPlain(text) {
			return decode((*objectid.ID)(id), codec, text)
		}
	}
	var text *string
	if json.Unmarshal(data, &text) != nil {
		return fmt.Errorf("%w: want a JSON string", objectid.ErrInvalid)
	}
	if text == nil {
		return nil
	}
	return id.UnmarshalParam(*text)
}

// isPlain reports whether the inside of a JSON string has nothing in it to decode.
func isPlain(text []byte) bool {
	for _, c := range text {
		if c < ' ' || c > '~' || c == '"' || c == '\\' {
			return false
		}
	}
	return true
}

// MarshalGQL writes id's text as a quoted string, for gqlgen. That has no way to
// hear of an error, so without a codec it writes null.
func (id ID[K]) MarshalGQL(w io.Writer) {
	quoted, err := json.Marshal(id)
	if err != nil {
		quoted = []byte("null")
	}
	_, _ = w.Write(quoted)
}

// UnmarshalGQL reads a string as [ID.UnmarshalText] does, for gqlgen.
func (id *ID[K]) UnmarshalGQL(v any) error {
	if s, ok := v.(string); ok {
		return id.UnmarshalParam(s)
	}
	return fmt.Errorf("%w: a value of type %T, want a string", objectid.ErrInvalid, v)
}
