package objectid

import (
	"bytes"
	"encoding/json"
	"log/slog"
	"math"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/stretchr/testify/require"
	bson1 "go.mongodb.org/mongo-driver/bson"
	"go.mongodb.org/mongo-driver/bson/bsonrw"
	"go.mongodb.org/mongo-driver/bson/mgocompat"
	"go.mongodb.org/mongo-driver/v2/bson"
)

func TestRangesRoundAndNeverWrap(t *testing.T) {
	at := func(ms int64) time.Time { return time.UnixMilli(ms) }
	far, old := time.Unix(math.MaxInt64, 1), time.Unix(math.MinInt64, 0)
	all := All()
	for name, tt := range map[string]struct{ got, want Range }{
		"whole seconds":      {Between(at(10000), at(12000)), newRange(10, 12)},
		"outward":            {Between(at(10999), at(12001)), newRange(10, 13)},
		"within a second":    {Between(at(10100), at(10200)), newRange(10, 11)},
		"no length":          {Between(at(10100), at(10100)), Range{}},
		"reversed in second": {Between(at(10200), at(10100)), Range{}},
		"reversed":           {Between(at(11100), at(10900)), Range{}},
		"from zero time":     {Between(time.Time{}, at(5000)), newRange(0, 5)},
		"to zero time":       {Between(at(5000), time.Time{}), Range{}},
		"before 1970":        {Between(at(-5000), at(-1)), Range{}},
		"after 2106":         {Between(lastTime.Add(time.Second), far), Range{}},
		"last second":        {Between(lastTime, far), newRange(maxSecond, endOfTime)},
		"extremes":           {Between(old, far), all},
		"since":              {Since(at(10900)), newRange(10, endOfTime)},
		"since zero time":    {Since(time.Time{}), all},
		"since 2106":         {Since(far), Range{}},
		"before":             {Before(at(10900)), newRange(0, 10)},
		"before zero time":   {Before(time.Time{}), Range{}},
		"before far":         {Before(far), all},
		"day of zero time":   {Day(time.Time{}), Range{}},
		"day far":            {Day(far), Range{}},
		"last day":           {Day(lastTime.Add(time.Hour)), newRange(maxSecond-23295, endOfTime)},
		"day across 1970":    {Day(at(-1000).In(time.FixedZone("", 3600))), newRange(0, 23*3600)},
	} {
		require.Equal(t, tt.want, tt.got, name)
	}
	require.Equal(t, ID{}, MinAt(old))
	require.Equal(t, "ffffffff0000000000000000", MinAt(far).String())
	require.Equal(t, "00000000ffffffffffffffff", MaxAt(old).String())
	require.Equal(t, "65f1a2b3ffffffffffffffff", MaxAt(sampleTime).String())
}

func TestEmptyRangeMatchesNothing(t *testing.T) {
	var r Range
	require.True(t, r.IsEmpty())
	require.Equal(t, "ffffffffffffffffffffffff", r.Min().String())
	require.Zero(t, r.Max())
	require.False(t, r.Contains(r.Min()) || r.Contains(r.Max()))
	require.Empty(t, r.Split(3))
	require.Equal(t, "empty", r.String())
}

func TestNoRangeHoldsTheZeroID(t *testing.T) {
	r := Before(sampleTime)
	require.False(t, r.Contains(ID{}))
	require.Equal(t, ID{11: 1}, r.Min())
	require.True(t, r.Contains(r.Min()))
}

func TestContainsAgreesWithBounds(t *testing.T) {
	rng := seeded(2)
	at := func() time.Time { return time.UnixMilli(rng.Int64N(8000) - 2000) }
	for range 5000 {
		cut := at()
		r, id := Between(cut, at()), makeID(rng.Int64N(7), []uint64{0, 1, math.MaxUint64}[rng.IntN(3)])
		require.Equal(t, r.Min().Compare(id) <= 0 && id.Compare(r.Max()) <= 0, r.Contains(id))
		require.Equal(t, !id.IsZero(), Since(cut).Contains(id) != Before(cut).Contains(id))
	}
}

func zone(tb testing.TB, name string) *time.Location {
	tb.Helper()
	loc, err := time.LoadLocation(name)
	require.NoError(tb, err)
	return loc
}

