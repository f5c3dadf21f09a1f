// Package mongoinfo asks MongoDB what it is and which collections it has.
package mongoinfo

import (
	"context"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"go.mongodb.org/mongo-driver/v2/mongo/readpref"
)

// The wire versions of MongoDB's releases.
const (
	Wire70 = 21
	Wire80 = 25
)

// A Server is what a server says of itself.
type Server struct {
	Msg         string    `bson:"msg"`
	ReplicaSet  string    `bson:"setName"`
	WireVersion int       `bson:"maxWireVersion"`
	Now         time.Time `bson:"localTime"`

	Cluster struct {
		Time bson.Timestamp `bson:"clusterTime"`
	} `bson:"$clusterTime"`

	LastWrite struct { // only from a member of a replica set
		Applied  OpTime `bson:"opTime"`
		Majority OpTime `bson:"majorityOpTime"`
	} `bson:"lastWrite"`
}

// An OpTime is a place in the oplog.
type OpTime struct {
	Time bson.Timestamp `bson:"ts"`
	Term int64          `bson:"t"` // rises with each election
}

// IsMongos reports whether s routes to the shards of a cluster.
func (s Server) IsMongos() bool { return s.Msg == "isdbgrid" }

// IsStandalone reports whether s has no oplog, and so no transactions.
func (s Server) IsStandalone() bool { return !s.IsMongos() && s.ReplicaSet == "" }

// Hello asks the given member of db's deployment about itself.
func Hello(ctx context.Context, db *mongo.Database, member *readpref.ReadPref) (s Server, err error) {
	reply, err := db.RunCommand(ctx, bson.D{{Key: "hello", Value: 1}}, options.RunCmd().SetReadPreference(member)).Raw()
	if err != nil {
		return s, err
	}
	err = bson.Unmarshal(reply, &s)
	return s, err
}
