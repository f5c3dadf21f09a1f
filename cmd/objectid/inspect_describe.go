package main

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/cmd/objectid/internal/textscan"
	"github.com/objectid/objectid/internal/invalid"
	"github.com/objectid/objectid/opaque"
	"github.com/objectid/objectid/snowflake"
)

// A describer turns an ID's text into its fields, which print as one line or
// marshal as one JSON object.
type describer struct {
	loc    *time.Location
	layout *layoutFlag
}

// farFuture returns the IDs whose time is too far ahead for a wrong zone to explain.
func farFuture() objectid.Range { return objectid.Since(time.Now().Add(24 * time.Hour)) }

var (
	// base62Pattern matches the short form of an ObjectId.
	base62Pattern = regexp.MustCompile(`^[0-9A-Za-z]{17}$`)

	// longPattern matches a 64-bit integer as a shell or Extended JSON prints it,
	// with any quotes, and gives the digits of the one form or the other.
	longPattern = regexp.MustCompile(`^(?:(?:new )?(?:Number)?Long\([\\"' ]*(\d+)[\\"' ]*\)|\{[\\"' ]*\$numberLong[\\"' ]*:[\\"' ]*(\d+)[\\"' ]*\})$`)
)

// describe tries text as each kind of ID in turn. If it is none of them, the error
// is usually ParseAny's, since an ObjectId is what was most likely meant.
func (d describer) describe(text string) (fmt.Stringer, error) {
	id, err := objectid.ParseAny(text)
	if err == nil {
		return d.describeObjectID(id), nil
	}
	bare := unquote(text)
	if m := opaquePattern.FindStringSubmatch(bare); m != nil {
		return d.describeOpaque(bare, m[1])
	}
	if m := nearlyOpaque.FindStringSubmatch(bare); m != nil {
		codec, _ := opaque.New(strings.ToLower(m[1]), make([]byte, 32)) // Any key will do to say what is wrong.
		_, err = codec.Decode(bare)
		return nil, fmt.Errorf("%s: %w", invalid.Quote(bare), err)
	}
	if u, ok := parseUUID(bare); ok {
		return d.describeUUID(u), nil
	}
	if n, notNumber := snowflake.Parse(longPattern.ReplaceAllString(bare, "$1$2")); notNumber == nil {
		return d.describeSnowflake(n)
	}
	if base62Pattern.MatchString(bare) {
		id, base62Err := objectid.ParseBase62(bare)
		if base62Err == nil {
			return d.describeObjectID(id), nil
		}
		// If it is all hex digits, it is more likely an ObjectId that was cut short.
		if strings.Trim(bare, "0123456789abcdefABCDEF") != "" {
			err = base62Err
		}
	}
	return nil, err
}

// unquote takes off what may surround a pasted ID: spaces, quotes and punctuation.
func unquote(text string) string {
	return strings.TrimFunc(text, func(r rune) bool { return textscan.Invisible(r) || strings.ContainsRune("\"'`“”‘’,;", r) })
}

type objectIDFields struct {
	ID      objectid.ID `json:"id"`
	Kind    string      `json:"kind"`
	Time    string      `json:"time"`
	Machine uint32      `json:"machine"`
	Process uint16      `json:"process"`
	Counter uint32      `json:"counter"`
	Future  bool        `json:"future,omitzero"` // the time is in farFuture
	Opaque  string      `json:"opaque,omitzero"` // the text that it was opened from
}

func (d describer) describeObjectID(id objectid.ID) objectIDFields {
	return objectIDFields{id, "objectid", d.format(id.Timestamp()), id.Machine(), id.Process(), id.Counter(), farFuture().Contains(id), ""}
}

func (f objectIDFields) String() string {
	return fmt.Sprintf("%s  %s  machine %d  process %d  counter %d", f.ID.String(), f.Time, f.Machine, f.Process, f.Counter)
}

func (d describer) format(t time.Time) string { return t.In(d.loc).Format(time.RFC3339Nano) }