var oddDays = []struct{ zone, date, want string }{
	{"UTC", "2024-03-01", "[2024-03-01T00:00:00Z, 2024-03-02T00:00:00Z)"},
	{"America/New_York", "2024-03-10", "[2024-03-10T05:00:00Z, 2024-03-11T04:00:00Z)"},  // 23 hours
	{"America/New_York", "2024-11-03", "[2024-11-03T04:00:00Z, 2024-11-04T05:00:00Z)"},  // 25 hours
	{"America/Sao_Paulo", "2018-11-03", "[2018-11-03T03:00:00Z, 2018-11-04T03:00:00Z)"}, // ends without a midnight
	{"America/Sao_Paulo", "2018-11-04", "[2018-11-04T03:00:00Z, 2018-11-05T02:00:00Z)"}, // begins without one
	{"America/Havana", "2023-11-05", "[2023-11-05T04:00:00Z, 2023-11-06T05:00:00Z)"},    // two midnights
	{"Pacific/Apia", "2011-12-29", "[2011-12-29T10:00:00Z, 2011-12-30T10:00:00Z)"},      // the next day is skipped
	{"America/St_Johns", "2006-10-28", "[2006-10-28T02:30:00Z, 2006-10-29T03:30:00Z)"},  // resumes after 00:01
	{"Europe/Berlin", "2040-12-31", "[2040-12-30T23:00:00Z, 2040-12-31T23:00:00Z)"},     // a leap year's end, by rule
}

func noon(tb testing.TB, zoneName, date string) time.Time {
	tb.Helper()
	when, err := time.ParseInLocation(time.DateTime, date+" 12:00:00", zone(tb, zoneName))
	require.NoError(tb, err)
	return when
}

func TestDayHoldsEveryMomentOfItsDate(t *testing.T) {
	for _, tt := range oddDays {
		mid := noon(t, tt.zone, tt.date)
		for at := mid.Add(-20 * time.Hour); at.Before(mid.Add(20 * time.Hour)); at = at.Add(10 * time.Minute) {
			if at.Format(time.DateOnly) == tt.date {
				require.Equal(t, tt.want, Day(at).String(), "%v", at)
				require.True(t, Day(mid).Contains(MinAt(at)), "%v", at)
			}
		}
	}
}

func TestSplitTilesInEqualTimes(t *testing.T) {
	for _, r := range append(edgeRanges(), newRange(5, 15)) {
		if r.IsEmpty() {
			continue
		}
		start, end := r.seconds()
		for _, n := range []int{-1, 0, 1, 3, 10, 11} {
			parts := r.Split(n)
			require.Len(t, parts, int(min(int64(max(n, 1)), end-start)))
			rest, least := r, (end-start)/int64(len(parts))
			for _, p := range parts {
				from, to := p.seconds()
				if p.IsEmpty() || p.Min() != rest.Min() || !rest.Contains(p.Max()) || to-from < least || to-from > least+1 {
					t.Fatalf("%v.Split(%d) has %v", r, n, p)
				}
				rest = rest.Above(p.Max())
			}
			require.Zero(t, rest)
		}
	}
	require.Len(t, All().Split(math.MaxInt), 1<<20)
}

// edgeIDs returns, in order, the IDs at both ends and around each carry.
func edgeIDs() (ids []ID) {
	for _, second := range []int64{0, 1, 1<<31 - 1, 1 << 31, maxSecond} {
		for _, tail := range []uint64{0, 1, 1<<32 - 1, 1 << 32, math.MaxUint64 - 1, math.MaxUint64} {
			ids = append(ids, makeID(second, tail))
		}
	}
	return ids
}

func edgeRanges() (ranges []Range) {
	ids := edgeIDs()
	for i, first := range ids {
		for _, last := range ids[i:] {
			ranges = append(ranges, Span(first, last))
		}
	}
	return ranges
}

func TestRangeOperationsAgreeWithContains(t *testing.T) {
	rng, ids := seeded(6), edgeIDs()
	for range 10 {
		ids = append(ids, randomID(rng))
	}
	pick := func() ID { return ids[rng.IntN(len(ids))] }
	compare := func(a, b ID) int { return bytes.Compare(a[:], b[:]) }
	for range 5000 {
		first, last, cut := pick(), pick(), pick()
		r, o := Span(first, last), Span(pick(), pick())
		for name, tt := range map[string]struct {
			got   Range
			holds func(ID) bool
		}{
			"Span":      {r, func(id ID) bool { return !id.IsZero() && compare(first, id) <= 0 && compare(id, last) <= 0 }},
			"Above":     {r.Above(cut), func(id ID) bool { return r.Contains(id) && compare(id, cut) > 0 }},
			"Below":     {r.Below(cut), func(id ID) bool { return r.Contains(id) && compare(id, cut) < 0 }},
			"Intersect": {r.Intersect(o), func(id ID) bool { return r.Contains(id) && o.Contains(id) }},
		} {
			for _, id := range append(ids, tt.got.Min(), tt.got.Max()) {
				if tt.got.Contains(id) != tt.holds(id) {
					t.Fatalf("%s of %v, %v and %v is %v, which is wrong about %v", name, r, o, cut, tt.got, id)
				}
			}
			if tt.got.IsEmpty() == tt.got.Contains(tt.got.Min()) {
				t.Fatalf("%s gave an empty range that is not Range{}: %#v", name, tt.got)
			}
		}
	}
}

