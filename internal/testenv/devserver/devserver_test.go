//go:build unix

package devserver

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
)

// standIns hides every real server, and returns a folder of shell scripts that
// is all of PATH.
func standIns(t *testing.T, scripts map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, script := range scripts {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\n"+script+"\n"), 0o700))
	}
	for _, name := range []string{"PATH", "HOME", "XDG_CACHE_HOME"} {
		t.Setenv(name, dir)
	}
	for _, name := range []string{"MONGODB_URI", "POSTGRES_URL", "REDIS_URL", "ZOOKEEPER_ADDR", "ETCD_ADDR"} {
		t.Setenv(name, "")
	}
	pattern := debianPostgres
	t.Cleanup(func() { debianPostgres = pattern })
	debianPostgres = filepath.Join(dir, "*", "bin", "postgres")
	return dir
}

var servers = []struct {
	start  func(context.Context) (*Server, error)
	env    string
	advice []string
}{
	{Mongo, "MONGODB_URI", []string{"mongod", "Docker", "micromamba"}},
	{Postgres, "POSTGRES_URL", []string{"postgresql package"}},
	{Redis, "REDIS_URL", []string{"redis-server package"}},
	{ZooKeeper, "ZOOKEEPER_ADDR", []string{"zookeeper package"}},
	{Etcd, "ETCD_ADDR", []string{"etcd-server package"}},
}

func TestWithNoRouteTheErrorSaysWhatToInstall(t *testing.T) {
	standIns(t, nil)
	for _, s := range servers {
		_, err := s.start(t.Context())
		require.ErrorIs(t, err, ErrUnavailable)
		require.ErrorContains(t, err, s.env)
		for _, route := range s.advice {
			require.ErrorContains(t, err, route)
		}
	}
}

func TestTheEnvironmentNamesAServer(t *testing.T) {
	standIns(t, nil)
	for _, s := range servers {
		t.Setenv(s.env, "the URL in "+s.env)
		server, err := s.start(t.Context())
		require.NoError(t, err)
		require.Equal(t, "the URL in "+s.env, server.Addr)
		require.NoError(t, server.Stop())
	}
}

func TestPostgresIsFoundInDebiansLayoutAndThroughLinks(t *testing.T) {
	dir, err := filepath.EvalSymlinks(standIns(t, nil))
	require.NoError(t, err)
	older, newer := filepath.Join(dir, "15/bin/postgres"), filepath.Join(dir, "17/bin/postgres")
	for _, path := range []string{older, newer} {
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		require.NoError(t, os.WriteFile(path, nil, 0o700))
	}
	path, err := findPostgres()
	require.NoError(t, err)
	require.Equal(t, newer, path)

	require.NoError(t, os.Symlink(older, filepath.Join(dir, "postgres")))
	path, err = findPostgres()
	require.NoError(t, err)
	require.Equal(t, older, path, "PATH comes first")
}

func TestMongoRunsWithoutPerCPUCaches(t *testing.T) {
	standIns(t, map[string]string{"mongod": `echo "$GLIBC_TUNABLES. Waiting for connections"; exec /bin/sleep 60`})
	t.Setenv("GLIBC_TUNABLES", "glibc.pthread.rseq=0")
	p, err := startMongoProgram(t.Context(), "mongod")
	require.NoError(t, err)
	output := p.output()
	require.NoError(t, p.Stop())
	require.Equal(t, "glibc.pthread.rseq=1. Waiting for connections\n", output)
}

func TestAKernelThatMongoRefusesIsExplained(t *testing.T) {
	standIns(t, map[string]string{"mongod": "echo See https://jira.mongodb.org/browse/SERVER-121912; exit 1"})
	_, err := Mongo(t.Context())
	require.ErrorContains(t, err, "cannot run on this Linux kernel")
	require.ErrorContains(t, err, "MongoDB 7.0")
}

func TestParallelInstallsRunOnce(t *testing.T) {
	// The script stands in for the download, and counts its calls.
	dir := t.TempDir()
	script := "#!/bin/sh\nprintf x >>\"$0.calls\"\n/bin/sleep 0.2\n/bin/mkdir -p \"$5\"\n"
	require.NoError(t, os.WriteFile(filepath.Join(dir, "mamba"), []byte(script), 0o700))
	t.Setenv("PATH", dir)

	var installs errgroup.Group
	for range 4 {
		installs.Go(func() error { return install(t.Context(), "mongod", filepath.Join(dir, "prefix")) })
	}
	require.NoError(t, installs.Wait())
	calls, err := os.ReadFile(filepath.Join(dir, "mamba.calls"))
	require.NoError(t, err)
	require.Equal(t, "x", string(calls))
}

func TestAServerThatExitsIsReportedWithItsOutput(t *testing.T) {
	tmp := t.TempDir()
	t.Setenv("TMPDIR", tmp)
	_, err := startProcess(t.Context(), program{
		setUp: func(string, string) ([]string, error) { return []string{"/bin/sh", "-c", "echo no disk; exit 3"}, nil },
		ready: func(*Process) bool { return false },
	})
	require.ErrorContains(t, err, "exit status 3")
	require.ErrorContains(t, err, "no disk")
	left, err := os.ReadDir(tmp)
	require.NoError(t, err)
	require.Empty(t, left)
}
