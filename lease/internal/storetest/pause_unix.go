//go:build unix

package storetest

import (
	"bufio"
	"fmt"
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/internal/testenv/servertest"
	"github.com/objectid/objectid/lease"
)

// holdAndPrint is a child that prints what Next gives it, until it is killed.
func holdAndPrint(t *testing.T, b Backend) {
	l := Acquire(t, b.Open(t, Place{os.Getenv("ADDR"), os.Getenv("NAME")}), lease.WithSlots(1))
	g, err := objectid.NewGenerator(objectid.WithLease(l))
	require.NoError(t, err)
	for ; ; time.Sleep(10 * time.Millisecond) {
		if id, err := g.Next(t.Context()); err == nil {
			fmt.Println(id)
		} else {
			require.ErrorIs(t, err, objectid.ErrNoLease)
			fmt.Println("spare", g.New())
		}
	}
}

func testAHolderPausedAndThenKilled(t *testing.T, b Backend) {
	if servertest.IsChild() {
		holdAndPrint(t, b)
	}
	p := b.Shared(t)
	store, ledger := b.Open(t, p), NewLedger(t)
	child := servertest.Child(t, t.Name(), "ADDR="+p.Addr, "NAME="+p.Name)
	stdout, err := child.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, child.Start())
	lines := bufio.NewScanner(stdout)
	// read returns whether the child's next ID is under its lease.
	read := func() (leased bool) {
		if id, err := objectid.Parse(lines.Text()); err == nil {
			ledger.Use("child", id.Machine(), id.Timestamp())
			return true
		}
		require.Regexp(t, "^spare [0-9a-f]{24}$", lines.Text())
		return false
	}
	readUntil := func(leased bool) {
		for {
			require.True(t, lines.Scan())
			if read() == leased {
				return
			}
		}
	}
	readUntil(true)

	require.NoError(t, child.Process.Signal(syscall.SIGSTOP))
	rival := ledger.Join("rival", Acquire(t, store, lease.WithSlots(1), lease.WithTTL(2*TTL)), time.Now)
	rival.Until(nil)
	require.NoError(t, child.Process.Signal(syscall.SIGCONT))
	readUntil(false)
	rival.Until(nil)
	require.NoError(t, rival.lease.Close())
	readUntil(true)

	require.NoError(t, child.Process.Kill())
	for lines.Scan() {
		read()
	}
	require.NoError(t, lines.Err())
	require.Error(t, child.Wait())
	ledger.Join("heir", Acquire(t, store, lease.WithSlot(0)), time.Now).Until(nil)
}
