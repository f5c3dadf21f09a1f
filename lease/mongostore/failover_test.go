//go:build slow

package mongostore_test

import (
	"testing"

	"github.com/objectid/objectid/internal/testenv/devserver"
	"github.com/objectid/objectid/internal/testenv/servertest"
	"github.com/objectid/objectid/lease"
	"github.com/objectid/objectid/lease/internal/storetest"
	"github.com/objectid/objectid/lease/mongostore"
)

func TestSlowAFleetRidesOutTheLossOfThePrimary(t *testing.T) {
	storetest.RunFailover(t, storetest.Cluster{
		Start: devserver.StartMongoQuorum,
		Open: func(t *testing.T, addrs []string) lease.Store {
			client := servertest.Connect(t, devserver.MongoQuorumURI(addrs))
			return mongostore.New(client.Database("fleet").Collection("leases"))
		},
	})
}
