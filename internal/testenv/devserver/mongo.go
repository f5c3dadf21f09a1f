package devserver

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
)

// A Server is the address of a server and the way to let go of it.
type Server struct {
	Addr string // host:port for ZooKeeper, etcd and Temporal, and a URL for the others
	Stop func() error
}

// SharedOnly is the environment variable that keeps tests from starting clusters, or servers of their own.
const SharedOnly = "OBJECTID_SHARED_SERVERS_ONLY"

func leaveRunning() error { return nil }

// givenOrStarted returns the server whose address is in the environment variable,
// else a new one from start.
func givenOrStarted(ctx context.Context, variable string, start func(context.Context) (*Process, error)) (*Server, error) {
	if addr := os.Getenv(variable); addr != "" {
		return &Server{addr, leaveRunning}, nil
	}
	p, err := start(ctx)
	if err != nil {
		return nil, fmt.Errorf("%s is not set: %w", variable, err)
	}
	return &Server{p.Addr, p.Stop}, nil
}

// Mongo returns the first of: the server at MONGODB_URI; mongod from PATH; a
// container, where a Docker engine answers and the container can be reached;
// mongod from conda-forge.
func Mongo(ctx context.Context) (*Server, error) {
	if uri := os.Getenv("MONGODB_URI"); uri != "" {
		return &Server{uri, leaveRunning}, nil
	}
	var containerErr error
	if _, err := exec.LookPath("mongod"); err != nil && askedVersion == "" && dockerAnswers(ctx) {
		server, err := startContainer(ctx)
		if err == nil {
			return server, nil
		}
		containerErr = fmt.Errorf("starting a MongoDB container: %w", err)
		if ctx.Err() != nil {
			return nil, errors.Join(containerErr, ctx.Err())
		}
		fmt.Fprintf(os.Stderr, "Trying MongoDB from conda-forge, after an error %v\n", containerErr)
	}
	p, err := StartMongod(ctx)
	if errors.Is(err, ErrUnavailable) {
		err = fmt.Errorf("%w; or set MONGODB_URI, or start Docker on this host", err)
	}
	if err != nil {
		return nil, errors.Join(containerErr, err)
	}
	return &Server{MongoURI(p.Addr), p.Stop}, nil
}

// MongoURI returns the connection string for the server at addr alone.
func MongoURI(addr string) string { return "mongodb://" + addr + "/?directConnection=true" }

// StartMongod starts a replica set of one, which unlike a standalone server has
// transactions and retryable writes.
func StartMongod(ctx context.Context) (*Process, error) { return startReplicaSet(ctx, "rs") }

// StartMongodWithLogin starts a standalone server that demands a login. Its one user
// is root, with the password "secret", in the database admin.
func StartMongodWithLogin(ctx context.Context) (*Process, error) {
	p, err := startMongoProgram(ctx, "mongod", "--auth", "--dbpath", ".", "--wiredTigerCacheSizeGB", "0.25")
	if err != nil {
		return nil, err
	}
	err = withAdmin(ctx, p.Addr, func(admin *mongo.Database) error {
		return admin.RunCommand(ctx, bson.D{
			{Key: "createUser", Value: "root"}, {Key: "pwd", Value: "secret"}, {Key: "roles", Value: bson.A{"root"}},
		}).Err()
	})
	if err != nil {
		return nil, errors.Join(fmt.Errorf("creating the first user: %w", err), p.Stop())
	}
	return p, nil
}

func replicaSetFlags(name string) []string {
	return []string{"--replSet", name, "--dbpath", ".", "--oplogSize", "128", "--wiredTigerCacheSizeGB", "0.25"}
}

func startReplicaSet(ctx context.Context, name string, flags ...string) (*Process, error) {
	return startSetOfOne(ctx, name, append(flags, replicaSetFlags(name)...))
}

// StartMongodWithSmallOplog is StartMongod for a server whose oplog holds only 1 MB.
func StartMongodWithSmallOplog(ctx context.Context) (*Process, error) {
	flags := append(replicaSetFlags("rs"), "--syncdelay", "1") // The oplog is cut only up to a checkpoint.
	flags[slices.Index(flags, "--oplogSize")+1] = "1"
	return startSetOfOne(ctx, "rs", flags)
}

func startSetOfOne(ctx context.Context, name string, flags []string) (*Process, error) {
	p, err := startMongoProgram(ctx, "mongod", flags...)
	if err != nil {
		return nil, err
	}
	if err = initiate(ctx, name, p); err == nil {
		err = poll(ctx, func(ctx context.Context) (bool, error) { return mongoRole(ctx, p) == leader, nil })
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("initiating replica set: %w", err), p.Stop())
	}
	return p, nil
}

