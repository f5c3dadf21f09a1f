package zkstore

import (
	"bytes"
	"net"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"
	"github.com/stretchr/testify/require"

	"github.com/objectid/objectid/internal/testenv/servertest"
	"github.com/objectid/objectid/lease"
	"github.com/objectid/objectid/lease/internal/storetest"
)

// A pausingConn calls pause before it sends a lease's record.
type pausingConn struct {
	net.Conn
	pause func()
}

func (c pausingConn) Write(p []byte) (int, error) {
	if bytes.Contains(p, []byte(`"token"`)) {
		c.pause()
	}
	return c.Conn.Write(p)
}

func TestARecordMadeAgainBetweenTheReadAndTheWriteIsHeldByNoOne(t *testing.T) {
	addr, path := servertest.ZooKeeperPath(t)
	ctx, direct := t.Context(), servertest.ConnectZooKeeper(t, addr)
	store, stale, theirs, renewal := New(direct, path), storetest.Version1Record, storetest.Version1Record, storetest.Version1Record
	theirs.Token, renewal.Revision = "U", 2
	require.NoError(t, store.CompareAndSwap(ctx, lease.Record{Slot: 3}, stale))

	paused, _, err := zk.Connect([]string{addr}, 10*time.Second, zk.WithLogInfo(false), zk.WithDialer(func(network, addr string, _ time.Duration) (net.Conn, error) {
		conn, err := net.Dial(network, addr)
		return pausingConn{conn, func() {
			if err := direct.Delete(path+"/3", -1); err != nil || store.CompareAndSwap(ctx, lease.Record{Slot: 3}, theirs) != nil {
				t.Error("the record was not made again")
			}
		}}, err
	}))
	require.NoError(t, err)
	defer paused.Close()
	require.ErrorIs(t, New(paused, path).CompareAndSwap(ctx, stale, renewal), lease.ErrConflict)
	_, err = store.Get(ctx, 3)
	require.ErrorIs(t, err, lease.ErrBadRecord)
}
