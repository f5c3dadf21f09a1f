package objectid

import (
	"os"
	"os/exec"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/objectid/objectid/internal/servertest"
)

func TestContainersWithPID1AndOnlyLoopbackDiffer(t *testing.T) {
	if servertest.IsChild() {
		require.Equal(t, 1, os.Getpid())
		printIDs(1)
		return
	}
	contain := func(cmd *exec.Cmd) *exec.Cmd {
		cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWUSER | syscall.CLONE_NEWPID | syscall.CLONE_NEWNET}
		return cmd
	}
	if err := contain(servertest.Child(t, "none")).Run(); err != nil {
		t.Skip("cannot make namespaces:", err)
	}
	var cmds []*exec.Cmd
	for range 4 {
		cmds = append(cmds, contain(servertest.Child(t, t.Name(), machineEnv+"=")))
	}
	machines, processes := map[uint32]bool{}, map[uint16]bool{}
	for _, id := range runChildren(t, cmds) {
		machines[id.Machine()], processes[id.Process()] = true, true
	}
	// One pair may agree by chance.
	require.GreaterOrEqual(t, len(machines), 3)
	require.GreaterOrEqual(t, len(processes), 3)
}
