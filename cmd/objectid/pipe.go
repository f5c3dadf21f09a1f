package main

import (
	"errors"
	"io"
	"os"
	"runtime"
	"syscall"
)

// closedPipe reports whether the reader has gone, as head does once it has enough.
func closedPipe(err error) bool {
	const brokenPipe, noData = syscall.Errno(109), syscall.Errno(232) // on Windows
	var write *os.PathError
	if !errors.As(err, &write) { // a server's broken connection is a failure
		return false
	}
	return errors.Is(write, syscall.EPIPE) ||
		runtime.GOOS == "windows" && (errors.Is(write, brokenPipe) || errors.Is(write, noData))
}

// A checkedWriter remembers its first failure.
type checkedWriter struct {
	w   io.Writer
	err error
}

func (c *checkedWriter) Write(p []byte) (n int, err error) {
	if c.err == nil {
		n, c.err = c.w.Write(p)
	}
	return n, c.err
}
