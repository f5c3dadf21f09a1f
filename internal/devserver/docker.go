package devserver

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"
)

func dockerAnswers(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	return exec.CommandContext(ctx, "docker", "version").Run() == nil
}

// startContainer runs the container command rather than importing it: go mod
// tidy follows the root package's test imports, and would make every user of
// the module download testcontainers.
func startContainer(ctx context.Context) (*Server, error) {
	cmd := exec.Command("go", "run", "github.com/objectid/objectid/internal/devserver/container", "mongo:"+mongoVersion)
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
		return nil, fmt.Errorf("starting a MongoDB container: %w", errors.Join(err, stop()))
	}
	return &Server{MongoURI(strings.TrimSpace(addr)), stop}, nil
}
