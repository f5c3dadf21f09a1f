//go:build slow && unix

package job_test

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/byid/job"
	"github.com/objectid/objectid/internal/testenv/devserver"
	"github.com/objectid/objectid/internal/testenv/servertest"
)

func TestSlowABackfillBesideABusyApplication(t *testing.T) {
	for name, coll := range map[string]*mongo.Collection{
		"replica set": servertest.Database(t).Collection("orders"),
		"mongos":      servertest.Sharded(t, "orders", "_id"),
	} {
		fill(t, coll, manyOrders, 1)
		start := time.Now()
		took := beside(t, coll, manyOrders, 100, func() {
			_, err := job.Run(t.Context(), coll, objectid.All(), job.Spec{Name: "j"}, increment(coll))
			require.NoError(t, err)
		})
		t.Logf("%s: %v; the application's 99th percentile was %v", name, time.Since(start), took[len(took)*99/100])
		require.Equal(t, map[int]int{1: manyOrders}, tally(t, coll))
	}
}

// Whether the server aborts such a batch is up to its eviction. TestAborts forces those errors.
func TestSlowABatchThatOutgrowsTheCacheFinishes(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 4*time.Minute)
	defer cancel()
	const n = 1100
	for _, size := range []int{40 << 10, 200 << 10} {
		server := servertest.Private(t, devserver.StartMongod) // with a cache of 256 MB
		coll, padding := servertest.Connect(t, devserver.MongoURI(server.Addr)).Database("shop").Collection("orders"), strings.Repeat("x", size)
		insert(t, coll, n, func(i int) bson.M { return bson.M{"_id": idOf(i), "n": 0, "padding": padding} })
		calls, start := 0, time.Now()
		_, err := job.Run(ctx, coll, objectid.All(), job.Spec{Name: "j"}, func(ctx context.Context, batch bson.D) error {
			calls++
			rewrite := bson.M{"n": bson.M{"$add": bson.A{"$n", 1}}, "padding": bson.M{"$toUpper": "$padding"}}
			_, err := coll.UpdateMany(ctx, batch, bson.A{bson.M{"$set": rewrite}})
			return err
		})
		require.NoError(t, err)
		t.Logf("documents of %d bytes took %d calls and %v", size, calls, time.Since(start))
		require.Equal(t, map[int]int{1: n}, tally(t, coll))
	}
}

// startWithRights starts a replica set that demands a login. It returns the URIs of root, and of
// a user who has only the given rights on the database shop.
func startWithRights(t *testing.T, rights map[string][]string) (root, user string) {
	key := filepath.Join(t.TempDir(), "key")
	require.NoError(t, os.WriteFile(key, []byte("membersonly"), 0o600))
	uri := devserver.MongoURI(servertest.Private(t, devserver.MongodWith("--keyFile", key)).Addr)
	root, user = strings.Replace(uri, "//", "//root:secret@", 1), strings.Replace(uri, "//", "//user:secret@", 1)
	create := func(uri, command, name string, fields ...bson.E) {
		require.NoError(t, servertest.Connect(t, uri).Database("admin").RunCommand(t.Context(), append(bson.D{{Key: command, Value: name}}, fields...)).Err())
	}
	var privileges bson.A
	for collection, actions := range rights {
		privileges = append(privileges, bson.M{"resource": bson.M{"db": "shop", "collection": collection}, "actions": actions})
	}
	password := bson.E{Key: "pwd", Value: "secret"}
	create(uri, "createUser", "root", password, bson.E{Key: "roles", Value: bson.A{"root"}})
	create(root, "createRole", "jobs", bson.E{Key: "privileges", Value: privileges}, bson.E{Key: "roles", Value: bson.A{}})
	create(root, "createUser", "user", password, bson.E{Key: "roles", Value: bson.A{"jobs"}})
	return root, user
}

