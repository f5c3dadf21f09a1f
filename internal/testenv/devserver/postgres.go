package devserver

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
)

// debianPostgres matches the server in Debian's packages, which keep it off PATH.
var debianPostgres = "/usr/lib/postgresql/*/bin/postgres"

// Postgres returns the server at POSTGRES_URL, else one started from postgres
// on PATH or from Debian's package.
func Postgres(ctx context.Context) (*Server, error) {
	if url := os.Getenv("POSTGRES_URL"); url != "" {
		return &Server{url, leaveRunning}, nil
	}
	path, err := findPostgres()
	if err != nil {
		return nil, err
	}
	// PostgreSQL refuses to run as root.
	owner, err := ordinaryUser()
	if err != nil {
		return nil, err
	}
	password := rand.Text()
	p, err := startProcess(ctx, program{
		setUp: func(dir, port string) ([]string, error) {
			argv := []string{
				path, "-D", "data", "-h", "127.0.0.1", "-p", port, "-c", "unix_socket_directories=",
				"-c", "fsync=off", "-c", "shared_buffers=16MB",
			}
			return argv, initDB(ctx, filepath.Join(filepath.Dir(path), "initdb"), dir, password, owner)
		},
		ready:  logs("ready to accept connections"),
		adjust: owner.runs,
		// A killed server leaves its shared memory behind, and its workers for a moment.
		quit: syscall.SIGQUIT,
	})
	if err != nil {
		return nil, err
	}
	return &Server{"postgres://postgres:" + password + "@" + p.Addr + "/postgres?sslmode=disable", p.Stop}, nil
}

// findPostgres returns the server's path with links followed, so that the
// initdb of the same version is beside it.
func findPostgres() (string, error) {
	path, err := exec.LookPath("postgres")
	if err != nil {
		versions, _ := filepath.Glob(debianPostgres) // fails only for a malformed pattern
		if len(versions) == 0 {
			return "", fmt.Errorf("%w: set POSTGRES_URL, or install Debian's postgresql package: %w", ErrUnavailable, err)
		}
		path = versions[len(versions)-1]
	}
	return filepath.EvalSymlinks(path)
}

// initDB gives dir to owner, and makes a database cluster in dir/data.
func initDB(ctx context.Context, initdb, dir, password string, owner account) error {
	passwordFile := filepath.Join(dir, "password")
	if err := os.WriteFile(passwordFile, []byte(password), 0o600); err != nil {
		return err
	}
	if err := errors.Join(owner.takes(dir), owner.takes(passwordFile)); err != nil {
		return err
	}
	// The C locale keeps the log in English, where Postgres looks for readiness.
	cmd := exec.CommandContext(ctx, initdb, "--pgdata=data", "--username=postgres", "--pwfile=password",
		"--auth=scram-sha-256", "--locale=C", "--encoding=UTF8", "--no-sync")
	cmd.Dir = dir
	owner.runs(cmd)
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("running initdb as %v: %w\n%s", owner, err, out)
	}
	return nil
}
