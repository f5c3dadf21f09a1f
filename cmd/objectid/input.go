package main

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/objectid/objectid/cmd/objectid/internal/textscan"
)

// An inputLoop prints one result for each input. It reports a bad input and goes on, and
// the command then exits with status 1.
type inputLoop struct {
	cmd    *cobra.Command
	out    *bufio.Writer
	asJSON bool
	failed bool
	shown  int
}

func newInputLoop(cmd *cobra.Command, asJSON bool) *inputLoop {
	return &inputLoop{cmd: cmd, out: bufio.NewWriterSize(cmd.OutOrStdout(), 64<<10), asJSON: asJSON}
}

// A converter returns the result for one input, or why there is none.
type converter func(text string) (fmt.Stringer, error)

// each converts each argument or, if there are none, each line of standard input.
func (in *inputLoop) each(args []string, convert converter) (err error) {
	if len(args) == 0 {
		return in.lines(convert)
	}
	for i := 0; i < len(args) && err == nil; i++ {
		err = in.argument(args[i], convert)
	}
	return err
}

func (in *inputLoop) argument(arg string, convert converter) error {
	result, err := convert(arg)
	if err == nil {
		return in.show(result)
	}
	if info, statErr := os.Stat(arg); statErr == nil && !info.IsDir() {
		err = fmt.Errorf("%q is a file, not an ID; for one ID a line, use < FILE, or find IDs in it with inspect --scan", arg)
	}
	return in.report(err)
}

func (in *inputLoop) lines(convert converter) error {
	err := textscan.Lines(textscan.Decode(in.flushing(in.cmd.InOrStdin())), func(n int, line string, tooLong error) error {
		if tooLong != nil {
			return in.report(fmt.Errorf("line %d: %w; to find IDs in text, use --scan", n, tooLong))
		}
		result, err := convert(line)
		if err != nil {
			return in.report(fmt.Errorf("line %d: %w", n, err))
		}
		return in.show(result)
	})
	if err != nil {
		return fmt.Errorf("standard input: %w", err)
	}
	if in.shown == 0 && !in.failed {
		warn(in.cmd, "standard input is empty")
	}
	return nil
}

// flushing returns a reader of r that flushes the output before each read, so that it
// keeps up with a terminal or tail -f.
func (in *inputLoop) flushing(r io.Reader) io.Reader {
	return readerFunc(func(p []byte) (int, error) {
		if err := in.out.Flush(); err != nil {
			return 0, err
		}
		return r.Read(p)
	})
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

// report says what is wrong with one input, so that the rest can still be shown.
// It returns an error only if the output has failed.
func (in *inputLoop) report(problem error) error {
	in.failed = true
	err := in.out.Flush() // keep the two streams in order
	if err == nil {
		warn(in.cmd, "%v", problem)
	}
	return err
}

func (in *inputLoop) show(result fmt.Stringer) error {
	in.shown++
	return printResult(in.out, result, in.asJSON)
}

// finish flushes the output, and returns the command's error, given that of its work.
func (in *inputLoop) finish(err error) error {
	if err = cmp.Or(err, in.out.Flush()); err == nil && in.failed {
		return errReported
	}
	return err
}
