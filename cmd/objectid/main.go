// Objectid makes and inspects MongoDB ObjectIds, and turns times into queries.
// Run "objectid --help" for its commands.
//
// Results go to standard output and all else to standard error. The exit status
// is 0, 1 for bad data or a failure, or 2 for bad usage.
package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"strings"
	"syscall"
	_ "time/tzdata"

	"github.com/spf13/cobra"
)

func main() {
	signal.Ignore(syscall.SIGPIPE) // see closedPipe
	os.Exit(run(os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}

func run(args []string, stdin io.Reader, stdout, stderr io.Writer) (status int) {
	root := &cobra.Command{
		Use:   "objectid",
		Short: "Make and inspect MongoDB ObjectIds, and query by creation time",
		Long: `Make and inspect MongoDB ObjectIds, and query by creation time.
With no command, print one new ID.

The exit status is 0, 1 for bad data or a failure, or 2 for bad usage.`,
		Example: `  objectid
  objectid inspect "ObjectId('65f1a2b3c4d5e6f708192a3b')"
  objectid range --day 2024-03-01 --tz Europe/Paris --format shell`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
		RunE:          newCommand().RunE, // with its flags at their defaults
	}
	root.AddCommand(newCommand(), inspectCommand(), rangeCommand(), timelineCommand(), leasesCommand())
	root.SetArgs(append([]string{}, args...)) // for nil, cobra would read os.Args
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)

	// Whatever fails before a command starts is a matter of usage.
	started := false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
		started = err == nil
		return err
	}

	cmd, err := root.ExecuteC()
	switch {
	case err == nil || closedPipe(err):
		return 0
	case errors.Is(err, errReported):
		return 1
	}
	warn(root, "%s", hideSecrets(err.Error(), append([]string{os.Getenv(uriEnv)}, args...)))
	if started && !errors.As(err, new(usageError)) {
		return 1
	}
	_, _ = fmt.Fprintf(stderr, "See '%s --help'.\n", cmd.CommandPath())
	return 2
}

// errReported ends a command that has already said what is wrong.
var errReported = errors.New("reported")

type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// warn writes a line to standard error.
func warn(cmd *cobra.Command, format string, args ...any) {
	cmd.PrintErrln("objectid:", strings.Replace(fmt.Sprintf(format, args...), "objectid: ", "", 1))
}

// closedPipe reports whether the reader has gone, as head does once it has enough.
func closedPipe(err error) bool {
	const brokenPipe, noData = syscall.Errno(109), syscall.Errno(232) // on Windows
	var write *os.PathError
	if !errors.As(err, &write) { // a server's broken connection is a failure
		return false
	}
	return errors.Is(write, syscall.EPIPE) ||
		runtime.GOOS == "windows" && (errors.Is(write, brokenPipe) || errors.Is(write, noData))
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
