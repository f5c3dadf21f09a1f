package main

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"github.com/spf13/cobra"
)

var identifier = regexp.MustCompile(`^[A-Za-z_]\w*$`)

func rangeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "range",
		Short: "Print a filter for the documents created in a span of time",
		Long: `Print a filter for the documents created in a span of time.

The ejson format is for mongoexport --query, and shell for mongosh and Compass.
The bounds format is the least and the greatest ID, one to a line.

` + timeHelp,
		Example: `  objectid range --day 2024-03-01 --tz Europe/Paris --format shell
  objectid range --from "1 Mar 2024" --to "2024-03-08 12:00" --field customerId
  mongoexport --db shop --collection orders --query "$(objectid range --last 7d)"`,
		Args: cobra.NoArgs,
	}
	span := addSpanFlags(cmd)
	field := cmd.Flags().String("field", "_id", "the `NAME` of the field that holds the ID")
	format := addChoice(cmd, "format", "output format", "ejson", "shell", "bounds")
	cmd.MarkFlagsOneRequired("from", "to", "day", "last")

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *field == "" || strings.HasPrefix(*field, "$") {
			return usagef("--field %q: want a field's name, which does not start with $", *field)
		}
		r, err := span.span()
		if err != nil {
			return err
		}
		key, err := json.Marshal(*field)
		if err != nil {
			return err
		}
		var text string
		switch format.value {
		case "ejson":
			text = fmt.Sprintf(`{%s:{"$gte":{"$oid":"%v"},"$lte":{"$oid":"%v"}}}`, key, r.Min(), r.Max())
		case "shell":
			if identifier.MatchString(*field) {
				key = []byte(*field)
			}
			text = fmt.Sprintf(`{ %s: { $gte: ObjectId("%v"), $lte: ObjectId("%v") } }`, key, r.Min(), r.Max())
		case "bounds":
			text = fmt.Sprintf("%v\n%v", r.Min(), r.Max())
		}
		_, err = fmt.Fprintln(cmd.OutOrStdout(), text)
		return err
	}
	return cmd
}
