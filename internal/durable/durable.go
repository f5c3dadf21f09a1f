// Package durable is for our own records in MongoDB, where a write that was
// acknowledged must never be undone.
package durable

import (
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
