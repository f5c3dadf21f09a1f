package interop

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/99designs/gqlgen/api"
	"github.com/99designs/gqlgen/codegen/config"
	_ "github.com/99designs/gqlgen/graphql/handler" // keeps what the generated server needs in go.mod
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/byid"
	"github.com/objectid/objectid/internal/testenv/servertest"
	"github.com/objectid/objectid/opaque"
)

func TestGqlgenGeneratesAServerFromTheDocumentedModels(t *testing.T) {
	if testing.Short() {
		t.Skip("builds a program")
	}
	dir, models := t.TempDir(), recipes(t, "yaml")[0]
	root, err := filepath.Abs("..")
	require.NoError(t, err)
	require.NoError(t, os.CopyFS(dir, os.DirFS("testdata/gqlgen")))
	for name, text := range map[string]string{
		"go.mod":          strings.NewReplacer("github.com/objectid/objectid/interop", "example.com/app", "=> ..", "=> "+root).Replace(readAll(t, "go.mod")),
		"go.sum":          readAll(t, "go.sum"),
		"schema.graphqls": strings.Join(recipes(t, "graphql"), "\n"),
		"gqlgen.yml": "schema: [schema.graphqls]\nexec: {filename: graph/generated.go}\nmodel: {filename: graph/models.go}\n" +
			"autobind: [example.com/app/shop]\nomit_slice_element_pointers: true\nskip_mod_tidy: true\nskip_validation: true\n" + models,
	} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	t.Chdir(dir)
	cfg, err := config.LoadConfig("gqlgen.yml")
	require.NoError(t, err)
	require.NoError(t, api.Generate(cfg))

	ask, orders := serveGraphQL(t)
	text := func(prefix string, id objectid.ID) string {
		codec, err := opaque.New(prefix, make([]byte, 32))
		require.NoError(t, err)
		return codec.Encode(id)
	}
	order := func(id string) string {
		return ask(fmt.Sprintf(withIDs(`{order(id: %q, note: "#", batches: ["#"]) {id by {id} payer note batch}}`), id))
	}
	ord, usr := text("ord", numberLike), text("usr", numberLike)
	require.JSONEq(t, fmt.Sprintf(withIDs(`{"data":{"order":{"id":%q,"by":{"id":%q},"payer":%[2]q,"note":"#","batch":"#"}}}`), ord, usr), order(ord))
	require.Contains(t, order(usr), "invalid ID")
	require.Contains(t, order(""), `{"data":{"order":{"id":""`, "empty text is the zero ID")

	var want []string
	for _, price := range []any{nil, nil, 1, 1, 1, 2.5, "free"} {
		id := objectid.New()
		_, err := orders.InsertOne(t.Context(), bson.M{"_id": id, "price": price})
		require.NoError(t, err)
		want = append(want, text("ord", id))
	}
	page := func(args string, cursor *string) (ids []string, info byid.PageInfo) {
		quoted, err := json.Marshal(cursor)
		require.NoError(t, err)
		var reply struct {
			Data struct {
				Orders byid.Connection[struct{ ID string }]
			}
		}
		body := ask(fmt.Sprintf(`{orders(%s: %s) {edges {cursor node {id}} pageInfo {hasNextPage hasPreviousPage startCursor endCursor}}}`, args, quoted))
		require.NoError(t, json.Unmarshal([]byte(body), &reply))
		require.NotEmpty(t, reply.Data.Orders.Edges, body)
		for _, edge := range reply.Data.Orders.Edges {
			ids = append(ids, edge.Node.ID)
		}
		return ids, reply.Data.Orders.PageInfo
	}
	var forward, backward, ids []string
	for info := (byid.PageInfo{HasNextPage: true}); info.HasNextPage && len(forward) <= len(want); forward = append(forward, ids...) {
		ids, info = page("first: 2, after", info.EndCursor)
	}
	for info := (byid.PageInfo{HasPreviousPage: true}); info.HasPreviousPage && len(backward) <= len(want); backward = append(ids, backward...) {
		ids, info = page("last: 3, before", info.StartCursor)
	}
	require.Equal(t, [][]string{want, want}, [][]string{forward, backward})
	require.Contains(t, ask(`{orders(first: 101) {edges {cursor}}}`), "want 0 to 100")
}

// serveGraphQL runs the program in the working directory. It returns a function that sends
// it a query, and its collection.
func serveGraphQL(t *testing.T) (ask func(query string) string, orders *mongo.Collection) {
	db := servertest.Database(t)
	cmd := exec.CommandContext(context.WithoutCancel(t.Context()), "go", "run", ".", servertest.MongoURI(t), db.Name())
	cmd.Stderr = os.Stderr
	stdin, err := cmd.StdinPipe()
	require.NoError(t, err)
	stdout, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	t.Cleanup(func() { require.NoError(t, errors.Join(stdin.Close(), cmd.Wait())) })
	var url string
	_, err = fmt.Fscanln(stdout, &url)
	require.NoError(t, err)
	return func(query string) string {
		body, err := json.Marshal(map[string]string{"query": query})
		require.NoError(t, err)
		req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url, bytes.NewReader(body))
		require.NoError(t, err)
		req.Header.Set("Content-Type", "application/json")
		resp, err := http.DefaultClient.Do(req)
		require.NoError(t, err)
		defer resp.Body.Close()
		reply, err := io.ReadAll(resp.Body)
		require.NoError(t, err)
		return string(reply)
	}, db.Collection("orders")
}
