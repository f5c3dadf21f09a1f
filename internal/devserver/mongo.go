package devserver

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
)

// A Server is the address of a server and the way to let go of it.
type Server struct {
	Addr string // for MongoDB, a connection string
	Stop func() error
}

func leaveRunning() error { return nil }

// Mongo returns the first of: the server at MONGODB_URI; mongod from PATH; a
// container, where a Docker engine answers; mongod from conda-forge.
func Mongo(ctx context.Context) (*Server, error) {
	if uri := os.Getenv("MONGODB_URI"); uri != "" {
		return &Server{uri, leaveRunning}, nil
	}
	if _, err := exec.LookPath("mongod"); err != nil && dockerAnswers(ctx) {
		return startContainer(ctx)
	}
	p, err := StartMongod(ctx)
	if errors.Is(err, ErrUnavailable) {
		return nil, fmt.Errorf("%w; or set MONGODB_URI, or start Docker", err)
	} else if err != nil {
		return nil, err
	}
	return &Server{MongoURI(p.Addr), p.Stop}, nil
}

// MongoURI returns the connection string for the server at addr alone.
func MongoURI(addr string) string { return "mongodb://" + addr + "/?directConnection=true" }

// StartMongod starts a replica set of one, which unlike a standalone server has
// transactions and retryable writes.
func StartMongod(ctx context.Context) (*Process, error) { return startReplicaSet(ctx, "rs") }

func startReplicaSet(ctx context.Context, name string, flags ...string) (*Process, error) {
	p, err := startMongoProgram(ctx, "mongod", append(flags,
		"--replSet", name, "--dbpath", ".", "--oplogSize", "128", "--wiredTigerCacheSizeGB", "0.25")...)
	if err != nil {
		return nil, err
	}
	config := bson.M{"_id": name, "members": bson.A{bson.M{"_id": 0, "host": p.Addr}}}
	err = withAdmin(ctx, p.Addr, func(admin *mongo.Database) error {
		if err := admin.RunCommand(ctx, bson.M{"replSetInitiate": config}).Err(); err != nil {
			return err
		}
		return poll(ctx, func(ctx context.Context) (bool, error) {
			var hello struct {
				Primary bool `bson:"isWritablePrimary"`
			}
			err := admin.RunCommand(ctx, bson.M{"hello": 1}).Decode(&hello)
			return hello.Primary, err
		})
	})
	if err != nil {
		return nil, errors.Join(fmt.Errorf("initiating replica set: %w", err), p.Stop())
	}
	return p, nil
}

func startMongoProgram(ctx context.Context, name string, flags ...string) (*Process, error) {
	program, err := findMongoProgram(ctx, name)
	if err != nil {
		return nil, err
	}
	if runtime.GOOS != "windows" {
		flags = append(flags, "--nounixsocket")
	}
	return startProcess(ctx,
		func(_, port string) ([]string, error) {
			return append([]string{
				program, "--bind_ip", "127.0.0.1", "--port", port,
				"--setParameter", "diagnosticDataCollectionEnabled=false",
			}, flags...), nil
		},
		func(p *Process) bool { return strings.Contains(p.output(), "Waiting for connections") })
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
