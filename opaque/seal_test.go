package opaque

import (
	"encoding/json"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/objectid/objectid"
)

func TestSealedFormatVersion1(t *testing.T) {
	text, err := os.ReadFile("testdata/vectors.json")
	require.NoError(t, err)
	var file struct {
		Sealed, Unopenable []struct{ Prefix, Key, Data, Text, Why string }
	}
	require.NoError(t, json.Unmarshal(text, &file))
	require.NotEmpty(t, file.Sealed)
	require.NotEmpty(t, file.Unopenable)
	for _, v := range file.Sealed {
		text, err := newCodec(t, v.Prefix, unhex(t, v.Key), newKey).Seal(unhex(t, v.Data))
		require.NoError(t, err)
		require.Equal(t, v.Text, text)
		data, err := newCodec(t, v.Prefix, newKey, unhex(t, v.Key)).Open(v.Text)
		require.NoError(t, err)
		require.Equal(t, unhex(t, v.Data), data)
	}
	for _, v := range file.Unopenable {
		data, err := newCodec(t, v.Prefix, unhex(t, v.Key)).Open(v.Text)
		require.ErrorIs(t, err, objectid.ErrInvalid, v.Why)
		require.Nil(t, data)
	}
}

func FuzzOpen(f *testing.F) {
	c := newCodec(f, "cursor", newKey)
	sealed, err := c.Seal(sample[:])
	require.NoError(f, err)
	f.Add(sealed)
	f.Add(sealed + "\n")
	f.Fuzz(func(t *testing.T, s string) {
		// Only the one spelling of a text opens.
		if data, err := c.Open(s); err == nil {
			again, _ := c.Seal(data)
			require.Equal(t, s, again)
		} else {
			require.ErrorIs(t, err, objectid.ErrInvalid)
		}
		text, err := c.Seal([]byte(s))
		require.NoError(t, err)
		data, err := c.Open(text)
		require.NoError(t, err)
		require.Equal(t, s, string(data))
	})
}
