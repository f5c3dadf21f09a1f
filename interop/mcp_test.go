package interop

import (
	"context"
	"encoding/json"
	"reflect"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/typed"
)

func TestMCP(t *testing.T) {
	schema, err := jsonschema.For[pair](&jsonschema.ForOptions{TypeSchemas: map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[objectid.ID]():       {Type: "string", Pattern: "^[0-9a-fA-F]{24}$"},
		reflect.TypeFor[typed.ID[invoice]](): {Type: "string", Pattern: typed.Pattern[invoice]()},
	}})
	tool := &mcp.Tool{Name: "echo", InputSchema: schema, OutputSchema: schema}
	require.NoError(t, err)

	server := mcp.NewServer(&mcp.Implementation{Name: "shop"}, nil)
	mcp.AddTool(server, tool, func(_ context.Context, _ *mcp.CallToolRequest, in pair) (*mcp.CallToolResult, pair, error) {
		return nil, in, nil
	})
	near, far := mcp.NewInMemoryTransports()
	_, err = server.Connect(t.Context(), far, nil)
	require.NoError(t, err)
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), near, nil)
	require.NoError(t, err)
	defer session.Close()
	call := func(arguments string) *mcp.CallToolResult {
		result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "echo", Arguments: json.RawMessage(withIDs(arguments))})
		require.NoError(t, err)
		return result
	}

	echoed, err := json.Marshal(call(wholePair).StructuredContent)
	require.NoError(t, err)
	require.JSONEq(t, withIDs(wholePair), string(echoed))
	for _, bad := range badPairs {
		require.True(t, call(bad).IsError, bad)
	}
}