// The servers have their default settings, so they would hold the dead owner's locks for a minute.
func TestSlowASuccessorEndsADeadOwnersTransaction(t *testing.T) {
	spec := job.Spec{Name: "j", TTL: shortTTL}
	if servertest.IsChild() {
		coll := servertest.Connect(t, os.Getenv("URI")).Database(os.Getenv("DB")).Collection("orders")
		_, err := job.Run(t.Context(), coll, objectid.All(), spec, func(ctx context.Context, batch bson.D) error {
			fmt.Println(increment(coll)(ctx, batch))
			<-ctx.Done()
			return nil
		})
		require.NoError(t, err)
		return
	}
	root, user := startWithRights(t, map[string][]string{"orders": {"find", "update"}, "objectid_jobs": {"find", "insert", "update"}})
	for name, c := range map[string]struct {
		uri  string
		coll *mongo.Collection
	}{
		"replica set":      {servertest.MongoURI(t), servertest.Database(t).Collection("orders")},
		"timeoutMS":        {servertest.MongoURI(t) + "&timeoutMS=3000", servertest.Database(t).Collection("orders")},
		"the least rights": {user, servertest.Connect(t, root).Database("shop").Collection("orders")},
		"mongos":           {servertest.ClusterURI(t), servertest.Sharded(t, "orders", "_id")},
	} {
		t.Run(name, func(t *testing.T) {
			fill(t, c.coll, 10, 1)
			owner := servertest.Child(t, "TestSlowASuccessorEndsADeadOwnersTransaction", "URI="+c.uri, "DB="+c.coll.Database().Name())
			stdout, err := owner.StdoutPipe()
			require.NoError(t, err)
			require.NoError(t, owner.Start())
			line, _ := bufio.NewReader(stdout).ReadString('\n')
			require.Equal(t, "<nil>\n", line)
			require.NoError(t, owner.Process.Kill())
			require.Error(t, owner.Wait())
			killed := time.Now()

			// The application, as the same user, has a transaction open and a write waiting.
			coll := servertest.Connect(t, c.uri).Database(c.coll.Database().Name()).Collection("orders")
			session, err := coll.Database().Client().StartSession()
			require.NoError(t, err)
			defer session.EndSession(t.Context())
			require.NoError(t, session.StartTransaction())
			require.NoError(t, coll.FindOne(mongo.NewSessionContext(t.Context(), session), bson.M{}).Err())
			wrote := make(chan time.Duration, 1)
			go func() {
				_, err := c.coll.UpdateByID(t.Context(), idOf(3), bson.M{"$inc": bson.M{"touches": 1}})
				assert.NoError(t, err)
				wrote <- time.Since(killed)
			}()

			atWork := sync.OnceValue(func() time.Duration { return time.Since(killed) })
			_, err = run(t, coll, objectid.All(), spec, func(ctx context.Context, batch bson.D) error {
				atWork()
				return increment(coll)(ctx, batch)
			})
			require.NoError(t, err)
			t.Logf("at work after %v; the application's write took %v", atWork(), <-wrote)
			require.NoError(t, session.CommitTransaction(t.Context()))
			require.Equal(t, map[int]int{1: 10}, tally(t, c.coll))
		})
	}
}

// The function reads from one shard, and its batch then moves there.
func TestSlowAChunkThatMovesDuringATransactionIsNotMissed(t *testing.T) {
	ctx, client := t.Context(), servertest.Connect(t, servertest.ClusterURI(t))
	db, admin := client.Database("moving"), client.Database("admin")
	defer func() { require.NoError(t, db.Drop(ctx)) }()
	command := func(name string, value any, more ...bson.E) error {
		return admin.RunCommand(ctx, append(bson.D{{Key: name, Value: value}}, more...)).Err()
	}
	moveTo := func(shard string) error {
		return command("moveChunk", "moving.orders", bson.E{Key: "find", Value: bson.M{"_id": idOf(99)}}, bson.E{Key: "to", Value: shard}, bson.E{Key: "_waitForDelete", Value: true})
	}
	require.NoError(t, command("enableSharding", "moving", bson.E{Key: "primaryShard", Value: "a"}))
	require.NoError(t, command("shardCollection", "moving.orders", bson.E{Key: "key", Value: bson.M{"_id": 1}}))
	require.NoError(t, command("split", "moving.orders", bson.E{Key: "middle", Value: bson.M{"_id": idOf(50)}}))
	require.NoError(t, moveTo("b"))
	coll, rates := fill(t, db.Collection("orders"), 100, 1), fill(t, db.Collection("rates"), 1, 1)

	move := sync.OnceValue(func() error { return moveTo("a") })
	_, err := run(t, coll, objectid.All(), job.Spec{Name: "j"}, func(ctx context.Context, batch bson.D) error {
		if err := rates.FindOne(ctx, bson.M{}).Err(); err != nil {
			return err
		}
		require.NoError(t, move())
		return increment(coll)(ctx, batch)
	})
	require.NoError(t, err)
	require.Equal(t, map[int]int{1: 100}, tally(t, coll))
}

