//go:build slow

package job_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/event"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/byid/job"
	"github.com/objectid/objectid/internal/testenv/devserver"
	"github.com/objectid/objectid/internal/testenv/servertest"
)

// Each loop's command fails for ever, from the time when the run first sends it.
func TestSlowEveryLoopEndsWithItsCause(t *testing.T) {
	job.SetPatience(t, time.Second)
	const interrupted, notPrimary = 11601, 10107
	var loops sync.WaitGroup
	defer loops.Wait()
	servers := make(chan struct{}, 6) // a server has one fail point, so each loop needs its own
	for name, loop := range map[string]struct {
		command, holding string
		transaction      bool
		want             string
	}{
		"the checks":      {"find", "sort", false, `gave up`},
		"reading":         {"aggregate", "objectid_jobs", false, `gave up`},
		"claiming":        {"update", "$replaceWith", false, `gave up`},
		"the fence":       {"update", "$setOnInsert", false, `taking over the records: gave up`},
		"counting":        {"aggregate", "$sum", false, `\[.*gave up`},
		"finding a batch": {"find", "skip", false, `\[.*gave up`},
		"a checkpoint":    {"listCollections", "", false, `batch \[.*gave up`},
		"one document":    {"update", "$inc", true, `batch \[.*, ` + idOf(1).Timestamp().Format(time.RFC3339) + `\): gave up`},
		"a commit":        {"commitTransaction", "", true, `batch \[.*gave up`},
		"the release":     {"update", "$unset", false, `gave up`},
		"losing the job":  {"findAndModify", "", false, `\[.*recorded nothing: lost the job, as its claim could not be renewed`},
	} {
		loops.Go(func() {
			servers <- struct{}{}
			defer func() { <-servers }()
			t.Run(name, func(t *testing.T) {
				uri := devserver.MongoURI(servertest.Private(t, devserver.StartMongodWithFailPoints).Addr)
				direct := servertest.Connect(t, uri)
				fill(t, direct.Database("shop").Collection("orders"), 4, 1)
				var working, failing atomic.Bool
				monitored := servertest.OnCommand(func(e *event.CommandStartedEvent) {
					due := e.CommandName == loop.command && strings.Contains(e.Command.String(), loop.holding)
					if due && (loop.holding != "" || working.Load()) && !failing.Swap(true) {
						servertest.FailPoint(t, direct, "alwaysOn", bson.M{"failCommands": bson.A{loop.command}, "appName": "job", "errorCode": interrupted})
					}
				})
				coll := servertest.Connect(t, uri, monitored.SetAppName("job")).Database("shop").Collection("orders")
				spec := job.Spec{Name: "j", TTL: shortTTL, Idempotent: !loop.transaction}
				if loop.command != "findAndModify" {
					spec.TTL = time.Hour
				}
				_, err := run(t, coll, objectid.All(), spec, func(ctx context.Context, batch bson.D) error {
					if working.Store(true); loop.command == "findAndModify" {
						<-ctx.Done()
					}
					return increment(coll)(ctx, batch)
				})
				require.Error(t, err)
				require.Regexp(t, loop.want+`.*\(Interrupted\)`, err.Error())
			})
		})
	}

	t.Run("a claim that can never be written", func(t *testing.T) {
		coll := newOrders(t, 1)
		mustRun(t, coll, objectid.All(), job.Spec{Name: "first"})
		_, err := stateOf(coll).Indexes().CreateOne(t.Context(), mongo.IndexModel{Keys: bson.M{"pid": 1}, Options: options.Index().SetUnique(true)})
		require.NoError(t, err)
		_, err = run(t, coll, objectid.All(), job.Spec{Name: "second"}, nothing)
		require.ErrorContains(t, err, "E11000")
	})

	t.Run("a claim that changes under every Forget", func(t *testing.T) {
		coll, spec, changes := newOrders(t, 1), job.Spec{Name: "j"}, int64(0)
		mustRun(t, coll, objectid.All(), spec)
		changing := watched(t, coll, func(e *event.CommandStartedEvent) {
			if changes++; e.CommandName == "delete" {
				setClaim(t, coll, bson.M{"expires": time.Unix(changes, 0)})
			}
		})
		require.ErrorContains(t, job.Forget(t.Context(), changing, spec), "claim changed")
	})

	t.Run("a document that is always written first", func(t *testing.T) {
		coll := newOrders(t, 8)
		_, err := run(t, coll, objectid.All(), job.Spec{Name: "j"}, func(ctx context.Context, batch bson.D) error {
			assert.NoError(t, coll.FindOne(ctx, batch).Err())
			_, err := coll.UpdateByID(t.Context(), idOf(5), bson.M{"$inc": bson.M{"tenant": 1}})
			assert.NoError(t, err)
			return increment(coll)(ctx, batch)
		})
		require.ErrorContains(t, err, fmt.Sprint("batch ", objectid.Span(idOf(4), idOf(5)).Above(idOf(4))))
		require.ErrorContains(t, err, "WriteConflict")
		require.Contains(t, status(t, coll).Error, "WriteConflict")
		require.Equal(t, map[int]int{1: 5, 0: 3}, tally(t, coll))
	})

	t.Run("but waiting for a primary does not", func(t *testing.T) {
		uri := devserver.MongoURI(servertest.Private(t, devserver.StartMongodWithFailPoints).Addr)
		coll := fill(t, servertest.Connect(t, uri, options.Client().SetAppName("job").SetRetryReads(false)).Database("shop").Collection("orders"), 4, 1)
		servertest.FailPoint(t, servertest.Connect(t, uri), bson.M{"times": 12}, bson.M{"failCommands": bson.A{"find"}, "appName": "job", "errorCode": notPrimary})
		require.Equal(t, 4, mustRun(t, coll, objectid.All(), job.Spec{Name: "j"}))
	})
}
