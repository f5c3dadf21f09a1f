package opaque

import (
	"crypto/cipher"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"

	"github.com/objectid/objectid"
)

const tagLen = 16

// Seal returns data as text that is safe in a URL, and that cannot be read or altered
// without c's keys. It is for cursors, and for anything else that holds a raw ID, such
// as a change stream's resume token.
//
// The same data gives the same text, so a text shows its length and whether it equals
// another. It never expires, and is bound to no user. A codec opens whatever it has
// sealed, so give each purpose a prefix of its own. The text does not show the prefix.
func (c *Codec) Seal(data []byte) (string, error) {
	keys, err := c.loadKeys()
	if err != nil {
		return "", err
	}
	sealed := append(keys[0].tag(data), data...)
	tag, body := sealed[:tagLen], sealed[tagLen:]
	cipher.NewCTR(keys[0].body, tag).XORKeyStream(body, body)
	return base64.RawURLEncoding.EncodeToString(sealed), nil
}

// Open returns the data that [Codec.Seal] made into s, under any of c's keys. Any
// other text is [objectid.ErrInvalid].
func (c *Codec) Open(s string) ([]byte, error) {
	keys, err := c.loadKeys()
	if err != nil {
		return nil, err
	}
	// Even the strict decoder passes over line ends, which the length gives away.
	sealed, err := base64.RawURLEncoding.Strict().DecodeString(s)
	if err == nil && len(sealed) >= tagLen && base64.RawURLEncoding.EncodedLen(len(sealed)) == len(s) {
		tag, body := sealed[:tagLen], sealed[tagLen:]
		data := make([]byte, len(body))
		for _, k := range keys {
			cipher.NewCTR(k.body, tag).XORKeyStream(data, body)
			if hmac.Equal(k.tag(data), tag) {
				return data, nil
			}
		}
	}
	return nil, fmt.Errorf("%w: the text is altered, or was not sealed with this prefix and one of these keys", objectid.ErrInvalid)
}

func (k derivedKey) tag(data []byte) []byte {
	mac := hmac.New(sha256.New, k.mac)
	mac.Write(data)
	return mac.Sum(nil)[:tagLen]
}
