//go:build slow

package etcdstore_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/objectid/objectid/internal/testenv/devserver"
	"github.com/objectid/objectid/internal/testenv/servertest"
)

const rootModule = "github.com/objectid/objectid"

// importer is a program that takes a lease and prints an ID. SET-UP stands for the
// set-up in the docs.
const importer = `package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"` + rootModule + `"
	"` + rootModule + `/lease"
	"` + rootModule + `/lease/etcdstore"
)

func main() {
	if err := run(context.Background(), os.Args[1:]); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, endpoints []string) error {
	SET-UP
	l, err := lease.Acquire(ctx, store, lease.WithSlot(0x123))
	if err != nil {
		return err
	}
	defer l.Close()
	g, err := objectid.NewGenerator(objectid.WithLease(l))
	if err != nil {
		return err
	}
	id, err := g.Next(ctx)
	fmt.Println(id)
	return err
}
`

// An importer does not see this module's replace directive. So this test fails if the
// commit that go.mod requires is not in the history, or is too old for this package.
// It tests what is committed, not the working tree.
func TestSlowAnOutsideProgramGetsTheModuleFromGitAndRuns(t *testing.T) {
	addr := servertest.Private(t, devserver.StartEtcd).Addr
	checkout, err := filepath.Abs("../..")
	require.NoError(t, err)
	origin, program := t.TempDir(), t.TempDir()
	env := append(os.Environ(), "GOWORK=off", "GIT_ALLOW_PROTOCOL=file")
	run := func(dir string, argv ...string) string {
		t.Helper()
		var stderr strings.Builder
		cmd := exec.CommandContext(t.Context(), argv[0], argv[1:]...)
		cmd.Dir, cmd.Env, cmd.Stderr = dir, env, &stderr
		out, err := cmd.Output()
		require.NoError(t, err, "%q: %s", argv, &stderr)
		return strings.TrimSpace(string(out))
	}

	// The checkout may be on another branch, or on none.
	require.Equal(t, "false", run(checkout, "git", "rev-parse", "--is-shallow-repository"),
		"this test needs the history: run git fetch --unshallow")
	run(origin, "git", "init", "--bare", "--initial-branch=main")
	run(origin, "git", "fetch", checkout, "HEAD:refs/heads/main")

	// A module cache of its own keeps the copy out of the user's, which serves as the
	// first proxy for the other modules. Their sums are known from go.sum.
	downloads := filepath.Join(run(program, "go", "env", "GOMODCACHE"), "cache", "download")
	proxies := strings.TrimSuffix(run(program, "go", "env", "GOPROXY"), ",direct")
	env = append(env,
		"GOMODCACHE="+t.TempDir(), "GOFLAGS=-modcacherw -trimpath", "GOSUMDB=off", "GOTOOLCHAIN=local",
		"GOPROXY="+fileURL(downloads)+","+proxies, "GOPRIVATE="+rootModule, "GONOPROXY="+rootModule,
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url."+fileURL(origin)+".insteadOf", "GIT_CONFIG_VALUE_0=https://"+rootModule)
	sums, err := os.ReadFile("go.sum")
	require.NoError(t, err)
	for name, text := range map[string]string{
		"go.mod":  "module example.com/importer\ngo 1.25.0\n",
		"go.sum":  string(sums),
		"main.go": strings.Replace(importer, "SET-UP", documentedSetUp(t), 1),
	} {
		require.NoError(t, os.WriteFile(filepath.Join(program, name), []byte(text), 0o600))
	}

	run(program, "go", "get", rootModule+"/lease/etcdstore@main")
	rootVersion := []string{"go", "list", "-m", "-f", "{{.Version}}", rootModule}
	require.Equal(t, run(".", rootVersion...), run(program, rootVersion...), "is go.mod committed?")
	require.Regexp(t, "^[0-9a-f]{8}000123[0-9a-f]{10}$", run(program, "go", "run", ".", addr))
}

func fileURL(path string) string { return "file:///" + strings.TrimPrefix(filepath.ToSlash(path), "/") }
