package interop

import (
	"context"
	"encoding/json"
	"net/http"
	"reflect"
	"strings"
	"testing"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/humatest"
	"github.com/stretchr/testify/require"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/typed"
)

type idSchema[K typed.Kind] struct{}

func (idSchema[K]) Schema(huma.Registry) *huma.Schema {
	return &huma.Schema{Type: "string", Pattern: typed.Pattern[K]()}
}

type plain struct{}

func (plain) IDCodec() typed.Codec { return typed.Hex }

func describeIDs(schemas huma.Registry) { // config.Components.Schemas
	schemas.RegisterTypeAlias(reflect.TypeFor[typed.ID[invoice]](), reflect.TypeFor[idSchema[invoice]]())
	schemas.RegisterTypeAlias(reflect.TypeFor[objectid.ID](), reflect.TypeFor[idSchema[plain]]())
}

// A pair holds both sorts of ID, alone and in lists.
type pair struct {
	Invoice  invoiceID     `json:"invoice"`
	Plain    objectid.ID   `json:"plain"`
	Invoices []invoiceID   `json:"invoices,omitzero"`
	Plains   []objectid.ID `json:"plains,omitzero"`
	Optional invoiceID     `json:"optional,omitzero"`
}

// withIDs puts an invoice's ID in place of each @ in text, and a plain ID for each #.
func withIDs(text string) string {
	return strings.NewReplacer("@", invoiceIDs.Encode(numberLike), "#", numberLike.String()).Replace(text)
}

const wholePair = `{"invoice":"@","plain":"#","invoices":["@","@"],"plains":["#","#"]}`

var badPairs = []string{
	`{"invoice":"","plain":"#"}`, `{"invoice":"@","plain":""}`, `{"invoice":"#","plain":"#"}`, `{"invoice":"@"}`,
	`{"invoice":"@","plain":"#","invoices":[""]}`,
}

func TestHuma(t *testing.T) {
	config := huma.DefaultConfig("shop", "1")
	config.CreateHooks = nil // which would add $schema to replies
	describeIDs(config.Components.Schemas)
	_, api := humatest.New(t, config)
	type body struct{ Body pair }
	huma.Post(api, "/", func(_ context.Context, in *body) (*body, error) { return in, nil })
	huma.Get(api, "/{id}", func(_ context.Context, in *struct {
		ID       invoiceID     `path:"id"`
		Plain    objectid.ID   `query:"plain"`
		Invoices []invoiceID   `query:"invoices"`
		Plains   []objectid.ID `query:"plains"`
	}) (*body, error) {
		return &body{pair{Invoice: in.ID, Plain: in.Plain, Invoices: in.Invoices, Plains: in.Plains}}, nil
	})

	require.JSONEq(t, withIDs(wholePair), api.Post("/", strings.NewReader(withIDs(wholePair))).Body.String())
	require.JSONEq(t, withIDs(wholePair), api.Get(withIDs("/@?plain=#&invoices=@,@&plains=#,#")).Body.String())
	for _, bad := range badPairs {
		require.Equal(t, http.StatusUnprocessableEntity, api.Post("/", strings.NewReader(withIDs(bad))).Code, bad)
	}
	for _, bad := range []string{"/#", "/@?plain=@", "/@?invoices=@,#", "/@?plains=#,"} {
		require.Equal(t, http.StatusUnprocessableEntity, api.Get(withIDs(bad)).Code, bad)
	}

	fields := api.OpenAPI().Components.Schemas.Map()["Pair"].Properties
	shown, err := json.Marshal([]*huma.Schema{fields["invoice"], fields["plains"].Items, api.OpenAPI().Paths["/{id}"].Get.Parameters[0].Schema})
	require.NoError(t, err)
	require.JSONEq(t, `[{"type":"string","pattern":"^inv_[0-9A-Za-z]{22}$"}, {"type":"string","pattern":"^[0-9a-fA-F]{24}$"},
		{"type":"string","pattern":"^inv_[0-9A-Za-z]{22}$"}]`, string(shown))
}
