//go:build slow && unix

package job_test

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/byid/job"
	"github.com/objectid/objectid/internal/testenv/devserver"
	"github.com/objectid/objectid/internal/testenv/servertest"
)

// These tests run the manual's recipes.

func insert(t *testing.T, coll *mongo.Collection, n int, doc func(i int) bson.M) {
	docs := make([]bson.M, n)
	for i := range docs {
		docs[i] = doc(i)
	}
	_, err := coll.InsertMany(t.Context(), docs)
	require.NoError(t, err)
}

func count(t *testing.T, coll *mongo.Collection, filter bson.M) int {
	n, err := coll.CountDocuments(t.Context(), filter)
	require.NoError(t, err)
	return int(n)
}

const recipeOrders = 20_000

func TestSlowThePurgeRecipe(t *testing.T) {
	r := newRecipe(t, `"purge-" + tenant`)
	insert(t, r.orders, 2*recipeOrders, func(i int) bson.M { return bson.M{"_id": idOf(i), "tenant": []string{"acme", "other"}[i%2]} })
	insert(t, r.orders, 5, func(int) bson.M { return bson.M{"tenant": "acme"} })
	left := func() int { return count(t, r.orders, bson.M{"tenant": "acme"}) }
	r.runOnThree("delete", func() bool { return left() < recipeOrders })
	require.Equal(t, 5, left())

	insert(t, r.orders, 1, func(int) bson.M { return bson.M{"_id": idOf(0), "tenant": "acme"} })
	require.NoError(t, r.run())
	require.Equal(t, 5, left())
	require.Equal(t, recipeOrders, count(t, r.orders, bson.M{"tenant": "other"}))
}

// The server has its default settings, so it would hold the dead owner's locks for a minute.
func TestSlowTheStartUpRecipe(t *testing.T) {
	r := newRecipe(t, "price-in-cents")
	const n = 6000
	insert(t, r.orders, n, func(i int) bson.M { return bson.M{"_id": idOf(i), "price": 3} })
	done := func() int { return count(t, r.orders, bson.M{"price": 300}) }
	locked := func() bool {
		soon, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		return mongo.IsTimeout(r.orders.FindOneAndUpdate(soon, bson.M{"price": 3}, bson.M{"$inc": bson.M{"probes": 1}}).Err())
	}
	undo := r.slow("update")
	replicas, spec := r.startThree(), job.Spec{Name: "price-in-cents"}
	r.await(func() bool { return done() > 0 })
	require.NoError(t, job.Suspend(t.Context(), r.orders, spec))
	r.await(func() bool { return !status(t, r.orders).Owned })
	stoppedAt := done()
	require.NoError(t, job.Resume(t.Context(), r.orders, spec))

	took := beside(t, r.orders, n, 5, func() {
		r.await(func() bool { return done() > stoppedAt })
		servertest.FailPoint(t, r.client, "alwaysOn", bson.M{"failCommands": bson.A{"commitTransaction"}, "appName": "recipe", "closeConnection": true})
		r.await(locked)
		replicas = r.killOwner(replicas)
		undo()
		require.Less(t, done(), n)
		for _, p := range replicas {
			r.await(func() bool { return strings.Contains(p.printed(), "the backfill has ended error=<nil>") })
		}
	})
	t.Logf("the application's longest write took %v", took[len(took)-1])
	require.Less(t, took[len(took)-1], 40*time.Second, "it was the server that ended the dead owner's transaction")
	require.Equal(t, n, done())
}

func TestSlowTheRollingDeployRecipe(t *testing.T) {
	r := newRecipe(t, "price-to-cents")
	insert(t, r.orders, recipeOrders, func(i int) bson.M { return bson.M{"_id": idOf(2 * i), "price": 3} })
	var written atomic.Int32
	write := func(field string, value int) (stop func()) {
		ctx, cancel := context.WithCancel(t.Context())
		var writer sync.WaitGroup
		writer.Go(func() {
			for ; ctx.Err() == nil; time.Sleep(10 * time.Millisecond) {
				id := objectid.New()
				if n := int(written.Add(1)); n%2 == 0 { // It commits late, behind the pass.
					id = idOf(n + 1)
				}
				_, err := r.orders.InsertOne(t.Context(), bson.M{"_id": id, field: value})
				assert.NoError(t, err)
			}
		})
		return func() {
			cancel()
			writer.Wait()
		}
	}
	stopOld, stopNew := write("price", 3), write("cents", 300)
	left := func() int { return count(t, r.orders, bson.M{"price": bson.M{"$exists": true}}) }
	undo := r.slow("update")
	replicas := r.startThree()
	r.await(func() bool { return left() < recipeOrders })
	r.killOwner(replicas)
	undo()
	r.await(func() bool { return status(t, r.orders).State == job.Finished })
	stopOld()
	require.Positive(t, left(), "the old writers left nothing behind the first pass")
	r.await(func() bool { return left() == 0 })
	stopNew()
	require.Equal(t, recipeOrders+int(written.Load()), count(t, r.orders, bson.M{"cents": 300}))
}

