package zkstore_test

// The suite that every store passes is in package lease.

import (
	"testing"

	"github.com/go-zookeeper/zk"
	"github.com/stretchr/testify/require"

	"github.com/objectid/objectid/internal/servertest"
	"github.com/objectid/objectid/lease"
	"github.com/objectid/objectid/lease/zkstore"
)

func TestMain(m *testing.M) { servertest.Main(m) }

func TestNodesTakeTheirParentsACL(t *testing.T) {
	addr, path := servertest.ZooKeeperPath(t)
	conn := servertest.ConnectZooKeeper(t, addr)
	require.NoError(t, conn.AddAuth("digest", []byte("fleet:test")))
	acl := append(zk.WorldACL(zk.PermRead|zk.PermDelete), zk.DigestACL(zk.PermAll, "fleet", "test")...)
	_, err := conn.SetACL(path, acl, -1)
	require.NoError(t, err)

	l, err := lease.Acquire(t.Context(), zkstore.New(conn, path+"/a/b/"), lease.WithSlots(1))
	require.NoError(t, err)
	require.NoError(t, l.Close())
	got, _, err := conn.GetACL(path + "/a/b/0")
	require.NoError(t, err)
	require.Equal(t, acl, got)
}

func TestListChangesNothingAndNamesWhatIsForeign(t *testing.T) {
	addr, path := servertest.ZooKeeperPath(t)
	conn := servertest.ConnectZooKeeper(t, addr)
	records, err := zkstore.New(conn, path+"/absent").List(t.Context())
	require.NoError(t, err)
	require.Empty(t, records)

	for _, name := range []string{"/007", "/1"} {
		_, err = conn.Create(path+name, []byte("\x00not JSON"), zk.FlagPersistent, zk.WorldACL(zk.PermAll))
		require.NoError(t, err)
	}
	_, err = zkstore.New(conn, path).List(t.Context())
	require.ErrorIs(t, err, lease.ErrBadRecord)
	require.ErrorContains(t, err, path+"/007")
	require.ErrorContains(t, err, path+"/1: corrupt")
	require.NotContains(t, err.Error(), "absent")

	_, err = zkstore.New(conn, "relative").Now(t.Context())
	require.ErrorIs(t, err, zk.ErrInvalidPath)
}
