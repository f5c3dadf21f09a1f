package opaque

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/objectid/objectid"
)

func TestAKeyringsCodecsGetTheirKeysLater(t *testing.T) {
	var keys Keyring
	orders := keys.Codec("ord")
	require.Equal(t, "^ord_[0-9A-Za-z]{22}$", orders.Pattern())
	require.Empty(t, orders.Encode(sample))
	_, decodeErr := orders.Decode(sampleText)
	_, sealErr := orders.Seal(nil)
	_, openErr := orders.Open("")
	_, _, ringErr := keys.Decode(sampleText)
	for _, err := range []error{decodeErr, sealErr, openErr, ringErr} {
		require.ErrorContains(t, err, "the keys are not set")
		require.NotErrorIs(t, err, objectid.ErrInvalid)
	}

	t.Setenv(keysEnv, keyHex)
	require.NoError(t, keys.LoadEnv())
	require.Error(t, keys.SetKeys(newKey, newKey[1:]))
	t.Setenv(keysEnv, "")
	require.Error(t, keys.LoadEnv())
	require.Equal(t, sampleText, orders.Encode(sample))

	key := bytes.Clone(newKey)
	require.NoError(t, keys.SetKeys(key, unhex(t, keyHex)))
	clear(key)
	user := keys.Codec("usr").Encode(sample)
	require.Equal(t, newCodec(t, "usr", newKey).Encode(sample), user)
	for text, want := range map[string]string{sampleText: "ord", user: "usr"} {
		prefix, id, err := keys.Decode(text)
		require.NoError(t, err)
		require.Equal(t, []any{want, sample}, []any{prefix, id})
	}
	for _, text := range []string{"", "ord", sample.String(), "inv" + user[3:], "ord" + user[3:]} {
		prefix, _, err := keys.Decode(text)
		require.ErrorIs(t, err, objectid.ErrInvalid)
		require.NotContains(t, err.Error(), sample.String())
		require.Empty(t, prefix)
	}

	require.PanicsWithError(t, `opaque: the prefix "ord" is already taken`, func() { keys.Codec("ord") })
	require.Panics(t, func() { keys.Codec("ord_") })
}

func TestPrintingAKeyringShowsNoKey(t *testing.T) {
	hidden := &struct{ keys Keyring }{}
	hidden.keys.Codec("ord")
	require.NoError(t, hidden.keys.SetKeys(newKey))
	for _, verb := range strings.Fields("%v %+v %#v %s %q %x %d") {
		text := strings.ToLower(fmt.Sprintf(verb+verb, &hidden.keys, hidden))
		require.NotRegexp(t, `abababab|171 171|xab.{1,3}xab`, text)
		require.NotContains(t, fmt.Sprintf(verb, &hidden.keys), string(newKey[:4]))
	}
}

func TestKeysRotateWhileIDsAreEncoded(t *testing.T) {
	var keys Keyring
	old, orders := unhex(t, keyHex), keys.Codec("ord")
	require.NoError(t, keys.SetKeys(old, newKey))
	var users errgroup.Group
	for i := range 4 {
		users.Go(func() (err error) {
			for _, c := range []*Codec{orders, keys.Codec(fmt.Sprint("p", i))} {
				for n := 0; n < 500 && err == nil; n++ {
					_, _, err = keys.Decode(c.Encode(sample))
				}
			}
			return err
		})
	}
	for range 50 {
		require.NoError(t, keys.SetKeys(newKey, old))
		require.NoError(t, keys.SetKeys(old, newKey))
	}
	require.NoError(t, users.Wait())
}
