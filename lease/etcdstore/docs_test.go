package etcdstore_test

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/objectid/objectid/internal/testenv/devserver"
	"github.com/objectid/objectid/internal/testenv/servertest"
	"github.com/objectid/objectid/lease"
)

// documented returns the text that the first group of pattern finds in docs/stores.md.
func documented(t *testing.T, pattern string) string {
	t.Helper()
	page, err := os.ReadFile("../../docs/stores.md")
	require.NoError(t, err)
	found := regexp.MustCompile(pattern).FindAllStringSubmatch(string(page), -1)
	require.Len(t, found, 1)
	return found[0][1]
}

func documentedSetUp(t *testing.T) string { return documented(t, "(?s)```go etcdstore\r?\n(.*?)```") }

// The failover test gets its stores from withStore.
func TestTheDocumentedSetUpIsWithStore(t *testing.T) {
	example, err := os.ReadFile("example_test.go")
	require.NoError(t, err)
	words := func(code string) string { return strings.Join(strings.Fields(code), " ") }
	require.Contains(t, words(string(example)), "error { "+words(documentedSetUp(t))+" return use(store) }")
}

func TestTheDocumentedEtcdctlLineListsTheHolders(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("etcdctl"); err != nil && os.Getenv("CI") != "true" {
		t.Skip("install Debian's etcd-client package:", err)
	}
	addr := servertest.Private(t, devserver.StartEtcd).Addr
	require.NoError(t, withStore([]string{addr}, func(store lease.Store) error {
		return store.CompareAndSwap(t.Context(), lease.Record{Slot: 3}, sample(3, 1))
	}))

	line := documented(t, `(?m)^\$ etcdctl (.*)$`)
	require.Contains(t, line, "etcd1:2379")
	cmd := exec.CommandContext(t.Context(), "etcdctl", strings.Fields(strings.Replace(line, "etcd1:2379", addr, 1))...)
	cmd.Env = []string{} // etcdctl refuses a setting that is both a flag and a variable
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", out)
	require.Equal(t, strings.Fields(documented(t, "(?s)\\$ etcdctl [^\n]*\n(.*?)```")), strings.Fields(string(out)))
}
