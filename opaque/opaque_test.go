package opaque

import (
	"bytes"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/objectid/objectid"
)

const (
	keyHex     = "000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f"
	sampleText = "ord_6bCiwtiIsWI9iwKZstFWyO"
)

var (
	sample = objectid.MustParse("66a0f1c27be4d9fa31c0ffee")
	newKey = bytes.Repeat([]byte{0xAB}, keyLen)
)

func unhex(tb testing.TB, s string) []byte {
	tb.Helper()
	b, err := hex.DecodeString(s)
	require.NoError(tb, err)
	return b
}

func newCodec(tb testing.TB, prefix string, key []byte, oldKeys ...[]byte) *Codec {
	tb.Helper()
	c, err := New(prefix, key, oldKeys...)
	require.NoError(tb, err)
	return c
}

type vector struct {
	Prefix, Key, Text, Why string
	ID                     objectid.ID
}

func readVectors(tb testing.TB) (valid, invalid []vector) {
	tb.Helper()
	data, err := os.ReadFile("testdata/vectors.json")
	require.NoError(tb, err)
	var file struct{ Valid, Invalid []vector }
	require.NoError(tb, json.Unmarshal(data, &file))
	require.NotEmpty(tb, file.Valid)
	require.NotEmpty(tb, file.Invalid)
	return file.Valid, file.Invalid
}

func TestFormatVersion1(t *testing.T) {
	valid, invalid := readVectors(t)
	require.Equal(t, sampleText, valid[0].Text)
	for _, v := range valid {
		c := newCodec(t, v.Prefix, unhex(t, v.Key))
		require.Equal(t, v.Text, c.Encode(v.ID))
		id, err := c.Decode(v.Text)
		require.NoError(t, err)
		require.Equal(t, v.ID, id)
		require.Empty(t, c.Encode(objectid.ID{}))
	}
	for _, v := range invalid {
		id, err := newCodec(t, v.Prefix, unhex(t, v.Key)).Decode(v.Text)
		require.ErrorIs(t, err, objectid.ErrInvalid, v.Why)
		require.NotContains(t, err.Error(), sample.String()[:8])
		require.Zero(t, id)
	}
}

func TestARefusalGivesItsCause(t *testing.T) {
	c := newCodec(t, "ord", unhex(t, keyHex))
	for text, cause := range map[string]string{
		"":                                      "empty",
		sample.String():                         "a raw ObjectId",
		"usr" + sampleText[3:]:                  "does not have that prefix",
		"Ord" + sampleText[3:]:                  "not in lower case",
		sampleText[:25]:                         "21 characters, want 22",
		sampleText[:10] + "-" + sampleText[11:]: "not a letter or digit",
		"ord_" + strings.Repeat("z", 22):        "128 bits",
		"ord_" + strings.Repeat("z", 1<<20):     "1048576 bytes",
		strings.ToLower(sampleText):             "mistyped",
	} {
		_, err := c.Decode(text)
		require.ErrorContains(t, err, cause)
	}
}

func FuzzDecode(f *testing.F) {
	valid, invalid := readVectors(f)
	for _, v := range append(valid, invalid...) {
		f.Add(v.Text)
	}
	c := newCodec(f, "ord", unhex(f, keyHex))
	f.Fuzz(func(t *testing.T, s string) {
		if id, err := c.Decode(s); err != nil {
			require.ErrorIs(t, err, objectid.ErrInvalid)
			require.Zero(t, id)
		} else {
			require.Equal(t, s, c.Encode(id), "an ID has one text for each key")
		}
		var id objectid.ID
		if copy(id[:], s); !id.IsZero() {
			got, err := c.Decode(c.Encode(id))
			require.NoError(t, err)
			require.Equal(t, id, got)
		}
	})
}

func TestKeysRotate(t *testing.T) {
	t.Setenv(keysEnv, " "+strings.ToUpper(hex.EncodeToString(newKey))+", "+keyHex+"\r\n")
	rotated, err := FromEnv("ord")
	require.NoError(t, err)
	dropped := newCodec(t, "ord", newKey)
	require.Equal(t, dropped.Encode(sample), rotated.Encode(sample))
	for _, text := range []string{sampleText, rotated.Encode(sample)} {
		id, err := rotated.Decode(text)
		require.NoError(t, err)
		require.Equal(t, sample, id)
	}
	_, err = dropped.Decode(sampleText)
	require.ErrorIs(t, err, objectid.ErrInvalid)
}

func TestBadSetUpSaysWhatIsWantedAndShowsNoKey(t *testing.T) {
	requireRefused := func(cause string) func(*Codec, error) {
		return func(c *Codec, err error) {
			t.Helper()
			require.Nil(t, c)
			require.ErrorContains(t, err, cause)
			require.ErrorContains(t, err, "want ")
			require.NotContains(t, err.Error(), keyHex[2:12])
			require.NotErrorIs(t, err, objectid.ErrInvalid)
		}
	}
	for _, prefix := range []string{"", "Ord", "ord_", "1st", "o-d", "ordé", strings.Repeat("a", 17), keyHex} {
		requireRefused("prefix")(New(prefix, newKey))
	}
	requireRefused("key 1 has 0 bytes")(New("ord", nil))
	requireRefused("key 2 has 64 bytes")(New("ord", newKey, []byte(keyHex)))
	requireRefused("9 keys")(New("ord", newKey, make([][]byte, 8)...))
	for value, cause := range map[string]string{
		"": "OBJECTID_KEYS is not set", keyHex[1:]: "63 characters", keyHex + ",": "key 2", `"` + keyHex + `"`: "66 characters",
		"zz" + keyHex[2:]: "not hex", strings.Repeat(keyHex+",", 8) + keyHex: "9 keys",
	} {
		t.Setenv(keysEnv, value)
		requireRefused(cause)(FromEnv("ord"))
	}
}

func TestNoVerbShowsAKey(t *testing.T) {
	derived, err := hkdf.Key(sha256.New, newKey, nil, "objectid opaque v1 ord", keyLen)
	require.NoError(t, err)
	c := newCodec(t, "ord", newKey)
	// A cipher's schedule starts with the key, as words in the machine's byte order.
	word := binary.NativeEndian.Uint32(derived)
	for _, v := range []any{c, *c, struct{ c *Codec }{c}, struct{ c Codec }{*c}} {
		for _, verb := range strings.Fields("%v %+v %#v %s %q %d %x %p %t") {
			text := fmt.Sprintf(verb, v)
			require.Less(t, len(text), 300, "%s of %T", verb, v)
			require.NotRegexp(t, fmt.Sprintf("%d|%x|%x|171 171|abababab", word, word, derived[:4]), text)
		}
	}
}

func TestACodecThatWasNotMadeDoesNotPanic(t *testing.T) {
	for _, c := range []*Codec{nil, {}} {
		require.Empty(t, c.Encode(sample))
		_, err := c.Decode(sampleText)
		require.ErrorContains(t, err, "New or FromEnv")
	}
}
