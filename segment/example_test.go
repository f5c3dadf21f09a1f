package segment_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/objectid/objectid/segment"
)

func Example() {
	client, err := mongo.Connect(options.Client().ApplyURI(os.Getenv("MONGODB_URI")))
	if err != nil {
		log.Fatal(err)
	}
	tickets, err := segment.New(client.Database("shop").Collection("sequences"), "tickets", segment.WithFloor(50_000))
	if err != nil {
		log.Fatal(err)
	}
	defer tickets.Close()
	fmt.Println(tickets.Next(context.Background()))
}