func TestSlowTheRecipesThatChangeEachDocumentOnce(t *testing.T) {
	t.Parallel()
	for text, once := range map[string]bson.M{"storage-fee-": {"fees": 5}, "bonus-points": {"points": 10}} {
		t.Run(text, func(t *testing.T) {
			r := newRecipe(t, text)
			fill(t, r.orders, recipeOrders, 1)
			r.runOnThree("update", func() bool { return count(t, r.orders, once) > 0 })
			require.NoError(t, r.run()) // as a timer that is late would
			require.Equal(t, recipeOrders, count(t, r.orders, once))
		})
	}
}

func TestSlowTheIncrementalRecipe(t *testing.T) {
	r := newRecipe(t, "Incremental: true")
	insert(t, r.orders, recipeOrders, func(i int) bson.M { return bson.M{"_id": idOf(i)} })
	insert(t, r.orders, 5, func(int) bson.M { return bson.M{} })
	counted := func() int {
		var total struct{ Orders int }
		_ = r.orders.Database().Collection("totals").FindOne(t.Context(), bson.M{}).Decode(&total) // none is 0
		return total.Orders
	}
	r.runOnThree("update", func() bool { return counted() > 0 })
	require.NoError(t, r.run())
	require.Equal(t, recipeOrders, counted())
}

func TestSlowTheDryRunRecipe(t *testing.T) {
	r := newRecipe(t, "drop-drafts")
	insert(t, r.orders, 10, func(i int) bson.M { return bson.M{"_id": idOf(i), "status": []string{"draft", "paid"}[i%2]} })
	out, err := r.command(r.uri, "shop").CombinedOutput()
	require.NoError(t, err)
	require.Equal(t, "5 orders would be deleted\n", string(out))
	require.Equal(t, []int{10, 0}, []int{count(t, r.orders, bson.M{}), count(t, stateOf(r.orders), bson.M{})})
}

func TestSlowTheRetentionRecipe(t *testing.T) {
	r := newRecipe(t, `"retention"`)
	closed := []any{time.Now().AddDate(0, 0, -91), time.Now().AddDate(0, 0, -91), time.Now().AddDate(0, 0, -89), nil}
	insert(t, r.orders, recipeOrders, func(i int) bson.M { return bson.M{"_id": idOf(i), "closed": closed[i%4]} })
	left := func() int { return count(t, r.orders, bson.M{}) }
	r.runOnThree("delete", func() bool { return left() < recipeOrders })
	require.Equal(t, []int{recipeOrders / 2, 0}, []int{left(), count(t, r.orders, bson.M{"closed": closed[0]})})
}

func TestSlowTheCascadeRecipe(t *testing.T) {
	r := newRecipe(t, "purge-with-invoices")
	const old, recent = 5000, 7
	invoices, ids := r.orders.Database().Collection("invoices"), make([]objectid.ID, old+recent)
	objectid.Fill(ids)
	for i := range old {
		ids[i] = idOf(i)
	}
	insert(t, r.orders, len(ids), func(i int) bson.M { return bson.M{"_id": ids[i]} })
	insert(t, invoices, 2*len(ids), func(i int) bson.M { return bson.M{"_id": idOf(2*len(ids) - i), "order": ids[i/2]} })
	left := func() int { return count(t, r.orders, bson.M{}) }
	r.runOnThree("delete", func() bool { return left() < old })
	require.Equal(t, []int{recent, 2 * recent}, []int{left(), count(t, invoices, bson.M{})})
	require.Zero(t, count(t, invoices, bson.M{"order": upTo(old)}))
}

