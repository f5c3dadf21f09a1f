package objectid

import (
	"encoding/base64"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/objectid/objectid/internal/invalid"
)

const (
	marks       = "\"'`*" // quotes and Markdown's marks, which are the same at both ends
	unknownForm = "not an ID in any known form"
)

// ParseAny reads an ID as people paste it. Around the 24 hex digits it allows
// these, in any combination:
//
//   - spaces, invisible characters, and a trailing comma or semicolon
//   - quotes: straight, curly, Markdown, escaped as in a log or doubled as in CSV
//   - a spreadsheet's formula for text, ="…"
//   - a call whose name holds "ObjectId" in any case, as in new bson.ObjectID("…")
//   - Extended JSON, {"$oid": "…"}, with any quotes or none
//   - the prefix 0x, or \x as psql prints it
//
// It also reads what serialisers make of an ObjectId: an array of 12 bytes, in JSON
// or as Go or its debugger prints one, a Node.js Buffer, and .NET's or Java's object
// of its four parts. It never picks an ID out of other text, a longer hex string or
// a list, and refuses more than 1 KiB. In an API, prefer [Parse], so that an ID has
// one spelling.
func ParseAny(s string) (ID, error) {
	var id ID
	if len(s) == hexLen && id.decodeHex([]byte(s)) == nil {
		return id, nil
	}
	if err := invalid.TooLong(s); err != nil {
		return ID{}, err
	}
	text := normalize(s)
	if countIDs(text) > 1 {
		return ID{}, invalid.Input(s, "more than one ID")
	}
	id, cause := readPasted(text)
	if cause != "" {
		return ID{}, invalid.Input(s, cause)
	}
	return id, nil
}

type pastedPatterns struct {
	escapedMark  *regexp.Regexp // a quote behind backslashes, as in a log
	escapedSpace *regexp.Regexp // \n, \r or \t, likewise
	callName     *regexp.Regexp // what comes before the bracket in new bson.ObjectID(…)
	hexPrefix    *regexp.Regexp // 0x, or psql's \x
	number       *regexp.Regexp // a number as a spreadsheet shows it, such as 6.5E+23
	uuid         *regexp.Regexp
	goArray      *regexp.Regexp // a list of bytes after its Go type; gives the list
	dateField    *regexp.Regexp // a field that gives an ID's time as text, in an object of its parts
}

// patterns are compiled on first use, so that importers do not pay at start-up.
var patterns = sync.OnceValue(func() pastedPatterns {
	return pastedPatterns{
		escapedMark:  regexp.MustCompile("\\\\+([\"'`])"),
		escapedSpace: regexp.MustCompile(`\\+[nrt]`),
		callName:     regexp.MustCompile(`(?i)^(new\s+)?[\w.:$\\]*objectid[\w.:$\\]*\s*$`),
		hexPrefix:    regexp.MustCompile(`^(0[xX]|\\+x)`),
		number:       regexp.MustCompile(`^\d([.,]\d+[eE]\+?|[eE]\+)\d+$`),
		uuid:         regexp.MustCompile(`[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}`),
		goArray:      regexp.MustCompile(`^(?:\[\d*\](?:uint8|byte)|[\w./-]*(?i:objectid|\bID)) ?(?:len: \d+, cap: \d+, )?(?:\[(.*)\]|\{(.*)\})$`),
		dateField:    regexp.MustCompile(`(?i)\b(date|creationTime)["' ]*: *["']+[^"']*["']+`),
	}
})

// normalize drops invisible characters, and makes spaces and quotes plain.
func normalize(s string) string {
	s = strings.Map(func(r rune) rune {
		switch {
		case unicode.IsSpace(r):
			return ' '
		case r <= unicode.MaxASCII:
			return r
		case unicode.In(r, unicode.Cf, unicode.Variation_Selector):
			return -1
		case strings.ContainsRune("“”„‟«»＂", r):
			return '"'
		case strings.ContainsRune("‘’‚‛‹›＇", r):
			return '\''
		}
		return r
	}, s)
	if strings.Contains(s, `\`) {
		s = patterns().escapedMark.ReplaceAllString(s, "$1")
		s = patterns().escapedSpace.ReplaceAllString(s, " ")
	}
	return s
}

// countIDs counts the runs of hex digits that are long enough to be an ID.
func countIDs(s string) (n int) {
	for run := range strings.FieldsFuncSeq(s, func(r rune) bool { return !strings.ContainsRune(hexDigits, r) }) {
		if len(run) >= hexLen {
			n++
		}
	}
	return n
}

// readPasted takes one wrapping, such as a pair of quotes, off s and reads what is
// inside. It returns the ID, or a cause that says why there is none.
func readPasted(s string) (id ID, cause string) {
	s = strings.TrimRight(strings.TrimLeft(s, " "), " ,;")
	if len(s) > 1 && (s[0] == 'u' || s[0] == 'b') && s[1] == '\'' {
		s = s[1:] // Python prints u'…' and b'…'
	}
	if strings.HasPrefix(s, `="`) {
		s = s[1:] // a formula, which keeps a spreadsheet from making a number of it
	}
	if m := patterns().goArray.FindStringSubmatch(s); m != nil && countIDs(s) == 0 {
		return readByteList("an array", m[1]+m[2])
	}
	inside := func(start int, closer string, read func(string) (ID, string)) (ID, string) {
		if body, ok := strings.CutSuffix(s[start+1:], closer); ok {
			return read(body)
		}
		return ID{}, fmt.Sprintf("unclosed %c: want %s at the end", s[start], closer)
	}
	switch paren := strings.IndexByte(s, '('); {
	case s == "":
		return ID{}, "empty"
	case strings.Contains(marks, s[:1]):
		return inside(0, s[:1], readPasted)
	case strings.Contains(s, "-") && patterns().uuid.MatchString(s):
		return ID{}, "a UUID, not an ObjectId"
	case s[0] == '{':
		return inside(0, "}", readObject)
	case s[0] == '[' && strings.HasSuffix(s, "]") && (strings.Contains(s, ",") || strings.Trim(s, "[] 0123456789") == "") && countIDs(s) == 0:
		return readByteList("an array", s[1:len(s)-1])
	case paren >= 0 && !patterns().callName.MatchString(s[:paren]):
		return ID{}, "not an ObjectId call"
	case paren >= 0:
		return inside(paren, ")", readPasted)
	}
	return readBare(s)
}

// readBare reads text with no wrapping left.
func readBare(s string) (ID, string) {
	digits := patterns().hexPrefix.ReplaceAllString(s, "")
	if id, err := Parse(digits); err == nil {
		return id, ""
	}
	switch id, err := base64ID(s); {
	case err == nil:
		return ID{}, fmt.Sprintf("%s; it may be base64 of %v", whyNotHex(s), id)
	case patterns().number.MatchString(digits):
		return ID{}, "a spreadsheet turned it into a number and lost its digits; import the column as text"
	case strings.ContainsAny(digits, " []"):
		return ID{}, unknownForm
	}
	return ID{}, whyNotHex(digits)
}

// base64ID reads s as base64, in either alphabet. Any 16 letters are that, so the
// result is only good for a hint, and hex digits alone are not taken.
func base64ID(s string) (ID, error) {
	b, err := base64.StdEncoding.DecodeString(strings.NewReplacer("-", "+", "_", "/").Replace(s))
	if err != nil || strings.Trim(s, hexDigits+"xX") == "" {
		return ID{}, ErrInvalid
	}
	return FromBytes(b)
}

// The rest of this file reads the objects that serialisers make of an ObjectId.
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
