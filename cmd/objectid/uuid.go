package main

import (
	"crypto/md5"
	"crypto/sha1"
	"encoding/binary"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/mongouuid"
)

var namespaces = map[string]uuid.UUID{
	"dns": uuid.NameSpaceDNS, "url": uuid.NameSpaceURL, "oid": uuid.NameSpaceOID, "x500": uuid.NameSpaceX500,
}

func (f *newFlags) uuids() (appender, error) {
	next, ok := map[string]func() (uuid.UUID, error){"uuid1": uuid.NewUUID, "uuid4": uuid.NewRandom, "uuid7": uuid.NewV7}[f.kind.value]
	if !ok {
		u, err := f.namedUUID()
		return func(b []byte) ([]byte, error) { return append(b, u.String()...), nil }, err
	}
	return func(b []byte) ([]byte, error) {
		u, err := next()
		return append(b, u.String()...), err
	}, nil
}

// namedUUID returns the version 3 or 5 UUID of --name in --namespace.
func (f *newFlags) namedUUID() (uuid.UUID, error) {
	space, ok := namespaces[strings.ToLower(f.namespace)]
	if !ok {
		space, ok = parseUUID(f.namespace)
	}
	switch {
	case !ok:
		return uuid.Nil, usagef("--namespace %q: want dns, url, oid, x500 or a UUID", f.namespace)
	case f.count > 1:
		return uuid.Nil, usagef("-n %d: a name has only one %s", f.count, f.kind)
	}
	h, version := sha1.New(), 5
	if f.kind.value == "uuid3" {
		h, version = md5.New(), 3
	}
	// Under GODEBUG=fips140=only, Write fails for these hashes and Sum would panic.
	if _, err := h.Write(nil); err != nil {
		return uuid.Nil, fmt.Errorf("--kind %s: %w", f.kind, err)
	}
	return uuid.NewHash(h, space, []byte(f.name), version), nil
}

// uuidPattern matches a UUID that is bare, a URN, in braces or in a call of
// UUID(…). It needs the hyphens, since 32 digits without them may be a hash, or an
// ObjectId with more typed after it.
var uuidPattern = regexp.MustCompile(`(?i)^(?:(?:urn:uuid:)?([0-9a-f-]{36})|\{([0-9a-f-]{36})\}|(?:new )?uuid\(["'\\]*([0-9a-f-]{36})["'\\]*\))$`)

func parseUUID(s string) (uuid.UUID, bool) {
	m := uuidPattern.FindStringSubmatch(s)
	if m == nil {
		return uuid.Nil, false
	}
	u, err := uuid.Parse(m[1] + m[2] + m[3])
	return u, err == nil
}

type uuidFields struct {
	ID       uuid.UUID   `json:"id"`
	Kind     string      `json:"kind"`
	Time     string      `json:"time,omitzero"`
	Version  int         `json:"version,omitzero"`  // 0 if not of RFC 9562's variant
	ObjectID objectid.ID `json:"objectId,omitzero"` // if it converts to one
}

func (d describer) describeUUID(u uuid.UUID) uuidFields {
	f := uuidFields{ID: u, Kind: "uuid"}
	if u.Variant() != uuid.RFC4122 {
		return f
	}
	f.Version = int(u.Version())
	switch f.Version {
	case 1, 7:
		f.Time = d.format(time.Unix(u.Time().UnixTime()))
	case 6:
		// Package uuid gets this time wrong: it leaves the version bits in it.
		high := binary.BigEndian.Uint64(u[:])
		f.Time = d.format(time.Unix(uuid.Time(high>>16<<12 | high&0xFFF).UnixTime()))
	}
	f.ObjectID, _ = mongouuid.ToObjectID(u)
	return f
}

func (f uuidFields) String() string {
	line := f.ID.String()
	if f.Time != "" {
		line += "  " + f.Time
	}
	line += "  uuid"
	if f.Version != 0 {
		line += fmt.Sprint(" version ", f.Version)
	}
	if !f.ObjectID.IsZero() {
		line += "  objectid " + f.ObjectID.String()
	}
	return line
}
