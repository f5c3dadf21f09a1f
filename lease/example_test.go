package lease_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/lease"
	"github.com/objectid/objectid/lease/mongostore"
)

func Example() {
	ctx := context.Background()
	client, err := mongo.Connect(options.Client().ApplyURI(os.Getenv("MONGODB_URI")))
	if err != nil {
		log.Fatal(err)
	}
	l, err := lease.Acquire(ctx, mongostore.New(client.Database("fleet").Collection("leases")))
	if err != nil {
		log.Fatal(err)
	}
	defer l.Close()

	g, err := objectid.NewGenerator(objectid.WithLease(l))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(g.Next(ctx))
}
