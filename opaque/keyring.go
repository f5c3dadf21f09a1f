package opaque

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/objectid/objectid"
)

var errNoKeys = errors.New("opaque: the keys are not set; call the Keyring's LoadEnv or SetKeys first")

// A Keyring gives one set of keys to the codecs of many prefixes. It lets a package
// declare its codecs before the keys are known:
//
//	var keys opaque.Keyring
//	var orderIDs = keys.Codec("ord") // main calls keys.LoadEnv, and a test keys.SetKeys
//
// The zero value has no keys, and until it does, its codecs encode nothing and their
// other methods fail. A Keyring is safe for concurrent use, and printing it shows no key.
type Keyring struct {
	mu      sync.Mutex // guards codecs, and orders the writes to secrets
	codecs  map[string]*Codec
	secrets atomic.Pointer[[][]byte] // which fmt cannot see through
}

// Codec returns the codec for a prefix, as described at [New]. It panics if the prefix
// is bad, or if k has already given it out: two kinds would then open each other's IDs.
func (k *Keyring) Codec(prefix string) *Codec {
	c, err := k.add(prefix)
	if err != nil {
		panic(err)
	}
	return c
}

func (k *Keyring) add(prefix string) (*Codec, error) {
	if err := checkPrefix(prefix); err != nil {
		return nil, err
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.codecs[prefix] != nil {
		return nil, fmt.Errorf("opaque: the prefix %q is already taken", prefix)
	}
	c := unkeyedCodec(prefix)
	if secrets := k.secrets.Load(); secrets != nil {
		if err := c.setKeys(*secrets); err != nil {
			return nil, err
		}
	}
	if k.codecs == nil {
		k.codecs = map[string]*Codec{}
	}
	k.codecs[prefix] = c
	return c, nil
}

// SetKeys gives keys, as described at [New], to all of k's codecs, whether they are made
// before or after. It may be called again while they are in use. Bad keys change nothing.
func (k *Keyring) SetKeys(key []byte, oldKeys ...[]byte) error {
	secrets := append([][]byte{key}, oldKeys...)
	if len(secrets) > maxKeys {
		return fmt.Errorf("opaque: there are %d keys, want at most %d", len(secrets), maxKeys)
	}
	for i, secret := range secrets {
		if len(secret) != keyLen {
			return fmt.Errorf("opaque: key %d has %d bytes, want %d random bytes", i+1, len(secret), keyLen)
		}
		secrets[i] = slices.Clone(secret)
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, c := range k.codecs {
		if err := c.setKeys(secrets); err != nil {
			return err
		}
	}
	k.secrets.Store(&secrets)
	return nil
}

// LoadEnv is [Keyring.SetKeys] with the keys in OBJECTID_KEYS, as described at [FromEnv].
func (k *Keyring) LoadEnv() error {
	keys, err := keysFromEnv()
	if err != nil {
		return err
	}
	return k.SetKeys(keys[0], keys[1:]...)
}

// Decode opens an ID that has any of k's prefixes, and says which. Any other text is
// [objectid.ErrInvalid].
func (k *Keyring) Decode(s string) (prefix string, id objectid.ID, err error) {
	if k.secrets.Load() == nil {
		return "", objectid.ID{}, errNoKeys
	}
	prefix, _, _ = strings.Cut(s[:min(len(s), maxPrefix+1)], "_")
	k.mu.Lock()
	c := k.codecs[prefix]
	k.mu.Unlock()
	if c == nil {
		return "", objectid.ID{}, fmt.Errorf("%w: it does not begin with a known prefix and _", objectid.ErrInvalid)
	}
	if id, err = c.Decode(s); err != nil {
		return "", objectid.ID{}, err
	}
	return prefix, id, nil
}
