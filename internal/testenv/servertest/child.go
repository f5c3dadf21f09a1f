package servertest

import (
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"
)

const childEnv = "OBJECTID_TEST_CHILD"

// Child returns a command that runs the calling test again in a new process,
// with env added to its environment. There, IsChild is true. The child is killed
// when the test ends.
func Child(tb testing.TB, test string, env ...string) *exec.Cmd {
	tb.Helper()
	self, err := os.Executable()
	require.NoError(tb, err)
	cmd := exec.CommandContext(tb.Context(), self, "-test.run=^"+test+"$", "-test.timeout=3m")
	// By default the race detector sleeps for a second at exit.
	cmd.Env = append(append(os.Environ(), childEnv+"=1", "GORACE=atexit_sleep_ms=0"), env...)
	return cmd
}

// IsChild reports whether this process was started by Child.
func IsChild() bool { return os.Getenv(childEnv) != "" }
