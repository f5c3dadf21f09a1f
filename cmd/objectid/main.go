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
	"runtime/debug"
	"syscall"
	_ "time/tzdata"

	"github.com/spf13/cobra"
)

func main() {
	signal.Ignore(syscall.SIGPIPE) // see closedPipe
	os.Exit(run(os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}

// run runs the command with the given arguments and streams, and returns its exit
// status.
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
	root.AddCommand(newCommand(), inspectCommand(), rangeCommand(), splitCommand(), checkCommand(), timelineCommand(), opaqueCommand(), leasesCommand(), jobsCommand())
	root.SetArgs(append([]string{}, args...)) // for nil, cobra would read os.Args
	root.SetIn(stdin)
	out := &checkedWriter{w: stdout}
	root.SetOut(out)
	root.SetErr(stderr)

	// An error from before a subcommand starts, such as an unknown flag, is bad usage.
	started := false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
		started = err == nil
		return err
	}

	cmd, err := root.ExecuteC()
	if err == nil {
		err = out.err // cobra does not return its own failure to write the help
	}
	switch {
	case err == nil || closedPipe(err):
		return 0
	case errors.Is(err, errReported):
		return 1
	}
	warn(root, "%s", hideSecrets(err.Error(), append([]string{os.Getenv(uriEnv)}, args...)))
	if out.err != nil || started && !errors.As(err, new(usageError)) {
		return 1
	}
	_, _ = fmt.Fprintf(stderr, "See '%s --help'.\n", cmd.CommandPath())
	return 2
}

// errReported ends a command that has already said what is wrong.
var errReported = errors.New("reported")

// A usageError is a fault in the flags or arguments, for which the exit status is
// 2.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// version returns the module's version, as the go command recorded it.
func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
