//go:build !linux

package devserver

import "os/exec"

// dieWithParent does nothing: only Linux can end a child when its parent is killed.
func dieWithParent(*exec.Cmd) {}
