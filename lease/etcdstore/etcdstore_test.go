package etcdstore_test

import (
	"context"
	"crypto/rand"
	"flag"
	"fmt"
	"io/fs"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"

	"github.com/objectid/objectid/internal/testenv/devserver"
	"github.com/objectid/objectid/internal/testenv/servertest"
	"github.com/objectid/objectid/lease"
	"github.com/objectid/objectid/lease/etcdstore"
	"github.com/objectid/objectid/lease/internal/storetest"
)

func TestMain(m *testing.M) {
	// These tests mostly wait, so more can run at once than there are processors.
	if err := flag.Set("test.parallel", "8"); err != nil {
		panic(err)
	}
	servertest.Main(m)
}

// login returns a client of the etcd at addr, closed when tb ends.
func login(tb testing.TB, addr, user, password string) *clientv3.Client {
	tb.Helper()
	client, err := clientv3.New(clientv3.Config{
		Endpoints: []string{addr}, Username: user, Password: password, DialTimeout: storetest.Patience, Logger: zap.NewNop(),
	})
	require.NoError(tb, err)
	tb.Cleanup(func() { _ = client.Close() })
	return client
}

func connect(tb testing.TB, addr string) *clientv3.Client { return login(tb, addr, "", "") }

// newPlace returns a new prefix on the shared etcd. Its keys are deleted when tb ends.
func newPlace(tb testing.TB) storetest.Place {
	p := storetest.Place{Addr: servertest.EtcdAddr(tb), Name: "/objectid-" + rand.Text()}
	client := connect(tb, p.Addr)
	tb.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.Background(), storetest.Patience)
		defer cancel()
		_, err := client.Delete(ctx, p.Name, clientv3.WithPrefix())
		require.NoError(tb, err)
	})
	return p
}

// must fails the test if a call whose reply does not matter has failed.
func must[Reply any](_ Reply, err error) func(testing.TB) {
	return func(tb testing.TB) {
		tb.Helper()
		require.NoError(tb, err)
	}
}

var backend = storetest.Backend{
	Name:   "etcd",
	Shared: newPlace,
	Start:  devserver.StartEtcd,
	At:     func(addr, name string) storetest.Place { return storetest.Place{Addr: addr, Name: "/fleet/" + name} },
	Open:   func(tb testing.TB, p storetest.Place) lease.Store { return etcdstore.New(connect(tb, p.Addr), p.Name) },
	Put: func(tb testing.TB, p storetest.Place, slot int, fields string) {
		must(connect(tb, p.Addr).Put(tb.Context(), fmt.Sprint(p.Name, "/", slot), "{"+fields+"}"))(tb)
	},
	Raw: func(tb testing.TB, p storetest.Place, slot int) []byte {
		resp, err := connect(tb, p.Addr).Get(tb.Context(), fmt.Sprint(p.Name, "/", slot))
		require.NoError(tb, err)
		require.Len(tb, resp.Kvs, 1)
		return resp.Kvs[0].Value
	},
	Delete: func(tb testing.TB, p storetest.Place, slot int) {
		must(connect(tb, p.Addr).Delete(tb.Context(), fmt.Sprint(p.Name, "/", slot)))(tb)
	},
}

func TestEtcdPassesTheStoresSuite(t *testing.T) { storetest.Run(t, backend) }

// version1 is sample as format version 1 stores it.
const version1 = `{"v":1,"start":1709251200,"end":1709251230,"released":false,"token":"T","host":"web-1","pid":42,"skewMs":-250}`

func sample(slot uint32, revision int64) lease.Record {
	return lease.Record{
		Slot: slot, Revision: revision, Start: time.Unix(1709251200, 0).UTC(), End: time.Unix(1709251230, 0).UTC(),
		Token: "T", Host: "web-1", PID: 42, Skew: -250 * time.Millisecond,
	}
}

func TestARecordIsJSONAtItsSlotWithTheKeysVersionAsRevision(t *testing.T) {
	ctx, p := t.Context(), newPlace(t)
	client := connect(t, p.Addr)
	require.NoError(t, etcdstore.New(client, p.Name).CompareAndSwap(ctx, lease.Record{Slot: 3}, sample(3, 1)))
	require.NoError(t, etcdstore.New(client, p.Name+"/").CompareAndSwap(ctx, sample(3, 1), sample(3, 2)))

	resp, err := client.Get(ctx, p.Name, clientv3.WithPrefix())
	require.NoError(t, err)
	require.Len(t, resp.Kvs, 1)
	kv := resp.Kvs[0]
	require.Equal(t, p.Name+"/3", string(kv.Key))
	require.Equal(t, version1, string(kv.Value))
	require.EqualValues(t, 2, kv.Version)
	require.Zero(t, kv.Lease, "the key never expires")
}

