//go:build !unix

package devserver

import "os/exec"

// An account is always the current user: only on Unix does a server run as another.
type account struct{}

func ordinaryUser() (account, error) { return account{}, nil }

func (account) String() string     { return "the current user" }
func (account) takes(string) error { return nil }
func (account) runs(*exec.Cmd)     {}
