package interop

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/99designs/gqlgen/api"
	"github.com/99designs/gqlgen/codegen/config"
	_ "github.com/99designs/gqlgen/graphql/handler" // keeps what the generated server needs in go.mod
	"github.com/stretchr/testify/require"

	"github.com/objectid/objectid/opaque"
)

func TestGqlgenGeneratesAServerFromTheDocumentedModels(t *testing.T) {
	if testing.Short() {
		t.Skip("builds a program")
	}
	dir, models := t.TempDir(), recipes(t, "yaml")[0]
	require.Contains(t, readAll(t, "testdata/gqlgen/schema.graphqls"), recipes(t, "graphql")[0])
	root, err := filepath.Abs("..")
	require.NoError(t, err)
	require.NoError(t, os.CopyFS(dir, os.DirFS("testdata/gqlgen")))
	for name, text := range map[string]string{
		"go.mod": strings.NewReplacer("github.com/objectid/objectid/interop", "example.com/app", "=> ..", "=> "+root).Replace(readAll(t, "go.mod")),
		"go.sum": readAll(t, "go.sum"),
		"gqlgen.yml": "schema: [schema.graphqls]\nexec: {filename: graph/generated.go}\nmodel: {filename: graph/models.go}\n" +
			"autobind: [example.com/app/shop]\nomit_slice_element_pointers: true\nskip_mod_tidy: true\nskip_validation: true\n" + models,
	} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	t.Chdir(dir)
	cfg, err := config.LoadConfig("gqlgen.yml")
	require.NoError(t, err)
	require.NoError(t, api.Generate(cfg))

	text := func(prefix string) string {
		codec, err := opaque.New(prefix, make([]byte, 32))
		require.NoError(t, err)
		return codec.Encode(numberLike)
	}
	query := func(id string) string {
		return fmt.Sprintf(withIDs(`{order(id: %q, note: "#", batches: ["#"]) {id by {id} payer note batch}}`), id)
	}
	out, err := exec.CommandContext(t.Context(), "go", "run", ".", query(text("ord")), query(text("usr")), query("")).CombinedOutput()
	require.NoError(t, err, "%s", out)
	replies := strings.Split(string(out), "\n")
	require.JSONEq(t, fmt.Sprintf(withIDs(`{"data":{"order":{"id":%q,"by":{"id":%q},"payer":%[2]q,"note":"#","batch":"#"}}}`), text("ord"), text("usr")), replies[0])
	require.Contains(t, replies[1], "invalid ID")
	require.Contains(t, replies[2], `{"data":{"order":{"id":""`, "empty text is the zero ID")
}
