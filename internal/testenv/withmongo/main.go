// Withmongo runs a command, such as go test, with one MongoDB for all its tests. Those that need a
// cluster or a server of their own are skipped.
package main

import (
	"context"
	"errors"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"github.com/objectid/objectid/internal/testenv/devserver"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) < 2 {
		log.Fatal("usage: withmongo command [arguments]")
	}
	if err := run(os.Args[1], os.Args[2:]); err != nil {
		log.Fatal("withmongo: ", err)
	}
}

func run(name string, args []string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Stdout, cmd.Stderr, cmd.Env = os.Stdout, os.Stderr, append(os.Environ(), devserver.SharedOnly+"=1")
	server, err := devserver.Mongo(ctx)
	if errors.Is(err, devserver.ErrUnavailable) { // Each test that needs it skips, or in CI fails.
		log.Print(err)
		return cmd.Run()
	} else if err != nil {
		return err
	}
	cmd.Env = append(cmd.Env, "MONGODB_URI="+server.Addr)
	return errors.Join(cmd.Run(), server.Stop())
}
