package interop

import (
	"encoding"
	"net/http"
	"net/http/httptest"
	"net/url"
	"reflect"
	"testing"

	"github.com/gofiber/fiber/v3"
	"github.com/gofiber/fiber/v3/binder"
	"github.com/gorilla/schema"
	"github.com/stretchr/testify/require"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/typed"
)

func convertID[T ~[12]byte](s string) reflect.Value {
	var id T
	if any(&id).(encoding.TextUnmarshaler).UnmarshalText([]byte(s)) != nil {
		return reflect.Value{}
	}
	return reflect.ValueOf(id)
}

func testForms(t *testing.T, decode func(query string, into *pair) error) {
	var got pair
	require.NoError(t, decode(withIDs("invoice=@&plain=#&invoices=@&invoices=@&plains=#&plains=#"), &got))
	id := invoiceID(numberLike)
	require.Equal(t, pair{Invoice: id, Plain: numberLike, Invoices: []invoiceID{id, id}, Plains: []objectid.ID{numberLike, numberLike}}, got)
	for _, bad := range []string{"invoice=#", "plain=@", "invoices=@&invoices=#", "plains=#&plains=x"} {
		require.Error(t, decode(withIDs(bad), new(pair)), bad)
	}
}

func TestGorillaSchema(t *testing.T) {
	decoder := schema.NewDecoder()
	decoder.RegisterConverter(objectid.ID{}, convertID[objectid.ID])
	decoder.RegisterConverter(typed.ID[invoice]{}, convertID[typed.ID[invoice]])

	testForms(t, func(query string, into *pair) error {
		values, err := url.ParseQuery(query)
		require.NoError(t, err)
		return decoder.Decode(into, values)
	})
}

func TestFiber(t *testing.T) {
	binder.SetParserDecoder(binder.ParserConfig{IgnoreUnknownKeys: true, ZeroEmpty: true, ParserType: []binder.ParserType{
		{CustomType: objectid.ID{}, Converter: convertID[objectid.ID]},
		{CustomType: typed.ID[invoice]{}, Converter: convertID[typed.ID[invoice]]},
	}})

	testForms(t, func(query string, into *pair) error {
		app, bindErr := fiber.New(), http.ErrAbortHandler
		app.Get("/", func(c fiber.Ctx) error {
			bindErr = c.Bind().Query(into)
			return nil
		})
		reply, err := app.Test(httptest.NewRequest("GET", "/?"+query, nil), fiber.TestConfig{})
		require.NoError(t, err)
		require.NoError(t, reply.Body.Close())
		return bindErr
	})
}
