//go:build !race && (amd64 || arm64 || 386)

// The race detector's runtime does not survive a fork.

package objectid

import (
	"io"
	"os"
	"os/exec"
	"runtime"
	"runtime/debug"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/objectid/objectid/internal/testenv/servertest"
)

// inClone returns what makeIDs gives in a copy of this process. The copy has only
// the calling thread, so it must not need the scheduler or the garbage collector.
func inClone(t *testing.T, makeIDs func() []ID) (ids []ID) {
	r, w, err := os.Pipe()
	require.NoError(t, err)
	defer r.Close()
	fd := int(w.Fd())
	runtime.Gosched() // start a new time slice, so that no preemption is pending
	pid, _, errno := syscall.RawSyscall(syscall.SYS_CLONE, uintptr(syscall.SIGCHLD), 0, 0)
	if pid == 0 {
		for _, id := range makeIDs() {
			_, _ = syscall.Write(fd, id[:])
		}
		_, _, _ = syscall.RawSyscall(syscall.SYS_EXIT_GROUP, 0, 0, 0)
	}
	require.Zero(t, errno)
	defer func() {
		_ = syscall.Kill(int(pid), syscall.SIGKILL)
		_, _ = syscall.Wait4(int(pid), nil, 0, nil)
	}()
	require.NoError(t, w.Close())
	require.NoError(t, r.SetReadDeadline(time.Now().Add(30*time.Second)))
	data, err := io.ReadAll(r)
	require.NoError(t, err)
	for id := range slices.Chunk(data, len(ID{})) {
		ids = append(ids, ID(id))
	}
	return ids
}

func TestForkedClonesRepeatEveryIDUntilReseed(t *testing.T) {
	if !inChild(t, "GOMAXPROCS=1") {
		return
	}
	debug.SetGCPercent(-1)
	// Times are left out, since the clones may run in different seconds.
	makeIDs := func() (ids []ID) {
		random, _ := NewGenerator(WithRandomIdentity())
		for range 25 {
			backfilled, _ := NewAt(sampleTime)
			ids = append(ids, makeID(0, tailOf(New())), makeID(1, tailOf(random.New())), backfilled, makeID(2, tailOf(NewPrecise())<<16))
		}
		return ids
	}
	makeIDs()
	same := inClone(t, makeIDs)
	require.Len(t, same, 100)
	require.Equal(t, same, inClone(t, makeIDs))

	reseeded := func() []ID { Reseed(); return makeIDs() }
	all := slices.Concat(same, inClone(t, reseeded), inClone(t, reseeded))
	require.Len(t, all, 300)
	requireUnique(t, all)
}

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
