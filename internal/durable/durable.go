// Package durable is for our own records in MongoDB, where a write that was
// acknowledged must never be undone.
package durable

import (
	"context"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"go.mongodb.org/mongo-driver/v2/mongo/readconcern"
	"go.mongodb.org/mongo-driver/v2/mongo/readpref"
	"go.mongodb.org/mongo-driver/v2/mongo/writeconcern"
)

// Collection returns coll with journaled majority writes, majority reads from the
// primary, and the driver's default encoding, whatever its client was given.
// With w:0, for one, a duplicate insert reports success.
func Collection(coll *mongo.Collection) *mongo.Collection {
	return coll.Database().Collection(coll.Name(), options.Collection().
		SetWriteConcern(Majority()).
		SetReadConcern(readconcern.Majority()).
		SetReadPreference(readpref.Primary()).
		SetRegistry(bson.NewRegistry()).
		SetBSONOptions(&options.BSONOptions{}))
}

// Majority returns the write concern that waits for the journals of most members.
func Majority() *writeconcern.WriteConcern {
	journal := true
	return &writeconcern.WriteConcern{W: writeconcern.WCMajority, Journal: &journal}
}

// Context returns ctx without its values. The driver finds a session among them,
// and a reservation that joined the caller's transaction would be issued again
// after an abort.
func Context(ctx context.Context) context.Context { return valueless{ctx} }

type valueless struct{ context.Context }

func (valueless) Value(any) any { return nil }