func TestSlowTheBadDocumentRecipe(t *testing.T) {
	r := newRecipe(t, "weight-in-grams")
	bad := map[int]any{1500: "heavy", 1501: bson.A{2}, 9000: nil}
	insert(t, r.orders, recipeOrders, func(i int) bson.M {
		if weight, ok := bad[i]; ok {
			return bson.M{"_id": idOf(i), "weight": weight}
		}
		return bson.M{"_id": idOf(i), "weight": 3}
	})
	_, err := run(t, r.orders, objectid.Before(time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)), job.Spec{Name: "weight-in-grams"}, func(ctx context.Context, batch bson.D) error {
		_, err := r.orders.UpdateMany(ctx, batch, bson.M{"$mul": bson.M{"weight": 1000}})
		return err
	})
	require.ErrorContains(t, err, "non-numeric")
	done := func() int { return count(t, r.orders, bson.M{"weight": 3000}) }
	r.runOnThree("update", func() bool { return done() > 1000 })
	require.Equal(t, recipeOrders-len(bad), done())
	type skip struct{ Order objectid.ID }
	require.ElementsMatch(t, []skip{{idOf(1500)}, {idOf(1501)}, {idOf(9000)}}, all[skip](t, r.orders.Database().Collection("skipped")))
}

func TestSlowTheThrottleRecipe(t *testing.T) {
	r := newRecipe(t, "replSetGetStatus")
	left := func() int { return count(t, r.orders, bson.M{}) }
	fill(t, r.orders, recipeOrders, 1)
	r.runOnThree("delete", func() bool { return left() < recipeOrders })
	require.Zero(t, left())

	quorum := servertest.Quorum(t, devserver.StartMongoQuorum)
	primary, err := quorum.Leader(t.Context())
	require.NoError(t, err)
	r.uri = devserver.MongoQuorumURI(quorum.Addrs())
	r.orders = fill(t, servertest.Connect(t, r.uri).Database("shop").Collection("orders"), 10, 1)
	behind := quorum.Members[(slices.Index(quorum.Members, primary)+1)%3]
	admin := servertest.Connect(t, devserver.MongoURI(behind.Addr)).Database("admin")
	lock := bson.D{{Key: "fsync", Value: 1}, {Key: "lock", Value: true}} // which a member refuses just after its first sync
	require.Eventually(t, func() bool { return admin.RunCommand(t.Context(), lock).Err() == nil }, time.Minute, 100*time.Millisecond)
	leader, locked := r.orders.Database().Client().Database("admin"), time.Now()
	require.Eventually(t, func() bool { return lag(t, leader, behind.Addr, locked) > 7*time.Second }, time.Minute, 100*time.Millisecond)
	before := statusCalls(t, leader)
	wait := r.start().wait
	require.Eventually(t, func() bool { return statusCalls(t, leader) >= before+2 }, time.Minute, 50*time.Millisecond)
	require.Equal(t, 10, left())
	require.NoError(t, admin.RunCommand(t.Context(), bson.M{"fsyncUnlock": 1}).Err())
	require.NoError(t, wait())
	require.Zero(t, left())
}

// lag returns the age of the last write that the member at addr has applied, or 0 if it has not said so since a time.
func lag(t *testing.T, admin *mongo.Database, addr string, since time.Time) time.Duration {
	var status struct {
		Members []struct {
			Name    string
			Heard   time.Time `bson:"lastHeartbeat"`
			Applied time.Time `bson:"optimeDate"`
		}
	}
	require.NoError(t, admin.RunCommand(t.Context(), bson.M{"replSetGetStatus": 1}).Decode(&status))
	for _, m := range status.Members {
		if m.Name == addr && m.Heard.After(since) {
			return time.Since(m.Applied)
		}
	}
	return 0
}

// statusCalls returns how often the server has been asked for its replica set's status.
func statusCalls(t *testing.T, admin *mongo.Database) int64 {
	status, err := admin.RunCommand(t.Context(), bson.M{"serverStatus": 1}).Raw()
	require.NoError(t, err)
	return status.Lookup("metrics", "commands", "replSetGetStatus", "total").AsInt64()
}