func TestListReadsEveryPageAndNoSiblingPrefix(t *testing.T) {
	ctx, p := t.Context(), newPlace(t)
	client := connect(t, p.Addr)
	store := etcdstore.New(client, p.Name)
	records, err := store.List(ctx)
	require.NoError(t, err)
	require.Empty(t, records)

	var puts []clientv3.Op
	for _, sibling := range []string{"", "0", ".", "2/1", "-old/1"} {
		puts = append(puts, clientv3.OpPut(p.Name+sibling, "not ours"))
	}
	var want []lease.Record
	for slot := range uint32(2500) {
		puts = append(puts, clientv3.OpPut(fmt.Sprint(p.Name, "/", slot), version1))
		want = append(want, sample(slot, 1))
	}
	for batch := range slices.Chunk(puts, 128) { // the most that etcd takes in one transaction
		must(client.Txn(ctx).Then(batch...).Commit())(t)
	}
	records, err = store.List(ctx)
	require.NoError(t, err)
	require.Equal(t, want, records)

	strays := []string{"/", "/007", "/+1", "/4294967296", "/inner/1", "/\x1b[2J\u009b\u202e\xff"}
	for _, stray := range strays {
		must(client.Put(ctx, p.Name+stray, version1))(t)
	}
	records, err = store.List(ctx)
	require.Equal(t, want, records)
	require.ErrorIs(t, err, lease.ErrBadRecord)
	for _, stray := range strays {
		require.ErrorContains(t, err, fmt.Sprintf("%q: not a slot number", p.Name+stray))
	}
}

func TestCompactionChangesNoRecord(t *testing.T) {
	t.Parallel()
	ctx, client := t.Context(), connect(t, servertest.Private(t, devserver.StartEtcd).Addr)
	store := etcdstore.New(client, "/leases")
	for revision := range int64(3) {
		require.NoError(t, store.CompareAndSwap(ctx, sample(0, revision), sample(0, revision+1)))
	}
	latest, err := client.Put(ctx, "/other", "")
	require.NoError(t, err)
	must(client.Compact(ctx, latest.Header.Revision, clientv3.WithCompactPhysical()))(t)

	got, err := store.Get(ctx, 0)
	require.NoError(t, err)
	require.Equal(t, sample(0, 3), got)
	require.ErrorIs(t, store.CompareAndSwap(ctx, sample(0, 1), sample(0, 2)), lease.ErrConflict)
	require.NoError(t, store.CompareAndSwap(ctx, got, sample(0, 4)))
}

func TestARefusedLoginIsAPermissionError(t *testing.T) {
	t.Parallel()
	ctx, addr := t.Context(), servertest.Private(t, devserver.StartEtcd).Addr
	anonymous := connect(t, addr)
	for _, name := range []string{"root", "app"} {
		must(anonymous.RoleAdd(ctx, name))(t)
		must(anonymous.UserAdd(ctx, name, "secret"))(t)
		must(anonymous.UserGrantRole(ctx, name, name))(t)
	}
	// This is the right that docs/stores.md asks for.
	must(anonymous.RoleGrantPermission(ctx, "app", "/leases/", clientv3.GetPrefixRangeEnd("/leases/"),
		clientv3.PermissionType(clientv3.PermReadWrite)))(t)
	must(anonymous.AuthEnable(ctx))(t)

	app := login(t, addr, "app", "secret")
	l, err := lease.Acquire(ctx, etcdstore.New(app, "/leases"))
	require.NoError(t, err)
	require.NoError(t, l.Close())

	requireRefused := func(store lease.Store, cause error) {
		t.Helper()
		_, getErr := store.Get(ctx, 0)
		_, listErr := store.List(ctx)
		_, acquireErr := lease.Acquire(ctx, store)
		for _, err := range []error{getErr, listErr, acquireErr, store.CompareAndSwap(ctx, lease.Record{}, sample(0, 1))} {
			require.ErrorIs(t, err, fs.ErrPermission)
			require.ErrorIs(t, err, cause)
		}
	}
	requireRefused(etcdstore.New(anonymous, "/leases"), rpctypes.ErrUserEmpty)
	requireRefused(etcdstore.New(app, "/other"), rpctypes.ErrPermissionDenied)
	must(login(t, addr, "root", "secret").UserChangePassword(ctx, "app", "changed"))(t)
	requireRefused(etcdstore.New(app, "/leases"), rpctypes.ErrAuthFailed)
}
