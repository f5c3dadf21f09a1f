package devserver

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"time"
)

func dockerAnswers(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	return exec.CommandContext(ctx, "docker", "version").Run() == nil
}

// containerDir returns the folder of the container command. It asks the go
// command, which knows the answer anywhere in this repository, also under -trimpath.
func containerDir(ctx context.Context) (string, error) {
	cmd := exec.CommandContext(ctx, "go", "list", "-f", "{{.Dir}}", reflect.TypeFor[Server]().PkgPath())
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("finding the container command with go list: %w", err)
	}
	return filepath.Join(strings.TrimSpace(string(out)), "container"), nil
}

// startContainer runs the container command, which is a module of its own so
// that users of this one do not depend on testcontainers.
func startContainer(ctx context.Context) (*Server, error) {
	dir, err := containerDir(ctx)
	if err != nil {
		return nil, err
	}
	cmd := exec.Command("go", "run", "-C", dir, ".", "mongo:"+mongoVersion, mongoTunables)
	cmd.Stderr = os.Stderr
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	stop := func() error { return errors.Join(stdin.Close(), cmd.Wait()) }
	defer context.AfterFunc(ctx, func() { _ = stdout.Close() })()
	addr, err := bufio.NewReader(stdout).ReadString('\n')
	if err != nil {
		return nil, fmt.Errorf("the container command gave no address: %w", cmp.Or(stop(), err))
	}
	addr = strings.TrimSpace(addr)
	if err := reach(ctx, addr); err != nil {
		return nil, errors.Join(fmt.Errorf("its port cannot be reached from here: %w", err), stop())
	}
	return &Server{MongoURI(addr), stop}, nil
}

// reach connects to addr and hangs up. A container's port is published on the
// loopback of the engine's host, which is out of reach from a dev container or
// when the engine is remote.
func reach(ctx context.Context, addr string) error {
	dialer := net.Dialer{Timeout: 5 * time.Second}
	conn, err := dialer.DialContext(ctx, "tcp", addr)
	if err != nil {
		return err
	}
	return conn.Close()
}