func TestSlowTheImportRecipe(t *testing.T) {
	r := newRecipe(t, "objectid.Derive")
	const n = 500
	for i := range n {
		r.input += fmt.Sprintf(`{"number": "%d", "created": "2024-03-01T12:00:00Z", "total": 30}`+"\r\n", i)
	}
	imported := func() int { return count(t, r.orders, bson.M{}) }
	r.runOnThree("update", func() bool { return imported() > 0 })
	_, err := r.orders.UpdateOne(t.Context(), bson.M{"number": "0"}, bson.M{"$set": bson.M{"total": 31}})
	require.NoError(t, err)
	require.NoError(t, r.run())
	require.Equal(t, []int{n, n - 1}, []int{imported(), count(t, r.orders, bson.M{"total": 30})})

	for input, cause := range map[string]string{`{"created": "2024-03-01T12:00:00Z"}`: "no number", `{"number": "x"}`: "out of range", `{"num`: "unexpected EOF"} {
		r.input = input
		require.ErrorContains(t, r.run(), cause)
	}
	require.Equal(t, n, imported())
}

// requireExported checks that the files in dir hold each document of coll once.
func requireExported(t *testing.T, coll *mongo.Collection, dir string) {
	files, err := filepath.Glob(filepath.Join(dir, "orders-*.json"))
	require.NoError(t, err)
	var exported []bson.Raw
	for _, file := range files {
		text, err := os.ReadFile(file)
		require.NoError(t, err)
		for line := range bytes.Lines(text) {
			var doc bson.Raw
			require.NoError(t, bson.UnmarshalExtJSON(line, false, &doc))
			exported = append(exported, doc)
		}
	}
	require.Equal(t, all[bson.Raw](t, coll), exported)
}

func marchOrder(i int) bson.M {
	return bson.M{"_id": objectid.MaxAt(time.Date(2026, 3, 2, 0, 0, i, 0, time.UTC)), `a "key"`: "two\nlines"}
}

func TestSlowTheExportRecipe(t *testing.T) {
	r := newRecipe(t, "export-march")
	insert(t, r.orders, recipeOrders, marchOrder)
	const cursorKilled = 237
	servertest.FailPoint(t, r.client, bson.M{"skip": 2}, bson.M{"failCommands": bson.A{"getMore"}, "errorCode": cursorKilled})
	require.ErrorContains(t, r.run(), "CursorKilled")
	r.runOnThree("getMore", func() bool {
		files, _ := os.ReadDir(r.dir)
		return len(files) > 4
	})
	requireExported(t, r.orders, r.dir)
}

func TestSlowTheShellExportRecipe(t *testing.T) {
	uri, bin, dir := devserver.MongoURI(servertest.Private(t, devserver.StartMongod).Addr), t.TempDir(), t.TempDir()
	out, err := exec.CommandContext(t.Context(), "go", "build", "-o", bin, "github.com/objectid/objectid/cmd/objectid").CombinedOutput()
	require.NoError(t, err, "%s", out)
	require.NoError(t, os.Symlink(servertest.Program(t, "mongoexport"), filepath.Join(bin, "mongoexport")))
	export := func() error {
		cmd := exec.CommandContext(t.Context(), "sh", "-c", servertest.FindSnippet(t, "sh", "mongoexport").Code)
		cmd.Dir, cmd.Env = dir, append(cmd.Environ(), "MONGODB_URI="+uri, "PATH="+bin+":"+os.Getenv("PATH"))
		return cmd.Run()
	}
	require.Error(t, export(), "split finds no collection")

	coll := servertest.Connect(t, uri).Database("shop").Collection("orders")
	insert(t, coll, 2500, marchOrder)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "orders-3.json"), []byte(`{"cut sho`), 0o600))
	require.NoError(t, export())
	requireExported(t, coll, dir)
}

