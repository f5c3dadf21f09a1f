package devserver

import (
	"context"
	"errors"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"golang.org/x/sync/errgroup"
)

// StartCluster starts a config server, two shards and a mongos, and returns the last.
func StartCluster(ctx context.Context) (_ *Server, err error) {
	names, roles := []string{"config", "a", "b"}, []string{"--configsvr", "--shardsvr", "--shardsvr"}
	members := make([]*Process, len(names))
	stop := func() (err error) {
		for _, p := range slices.Backward(members) {
			if p != nil {
				err = errors.Join(err, p.Stop())
			}
		}
		return err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, stop())
		}
	}()

	var starts errgroup.Group
	for i, name := range names {
		starts.Go(func() (err error) {
			// By default, moving a chunk back or removing a shard waits 15 minutes, and resharding 5.
			members[i], err = startReplicaSet(ctx, name, roles[i],
				"--setParameter", "orphanCleanupDelaySecs=0", "--setParameter", "reshardingMinimumOperationDurationMillis=0")
			return err
		})
	}
	if err := starts.Wait(); err != nil {
		return nil, err
	}
	mongos, err := Mongos(names[0] + "/" + members[0].Addr)(ctx)
	if err != nil {
		return nil, err
	}
	members = append(members, mongos)
	err = withAdmin(ctx, mongos.Addr, func(admin *mongo.Database) (err error) {
		for i := 1; i < len(names) && err == nil; i++ {
			err = admin.RunCommand(ctx, bson.M{"addShard": names[i] + "/" + members[i].Addr}).Err()
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return &Server{MongoURI(mongos.Addr), stop}, nil
}

// ShardMember returns a function that starts a server which can be added to the given shard.
func ShardMember(shard string) func(context.Context) (*Process, error) {
	return func(ctx context.Context) (*Process, error) {
		return startMongoProgram(ctx, "mongod", append(replicaSetFlags(shard), "--shardsvr")...)
	}
}

// Mongos returns a function that starts a mongos for the cluster with the given config server.
func Mongos(config string) func(context.Context) (*Process, error) {
	return func(ctx context.Context) (*Process, error) {
		return startMongoProgram(ctx, "mongos", "--configdb", config)
	}
}
