package lease_test

import (
	"flag"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/objectid/objectid/internal/testenv/devserver"
	"github.com/objectid/objectid/internal/testenv/servertest"
	"github.com/objectid/objectid/lease"
	"github.com/objectid/objectid/lease/internal/storetest"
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

func collection(tb testing.TB, p storetest.Place) *mongo.Collection {
	// Without retries, a lost reply reaches the lease.
	opts := options.Client().SetRetryWrites(false).SetHeartbeatInterval(500 * time.Millisecond).SetConnectTimeout(2 * time.Second)
	return servertest.Connect(tb, p.Addr, opts).Database(p.Name).Collection("leases")
}

var backends = []storetest.Backend{{
	Name: "mongo",
	Shared: func(tb testing.TB) storetest.Place {
		return storetest.Place{Addr: servertest.MongoURI(tb), Name: servertest.Database(tb).Name()}
	},
	Start: devserver.StartMongod,
	At: func(hostPort, name string) storetest.Place {
		return storetest.Place{Addr: devserver.MongoURI(hostPort), Name: name}
	},
	Open: func(tb testing.TB, p storetest.Place) lease.Store { return mongostore.New(collection(tb, p)) },
	Put: func(tb testing.TB, p storetest.Place, slot int, fields string) {
		var doc bson.D
		require.NoError(tb, bson.UnmarshalExtJSON([]byte(`{"rev":1,`+fields+`}`), false, &doc))
		_, err := collection(tb, p).ReplaceOne(tb.Context(), bson.M{"_id": slot}, doc, options.Replace().SetUpsert(true))
		require.NoError(tb, err)
	},
	Raw: func(tb testing.TB, p storetest.Place, slot int) []byte {
		raw, err := collection(tb, p).FindOne(tb.Context(), bson.M{"_id": slot}).Raw()
		require.NoError(tb, err)
		return raw
	},
	Delete: func(tb testing.TB, p storetest.Place, slot int) {
		_, err := collection(tb, p).DeleteOne(tb.Context(), bson.M{"_id": slot})
		require.NoError(tb, err)
	},
}, {
	Name: "zookeeper",
	Shared: func(tb testing.TB) storetest.Place {
		addr, path := servertest.ZooKeeperPath(tb)
		return storetest.Place{Addr: addr, Name: path}
	},
	Start: devserver.StartZooKeeper,
	At: func(hostPort, name string) storetest.Place {
		return storetest.Place{Addr: hostPort, Name: "/fleet/" + name}
	},
	Open: func(tb testing.TB, p storetest.Place) lease.Store {
		conn, err := zkstore.Connect(strings.Split(p.Addr, ","), 10*time.Second)
		require.NoError(tb, err)
		tb.Cleanup(conn.Close)
		return zkstore.New(conn, p.Name)
	},
	Put: func(tb testing.TB, p storetest.Place, slot int, fields string) {
		conn, node, data := servertest.ConnectZooKeeper(tb, p.Addr), fmt.Sprint(p.Name, "/", slot), []byte("{"+fields+"}")
		if _, err := conn.Create(node, data, zk.FlagPersistent, zk.WorldACL(zk.PermAll)); err != nil {
			_, err = conn.Set(node, data, -1)
			require.NoError(tb, err)
		}
	},
	Raw: func(tb testing.TB, p storetest.Place, slot int) []byte {
		data, _, err := servertest.ConnectZooKeeper(tb, p.Addr).Get(fmt.Sprint(p.Name, "/", slot))
		require.NoError(tb, err)
		return data
	},
	Delete: func(tb testing.TB, p storetest.Place, slot int) {
		require.NoError(tb, servertest.ConnectZooKeeper(tb, p.Addr).Delete(fmt.Sprint(p.Name, "/", slot), -1))
	},
}}

func eachBackend(t *testing.T, test func(*testing.T, storetest.Backend)) {
	t.Parallel()
	for _, b := range backends {
		t.Run(b.Name, func(t *testing.T) {
			t.Parallel()
			test(t, b)
		})
	}
}

func TestStores(t *testing.T) { eachBackend(t, storetest.Run) }