func TestSlowTheConversionRecipe(t *testing.T) {
	r := newRecipe(t, "$toObjectId")
	// This is no job, so it is the server that ends a killed replica's transaction.
	shorten := bson.D{{Key: "setParameter", Value: 1}, {Key: "transactionLifetimeLimitSeconds", Value: 6}}
	require.NoError(t, r.client.Database("admin").RunCommand(t.Context(), shorten).Err())
	ctx, invoices := t.Context(), r.orders.Database().Collection("invoices")
	const n = 3000
	asText := func(i int) bson.M { return bson.M{"_id": idOf(i).Hex(), "number": i} }
	insert(t, r.orders, n, asText)
	insert(t, r.orders, 2, func(i int) bson.M { return bson.M{"_id": []string{idOf(0).Hex() + "\n", "x"}[i], "number": -1 - i} })
	insert(t, invoices, n, func(i int) bson.M { return bson.M{"order": idOf(i).Hex(), "number": i} })
	_, err := r.orders.Indexes().CreateOne(ctx, mongo.IndexModel{Keys: bson.M{"number": 1}, Options: options.Index().SetUnique(true)})
	require.NoError(t, err)

	r.uri += "&w=0&readPreference=secondary" // there is none, so a read that tried one would fail
	converted := func() int { return count(t, r.orders, bson.M{"_id": objectid.All()}) }
	r.runOnThree("insert", func() bool { return converted() > 0 })
	require.Equal(t, []int{n, n + 2}, []int{converted(), count(t, r.orders, bson.M{})})
	cursor, err := invoices.Aggregate(ctx, bson.A{
		bson.M{"$lookup": bson.M{"from": "orders", "localField": "order", "foreignField": "_id", "as": "found"}},
		bson.M{"$match": bson.M{"$expr": bson.M{"$ne": bson.A{"$found.number", bson.A{"$number"}}}}},
	})
	require.NoError(t, err)
	require.Zero(t, cursor.RemainingBatchLength(), "invoices without their order")

	refused := func(cause string) {
		before := all[bson.Raw](t, r.orders)
		require.ErrorContains(t, r.run(), cause)
		require.ElementsMatch(t, before, all[bson.Raw](t, r.orders))
	}
	capped := r.client.Database("capped")
	require.NoError(t, capped.CreateCollection(ctx, "orders", options.CreateCollection().SetCapped(true).SetSizeInBytes(1<<20).SetMaxDocuments(10)))
	r.orders = capped.Collection("orders")
	insert(t, r.orders, 10, asText)
	refused("capped")

	// Each twin gets the first shard key that puts it on the other shard.
	r.uri = servertest.ClusterURI(t)
	for _, twin := range []any{nil, idOf(0), idOf(0).Hex(), strings.ToUpper(idOf(0).Hex())} {
		r.orders = servertest.Sharded(t, "orders", "number")
		insert(t, r.orders, 10, asText)
		if twin == nil {
			require.NoError(t, r.run())
			require.Equal(t, 10, converted())
			continue
		}
		for number := 0; count(t, r.orders, bson.M{}) == 10; number++ {
			_, err := r.orders.InsertOne(ctx, bson.M{"_id": twin, "number": number})
			require.True(t, err == nil || mongo.IsDuplicateKeyError(err), "%v", err)
		}
		refused("more than one document")
	}
}

// The manual's other snippets that write are a few lines each.
func TestSlowEveryOtherSnippetThatWritesRuns(t *testing.T) {
	t.Parallel()
	writes := regexp.MustCompile(`\.(Insert|Update|Replace|Delete|Bulk|FindOneAnd|CreateOne)|job\.Run|lease\.Acquire|segment\.New`)
	uri := devserver.MongoURI(servertest.Private(t, devserver.StartMongod).Addr)
	client := servertest.Connect(t, uri)
	for _, snippet := range servertest.Snippets(t, "go") {
		if slices.Contains([]string{"jobs.md", "following.md", "importing.md", "feeds.md"}, snippet.Page) || !writes.MatchString(snippet.Code) {
			continue
		}
		t.Run(snippet.Page, func(t *testing.T) {
			db := client.Database("shop")
			require.NoError(t, db.Drop(t.Context()))
			orders := fill(t, db.Collection("orders"), 1, 1)
			var errs []error
			for _, p := range (&recipe{t: t, command: snippet.Build(t), uri: uri, orders: orders}).startThree() {
				if err := p.wait(); err != nil {
					require.ErrorContains(t, err, "running elsewhere")
					errs = append(errs, err)
				}
			}
			require.Less(t, len(errs), 3)
			written, err := db.ListCollectionNames(t.Context(), bson.M{})
			require.NoError(t, err)
			indexes, err := orders.Indexes().ListSpecifications(t.Context())
			require.NoError(t, err)
			require.NotEqual(t, []int{1, 1, 1}, []int{len(written), len(indexes), count(t, orders, bson.M{})}, "it wrote nothing")
		})
	}
}
