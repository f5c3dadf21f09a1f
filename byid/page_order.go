package byid

import (
	"fmt"
	"iter"
	"math"
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"
)

// This file turns "after this item, in this order" into filters.
//
// What follows the item (a: 5, _id: X) is first the rest of the fives, and then whatever
// is beyond five. Each of those is a query of its own, which an index serves from one
// place. Joined by $or it may not, and the server may even merge them out of order.
//
// But {$gt: 5} matches only numbers, while a sort goes on to strings, dates and the rest.
// So "beyond five" is written as what it leaves out: not up to five, and not of a type that
// sorts before numbers. Whatever that fails to foresee, such as an array, is then met and
// reported, and not passed in silence.

const maxSortFields = 8

// A sortOrder is a sort that includes _id.
type sortOrder []sortField

type sortField struct {
	path    string
	falling bool
}

var idOrder = sortOrder{{path: "_id"}}

// A sortKey holds an item's value for each field of a sortOrder, with null for one
// that is missing.
type sortKey []bson.RawValue

// same reports whether two keys have the same bytes. The server may find others equal too.
func (k sortKey) same(other sortKey) bool { return slices.EqualFunc(k, other, bson.RawValue.Equal) }

// newSortOrder checks a user's sort, and adds _id unless it is there. Its error has no
// subject, as in "has 9 fields", so the caller puts the sort's name first.
func newSortOrder(sort bson.D) (order sortOrder, err error) {
	if len(sort) > maxSortFields {
		return nil, fmt.Errorf("has %d fields, want at most %d", len(sort), maxSortFields)
	}
	falling := false
	for _, e := range sort {
		if strings.HasPrefix(e.Key, "-") {
			return nil, fmt.Errorf("has %q; for a falling order, give the field's name and -1", e.Key)
		}
		if isBadPath(e.Key) || slices.Contains(order.paths(), e.Key) {
			return nil, fmt.Errorf("has %q, which is not a field's path or comes twice", e.Key)
		}
		switch e.Value {
		case 1, int32(1), int64(1), 1.0:
			falling = false
		case -1, int32(-1), int64(-1), -1.0:
			falling = true
		default:
			return nil, fmt.Errorf("has %#v for %q, want 1 or -1", e.Value, e.Key)
		}
		order = append(order, sortField{e.Key, falling})
	}
	if !slices.Contains(order.paths(), "_id") {
		order = append(order, sortField{"_id", falling})
	}
	return order, nil
}

func isBadPath(path string) bool {
	return slices.ContainsFunc(strings.Split(path, "."), func(name string) bool {
		return name == "" || name[0] == '$' || strings.Contains(name, "\x00")
	})
}

func (o sortOrder) paths() (paths []string) {
	for _, f := range o {
		paths = append(paths, f.path)
	}
	return paths
}

func (o sortOrder) reversed() (reversed sortOrder) {
	for _, f := range o {
		reversed = append(reversed, sortField{f.path, !f.falling})
	}
	return reversed
}

// document returns o as Find takes it.
func (o sortOrder) document() (sort bson.D) {
	for _, f := range o {
		direction := int32(1)
		if f.falling {
			direction = -1
		}
		sort = append(sort, bson.E{Key: f.path, Value: direction})
	}
	return sort
}

// keyOf returns a copy of doc's sort values.
func (o sortOrder) keyOf(doc bson.Raw) (sortKey, error) {
	key := make(sortKey, len(o))
	for i, f := range o {
		v := bson.RawValue{Type: bson.TypeEmbeddedDocument, Value: doc}
		for name := range strings.SplitSeq(f.path, ".") {
			inner, _ := v.DocumentOK()
			v = inner.Lookup(name)
			if v.Type == bson.TypeArray {
				return nil, fmt.Errorf("an item has an array on the path of the sort field %q, so it has no one place in the list", f.path)
			}
		}
		key[i] = bson.RawValue{Type: v.Type, Value: slices.Clone(v.Value)}
		if v.IsZero() {
			key[i].Type = bson.TypeNull
		}
	}
	return key, nil
}

func (o sortOrder) id(key sortKey) bson.RawValue {
	return key[slices.IndexFunc(o, func(f sortField) bool { return f.path == "_id" })]
}

// bytesOf returns v in a form that can be a map's key.
func bytesOf(v bson.RawValue) string { return string(rune(v.Type)) + string(v.Value) }

// beforeRepeat returns how many of keys come before the first whose _id was already met
// with other values. That is a document that was updated while the page was read, or
// another row of a view. Ending the page there is right for both.
func (o sortOrder) beforeRepeat(keys []sortKey) int {
	met := make(map[string]sortKey, len(keys))
	for i, key := range keys {
		name := bytesOf(o.id(key))
		if earlier, ok := met[name]; ok && !earlier.same(key) {
			return i
		}
		met[name] = key
	}
	return len(keys)
}

