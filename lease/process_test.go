//go:build unix

package lease_test

import (
	"bufio"
	"fmt"
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/internal/servertest"
	"github.com/objectid/objectid/lease"
)

// holdAndPrint is a child that prints what Next gives it, until it is killed.
func holdAndPrint(t *testing.T, b backend) {
	l := acquire(t, b.open(t, place{os.Getenv("ADDR"), os.Getenv("NAME")}), lease.WithSlots(1))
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

func TestAHolderPausedAndThenKilled(t *testing.T) {
	eachBackend(t, func(t *testing.T, b backend) {
		if servertest.IsChild() {
			holdAndPrint(t, b)
		}
		p := b.shared(t)
		store, ledger := b.open(t, p), newLedger(t)
		child := servertest.Child(t, t.Name(), "ADDR="+p.addr, "NAME="+p.name)
		stdout, err := child.StdoutPipe()
		require.NoError(t, err)
		require.NoError(t, child.Start())
		lines := bufio.NewScanner(stdout)
		// read returns whether the child's next ID is under its lease.
		read := func() (leased bool) {
			if id, err := objectid.Parse(lines.Text()); err == nil {
				ledger.use("child", id.Machine(), id.Timestamp())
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
		rival := ledger.join("rival", acquire(t, store, lease.WithSlots(1), lease.WithTTL(2*ttl)), time.Now)
		rival.until(nil)
		require.NoError(t, child.Process.Signal(syscall.SIGCONT))
		readUntil(false)
		rival.until(nil)
		require.NoError(t, rival.lease.Close())
		readUntil(true)

		require.NoError(t, child.Process.Kill())
		for lines.Scan() {
			read()
		}
		require.Error(t, child.Wait())
		ledger.join("heir", acquire(t, store, lease.WithSlot(0)), time.Now).until(nil)
	})
}
