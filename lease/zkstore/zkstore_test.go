package zkstore_test

// The suite that every store passes is in package lease.

import (
	"io/fs"
	"testing"

	"github.com/go-zookeeper/zk"
	"github.com/stretchr/testify/require"

	"github.com/objectid/objectid/internal/testenv/servertest"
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
	require.ErrorIs(t, err, fs.ErrInvalid)
}

func TestAMaskedACLIsRefusedBeforeAnythingIsMade(t *testing.T) {
	addr, path := servertest.ZooKeeperPath(t)
	conn := servertest.ConnectZooKeeper(t, addr)
	require.NoError(t, conn.AddAuth("digest", []byte("app:test")))
	acl := append(zk.WorldACL(zk.PermRead|zk.PermDelete), zk.DigestACL(zk.PermAll&^zk.PermAdmin, "app", "test")...)
	_, err := conn.SetACL(path, acl, -1)
	require.NoError(t, err)

	for _, store := range []*zkstore.Store{zkstore.New(conn, path), zkstore.New(conn, path+"/a/b")} {
		_, clockErr := store.Now(t.Context())
		for _, err := range []error{clockErr, store.CompareAndSwap(t.Context(), lease.Record{}, lease.Record{Revision: 1})} {
			require.ErrorIs(t, err, fs.ErrPermission)
			require.ErrorContains(t, err, "admin right")
		}
	}
	made, _, err := conn.Children(path)
	require.NoError(t, err)
	require.Empty(t, made)
}

func TestAWrongPasswordIsAPermissionError(t *testing.T) {
	addr, path := servertest.ZooKeeperPath(t)
	owner, stranger := servertest.ConnectZooKeeper(t, addr), servertest.ConnectZooKeeper(t, addr)
	require.NoError(t, owner.AddAuth("digest", []byte("app:right")))
	require.NoError(t, stranger.AddAuth("digest", []byte("app:wrong")))
	// These are the rights that docs/stores.md asks for. Anyone may delete, for the clean-up.
	rights := zk.DigestACL(zk.PermCreate|zk.PermRead|zk.PermWrite|zk.PermAdmin, "app", "right")
	_, err := owner.SetACL(path, append(rights, zk.WorldACL(zk.PermDelete)...), -1)
	require.NoError(t, err)
	t.Cleanup(func() {
		for _, node := range []string{"", "/0", "/clock"} {
			_, err := owner.SetACL(path+node, zk.WorldACL(zk.PermAll), -1)
			require.NoError(t, err)
		}
	})
	l, err := lease.Acquire(t.Context(), zkstore.New(owner, path), lease.WithSlots(1))
	require.NoError(t, err)
	require.NoError(t, l.Close())

	ctx, store := t.Context(), zkstore.New(stranger, path)
	_, acquireErr := lease.Acquire(ctx, store)
	_, getErr := store.Get(ctx, 0)
	_, listErr := store.List(ctx)
	createErr := store.CompareAndSwap(ctx, lease.Record{Slot: 1}, lease.Record{Slot: 1, Revision: 1})
	setErr := store.CompareAndSwap(ctx, lease.Record{Revision: 2}, lease.Record{Revision: 3})
	for _, err := range []error{acquireErr, getErr, listErr, createErr, setErr} {
		require.ErrorIs(t, err, fs.ErrPermission)
		require.ErrorIs(t, err, zk.ErrNoAuth)
	}
}