func TestAboveAndBelowStepByOne(t *testing.T) {
	last, first := MustParse("00000001ffffffffffffffff"), MustParse("000000020000000000000000")
	require.Equal(t, first, All().Above(last).Min())
	require.Equal(t, last, All().Below(first).Max())
	require.Equal(t, All(), All().Above(ID{}))
	require.Zero(t, All().Below(ID{}))
	require.Zero(t, All().Above(All().Max()))
	require.Zero(t, All().Below(All().Min()))
}

func TestRangeStringForms(t *testing.T) {
	require.Equal(t, "[1970-01-01T00:00:00Z, 2106-02-07T06:28:16Z)", All().String())
	require.Equal(t, "[2024-03-13T12:57:23Z, 2024-03-13T12:57:24Z)", Span(MinAt(sampleTime), MaxAt(sampleTime)).String())
	require.Equal(t, "["+sampleHex+", 65f1a2b3ffffffffffffffff]", Span(sample, MaxAt(sampleTime)).String())

	var log strings.Builder
	slog.New(slog.NewJSONHandler(&log, nil)).Info("", "r", All())
	require.Contains(t, log.String(), `"r":"`+All().String()+`"`)
}

func TestEveryRangeRoundTrips(t *testing.T) {
	type doc struct{ R Range }
	for _, r := range edgeRanges() {
		for _, codec := range []struct {
			marshal   func(any) ([]byte, error)
			unmarshal func([]byte, any) error
		}{{json.Marshal, json.Unmarshal}, {bson.Marshal, bson.Unmarshal}, {bson1.Marshal, bson1.Unmarshal}} {
			data, err := codec.marshal(doc{r})
			require.NoError(t, err)
			got := doc{Day(sampleTime)}
			require.NoError(t, codec.unmarshal(data, &got))
			require.Equal(t, r, got.R)
		}
	}
}

func TestRangeBSONIsItsBounds(t *testing.T) {
	for _, r := range []Range{{}, Day(sampleTime), Span(sample, sample)} {
		gte, lte := bson.E{Key: "$gte", Value: bson.ObjectID(r.Min())}, bson.E{Key: "$lte", Value: bson.ObjectID(r.Max())}
		_, want := bsonValue(t, bson.D{gte, lte})
		got, err := r.MarshalBSON()
		require.NoError(t, err)
		require.Equal(t, want, got)

		_, swapped := bsonValue(t, bson.D{lte, gte})
		read := All()
		require.NoError(t, read.UnmarshalBSON(swapped))
		require.Equal(t, r, read)
	}
}

var badRangeTexts = []string{
	"", " ", "Empty", "[]", "[, )", sampleHex, "[" + sampleHex + ", " + sampleHex + ")", "[" + sampleHex + "," + sampleHex + "]",
	"[" + sampleHex + ", 000000000000000000000001]", "[000000000000000000000000, " + sampleHex + "]", "[" + sampleHex + ", 65f1",
	"[2024-03-02T00:00:00Z, 2024-03-01T00:00:00Z)", "[2024-03-01T00:00:00Z, 2024-03-01T00:00:00Z)",
	"[2024-03-01T00:00:00Z, 2024-03-02T00:00:00Z]", "[2024-03-01T00:00:00.5Z, 2024-03-02T00:00:00Z)",
	"[1960-01-01T00:00:00Z, 2024-03-02T00:00:00Z)", "[soon, 2024-03-02T00:00:00Z)", strings.Repeat("[", 2000),
}

