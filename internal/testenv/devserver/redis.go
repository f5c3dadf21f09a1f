package devserver

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// Redis returns the server at REDIS_URL, else one started from redis-server on PATH.
func Redis(ctx context.Context) (*Server, error) {
	if url := os.Getenv("REDIS_URL"); url != "" {
		return &Server{url, leaveRunning}, nil
	}
	path, err := exec.LookPath("redis-server")
	if err != nil {
		return nil, fmt.Errorf("%w: set REDIS_URL, or install Debian's redis-server package: %w", ErrUnavailable, err)
	}
	password := rand.Text()
	p, err := startProcess(ctx, program{
		setUp: func(dir, port string) ([]string, error) {
			config := "bind 127.0.0.1\nport " + port + "\nsave \"\"\nrequirepass " + password + "\n"
			return []string{path, "./redis.conf"}, os.WriteFile(filepath.Join(dir, "redis.conf"), []byte(config), 0o600)
		},
		ready: logs("Ready to accept connections"),
	})
	if err != nil {
		return nil, err
	}
	return &Server{"redis://:" + password + "@" + p.Addr, p.Stop}, nil
}
