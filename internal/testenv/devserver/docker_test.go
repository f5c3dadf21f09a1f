//go:build unix

package devserver

import (
	"net"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// standInEngine makes it seem that Docker answers, and that the container
// command is the given script. The installer fails, so that a test can tell that
// it was reached. The scripts keep their files in the folder that is returned.
func standInEngine(t *testing.T, container string) string {
	t.Helper()
	return standIns(t, map[string]string{
		"docker": "",
		"go":     `if [ "$1" = list ]; then echo /src; exit; fi; echo "$@" >"$0.args"; ` + container,
		"mamba":  "echo conda was asked; exit 1",
	})
}

// serveUntilStopped is a container command that prints addr and notes its end.
func serveUntilStopped(addr net.Addr) string {
	return "echo " + addr.String() + `; read -r line; : >"$0.stopped"`
}

func listen(t *testing.T) net.Listener {
	t.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = l.Close() })
	return l
}

func TestAContainerThatCanBeReachedIsUsed(t *testing.T) {
	addr := listen(t).Addr()
	dir := standInEngine(t, serveUntilStopped(addr))
	server, err := Mongo(t.Context())
	require.NoError(t, err)
	require.Equal(t, MongoURI(addr.String()), server.Addr)
	require.NoFileExists(t, filepath.Join(dir, "go.stopped"))
	require.NoError(t, server.Stop())
	require.FileExists(t, filepath.Join(dir, "go.stopped"))

	args, err := os.ReadFile(filepath.Join(dir, "go.args"))
	require.NoError(t, err)
	require.Equal(t, "run -C /src/container . mongo:8.0 GLIBC_TUNABLES=glibc.pthread.rseq=1\n", string(args))
}

func TestAContainerOutOfReachIsRemovedAndCondaIsTried(t *testing.T) {
	closed := listen(t)
	require.NoError(t, closed.Close())
	dir := standInEngine(t, serveUntilStopped(closed.Addr()))
	_, err := Mongo(t.Context())
	require.ErrorContains(t, err, "cannot be reached")
	require.ErrorContains(t, err, "conda was asked")
	require.FileExists(t, filepath.Join(dir, "go.stopped"))
}

func TestCondaIsTriedWhenTheContainerCommandFails(t *testing.T) {
	standInEngine(t, "exit 7")
	_, err := Mongo(t.Context())
	require.ErrorContains(t, err, "exit status 7")
	require.ErrorContains(t, err, "conda was asked")
}

func TestCondaIsTriedWithoutTheGoCommand(t *testing.T) {
	require.NoError(t, os.Remove(filepath.Join(standInEngine(t, ""), "go")))
	_, err := Mongo(t.Context())
	require.ErrorContains(t, err, "finding the container command")
	require.ErrorContains(t, err, "conda was asked")
}

func TestTheContainerCommandIsFoundFromAnyPackage(t *testing.T) {
	want, err := os.Stat("container")
	require.NoError(t, err)
	for _, from := range []string{".", "../../..", "../../../examples/orders"} {
		t.Run(from, func(t *testing.T) {
			t.Chdir(from)
			dir, err := containerDir(t.Context())
			require.NoError(t, err)
			got, err := os.Stat(dir)
			require.NoError(t, err)
			require.True(t, os.SameFile(want, got), dir)
		})
	}
}
