// Package record is the stored form of a lease.Record, which the stores share.
// What a release has written must stay readable: see docs/formats.md.
//
// The names here must stay too. Package etcdstore is a module of its own, so an old
// version of it can be built with a newer version of this package.
package record

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/objectid/objectid/lease"
)

const version = 1

// A Header is read first, as a newer version may change any other field.
type Header struct {
	Version int `json:"v" bson:"v"`
}

// Fields is format version 1, less the slot and revision, which each store keeps
// in its own way. A nil field was missing.
type Fields struct {
	Header   `bson:",inline"`
	Start    *int64  `json:"start" bson:"start"` // Unix seconds
	End      *int64  `json:"end" bson:"end"`
	Released *bool   `json:"released" bson:"released"`
	Token    string  `json:"token" bson:"token"`
	Host     *string `json:"host" bson:"host"`
	PID      *int    `json:"pid" bson:"pid"`
	SkewMS   *int64  `json:"skewMs" bson:"skewMs"`
}

// Encode returns the fields of r.
func Encode(r lease.Record) Fields {
	start, end, skew := r.Start.Unix(), r.End.Unix(), r.Skew.Milliseconds()
	return Fields{Header{version}, &start, &end, &r.Released, r.Token, &r.Host, &r.PID, &skew}
}

// Decode reads data with unmarshal, which is JSON's or BSON's.
func Decode(data []byte, unmarshal func([]byte, any) error, slot uint32, revision int64) (lease.Record, error) {
	const lastSecond = 253402300799 // of the year 9999
	var f Fields
	if unmarshal(data, &f.Header) == nil && f.Version > version {
		return lease.Record{}, fmt.Errorf("format version %d is newer than %d; upgrade this program", f.Version, version)
	}
	switch err := unmarshal(data, &f); {
	case err != nil:
		return lease.Record{}, fmt.Errorf("corrupt: %w", err)
	case f.Version != version || f.Start == nil || f.End == nil || f.Released == nil || f.Token == "" ||
		f.Host == nil || f.PID == nil || f.SkewMS == nil || revision < 1:
		return lease.Record{}, errors.New("corrupt: a field is missing")
	case *f.Start < 0 || *f.End < *f.Start || *f.End > lastSecond:
		return lease.Record{}, fmt.Errorf("corrupt: the window is from %d to %d", *f.Start, *f.End)
	}
	return lease.Record{
		Slot: slot, Revision: revision,
		Start: time.Unix(*f.Start, 0).UTC(), End: time.Unix(*f.End, 0).UTC(), Released: *f.Released,
		Token: f.Token, Host: *f.Host, PID: *f.PID, Skew: time.Duration(*f.SkewMS) * time.Millisecond,
	}, nil
}

// Same reports whether two readings are of one write. The revision alone does not say,
// since it starts again when a record is deleted.
func Same(a, b lease.Record) bool {
	return a.Revision == b.Revision && a.Token == b.Token && a.Start.Equal(b.Start) && a.End.Equal(b.End) && a.Released == b.Released
}

// Bad returns the error for the record called name.
func Bad(name string, cause error) error {
	return fmt.Errorf("%w: %s: %w", lease.ErrBadRecord, name, cause)
}

var errNotASlot = errors.New("not a slot number")

// NotASlot returns the error for something called name, found among the records,
// whose key is not a slot's number.
func NotASlot(name string) error { return Bad(name, errNotASlot) }

const (
	maxNamed  = 10   // how many bad records an error names
	maxStrays = 1000 // with more that are not slots, it is the wrong place
)

// wrongPlace marks a listing that was given up. Package lease knows it by its method,
// and ends its search for a slot, which it does not for a few bad records.
type wrongPlace struct{}

func (wrongPlace) Error() string { return "lease: this is not a place for leases" }
func (wrongPlace) WrongPlace()   {}

// A List gathers the result of Store.List.
type List struct {
	records     []lease.Record
	named       []error
	bad, strays int
}

// Add takes the result of reading one record. A bad record is noted, and the
// listing goes on. Add returns an error if it must stop: the store has failed, or
// holds too many entries that are not slots.
func (l *List) Add(r lease.Record, err error) error {
	if err == nil {
		l.records = append(l.records, r)
		return nil
	}
	if !errors.Is(err, lease.ErrBadRecord) {
		return err
	}
	if l.bad++; l.bad <= maxNamed {
		l.named = append(l.named, err)
	}
	if errors.Is(err, errNotASlot) {
		if l.strays++; l.strays > maxStrays {
			return fmt.Errorf("%w: over %d of its entries are not slots, such as: %w", wrongPlace{}, maxStrays, err)
		}
	}
	return nil
}

// Result returns the records in order of slot, and an error for the bad ones.
func (l *List) Result() ([]lease.Record, error) {
	slices.SortFunc(l.records, func(a, b lease.Record) int { return cmp.Compare(a.Slot, b.Slot) })
	err := errors.Join(l.named...)
	if l.bad > maxNamed {
		err = fmt.Errorf("%w\nand %d more bad records", err, l.bad-maxNamed)
	}
	return l.records, err
}
