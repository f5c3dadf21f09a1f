package opaque

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/objectid/objectid/internal/trait"
)

const (
	keyLen  = 32
	maxKeys = 8
	keysEnv = "OBJECTID_KEYS"
)

// New returns the codec for a prefix, which is a lower-case letter and up to 15 more
// lower-case letters or digits. It encodes with key, and decodes with key or any of
// oldKeys. Each key is 32 random bytes, and there may be 8 in all. One set of keys
// can serve every prefix, and a [Keyring] arranges that.
func New(prefix string, key []byte, oldKeys ...[]byte) (*Codec, error) {
	var k Keyring
	c, err := k.add(prefix)
	if err == nil {
		err = k.SetKeys(key, oldKeys...)
	}
	if err != nil {
		return nil, err
	}
	return c, nil
}

func unkeyedCodec(prefix string) *Codec {
	c := &Codec{prefix: prefix + "_", keys: new(keyList)}
	c.readiness = trait.NewReadiness(func() error {
		_, err := c.loadKeys()
		return err
	})
	c.encoding = trait.NewEncoding(c.encode)
	return c
}

// setKeys derives c's keys from secrets, which have been checked.
func (c *Codec) setKeys(secrets [][]byte) (err error) {
	keys := make([]derivedKey, len(secrets))
	for i, secret := range secrets {
		if keys[i], err = derive(secret, strings.TrimSuffix(c.prefix, "_")); err != nil {
			return fmt.Errorf("opaque: %w", err)
		}
	}
	c.keys.Store(&keys)
	return nil
}

// A derivedKey is what one key gives for one prefix.
type derivedKey struct {
	id   cipher.Block // for Encode and Decode
	mac  []byte       // for a sealed text's tag
	body cipher.Block // for its body
}

func derive(secret []byte, prefix string) (k derivedKey, err error) {
	forIDs, idErr := hkdf.Key(sha256.New, secret, nil, "objectid opaque v1 "+prefix, keyLen)
	forSeal, sealErr := hkdf.Key(sha256.New, secret, nil, "objectid sealed v1 "+prefix, 2*keyLen)
	if err := errors.Join(idErr, sealErr); err != nil {
		return k, err
	}
	k.mac = forSeal[:keyLen]
	k.id, idErr = aes.NewCipher(forIDs)
	k.body, sealErr = aes.NewCipher(forSeal[keyLen:])
	return k, errors.Join(idErr, sealErr)
}

// FromEnv is [New] with the keys in the environment variable OBJECTID_KEYS. They are
// in hex and separated by commas, with the current one first. The command
// "objectid opaque keygen" makes one.
func FromEnv(prefix string) (*Codec, error) {
	keys, err := keysFromEnv()
	if err != nil {
		return nil, err
	}
	return New(prefix, keys[0], keys[1:]...)
}

func keysFromEnv() ([][]byte, error) {
	const want = `want keys of 64 hex digits, separated by commas, the current one first; "objectid opaque keygen" makes one`
	value := strings.TrimSpace(os.Getenv(keysEnv))
	if value == "" {
		return nil, fmt.Errorf("opaque: %s is not set; %s", keysEnv, want)
	}
	if n := 1 + strings.Count(value, ","); n > maxKeys {
		return nil, fmt.Errorf("opaque: %s has %d keys, want at most %d", keysEnv, n, maxKeys)
	}
	var keys [][]byte
	for text := range strings.SplitSeq(value, ",") {
		text = strings.TrimSpace(text)
		if len(text) != 2*keyLen {
			return nil, fmt.Errorf("opaque: key %d in %s has %d characters; %s", len(keys)+1, keysEnv, len(text), want)
		}
		key, err := hex.DecodeString(text)
		if err != nil { // which would quote a piece of the key
			return nil, fmt.Errorf("opaque: key %d in %s is not hex; %s", len(keys)+1, keysEnv, want)
		}
		keys = append(keys, key)
	}
	return keys, nil
}

func checkPrefix(prefix string) error {
	const (
		letters = "abcdefghijklmnopqrstuvwxyz"
		want    = `want a lower-case letter and up to 15 more lower-case letters or digits, without the "_"`
	)
	switch {
	case len(prefix) > maxPrefix: // not quoted, in case it is a key
		return fmt.Errorf("opaque: the prefix has %d characters; %s", len(prefix), want)
	case prefix == "" || !strings.Contains(letters, prefix[:1]) || strings.Trim(prefix, letters+"0123456789") != "":
		return fmt.Errorf("opaque: the prefix is %q; %s", prefix, want)
	}
	return nil
}
