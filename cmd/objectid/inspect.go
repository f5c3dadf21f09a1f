package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/objectid/objectid"
)

func inspectCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "inspect [ID...]",
		Short: "Show the time and other fields of IDs",
		Long: `Show the time and other fields of IDs.

An ObjectId may be hex, base62, or as pasted from a shell, a log or a CSV file.
A UUID needs its hyphens. A number is a Snowflake ID of --layout; without that
flag, it must have 18 or 19 digits and a past time in the standard layout.

With no arguments, read one ID a line from standard input. A bad one is
reported, the rest are still shown, and the exit status is 1.`,
		Example: `  objectid inspect 65f1a2b3c4d5e6f708192a3b --tz Asia/Tokyo
  objectid inspect --layout twitter 1541815603606036480
  objectid inspect --json < ids.txt
  objectid inspect --scan < server.log`,
	}
	asJSON := addJSON(cmd)
	scan := cmd.Flags().Bool("scan", false, "find every ObjectId in any text on standard input")
	zone, layout := addZone(cmd), addLayout(cmd)
	cmd.MarkFlagsMutuallyExclusive("scan", "layout")

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *scan && len(args) > 0 {
			return usagef("--scan takes no arguments; give it a file as: objectid inspect --scan < FILE")
		}
		in := &inspector{
			cmd: cmd, out: bufio.NewWriterSize(cmd.OutOrStdout(), 64<<10), asJSON: *asJSON,
			describer: describer{zone.Location, layout},
		}
		var err error
		switch {
		case *scan:
			err = in.scan()
		case len(args) == 0:
			err = in.lines()
		default:
			for i := 0; i < len(args) && err == nil; i++ {
				err = in.inspect(args[i], nil, 0)
			}
		}
		if err == nil {
			err = in.out.Flush()
		}
		if err == nil && in.failed {
			err = errReported
		}
		return err
	}
	return cmd
}

type inspector struct {
	describer
	cmd    *cobra.Command
	out    *bufio.Writer
	asJSON bool
	failed bool
}

// input returns standard input as UTF-8. Output is flushed before each read, so
// that it keeps up with a terminal or tail -f.
func (in *inspector) input() io.Reader {
	return decodeText(readerFunc(func(p []byte) (int, error) {
		if err := in.out.Flush(); err != nil {
			return 0, err
		}
		return in.cmd.InOrStdin().Read(p)
	}))
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

func (in *inspector) lines() error {
	empty := true
	err := eachLine(in.input(), func(n int, line string, bad error) error {
		empty = false
		return in.inspect(line, bad, n)
	})
	if err == nil && empty {
		warn(in.cmd, "standard input is empty")
	}
	return err
}

// inspect shows the ID in text, or reports why not. Bad is a reason already
// known, and line is 0 for an argument.
func (in *inspector) inspect(text string, bad error, line int) error {
	if bad == nil {
		var d fmt.Stringer
		if d, bad = in.describe(text); bad == nil {
			return in.show(d)
		}
	}
	in.failed = true
	err := in.out.Flush() // keep the two streams in order
	if line > 0 {
		bad = fmt.Errorf("line %d: %w", line, bad)
	}
	warn(in.cmd, "%v", bad)
	return err
}

func (in *inspector) scan() error {
	found := false
	err := scanIDs(in.input(), func(id objectid.ID) error {
		found = true
		return in.show(in.describeObjectID(id))
	})
	if err == nil && !found {
		return errors.New("no ObjectId found")
	}
	return err
}

func (in *inspector) show(d fmt.Stringer) error {
	if in.asJSON {
		return json.NewEncoder(in.out).Encode(d)
	}
	_, err := fmt.Fprintln(in.out, d)
	return err
}
