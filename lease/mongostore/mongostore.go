// Package mongostore keeps leases in a MongoDB collection, one document a slot.
package mongostore

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"regexp"
	"time"

	"go.mongodb.org/mongo-driver/v2/mongo/readpref"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/objectid/objectid/internal/durable"
	"github.com/objectid/objectid/internal/invalid"
	"github.com/objectid/objectid/internal/mongodriver"
	"github.com/objectid/objectid/internal/mongoerr"
	"github.com/objectid/objectid/internal/mongoinfo"
	"github.com/objectid/objectid/lease"
	"github.com/objectid/objectid/lease/internal/record"
)

// A Store implements [lease.Store].
type Store struct {
	coll *mongo.Collection
}

var _ lease.Store = (*Store)(nil)

// New returns a store in coll, which must hold nothing else and have no TTL index.
//
// Whatever coll's settings, the store makes journaled majority writes and reads
// from the primary. It takes only cancellation from a context, so it never joins
// the caller's session or transaction.
func New(coll *mongo.Collection) *Store { return &Store{durable.Collection(coll)} }

type document struct {
	Slot          int64 `bson:"_id"`
	Revision      int64 `bson:"rev"`
	record.Fields `bson:",inline"`
}

func encode(r lease.Record) document { return document{int64(r.Slot), r.Revision, record.Encode(r)} }

func (s *Store) decode(raw bson.Raw) (lease.Record, error) {
	id := raw.Lookup("_id")
	name := func(what string) string {
		return fmt.Sprintf("%s in %s.%s", what, s.coll.Database().Name(), s.coll.Name())
	}
	var slot, revision int64
	if !id.IsNumber() || id.Unmarshal(&slot) != nil || slot < 0 || slot > math.MaxUint32 {
		return lease.Record{}, record.NotASlot(name("_id " + describe(id)))
	}
	_ = raw.Lookup("rev").Unmarshal(&revision) // Decode refuses 0
	r, err := record.Decode(raw, bson.Unmarshal, uint32(slot), revision)
	if err == nil {
		if err = durable.CheckExact(raw, encode(r)); err != nil {
			err = fmt.Errorf("corrupt: %w", err)
		}
	}
	if err != nil {
		return lease.Record{}, record.Bad(name(fmt.Sprintf("slot %d", slot)), err)
	}
	return r, nil
}

// describe returns an _id in a form that is safe to print.
func describe(id bson.RawValue) string {
	if s, ok := id.StringValueOK(); ok {
		return invalid.Quote(s)
	}
	if id.IsNumber() || id.Type == bson.TypeObjectID {
		return id.String()
	}
	return "of type " + id.Type.String()
}

// refusals matches a failed login, for which the driver has no stable type, and Atlas's texts for a
// failed login and a missing right. Atlas gives one code to errors of many kinds.
var refusals = regexp.MustCompile(`\(AuthenticationFailed\)|bad auth|user is not allowed to do action`)

// markRefusal marks the errors that trying again would not mend.
func markRefusal(err error) error {
	const unauthorized = 13
	if err != nil && (mongoerr.HasCode(err, unauthorized) || refusals.MatchString(err.Error())) {
		return fmt.Errorf("%w: %w", fs.ErrPermission, err)
	}
	return mongoerr.Unsupported(err)
}

// Now returns the time on the primary, or on the mongos.
func (s *Store) Now(ctx context.Context) (time.Time, error) {
	server, err := mongoinfo.Hello(mongodriver.WithoutSession(ctx), s.coll.Database(), readpref.Primary())
	return server.Now, markRefusal(err)
}

// Get implements [lease.Store].
func (s *Store) Get(ctx context.Context, slot uint32) (lease.Record, error) {
	raw, err := s.coll.FindOne(mongodriver.WithoutSession(ctx), bson.M{"_id": int64(slot)}).Raw()
	if errors.Is(err, mongo.ErrNoDocuments) {
		return lease.Record{Slot: slot}, nil
	} else if err != nil {
		return lease.Record{}, markRefusal(err)
	}
	return s.decode(raw)
}

// List implements [lease.Store].
func (s *Store) List(ctx context.Context) ([]lease.Record, error) {
	ctx = mongodriver.WithoutSession(ctx)
	cursor, err := s.coll.Find(ctx, bson.M{})
	if err != nil {
		return nil, markRefusal(err)
	}
	defer cursor.Close(ctx)
	var list record.List
	for cursor.Next(ctx) {
		if err := list.Add(s.decode(cursor.Current)); err != nil {
			return nil, err
		}
	}
	if err := cursor.Err(); err != nil {
		return nil, markRefusal(err)
	}
	return list.Result()
}

// CompareAndSwap implements [lease.Store].
func (s *Store) CompareAndSwap(ctx context.Context, old, next lease.Record) error {
	ctx = mongodriver.WithoutSession(ctx)
	if old.Revision == 0 {
		_, err := s.coll.InsertOne(ctx, encode(next))
		if mongo.IsDuplicateKeyError(err) {
			return lease.ErrConflict
		}
		return markRefusal(err)
	}
	// The filter is the whole record, not just its revision, so that one edited by
	// hand is not overwritten.
	result, err := s.coll.ReplaceOne(ctx, encode(old), encode(next))
	if err == nil && result.MatchedCount == 0 {
		return lease.ErrConflict
	}
	return markRefusal(err)
}
