package byid

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"go.mongodb.org/mongo-driver/v2/mongo/readconcern"
	"go.mongodb.org/mongo-driver/v2/mongo/readpref"

	"github.com/objectid/objectid/byid/internal/feedcursor"
	"github.com/objectid/objectid/internal/mongoerr"
	"github.com/objectid/objectid/internal/mongoinfo"
)

// A token that names only a time is accepted by any server whose oplog began before that time, or
// has never been cut. So a cursor also says where it was made, and this file compares that with
// where it is used.

// checkOrigin returns [ErrExpired] if f's place is not in this collection, and otherwise brings
// its origin up to date.
func (f *follower) checkOrigin(ctx context.Context) (mongoinfo.Server, error) {
	was := f.at.Origin
	server, err := f.hello(ctx, was.Term)
	if err != nil {
		return server, err
	}
	catalog, err := mongoinfo.ReadCatalog(ctx, f.coll.Database(), bson.M{"name": f.coll.Name()})
	if mongoerr.IsOutage(err) {
		return server, err
	}
	here, listed := catalog[f.coll.Name()], err == nil
	now := feedcursor.Origin{UUID: cmp.Or(here.UUID, was.UUID), Mongos: server.IsMongos(), Term: max(server.LastWrite.Majority.Term, was.Term)}
	if server.IsMongos() && server.WireVersion < mongoinfo.Wire80 { // Later servers make this check themselves.
		if now.Shards, err = readShards(ctx, f.coll); err != nil {
			return server, err
		}
	}

	mayChange := was.UUID == "" || was.Mongos && now.Mongos // as it does in resharding and movePrimary
	switch {
	case !mayChange && listed && !here.Exists:
		return server, errCollectionGone
	case !mayChange && now.UUID != was.UUID:
		return server, fmt.Errorf("%w: it was made on another collection of this name, elsewhere or before a reload", ErrExpired)
	case termWentBack(server, was.Term):
		return server, fmt.Errorf("%w: the replica set has a new oplog, as after a restore from its files", ErrExpired)
	case now.Shards != "" && slices.ContainsFunc(strings.Fields(was.Shards), func(shard string) bool { return !strings.Contains(now.Shards, shard) }):
		return server, fmt.Errorf("%w: a shard has been removed, and with it its oplog", ErrExpired)
	}
	now.Shards = cmp.Or(now.Shards, was.Shards)
	f.at.Origin = now
	return server, nil
}

func termWentBack(server mongoinfo.Server, term int64) bool {
	return server.ReplicaSet != "" && server.LastWrite.Applied.Term < term
}

// hello asks the primary about itself. If its term is below the given one, it may have been
// replaced without knowing that yet. A linearizable read succeeds only on the true primary.
func (f *follower) hello(ctx context.Context, term int64) (mongoinfo.Server, error) {
	server, err := mongoinfo.Hello(ctx, f.coll.Database(), readpref.Primary())
	if err != nil || !termWentBack(server, term) {
		return server, err
	}
	surely := f.coll.Clone(options.Collection().SetReadConcern(readconcern.Linearizable()))
	if err := surely.FindOne(ctx, bson.M{"_id": bson.A{}}).Err(); !errors.Is(err, mongo.ErrNoDocuments) { // No _id is an array.
		return server, err
	}
	return mongoinfo.Hello(ctx, f.coll.Database(), readpref.Primary())
}

// present returns the latest time at which server can be read without waiting for a majority.
// A replica set's cluster time will not do, since before MongoDB 8.0 no write may ever reach it.
func present(server mongoinfo.Server) bson.Timestamp {
	return cmp.Or(server.LastWrite.Majority.Time, server.LastWrite.Applied.Time, server.Cluster.Time)
}

// readShards returns the cluster's shards as an origin holds them, or "" if the server will not say.
// Unlike listShards, the plan of a change stream takes no rights beyond a feed's.
func readShards(ctx context.Context, coll *mongo.Collection) (string, error) {
	watch := bson.D{{Key: "aggregate", Value: coll.Name()}, {Key: "pipeline", Value: bson.A{bson.M{"$changeStream": bson.M{}}}}, {Key: "cursor", Value: bson.M{}}}
	plan, err := coll.Database().RunCommand(ctx, bson.D{{Key: "explain", Value: watch}, {Key: "verbosity", Value: "queryPlanner"}}).Raw()
	if mongoerr.IsOutage(err) {
		return "", err
	}
	byShard, _ := plan.Lookup("shards").DocumentOK()
	shards, _ := byShard.Elements()
	var sums []string
	for _, shard := range shards {
		sums = append(sums, fmt.Sprintf("%08x", crc32.ChecksumIEEE([]byte(shard.Key()))))
	}
	slices.Sort(sums)
	return strings.Join(sums, " "), nil
}
