package objectid

import (
	"os/exec"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// A small edit can push a function over the compiler's budget, and nothing else
// would notice. The methods here would then allocate, and the rest would slow their
// callers by a third or more.
func TestFastPathsAreInlined(t *testing.T) {
	if runtime.GOARCH != "amd64" {
		t.Skip("the budget depends on the architecture's intrinsics")
	}
	out, err := exec.CommandContext(t.Context(), "go", "build", "-gcflags=-m", ".").CombinedOutput()
	require.NoError(t, err, "%s", out)
	for _, name := range []string{
		"ID.String", "ID.Hex", "ID.MarshalText", "ID.MarshalBSONValue", "eightDigits", "eightValues", "(*wallClock).second",
	} {
		require.True(t, strings.Contains(string(out), ": can inline "+name+"\n"), "%s is not inlined", name)
	}
}
