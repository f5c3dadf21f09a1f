package main

import (
	"bufio"

	"github.com/spf13/cobra"

	"github.com/objectid/objectid"
)

// An appender appends a new ID's text.
type appender func([]byte) ([]byte, error)

type newFlags struct {
	cmd          *cobra.Command
	count        int64
	kind, format *choice
	at           string
	zone         *zone
}

func newCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "new",
		Short: "Print new IDs",
		Long: `Print new IDs, one to a line.

A standard ID holds this host's machine and process fields, a secure one is
random after its seconds, and a precise one holds milliseconds.

` + timeHelp,
		Example: `  objectid new -n 1000 --format shell
  objectid new --at "2024-03-01 14:30" --tz Europe/Paris`,
		Args: cobra.NoArgs,
	}
	f := &newFlags{cmd: cmd, zone: addZone(cmd)}
	cmd.Flags().Int64VarP(&f.count, "count", "n", 1, "print `N` IDs")
	cmd.Flags().StringVar(&f.at, "at", "", "stamp the IDs with `TIME`, for a backfill")
	f.kind = addChoice(cmd, "kind", "kind of ID", "standard", "secure", "precise")
	f.format = addChoice(cmd, "format", "output format of an ObjectId", "hex", "base62", "shell", "ejson")

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if f.count < 0 {
			return usagef("-n %d: want 0 or more", f.count)
		}
		next, err := f.appender()
		if err != nil {
			return usageError{err}
		}
		out := bufio.NewWriterSize(cmd.OutOrStdout(), 64<<10)
		var line []byte
		for range f.count {
			if line, err = next(line[:0]); err != nil {
				return err
			}
			line = append(line, '\n')
			if _, err := out.Write(line); err != nil {
				return err
			}
		}
		return out.Flush()
	}
	return cmd
}

func (f *newFlags) appender() (appender, error) {
	if f.cmd.Flags().Changed("at") && f.kind.value != "standard" {
		return nil, usagef("--at does not go with --kind %s", f.kind)
	}
	return f.objectIDs()
}

func (f *newFlags) objectIDs() (appender, error) {
	next, err := f.objectIDSource()
	if err != nil {
		return nil, err
	}
	var before, after string
	switch f.format.value {
	case "base62":
		return func(b []byte) ([]byte, error) { return append(b, next().Base62()...), nil }, nil
	case "shell":
		before, after = `ObjectId("`, `")`
	case "ejson":
		before, after = `{"$oid":"`, `"}`
	}
	return func(b []byte) ([]byte, error) {
		b, err := next().AppendText(append(b, before...))
		return append(b, after...), err
	}, nil
}

func (f *newFlags) objectIDSource() (func() objectid.ID, error) {
	switch {
	case f.kind.value == "secure":
		return objectid.NewSecure, nil
	case f.kind.value == "precise":
		return objectid.NewPrecise, nil
	case f.cmd.Flags().Changed("at"):
		t, err := parseTimeFlag("at", f.at, f.zone.Location)
		if err == nil {
			_, err = objectid.NewAt(t)
		}
		return func() objectid.ID {
			id, _ := objectid.NewAt(t) // t was tried above
			return id
		}, err
	}
	// Not the default generator, which only warns of a bad OBJECTID_MACHINE_ID.
	g, err := objectid.NewGenerator()
	return g.New, err
}