// StartMongoQuorum starts a replica set of three, with MongoDB's default timing.
func StartMongoQuorum(ctx context.Context) (*Quorum, error) {
	prog, err := mongoProgram(ctx, "mongod", replicaSetFlags(quorumSetName)...)
	if err != nil {
		return nil, err
	}
	return startQuorum(ctx, quorumPlan{
		member: func(int, []memberPorts) program { return prog },
		join:   func(members []*Process) error { return initiate(ctx, quorumSetName, members...) },
		role:   mongoRole,
	})
}

const quorumSetName = "rs"

// MongoQuorumURI returns the connection string for the members at addrs of a
// replica set from [StartMongoQuorum].
func MongoQuorumURI(addrs []string) string {
	return "mongodb://" + strings.Join(addrs, ",") + "/?replicaSet=" + quorumSetName
}

// initiate makes a replica set of members.
func initiate(ctx context.Context, name string, members ...*Process) error {
	var hosts bson.A
	for i, p := range members {
		hosts = append(hosts, bson.M{"_id": i, "host": p.Addr})
	}
	return withAdmin(ctx, members[0].Addr, func(admin *mongo.Database) error {
		return admin.RunCommand(ctx, bson.M{"replSetInitiate": bson.M{"_id": name, "members": hosts}}).Err()
	})
}

func mongoRole(ctx context.Context, p *Process) role {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	var hello struct {
		Primary   bool `bson:"isWritablePrimary"`
		Secondary bool `bson:"secondary"`
	}
	// Any failure leaves the reply empty.
	_ = withAdmin(ctx, p.Addr, func(admin *mongo.Database) error {
		return admin.RunCommand(ctx, bson.M{"hello": 1}).Decode(&hello)
	})
	switch {
	case hello.Primary:
		return leader
	case hello.Secondary:
		return follower
	}
	return notServing
}

// mongoTunables lets MongoDB 8.0 run on Linux 6.19 to 7.0.13, where the per-CPU
// caches of its allocator are unsafe and it crashes or refuses to start
// (SERVER-121912). The allocator does without those caches when glibc, from 2.35,
// has taken the kernel's restartable sequences for itself.
const mongoTunables = "GLIBC_TUNABLES=glibc.pthread.rseq=1"

func mongoProgram(ctx context.Context, name string, flags ...string) (program, error) {
	path, err := FindProgram(ctx, name)
	if err != nil {
		return program{}, err
	}
	if runtime.GOOS != "windows" {
		flags = append(flags, "--nounixsocket")
	}
	return program{
		setUp: func(_, port string) ([]string, error) {
			return append([]string{
				path, "--bind_ip", "127.0.0.1", "--port", port,
				"--setParameter", "diagnosticDataCollectionEnabled=false",
			}, flags...), nil
		},
		ready:  logs("Waiting for connections"),
		adjust: func(cmd *exec.Cmd) { cmd.Env = append(cmd.Environ(), mongoTunables) },
	}, nil
}

func startMongoProgram(ctx context.Context, name string, flags ...string) (*Process, error) {
	prog, err := mongoProgram(ctx, name, flags...)
	if err != nil {
		return nil, err
	}
	p, err := startProcess(ctx, prog)
	if err != nil && strings.Contains(err.Error(), "SERVER-121912") {
		return nil, fmt.Errorf("this build of MongoDB cannot run on this Linux kernel with a glibc older than 2.35; "+
			"set MONGODB_URI, or put MongoDB 7.0 on PATH: %w", err)
	}
	return p, err
}

func withAdmin(ctx context.Context, addr string, f func(*mongo.Database) error) error {
	client, err := mongo.Connect(options.Client().ApplyURI(MongoURI(addr)))
	if err != nil {
		return err
	}
	return errors.Join(f(client.Database("admin")), client.Disconnect(ctx))
}

// Database connects to uri and returns a new database. Drop removes it and
// disconnects.
func Database(ctx context.Context, uri string, opts ...*options.ClientOptions) (db *mongo.Database, drop func() error, err error) {
	client, err := mongo.Connect(append([]*options.ClientOptions{options.Client().ApplyURI(uri)}, opts...)...)
	if err != nil {
		return nil, nil, fmt.Errorf("connecting to MongoDB: %w", err)
	}
	if err := client.Ping(ctx, nil); err != nil {
		return nil, nil, errors.Join(fmt.Errorf("connecting to MongoDB: %w", err), client.Disconnect(ctx))
	}
	db = client.Database("objectid_" + strings.ToLower(rand.Text()))
	return db, func() error {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 30*time.Second)
		defer cancel()
		return errors.Join(db.Drop(ctx), client.Disconnect(ctx))
	}, nil
}
