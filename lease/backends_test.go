package lease_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/internal/devserver"
	"github.com/objectid/objectid/internal/servertest"
	"github.com/objectid/objectid/lease"
	"github.com/objectid/objectid/lease/mongostore"
	"github.com/objectid/objectid/lease/zkstore"
)

func TestMain(m *testing.M) {
	// These tests mostly wait, so more can run at once than there are processors.
	if err := flag.Set("test.parallel", "8"); err != nil {
		panic(err)
	}
	servertest.Main(m)
}

const (
	ttl      = 2 * time.Second
	patience = 40 * time.Second // for what must happen, on however busy a machine
)

// A place is where a store is: a URI and a database, or an address and a path.
type place struct{ addr, name string }

// A backend is one kind of store. Every test in this package runs on each.
type backend struct {
	name   string
	shared func(testing.TB) place
	start  func(context.Context) (*devserver.Process, error)
	at     func(hostPort, name string) place
	open   func(testing.TB, place) lease.Store
	// put and raw go behind the store's back. Fields is the inside of a JSON object.
	put func(tb testing.TB, p place, slot int, fields string)
	raw func(tb testing.TB, p place, slot int) []byte
}

func collection(tb testing.TB, p place) *mongo.Collection {
	// Without retries, a lost reply reaches the lease.
	opts := options.Client().SetRetryWrites(false).SetHeartbeatInterval(500 * time.Millisecond).SetConnectTimeout(2 * time.Second)
	return servertest.Connect(tb, p.addr, opts).Database(p.name).Collection("leases")
}

var backends = []backend{{
	name:   "mongo",
	shared: func(tb testing.TB) place { return place{servertest.MongoURI(tb), servertest.Database(tb).Name()} },
	start:  devserver.StartMongod,
	at:     func(hostPort, name string) place { return place{devserver.MongoURI(hostPort), name} },
	open:   func(tb testing.TB, p place) lease.Store { return mongostore.New(collection(tb, p)) },
	put: func(tb testing.TB, p place, slot int, fields string) {
		var doc bson.D
		require.NoError(tb, bson.UnmarshalExtJSON([]byte(`{"rev":1,`+fields+`}`), false, &doc))
		_, err := collection(tb, p).ReplaceOne(tb.Context(), bson.M{"_id": slot}, doc, options.Replace().SetUpsert(true))
		require.NoError(tb, err)
	},
	raw: func(tb testing.TB, p place, slot int) []byte {
		raw, err := collection(tb, p).FindOne(tb.Context(), bson.M{"_id": slot}).Raw()
		require.NoError(tb, err)
		return raw
	},
}, {
	name: "zookeeper",
	shared: func(tb testing.TB) place {
		addr, path := servertest.ZooKeeperPath(tb)
		return place{addr, path}
	},
	start: devserver.StartZooKeeper,
	at:    func(hostPort, name string) place { return place{hostPort, "/fleet/" + name} },
	open: func(tb testing.TB, p place) lease.Store {
		return zkstore.New(servertest.ConnectZooKeeper(tb, p.addr), p.name)
	},
	put: func(tb testing.TB, p place, slot int, fields string) {
		conn, node, data := servertest.ConnectZooKeeper(tb, p.addr), fmt.Sprint(p.name, "/", slot), []byte("{"+fields+"}")
		if _, err := conn.Create(node, data, zk.FlagPersistent, zk.WorldACL(zk.PermAll)); err != nil {
			_, err = conn.Set(node, data, -1)
			require.NoError(tb, err)
		}
	},
	raw: func(tb testing.TB, p place, slot int) []byte {
		data, _, err := servertest.ConnectZooKeeper(tb, p.addr).Get(fmt.Sprint(p.name, "/", slot))
		require.NoError(tb, err)
		return data
	},
}}

func eachBackend(t *testing.T, test func(*testing.T, backend)) {
	t.Parallel()
	for _, b := range backends {
		t.Run(b.name, func(t *testing.T) {
			t.Parallel()
			test(t, b)
		})
	}
}

func eachStore(t *testing.T, test func(*testing.T, lease.Store)) {
	eachBackend(t, func(t *testing.T, b backend) { test(t, b.open(t, b.shared(t))) })
}

// acquire returns a lease that is closed when the test ends. It waits for a free slot.
func acquire(t *testing.T, store lease.Store, opts ...lease.Option) (l *lease.Lease) {
	t.Helper()
	var err error
	eventually(t, "a slot is free", func() bool {
		l, err = lease.Acquire(t.Context(), store, append([]lease.Option{lease.WithTTL(ttl)}, opts...)...)
		return !errors.Is(err, lease.ErrNoSlots)
	})
	require.NoError(t, err)
	t.Cleanup(func() { _ = l.Close() }) // the test may have broken the store
	return l
}

func eventually(t *testing.T, what string, ok func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !ok(); time.Sleep(20 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "waiting until %s", what)
	}
}

// A ledger fails the test if two holders use one slot in one second. That is
// stronger than a check for duplicate IDs, which random counters would pass by luck.
type ledger struct {
	t     *testing.T
	mu    sync.Mutex
	users map[[2]int64]string
}

func newLedger(t *testing.T) *ledger { return &ledger{t: t, users: map[[2]int64]string{}} }

func (l *ledger) use(who string, slot uint32, at time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	key := [2]int64{int64(slot), at.Unix()}
	if other, ok := l.users[key]; ok && other != who {
		l.t.Errorf("slot %d at %v went to both %s and %s", slot, at, other, who)
	}
	l.users[key] = who
}

// sweep enters every nearby second for which holder answers.
func (l *ledger) sweep(who string, holder *lease.Lease) {
	for s := -90; s < 90; s++ {
		at := time.Now().Add(time.Duration(s) * time.Second)
		if slot, ok := holder.Slot(at); ok {
			l.use(who, slot, at)
		}
	}
}

// A member is a holder that makes IDs.
type member struct {
	*ledger
	name  string
	lease *lease.Lease
	g     *objectid.Generator
	last  objectid.ID
}

func (l *ledger) join(name string, holder *lease.Lease, now func() time.Time) *member {
	g, err := objectid.NewGenerator(objectid.WithLease(holder), objectid.WithClock(now))
	require.NoError(l.t, err)
	return &member{ledger: l, name: name, lease: holder, g: g}
}

// until makes IDs until Next's error is want.
func (m *member) until(want error) {
	m.t.Helper()
	eventually(m.t, fmt.Sprintf("%s's Next gives %v", m.name, want), func() bool {
		m.sweep(m.name, m.lease)
		id, err := m.g.Next(m.t.Context())
		if err == nil {
			m.use(m.name, id.Machine(), id.Timestamp())
			m.rises(id)
		} else {
			require.ErrorIs(m.t, err, objectid.ErrNoLease)
		}
		return errors.Is(err, want)
	})
}

func (m *member) rises(id objectid.ID) {
	m.t.Helper()
	require.Positive(m.t, id.Compare(m.last))
	m.last = id
}
