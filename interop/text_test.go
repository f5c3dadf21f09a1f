package interop

import (
	"flag"
	"io"
	"log/slog"
	"strings"
	"testing"

	"github.com/99designs/gqlgen/graphql"
	"github.com/go-viper/mapstructure/v2"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/typed"
)

func TestGqlgen(t *testing.T) {
	var out strings.Builder
	graphql.Array{numberLike, graphql.Null}.MarshalGQL(&out)
	require.Equal(t, `["651234567890123456e78901",null]`, out.String())

	var id objectid.ID
	var scalar graphql.Unmarshaler = &id
	require.NoError(t, scalar.UnmarshalGQL(numberLike.String()))
	require.Equal(t, numberLike, id)
}

func TestSlog(t *testing.T) {
	var out strings.Builder
	slog.New(slog.NewMultiHandler(slog.NewTextHandler(&out, nil), slog.NewJSONHandler(&out, nil))).Info("m", "id", numberLike)
	require.Contains(t, out.String(), " id=651234567890123456e78901\n")
	require.Contains(t, out.String(), `"id":"651234567890123456e78901"`)
}

func TestFlag(t *testing.T) {
	var id objectid.ID
	flags := flag.NewFlagSet("", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.TextVar(&id, "id", objectid.ID{}, "")
	require.NoError(t, flags.Parse([]string{"-id", numberLike.String()}))
	require.ErrorContains(t, flags.Parse([]string{"-id", "hello-world!"}), "12 characters")
	require.Equal(t, numberLike, id)
}

func TestYAMLKeepsIDsThatLookLikeNumbers(t *testing.T) {
	type doc struct{ ID objectid.ID }
	for _, s := range []string{
		"65f1a2b3c4d5e6f708192a3b", "651234567890123456e78901", "651234567890123456789e01",
		"651234567890123456789012", "000000000000000000000017", "0b0000000000000000000001",
	} {
		want := doc{objectid.MustParse(s)}
		written, err := yaml.Marshal(want)
		require.NoError(t, err)
		for _, data := range []string{string(written), "id: " + s} {
			var got doc
			require.NoError(t, yaml.Unmarshal([]byte(data), &got))
			require.Equal(t, want, got, data)
		}
	}
	require.ErrorIs(t, yaml.Unmarshal([]byte("id: hello-world!"), new(doc)), objectid.ErrInvalid)
}

func TestMapstructureReadsTextWithItsHook(t *testing.T) {
	type settings struct {
		Owner   objectid.ID
		Admins  []objectid.ID
		Invoice *typed.ID[invoice]
	}
	id, bill := objectid.New(), typed.New[invoice]()
	input := map[string]any{"owner": id.String(), "admins": []any{id.String()}, "invoice": bill.String()}
	var config settings
	require.Error(t, mapstructure.Decode(input, &config))

	decoder, err := mapstructure.NewDecoder(&mapstructure.DecoderConfig{
		DecodeHook: mapstructure.TextUnmarshallerHookFunc(),
		Result:     &config,
	})
	require.NoError(t, err)
	require.NoError(t, decoder.Decode(input))
	require.Equal(t, settings{id, []objectid.ID{id}, &bill}, config)
	require.ErrorIs(t, decoder.Decode(map[string]any{"owner": "hello-world!"}), objectid.ErrInvalid)
}
