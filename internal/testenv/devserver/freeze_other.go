//go:build !unix

package devserver

import "errors"

// Freeze fails: only Unix has a signal that halts a process.
func (*Process) Freeze() error { return errors.ErrUnsupported }

// Thaw fails, as [Process.Freeze] does.
func (*Process) Thaw() error { return errors.ErrUnsupported }
