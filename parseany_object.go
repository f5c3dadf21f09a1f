package objectid

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/objectid/objectid/internal/invalid"
)

// This file reads, for ParseAny, the objects that serialisers make of an ObjectId.
// Each function returns the ID or the cause of its failure.

// readObject reads what is between an object's braces.
func readObject(body string) (ID, string) {
	if key, value, _ := strings.Cut(body, ":"); strings.Trim(key, marks+" ") == "$oid" {
		if strings.Contains(strings.TrimRight(value, " ,"), ",") {
			return ID{}, "a second key after $oid"
		}
		return readPasted(value)
	}
	if strings.Contains(body, "[") {
		return readBuffer(body)
	}
	return readParts(body)
}

// unquoted returns s without its quotes and spaces.
func unquoted(s string) string {
	return strings.Map(func(r rune) rune {
		if strings.ContainsRune(marks+" ", r) {
			return -1
		}
		return r
	}, s)
}

// readBuffer reads the fields of a Node.js Buffer.
func readBuffer(body string) (ID, string) {
	head, rest, _ := strings.Cut(body, "[")
	list, tail, closed := strings.Cut(rest, "]")
	if frame := unquoted(head + "[]" + tail); !closed || frame != "type:Buffer,data:[]" && frame != "data:[],type:Buffer" {
		return ID{}, unknownForm
	}
	return readByteList("a Buffer", list)
}

// readByteList reads 12 numbers, in decimal or after 0x, with commas or else spaces
// between them. The container, such as "an array", is named in the cause.
func readByteList(container, list string) (id ID, cause string) {
	items := strings.Split(list, ",")
	if len(items) == 1 {
		items = strings.Fields(list)
	} else if strings.TrimSpace(items[len(items)-1]) == "" {
		items = items[:len(items)-1]
	}
	if len(items) != len(id) {
		return ID{}, fmt.Sprintf("%s of %d bytes, want 12", container, len(items))
	}
	for i, item := range items {
		item = strings.TrimSpace(item)
		digits, base := item, 10
		if hex, ok := strings.CutPrefix(item, "0x"); ok {
			digits, base = hex, 16
		}
		b, err := strconv.ParseUint(digits, base, 8)
		if err != nil {
			if _, err := strconv.Atoi(item); err != nil {
				item = invalid.Quote(item)
			}
			return ID{}, item + " is not a byte"
		}
		id[i] = byte(b)
	}
	return id, ""
}

// partNames gives the index in partBits of each field of .NET's and Java's
// ObjectId, in lower case. Those that repeat the time have -1.
var partNames = map[string]int{
	"timestamp": 0,
	"machine":   1, "machineidentifier": 1,
	"pid": 2, "processidentifier": 2,
	"increment": 3, "counter": 3,
	"date": -1, "creationtime": -1, "time": -1, "timesecond": -1,
}

// partBits are the widths of the seconds, machine, process and counter.
var partBits = [4]int{32, 24, 16, 24}

// readParts reads the fields of an object that holds an ID's four parts as numbers.
func readParts(body string) (ID, string) {
	parts := map[int]uint32{}
	body = unquoted(patterns().dateField.ReplaceAllString(body, "$1:0"))
	for field := range strings.SplitSeq(strings.TrimSuffix(body, ","), ",") {
		name, value, _ := strings.Cut(field, ":")
		i, known := partNames[strings.ToLower(name)]
		n, err := strconv.ParseInt(value, 10, 64)
		if _, repeated := parts[i]; !known || err != nil || repeated {
			return ID{}, unknownForm
		}
		if i < 0 {
			continue
		}
		// .NET and Java keep the seconds in an int and the process in a short, which
		// they fill, so those two can be negative.
		bits := partBits[i]
		signed := bits == 32 || bits == 16
		if n >= 1<<bits || n < 0 && (!signed || n < -1<<(bits-1)) {
			return ID{}, fmt.Sprintf("%s is %d, which does not fit %d bits", name, n, bits)
		}
		parts[i] = uint32(n)
	}
	switch seconds, timed := parts[0]; {
	case len(parts) == len(partBits):
		return makeID(int64(seconds), newIdentity(parts[1], uint16(parts[2])).tail(parts[3])), ""
	case timed && len(parts) == 1:
		return ID{}, fmt.Sprintf("only the time is left of the ID (%s); have the sender serialise it as a string",
			startOf(int64(seconds)).Format(time.RFC3339))
	}
	return ID{}, "an object that lacks some of an ID's four parts"
}
