// Orders is a small HTTP service that keeps orders in MongoDB under ObjectIds, and
// shows them to its clients as opaque IDs.
//
//	go run ./examples/orders                         # make a few requests, print them and exit
//	go run ./examples/orders -serve 127.0.0.1:8080   # keep serving
//
// It uses a new database, dropped on exit, on the replica set at MONGODB_URI or
// on one that it starts. The parts to copy are service.go, query.go and sales.go.
package main

import (
	"context"
	"crypto/rand"
	"errors"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/objectid/objectid/internal/testenv/devserver"
	"github.com/objectid/objectid/mongov2"
)

func main() {
	serve := flag.String("serve", "", "keep serving on this `address`, such as 127.0.0.1:8080")
	flag.Parse()
	if flag.NArg() > 0 {
		flag.Usage()
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, *serve, os.Stdout, os.Stderr)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "orders:", err)
		os.Exit(1)
	}
}

// run serves on addr until ctx ends or, if addr is empty, runs the demo.
func run(ctx context.Context, addr string, stdout, stderr io.Writer) (err error) {
	log := slog.New(slog.NewTextHandler(stderr, nil))
	if err := loadKeys(log); err != nil {
		return err
	}
	mongod, err := devserver.Mongo(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, mongod.Stop()) }()
	// In a service of your own, this is
	// mongo.Connect(mongov2.StrictOptions(), options.Client().ApplyURI(uri)).
	db, drop, err := devserver.Database(ctx, mongod.Addr, mongov2.StrictOptions())
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, drop()) }()

	if err := db.CreateCollection(ctx, "orders"); err != nil { // so that counting need not wait for it
		return err
	}
	stock := []bson.M{{"_id": "teapot", "shelf": "A1"}, {"_id": "cup", "shelf": "B2"}}
	if _, err := db.Collection("stock").InsertMany(ctx, stock); err != nil {
		return err
	}

	counting, stopCounting := context.WithCancel(ctx)
	var counter sync.WaitGroup
	defer counter.Wait()
	defer stopCounting()
	counter.Go(func() {
		if err := countSales(counting, db.Collection("orders"), log); counting.Err() == nil {
			log.Error("sales are no longer counted", "error", err)
		}
	})

	demoOnly := addr == ""
	if demoOnly {
		addr = "127.0.0.1:0"
	}
	listener, err := net.Listen("tcp", addr)
	if err != nil {
		return err
	}
	server := newServer(newHandler(db.Collection("orders"), log), 10*time.Second)
	server.BaseContext = func(net.Listener) context.Context { return ctx } // so that a waiting feed ends with the service
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
		defer cancel()
		err = errors.Join(err, server.Shutdown(ctx))
	}()

	base := "http://" + listener.Addr().String()
	if demoOnly {
		return demo(ctx, base, stdout)
	}
	log.Info("serving", "url", base+"/orders")
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
		return nil
	}
}

// loadKeys takes the keys from OBJECTID_KEYS. Since this is a demonstration, it
// makes do without them; a real service would fail.
func loadKeys(log *slog.Logger) error {
	if os.Getenv("OBJECTID_KEYS") != "" {
		return keys.LoadEnv()
	}
	log.Warn("OBJECTID_KEYS is not set, so a key was made for this run; its order IDs will not work in another")
	key := make([]byte, 32)
	_, _ = rand.Read(key) // never fails
	return keys.SetKeys(key)
}

// newServer returns a server that hangs up on a client that takes longer than
// patience to send a request, or to send its next one.
func newServer(h http.Handler, patience time.Duration) *http.Server {
	return &http.Server{Handler: h, ReadTimeout: patience, IdleTimeout: patience, WriteTimeout: 3 * patience}
}
