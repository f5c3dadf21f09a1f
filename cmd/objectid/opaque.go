package main

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/opaque"
)

const keysEnv = "OBJECTID_KEYS"

var (
	// opaquePattern matches an opaque ID, and gives its prefix.
	opaquePattern = regexp.MustCompile(`^([a-z][a-z0-9]{0,15})_[0-9A-Za-z]{22}$`)

	// prefixPattern gives the prefix of text that begins as an opaque ID does, in any case.
	prefixPattern = regexp.MustCompile(`^([A-Za-z][A-Za-z0-9]{0,15})_`)

	// nearlyOpaque also asks for most of the rest, as in an ID that was cut short or ends a sentence.
	nearlyOpaque = regexp.MustCompile(prefixPattern.String() + `[0-9A-Za-z]{16}`)
)

func opaqueCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "opaque",
		Short: "Go between ObjectIds and the opaque IDs that an API shows",
		Long: `Go between ObjectIds and the opaque IDs that an API shows.

Keys come from ` + keysEnv + `: in hex, separated by commas, the current one first.
With no arguments, encode and decode read one ID a line from standard input. A bad
one is reported, the rest are still shown, and the exit status is 1.`,
		Example: `  objectid opaque keygen
  objectid opaque decode ord_6bCiwtiIsWI9iwKZstFWyO`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return usagef("give a command: keygen, encode or decode") },
	}
	cmd.AddCommand(keygenCommand(), encodeCommand(), decodeCommand())
	return cmd
}

func keygenCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "keygen",
		Short:   "Print a new key for " + keysEnv,
		Example: "  objectid opaque keygen",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			key := make([]byte, 32)
			_, _ = rand.Read(key) // never fails
			_, err := fmt.Fprintf(cmd.OutOrStdout(), "%x\n", key)
			return err
		},
	}
}

func encodeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "encode --prefix P [ID...]",
		Short:   "Print the opaque form of ObjectIds, with the keys in " + keysEnv,
		Example: "  objectid opaque encode --prefix ord 66a0f1c27be4d9fa31c0ffee",
	}
	prefix := cmd.Flags().String("prefix", "", "the prefix `P`, without its _")
	cobra.CheckErr(cmd.MarkFlagRequired("prefix"))
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		codec, err := opaque.FromEnv(*prefix)
		if err != nil {
			return usageError{err}
		}
		in := newInputLoop(cmd, false)
		return in.finish(in.each(args, func(text string) (fmt.Stringer, error) {
			id, err := objectid.ParseAny(text)
			if err == nil && id.IsZero() {
				err = errors.New("the zero ID has no opaque form")
			}
			return opaqueText(codec.Encode(id)), err
		}))
	}
	return cmd
}

type opaqueText string

func (t opaqueText) String() string { return string(t) }

func decodeCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "decode [ID...]",
		Short: "Print the ObjectId behind opaque IDs, with the keys in " + keysEnv,
		Example: `  objectid opaque decode ord_6bCiwtiIsWI9iwKZstFWyO
  objectid opaque decode < ids.txt`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if _, err := opaque.FromEnv("any"); err != nil { // say so once, not for each ID
				return usageError{err}
			}
			in := newInputLoop(cmd, false)
			return in.finish(in.each(args, func(text string) (fmt.Stringer, error) { return openOpaque(unquote(text)) }))
		},
	}
}

// openOpaque decodes text under the prefix that it has.
func openOpaque(text string) (objectid.ID, error) {
	m := prefixPattern.FindStringSubmatch(text)
	if m == nil {
		return objectid.ID{}, fmt.Errorf("%w: want a prefix, _ and 22 letters or digits", objectid.ErrInvalid)
	}
	codec, err := opaque.FromEnv(strings.ToLower(m[1]))
	if err != nil {
		return objectid.ID{}, err
	}
	return codec.Decode(text)
}

// opaqueFields describe an opaque ID that there are no keys to open.
type opaqueFields struct {
	ID     string `json:"id"`
	Kind   string `json:"kind"`
	Prefix string `json:"prefix"`
}

func (d describer) describeOpaque(text, prefix string) (fmt.Stringer, error) {
	if os.Getenv(keysEnv) == "" {
		return opaqueFields{text, "opaque", prefix}, nil
	}
	id, err := openOpaque(text)
	fields := d.describeObjectID(id)
	fields.Opaque = text
	return fields, err
}

func (f opaqueFields) String() string {
	return fmt.Sprintf("%s  an opaque ID with the prefix %s; set %s to open it", f.ID, f.Prefix, keysEnv)
}
