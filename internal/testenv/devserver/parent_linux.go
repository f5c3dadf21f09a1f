package devserver

import (
	"os/exec"
	"syscall"
)

// dieWithParent keeps a panic or a kill from leaving cmd running. Its own
// process group keeps Ctrl-C from ending it before its client has cleaned up.
func dieWithParent(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true}
}