// after yields the conditions of the queries that find, one after the other, the
// items that follow key in o. For a nil key, that is all of them.
func (o sortOrder) after(key sortKey, inclusive bool) iter.Seq[[]bson.M] {
	return func(yield func([]bson.M) bool) {
		if (key == nil || inclusive) && !yield(o.equal(key)) {
			return
		}
		for i := len(key) - 1; i >= 0; i-- {
			cases := o[i].beyond(key[i])
			if slices.ContainsFunc(o[i+1:], o[i].isSibling) {
				cases = slices.Insert(cases, 0, o[i].several(key[i]))
			}
			for _, conditions := range cases {
				if !yield(append(o.equal(key[:i]), conditions...)) {
					return
				}
			}
		}
	}
}

// between is like after, for the items that also precede end, unless that is nil.
func (o sortOrder) between(key sortKey, inclusive bool, end sortKey) iter.Seq[[]bson.M] {
	if end == nil {
		return o.after(key, inclusive)
	}
	// Each query has one run from each side, so that an index can bound both of its ends.
	before := slices.Collect(o.reversed().after(end, false))
	slices.Reverse(before)
	return func(yield func([]bson.M) bool) {
		for lower := range o.after(key, inclusive) {
			for _, upper := range before {
				if !yield(slices.Concat(lower, upper)) {
					return
				}
			}
		}
	}
}

// notFrom returns the conditions for an item to precede end, in a form that no index serves.
func (o sortOrder) notFrom(end sortKey) []bson.M {
	var later []bson.M
	for conditions := range o.after(end, true) {
		later = append(later, bson.M{"$and": conditions})
	}
	return []bson.M{{"$nor": later}}
}

// equal returns the conditions for o's first fields to have the values of key.
func (o sortOrder) equal(key sortKey) (conditions []bson.M) {
	for i, v := range key {
		switch v.Type {
		case bson.TypeUndefined: // which no operator takes
			conditions = append(conditions, o[i].is(ofType(v.Type)))
		case bson.TypeNull: // which also matches undefined before MongoDB 8.0
			conditions = append(conditions, o[i].is(bson.M{"$eq": nil}), o[i].isNot(ofType(bson.TypeUndefined)))
		default: // without $eq, a regular expression would be a pattern and a document an operator
			conditions = append(conditions, o[i].is(bson.M{"$eq": v}))
		}
	}
	return conditions
}

func (f sortField) is(test bson.M) bson.M    { return bson.M{f.path: test} }
func (f sortField) isNot(test bson.M) bson.M { return f.is(bson.M{"$not": test}) }

func ofType(t bson.Type) bson.M { return bson.M{"$type": int32(int8(t))} } // MinKey is -1

// A valueClass is a run of values that a comparison matches without crossing into another.
type valueClass struct {
	types  []bson.Type
	test   bson.M // for the common classes a comparison, since an index can invert that and not $type
	single bool   // all of its values are equal
}

const nanClass = 3

// classes are in the order in which MongoDB sorts them.
var classes = []valueClass{
	{[]bson.Type{bson.TypeMinKey}, ofType(bson.TypeMinKey), true},
	{[]bson.Type{bson.TypeUndefined}, ofType(bson.TypeUndefined), true},
	{[]bson.Type{bson.TypeNull}, bson.M{"$eq": nil}, true},
	nanClass: {nil, bson.M{"$eq": math.NaN()}, true},
	{[]bson.Type{bson.TypeDouble, bson.TypeInt32, bson.TypeInt64, bson.TypeDecimal128}, bson.M{"$gte": math.Inf(-1)}, false},
	{[]bson.Type{bson.TypeString, bson.TypeSymbol}, bson.M{"$gte": ""}, false},
	{[]bson.Type{bson.TypeEmbeddedDocument}, bson.M{"$gte": bson.M{}}, false},
	{[]bson.Type{bson.TypeBinary}, bson.M{"$gte": bson.Binary{}}, false},
	{[]bson.Type{bson.TypeObjectID}, bson.M{"$gte": bson.ObjectID{}}, false},
	{[]bson.Type{bson.TypeBoolean}, bson.M{"$gte": false}, false},
	{[]bson.Type{bson.TypeDateTime}, bson.M{"$gte": bson.DateTime(math.MinInt64)}, false},
	{[]bson.Type{bson.TypeTimestamp}, bson.M{"$gte": bson.Timestamp{}}, false},
	{[]bson.Type{bson.TypeRegex}, ofType(bson.TypeRegex), false},
	{[]bson.Type{bson.TypeDBPointer}, ofType(bson.TypeDBPointer), false},
	{[]bson.Type{bson.TypeJavaScript}, ofType(bson.TypeJavaScript), false},
	{[]bson.Type{bson.TypeCodeWithScope}, ofType(bson.TypeCodeWithScope), false},
	{[]bson.Type{bson.TypeMaxKey}, ofType(bson.TypeMaxKey), true},
}

