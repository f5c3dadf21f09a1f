// Container runs the MongoDB image named by its first argument, with the
// environment variable in its second. It prints the server's address, and removes
// the container when standard input closes.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net/netip"
	"os"
	"strings"
	"time"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/network"
	"github.com/testcontainers/testcontainers-go"
	"github.com/testcontainers/testcontainers-go/wait"
)

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: container IMAGE NAME=VALUE")
	}
	if err := run(context.Background(), os.Args[1], os.Args[2]); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, image, env string) (err error) {
	const port = "27017/tcp"
	name, value, _ := strings.Cut(env, "=")
	c, err := testcontainers.Run(ctx, image,
		testcontainers.WithEnv(map[string]string{name: value}),
		testcontainers.WithExposedPorts(port),
		testcontainers.WithHostConfigModifier(func(h *container.HostConfig) {
			h.PortBindings = network.PortMap{network.MustParsePort(port): {{HostIP: netip.MustParseAddr("127.0.0.1")}}}
		}),
		// Once the server listens, a port that stays closed is out of reach for good.
		testcontainers.WithWaitStrategy(wait.ForLog("Waiting for connections"), wait.ForListeningPort(port).WithStartupTimeout(10*time.Second)))
	defer func() { err = errors.Join(err, testcontainers.TerminateContainer(c)) }()
	if err != nil {
		return err
	}
	addr, err := c.PortEndpoint(ctx, port, "")
	if err != nil {
		return err
	}
	fmt.Println(addr)
	_, err = io.Copy(io.Discard, os.Stdin)
	return err
}
