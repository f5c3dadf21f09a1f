package servertest

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/objectid/objectid/internal/testenv/devserver"
)

// Quorum starts three servers that only tb uses, and stops them when tb ends.
func Quorum(tb testing.TB, start func(context.Context) (*devserver.Quorum, error)) *devserver.Quorum {
	tb.Helper()
	return runForTest(tb, start)
}

// A Fault is a way to lose a server.
type Fault struct {
	Name string

	cause func(*devserver.Process) error
	mend  func(*devserver.Process, context.Context) error
}

var (
	// Killed is a crash, which closes the server's connections.
	Killed = Fault{"killed", func(p *devserver.Process) error { p.Kill(); return nil }, (*devserver.Process).Start}

	// Frozen is a stall, which clients notice only by a time-out.
	Frozen = Fault{"frozen", (*devserver.Process).Freeze, func(p *devserver.Process, _ context.Context) error { return p.Thaw() }}

	// Faults lists them all.
	Faults = []Fault{Killed, Frozen}
)

// Strike makes p suffer f, until the function that it returns is called.
func (f Fault) Strike(tb testing.TB, p *devserver.Process) (bringBack func()) {
	tb.Helper()
	err := f.cause(p)
	if errors.Is(err, errors.ErrUnsupported) {
		tb.Skipf("a server cannot be %s on this system", f.Name)
	}
	require.NoError(tb, err)
	return func() {
		tb.Helper()
		require.NoError(tb, f.mend(p, tb.Context()))
	}
}