// classOf returns the index of v's class, or -1 for an array.
func classOf(v bson.RawValue) int {
	double, _ := v.DoubleOK()
	if decimal, _ := v.Decimal128OK(); math.IsNaN(double) || decimal.IsNaN() {
		return nanClass
	}
	return slices.IndexFunc(classes, func(c valueClass) bool { return slices.Contains(c.types, v.Type) })
}

// classesBefore returns the classes that precede v's in f's order.
func (f sortField) classesBefore(v bson.RawValue) []valueClass {
	if f.falling {
		return classes[classOf(v)+1:]
	}
	return classes[:classOf(v)]
}

// from returns conditions that all of f's values from v on meet, and few that precede v. Each
// condition costs the server time to plan, so those for types that seldom mix are left out.
func (f sortField) from(v bson.RawValue) (conditions []bson.M) {
	ordered := !classes[classOf(v)].single && v.Type != bson.TypeRegex && v.Type != bson.TypeDBPointer && v.Type != bson.TypeSymbol
	for _, c := range f.classesBefore(v) {
		if !ordered || slices.ContainsFunc(c.types, oftenMixes) {
			conditions = append(conditions, f.isNot(c.test))
		}
	}
	switch {
	case !ordered:
		return conditions
	case f.falling:
		return append(conditions, f.isNot(bson.M{"$gt": v}))
	}
	return append(conditions, f.isNot(bson.M{"$lt": v}))
}

func oftenMixes(t bson.Type) bool {
	return t == bson.TypeNull || t == bson.TypeDouble || t == bson.TypeString
}

// beyond returns the conditions of the queries for f's values that follow v.
func (f sortField) beyond(v bson.RawValue) (cases [][]bson.M) {
	var conditions []bson.M
	for _, c := range f.classesBefore(v) {
		conditions = append(conditions, f.isNot(c.test))
	}
	upTo := "$lte"
	if f.falling {
		upTo = "$gte"
	}
	switch own := classes[classOf(v)]; {
	case v.Type == bson.TypeNull && f.falling:
		// Before MongoDB 8.0, leaving out null also leaves out undefined, which comes next.
		undefined := ofType(bson.TypeUndefined)
		return [][]bson.M{{f.is(undefined)}, append(conditions, f.isNot(own.test), f.isNot(undefined))}
	case own.single:
		conditions = append(conditions, f.isNot(own.test))
	case v.Type == bson.TypeRegex || v.Type == bson.TypeDBPointer: // which the server compares under $not only in an expression
		upToV := bson.M{f.path: own.test, "$expr": bson.M{upTo: bson.A{"$" + f.path, bson.M{"$literal": v}}}}
		conditions = append(conditions, bson.M{"$nor": bson.A{upToV}})
	default:
		if v.Type == bson.TypeSymbol { // which it cannot invert, and which has a string's bytes and order
			v.Type = bson.TypeString
		}
		conditions = append(conditions, f.isNot(bson.M{upTo: v}))
	}
	return [][]bson.M{conditions}
}

// isSibling reports whether one array could hold the values of both f and other.
func (f sortField) isSibling(other sortField) bool {
	outer, _, nested := strings.Cut(f.path, ".")
	return nested && strings.HasPrefix(other.path, outer+".")
}

// several returns the conditions for f to have both v and another value, which takes an
// array. Beside a sibling, the other queries could pass such an item, by judging each
// field on another element. An index without arrays answers this without reading a key.
func (f sortField) several(v bson.RawValue) []bson.M {
	var others []bson.M
	for i, c := range classes {
		if v.Type == bson.TypeUndefined && slices.Contains(c.types, bson.TypeNull) {
			others = append(others, f.is(ofType(bson.TypeNull))) // as $eq may match undefined itself
		} else if i != classOf(v) {
			others = append(others, f.is(c.test))
		} else if !c.single && v.Type != bson.TypeRegex {
			others = append(others, f.is(bson.M{"$lt": v}), f.is(bson.M{"$gt": v}))
		}
	}
	return append(sortOrder{f}.equal(sortKey{v}), bson.M{"$or": others})
}
