package objectid

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"
)

// The methods for SQL, gin and gqlgen meet their real libraries in interop/.

func TestHooksRefuseAndChangeNothing(t *testing.T) {
	id := before
	for _, v := range []any{"hello-world!", sample[:], int64(123456789012), 6.5e23, json.Number("651234567890123456e78901"), sampleTime} {
		require.ErrorIs(t, id.Scan(v), ErrInvalid, "%v", v)
		require.ErrorIs(t, id.UnmarshalGQL(v), ErrInvalid, "%v", v)
	}
	require.ErrorIs(t, id.Scan(""), ErrInvalid)
	require.ErrorIs(t, id.UnmarshalGQL(nil), ErrInvalid)
	require.ErrorIs(t, id.UnmarshalParam("hello-world!"), ErrInvalid)
	require.Equal(t, before, id)
}

// Binary meets PostgreSQL and Redis in interop/.

func TestBinaryIsTwelveBytesInSQLAlone(t *testing.T) {
	v, err := Binary{sample}.Value()
	require.NoError(t, err)
	require.Equal(t, sample[:], v)

	data, err := json.Marshal(Binary{sample})
	require.NoError(t, err)
	require.Equal(t, `"`+sampleHex+`"`, string(data))
	typ, raw := bsonValue(t, Binary{sample})
	require.EqualValues(t, 7, typ)
	require.Equal(t, sample[:], raw)
}

func TestBinaryReadsBytesAndHex(t *testing.T) {
	for _, src := range []any{sample[:], []byte(sampleHex), sampleHex} {
		b := Binary{before}
		require.NoError(t, b.Scan(src))
		require.Equal(t, sample, b.ID)
	}
	b := Binary{before}
	require.NoError(t, b.Scan(nil))
	require.Zero(t, b)
	for s, want := range map[string]ID{string(sample[:]): sample, sampleHex: sample, "": {}} {
		b := Binary{before}
		require.NoError(t, b.ScanRedis(s))
		require.Equal(t, want, b.ID)
	}
}

func TestBinaryRefusesAllElseAndChangesNothing(t *testing.T) {
	b := Binary{before}
	for _, src := range []any{"hello-world!", "", []byte{}, sample[:11], make([]byte, 24), int64(123456789012)} {
		require.ErrorIs(t, b.Scan(src), ErrInvalid, "%v", src)
	}
	for _, s := range []string{"hello", sampleHex[1:] + "g"} {
		require.ErrorIs(t, b.ScanRedis(s), ErrInvalid)
	}
	require.Equal(t, before, b.ID)
}
