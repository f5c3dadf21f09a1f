//go:build unix

package devserver

import (
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"strconv"
	"syscall"
)

// An account is a user that a server runs as. The zero value is the current user.
type account struct {
	other *syscall.Credential
}

// ordinaryUser returns the current user, or the user "nobody" in place of root.
func ordinaryUser() (account, error) {
	if os.Geteuid() != 0 {
		return account{}, nil
	}
	nobody, err := user.Lookup("nobody")
	if err != nil {
		return account{}, fmt.Errorf("finding a user other than root: %w", err)
	}
	// The numbers are signed, because on macOS they are -2.
	uid, err := strconv.ParseInt(nobody.Uid, 10, 64)
	if err != nil {
		return account{}, err
	}
	gid, err := strconv.ParseInt(nobody.Gid, 10, 64)
	if err != nil {
		return account{}, err
	}
	return account{&syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}}, nil
}

func (a account) String() string {
	if a.other == nil {
		return "the current user"
	}
	return `the user "nobody"`
}

// takes makes a the owner of a file that the current user made.
func (a account) takes(path string) error {
	if a.other == nil {
		return nil
	}
	return os.Chown(path, int(a.other.Uid), int(a.other.Gid))
}

// runs makes cmd run as a.
func (a account) runs(cmd *exec.Cmd) {
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = new(syscall.SysProcAttr)
	}
	cmd.SysProcAttr.Credential = a.other
}