func TestRangeDecodersRefuseAllElseAndChangeNothing(t *testing.T) {
	r := Day(sampleTime)
	for _, text := range badRangeTexts {
		require.ErrorIs(t, r.UnmarshalText([]byte(text)), ErrInvalid, text)
	}
	for _, text := range []string{`{}`, `""`, `0`, `[]`, `true`} {
		require.ErrorIs(t, json.Unmarshal([]byte(text), &r), ErrInvalid, text)
	}
	require.NoError(t, json.Unmarshal([]byte(`null`), &r))

	low, high := bson.ObjectID(before), bson.ObjectID(sample)
	for _, v := range []any{
		bson.M{}, bson.M{"$gte": low}, bson.M{"$gte": high, "$lte": low}, bson.M{"$gte": bson.ObjectID{}, "$lte": high},
		bson.M{"$gt": low, "$lte": high}, bson.M{"$gte": low, "$lte": high, "$ne": low}, bson.M{"$gte": low, "$lte": "1234567"},
		bson.D{{Key: "$gte", Value: low}, {Key: "$gte", Value: high}}, bson.A{low, high}, All().String(), high, nil,
	} {
		_, data := bsonValue(t, bson.M{"r": v})
		for _, unmarshal := range []func([]byte, any) error{bson.Unmarshal, bson1.Unmarshal} {
			doc := struct{ R Range }{r}
			require.ErrorIs(t, unmarshal(data, &doc), ErrInvalid, "%v", v)
			require.Equal(t, r, doc.R)
		}
	}
	require.Equal(t, Day(sampleTime), r)
}

func FuzzRangeDecoders(f *testing.F) {
	for _, text := range badRangeTexts {
		f.Add([]byte(text))
	}
	for _, r := range []Range{{}, All(), Span(before, sample)} {
		doc, _ := r.MarshalBSON()
		f.Add(doc)
		f.Add([]byte(r.String()))
		f.Add([]byte(`"` + r.String() + `"`))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		old := Span(before, before)
		for _, decode := range []func(*Range, []byte) error{(*Range).UnmarshalText, (*Range).UnmarshalJSON, (*Range).UnmarshalBSON} {
			r := old
			if err := decode(&r, data); err != nil {
				require.ErrorIs(t, err, ErrInvalid)
				require.Equal(t, old, r)
			}
			require.Equal(t, Span(r.Min(), r.Max()), r)
		}
		var r Range
		if r.UnmarshalText(data) == nil {
			require.Equal(t, string(data), r.String())
		}
		if r.UnmarshalBSON(data) == nil {
			var bounds map[string]ID
			require.NoError(t, bson.Unmarshal(data, &bounds))
			require.Equal(t, map[string]ID{"$gte": r.Min(), "$lte": r.Max()}, bounds)
		}
	})
}

// A filter that lost its range would match, and so delete, every document.
func TestOmitemptyNeverDropsARange(t *testing.T) {
	type filter struct {
		ID Range `bson:"_id,omitempty"`
	}
	v2 := func(configure func(*bson.Encoder)) func(any) ([]byte, error) {
		return func(v any) ([]byte, error) {
			var buf bytes.Buffer
			enc := bson.NewEncoder(bson.NewDocumentWriter(&buf))
			configure(enc)
			err := enc.Encode(v)
			return buf.Bytes(), err
		}
	}
	v1 := func(configure func(*bson1.Encoder)) func(any) ([]byte, error) {
		return func(v any) ([]byte, error) {
			var buf bytes.Buffer
			vw, err := bsonrw.NewBSONValueWriter(&buf)
			require.NoError(t, err)
			enc, err := bson1.NewEncoder(vw)
			require.NoError(t, err)
			configure(enc)
			err = enc.Encode(v)
			return buf.Bytes(), err
		}
	}
	for name, marshal := range map[string]func(any) ([]byte, error){
		"v2":                 bson.Marshal,
		"v2, OmitZeroStruct": v2((*bson.Encoder).OmitZeroStruct),
		"v2, mgo":            v2(func(e *bson.Encoder) { e.SetRegistry(bson.NewMgoRegistry()) }),
		"v1":                 bson1.Marshal,
		"v1, OmitZeroStruct": v1((*bson1.Encoder).OmitZeroStruct),
		"v1, mgo":            v1(func(e *bson1.Encoder) { require.NoError(t, e.SetRegistry(mgocompat.Registry)) }),
	} {
		for _, r := range []Range{{}, Day(sampleTime)} {
			got, err := marshal(filter{r})
			require.NoError(t, err)
			_, want := bsonValue(t, bson.M{"_id": r})
			require.Equal(t, want, got, name)
		}
	}
}
