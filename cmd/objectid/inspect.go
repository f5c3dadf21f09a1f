package main

import (
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/cmd/objectid/internal/textscan"
)

func inspectCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "inspect [ID... | --scan [FILE...]]",
		Short: "Show the time and other fields of IDs",
		Long: `Show the time and other fields of IDs.

An ObjectId may be hex, base62, or as pasted from a shell, a log or a CSV file.
A UUID needs its hyphens. A number is a Snowflake ID of --layout; without that
flag, it must have 18 or 19 digits and a past time in the standard layout. An
opaque ID is opened if OBJECTID_KEYS is set.

With no arguments, read one ID a line from standard input. A bad one is
reported, the rest are still shown, and the exit status is 1.

With --scan, find the ObjectIds in any text: the named files, or standard input.
A file named .gz is unpacked. Opaque IDs are opened if OBJECTID_KEYS is set, and
otherwise counted.`,
		Example: `  objectid inspect 65f1a2b3c4d5e6f708192a3b --tz Asia/Tokyo
  objectid inspect --layout twitter 1541815603606036480
  objectid inspect --json < ids.txt
  objectid inspect --scan server.log server.log.1.gz`,
	}
	asJSON := addJSON(cmd)
	scan := cmd.Flags().Bool("scan", false, "find every ObjectId in the named files, or on standard input")
	zone, layout := addZone(cmd), addLayout(cmd)
	cmd.MarkFlagsMutuallyExclusive("scan", "layout")

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		in := &inspector{inputLoop: newInputLoop(cmd, *asJSON), describer: describer{zone.Location, layout}}
		var err error
		if *scan {
			err = in.scan(args)
		} else {
			err = in.each(args, in.inspect)
		}
		err = in.finish(err)
		if in.unopened > 0 {
			warn(cmd, "opaque IDs passed over: %d; %v", in.unopened, in.whyUnopened)
		}
		if in.numbers > 0 {
			warn(cmd, "numbers such as 6.61235E+23 passed over: %d; if they were IDs, a spreadsheet lost their digits, so import the column as text", in.numbers)
		}
		if in.future > 0 {
			warn(cmd, "more than a day in the future: %d of these IDs; they are random, or were made by a bad clock", in.future)
		}
		return err
	}
	return cmd
}

// An inspector is one run of inspect.
type inspector struct {
	*inputLoop
	describer
	future  int // how many of the IDs shown are in farFuture
	numbers int // how many numbers a scan met that may have been IDs

	unopened    int // how many opaque IDs a scan could not open
	whyUnopened error
}

func (in *inspector) inspect(text string) (fmt.Stringer, error) {
	d, err := in.describe(text)
	if err != nil && holdsID(text) {
		err = fmt.Errorf("%w; to find IDs in text, use --scan", err)
	}
	return in.counted(d), err
}

// holdsID reports whether --scan would find an ID inside text, which did not parse as one.
// An opaque ID alone does not count, since a scan could not open it either.
func holdsID(text string) bool {
	found := errors.New("found")
	return !opaquePattern.MatchString(unquote(text)) && errors.Is(textscan.IDs(strings.NewReader(text),
		func(objectid.ID) error { return found }, func(string) error { return found }), found)
}

// counted returns d, and counts it if it is an ID from the future.
func (in *inspector) counted(d fmt.Stringer) fmt.Stringer {
	if id, ok := d.(objectIDFields); ok && id.Future {
		in.future++
	}
	return d
}

// scan shows the IDs in the named files, where "-" or no name at all is standard input.
func (in *inspector) scan(names []string) error {
	if len(names) == 0 {
		names = []string{"-"}
	}
	for _, name := range names {
		if err := in.scanFile(name); err != nil {
			if err = in.report(err); err != nil {
				return err
			}
		}
	}
	if in.shown == 0 && !in.failed {
		return errors.New("no ObjectId found")
	}
	return nil
}

// scanFile shows the IDs in one file. Its error names the file.
func (in *inspector) scanFile(name string) error {
	r, label := in.cmd.InOrStdin(), "standard input"
	if name != "-" {
		label = strconv.Quote(name)
		f, err := os.Open(name)
		if err != nil {
			return fmt.Errorf("%s: %w", label, errors.Unwrap(err))
		}
		defer f.Close()
		r = f
	}
	if strings.HasSuffix(name, ".gz") {
		unpacked, err := gzip.NewReader(r)
		if err != nil {
			return fmt.Errorf("%s: unpacking gzip: %w", label, err)
		}
		r = unpacked
	}
	var numbers textscan.Numbers
	show := func(id objectid.ID) error { return in.show(in.counted(in.describeObjectID(id))) }
	err := textscan.IDs(io.TeeReader(textscan.Decode(in.flushing(r)), &numbers), show, in.showOpaque)
	in.numbers += numbers.End()
	if err != nil {
		return fmt.Errorf("%s: %w", label, err)
	}
	return nil
}

// showOpaque shows an opaque ID that a scan found. One that does not open is only
// counted, since other services' IDs can have the same shape.
func (in *inspector) showOpaque(text string) error {
	if os.Getenv(keysEnv) == "" {
		in.unopened, in.whyUnopened = in.unopened+1, fmt.Errorf("set %s to open them", keysEnv)
		return nil
	}
	d, err := in.inspect(text)
	if err != nil {
		in.unopened, in.whyUnopened = in.unopened+1, fmt.Errorf("the last was %s: %w", text, err)
		return nil
	}
	return in.show(d)
}
