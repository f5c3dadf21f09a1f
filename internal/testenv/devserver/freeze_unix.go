//go:build unix

package devserver

import "syscall"

// Freeze halts p until [Process.Thaw], as a stalled machine would. Its connections
// stay open and new ones are accepted, but none is answered.
func (p *Process) Freeze() error { return p.cmd.Process.Signal(syscall.SIGSTOP) }

// Thaw lets p go on after [Process.Freeze].
func (p *Process) Thaw() error { return p.cmd.Process.Signal(syscall.SIGCONT) }
