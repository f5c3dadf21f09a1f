package byid

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/objectid/objectid/internal/digest"
)

// A place is a point in a list, and a direction. It is what a page's cursor holds.
//
// Clients hold cursors across a deployment, so the data's format is fixed, and
// docs/formats.md describes it. It is the label, the version, the list's digest, a byte
// of flags, the key as a BSON document whose fields have no names, and any tie.
type place struct {
	key       sortKey // nil for the start of the list, or going backward for its end
	backward  bool
	inclusive bool // the item with this very key is wanted too
	tie       tie  // the zero tie if none is known
}

const (
	pageLabel   = "page"
	pageVersion = 2
	tieLen      = 3

	backwardFlag, inclusiveFlag = 1, 2
)

// digestFor returns a digest of all that gives a key its meaning. In version 1, that did
// not include the filter and the stages.
func (p *pager) digestFor(version byte) ([]byte, error) {
	order := bson.D{{Key: "sort", Value: p.order.document()}, {Key: "collation", Value: p.Collation}}
	if version == 1 || p.Scope != "" {
		return listDigest(p.coll, order, p.Scope)
	}
	stages, err := encodeStages(p.coll, p.Stages)
	if err != nil {
		return nil, fmt.Errorf("byid: PageQuery.Stages: %w", err)
	}
	loose := digest.Outliner{WithoutTimes: true, WithoutEncrypted: true}
	return listDigest(p.coll, append(order, bson.E{Key: "filter", Value: loose.Of(p.filter)}, bson.E{Key: "stages", Value: loose.Of(stages)}), "")
}

func (p *pager) seal(at place) (string, error) {
	var flags byte
	if at.backward {
		flags |= backwardFlag
	}
	if at.inclusive {
		flags |= inclusiveFlag
	}
	data := slices.Concat([]byte(pageLabel), []byte{pageVersion}, p.digest, []byte{flags}, joinValues(at.key))
	if at.tie != (tie{}) {
		data = binary.LittleEndian.AppendUint16(append(data, byte(at.tie.fields)), uint16(at.tie.passed))
	}
	text, err := p.Sealer.Seal(data)
	if len(text) > maxCursorText {
		return "", fmt.Errorf("an item's values for %q are too long for a cursor of %d bytes", p.order.paths(), maxCursorText)
	}
	return text, err
}

// joinValues returns the BSON document of values whose fields have no names.
func joinValues(values []bson.RawValue) []byte {
	doc := make([]byte, 4, 64)
	for _, v := range values {
		doc = append(append(doc, byte(v.Type), 0), v.Value...)
	}
	doc = append(doc, 0)
	binary.LittleEndian.PutUint32(doc, uint32(len(doc)))
	return doc
}

// open reads a cursor's text.
func (p *pager) open(text string) (place, error) {
	if text == "" {
		return place{}, nil
	}
	data, err := unseal(p.Sealer, "PageQuery.Sealer", text)
	if err != nil {
		return place{}, err
	}
	data, labeled := bytes.CutPrefix(data, []byte(pageLabel))
	if !labeled || len(data) == 0 || data[0] != 1 && data[0] != pageVersion {
		return place{}, errBadCursor
	}
	version, digest := data[0], p.digest
	if version != pageVersion {
		if digest, err = p.digestFor(version); err != nil {
			return place{}, err
		}
	}
	data, sameList := bytes.CutPrefix(data[1:], digest)
	if !sameList {
		return place{}, errOtherList
	}
	at, ok := p.order.readPlace(data)
	if !ok || version == 1 && at.tie != (tie{}) {
		return place{}, errBadCursor
	}
	return at, nil
}

// readPlace reads what follows a cursor's digest.
func (o sortOrder) readPlace(data []byte) (at place, ok bool) {
	if len(data) < 1+4 || data[0] > backwardFlag|inclusiveFlag {
		return at, false
	}
	at.backward, at.inclusive = data[0]&backwardFlag != 0, data[0]&inclusiveFlag != 0
	key := data[1:]
	if end := len(key) - tieLen; uint32(end) == binary.LittleEndian.Uint32(key) {
		at.tie = tie{fields: int(key[end]), passed: int(binary.LittleEndian.Uint16(key[end+1:]))}
		key = key[:end]
		if at.inclusive || at.tie.fields < 1 || at.tie.fields >= len(o) || at.tie.passed < 1 {
			return at, false
		}
	}
	at.key, ok = readValues(key, maxDepth)
	isArray := func(v bson.RawValue) bool { return classOf(v) < 0 }
	return at, ok && len(at.key) == len(o) && !slices.ContainsFunc(at.key, isArray)
}
