package devserver

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

// askedVersion, if it is set, is the version of MongoDB to take from conda-forge, whatever else is at hand.
var askedVersion = os.Getenv("MONGODB_VERSION")

var mongoVersion = cmp.Or(askedVersion, "8.0")

// condaPackages gives the package and version that holds each program.
var condaPackages = map[string]string{
	"mongod":       "mongodb=" + mongoVersion,
	"mongos":       "mongodb=" + mongoVersion,
	"mongodump":    "mongo-tools=100",
	"mongoexport":  "mongo-tools=100",
	"mongorestore": "mongo-tools=100",
	"temporal":     "temporalio-cli=1",
}

// FindProgram returns the path of a program, from PATH or else from conda-forge.
func FindProgram(ctx context.Context, name string) (string, error) {
	asked := askedVersion != "" && (name == "mongod" || name == "mongos")
	if path, err := exec.LookPath(name); err == nil && !asked {
		return path, nil
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("%w: put %s on PATH, as there is no cache folder to install it in: %w", ErrUnavailable, name, err)
	}
	prefix := filepath.Join(cache, "objectid", strings.Replace(condaPackages[name], "=", "-", 1))
	if err := install(ctx, name, prefix); err != nil {
		return "", err
	}
	if runtime.GOOS == "windows" {
		prefix = filepath.Join(prefix, "Library")
	}
	return exec.LookPath(filepath.Join(prefix, "bin", name))
}

// install installs a program in prefix unless it is there. A conda prefix
// cannot be moved into place, so a file lock keeps other processes out, and a
// marker tells a finished install from an interrupted one.
func install(ctx context.Context, program, prefix string) error {
	if err := os.MkdirAll(filepath.Dir(prefix), 0o750); err != nil {
		return err
	}
	lock := flock.New(prefix + ".lock")
	if _, err := lock.TryLockContext(ctx, 100*time.Millisecond); err != nil {
		return fmt.Errorf("waiting for another install of %s: %w", program, err)
	}
	defer lock.Close()

	marker := filepath.Join(prefix, ".installed")
	if _, err := os.Stat(marker); err == nil {
		return nil
	}
	for _, name := range []string{"micromamba", "mamba", "conda"} {
		installer, err := exec.LookPath(name)
		if err != nil {
			continue
		}
		fmt.Fprintf(os.Stderr, "Installing %s from conda-forge into %s with %s.\n", condaPackages[program], prefix, name)
		if err := os.RemoveAll(prefix); err != nil {
			return err
		}
		out, err := exec.CommandContext(ctx, installer, "create", "--yes", "--quiet", "--prefix", prefix,
			"--override-channels", "--channel", "conda-forge", condaPackages[program]).CombinedOutput()
		if err != nil {
			return fmt.Errorf("installing %s with %s: %w\n%s", program, name, err, out)
		}
		return os.WriteFile(marker, nil, 0o600)
	}
	return fmt.Errorf("%w: put %s on PATH, or install micromamba, mamba or conda to fetch it", ErrUnavailable, program)
}