func TestSlowARenameThroughMongosJustBeforeABatchMissesNothing(t *testing.T) {
	for _, sharded := range []bool{true, false} {
		for _, want := range []string{"dropped or renamed", `renamed to "renamed"`} {
			coll, spec := servertest.Sharded(t, "orders", "_id"), job.Spec{Name: "j"}
			if !sharded {
				coll = coll.Database().Collection("unsharded")
			}
			fill(t, coll, 10, 1)
			_, err := run(t, coll, objectid.All(), spec, func(ctx context.Context, batch bson.D) error {
				if rename(t, coll, "renamed"); want != "dropped or renamed" {
					fill(t, coll, 10, 1)
				}
				tally(t, coll) // Mongos learns of the rename from a query outside the transaction.
				return increment(coll)(ctx, batch)
			})
			require.ErrorContains(t, err, want)
			require.Zero(t, tally(t, coll)[1])
			requireFinishes(t, coll.Database().Collection("renamed"), 10)
		}
	}
}

func TestSlowATakeoverThroughMongosGoesOnWithAMemberDown(t *testing.T) {
	uri := servertest.PrivateCluster(t)
	client := servertest.Connect(t, uri)
	coll, spec := fill(t, client.Database("shop").Collection("orders"), 20, 1), job.Spec{Name: "j", Size: 10}
	stopAfter(t, coll, spec, 1)

	// A shard gets a second member, which is then lost.
	member := servertest.Private(t, devserver.ShardMember("a"))
	_, addr, _ := strings.Cut(all[struct{ Host string }](t, client.Database("config").Collection("shards"))[0].Host, "/")
	shard := servertest.Connect(t, devserver.MongoURI(addr)).Database("admin")
	var reply struct{ Config bson.M }
	require.NoError(t, shard.RunCommand(t.Context(), bson.M{"replSetGetConfig": 1}).Decode(&reply))
	members := append(reply.Config["members"].(bson.A), bson.M{"_id": 1, "host": member.Addr, "priority": 0, "votes": 0})
	reply.Config["members"], reply.Config["version"] = members, reply.Config["version"].(int32)+1
	require.NoError(t, shard.RunCommand(t.Context(), bson.M{"replSetReconfig": reply.Config}).Err())
	require.NoError(t, member.Freeze())
	kill := func() error {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		return client.Database("admin").RunCommand(ctx, bson.M{"killSessions": bson.A{bson.M{"id": bson.Binary{Subtype: 4, Data: make([]byte, 16)}}}}).Err()
	}
	require.Eventually(t, func() bool { return kill() != nil }, time.Minute, 100*time.Millisecond, "mongos never heard of the member")

	for _, fault := range []string{"frozen", "killed"} {
		if fault == "killed" {
			member.Kill()
		}
		_, err := run(t, coll, objectid.All(), job.Spec{Name: "j", TTL: time.Hour, Repeat: true}, func(ctx context.Context, batch bson.D) error {
			require.NoError(t, increment(coll)(ctx, batch))
			setClaim(t, coll, bson.M{"expires": time.Unix(0, 0)})
			soon, cancel := context.WithTimeout(t.Context(), 20*time.Second)
			defer cancel()
			if fault == "frozen" {
				requireFinishes(t, coll, 20)
			} else {
				require.NoError(t, job.Forget(soon, coll, spec))
			}
			return errStop
		})
		require.ErrorIs(t, err, errStop)
	}
	require.Equal(t, map[int]int{1: 20}, tally(t, coll))
}

func command(t *testing.T, dir string, argv ...string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), argv[0], argv[1:]...)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", out)
}

func TestSlowADumpRestoredUnderAnotherNameGoesOn(t *testing.T) {
	coll, restored, dir := newOrders(t, 50), servertest.Database(t), t.TempDir()
	spec, from := job.Spec{Name: "j", Size: 10}, coll.Database().Name()
	stopAfter(t, coll, spec, 2)
	command(t, dir, servertest.Program(t, "mongodump"), "--uri", servertest.MongoURI(t), "--db", from, "--archive=dump")
	command(t, dir, servertest.Program(t, "mongorestore"), "--uri", servertest.MongoURI(t), "--archive=dump", "--nsFrom", from+".*", "--nsTo", restored.Name()+".*")
	for _, coll := range []*mongo.Collection{restored.Collection("orders"), coll} {
		require.Equal(t, 30, remaining(t, coll, objectid.All(), spec))
		require.Equal(t, 50, mustRun(t, coll, objectid.All(), spec))
		require.Equal(t, map[int]int{1: 50}, tally(t, coll))
	}
}
