package byid_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/byid"
)

var (
	ctx    = context.Background()
	orders *mongo.Collection // from client.Database("shop").Collection("orders")
)

// This prints today's open orders, newest first, twenty at a time.
func ExampleList() {
	type Order struct {
		ID   objectid.ID `bson:"_id"`
		Item string      `bson:"item"`
	}
	today := objectid.Day(time.Now())
	query := byid.Query{Filter: bson.M{"status": "open"}, Limit: 20, NewestFirst: true}
	for {
		page, more, err := byid.List[Order](ctx, orders, today, query)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(page)
		if !more {
			break
		}
		query.After = page[len(page)-1].ID
	}
}

func ExamplePartition() {
	parts, err := byid.Partition(ctx, orders, objectid.All(), 8)
	if err != nil {
		log.Fatal(err)
	}
	for _, part := range parts {
		fmt.Println(orders.CountDocuments(ctx, bson.M{"_id": part})) // an eighth each
	}
}

// This walks last year's orders, a thousand at a time.
func ExampleBatches() {
	lastYear := objectid.Between(time.Now().AddDate(-1, 0, 0), time.Now())
	for batch, err := range byid.Batches(ctx, orders, lastYear, 1000) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(orders.CountDocuments(ctx, bson.M{"_id": batch, "status": "open"}))
		log.Print("to resume, start from ", lastYear.Above(batch.Max()))
	}
}

// This prints each open order, and then each new one as it is inserted.
func ExampleFollow() {
	query := byid.FeedQuery{Filter: bson.M{"status": "open"}, Limit: 100, Wait: time.Minute, Sealer: byid.Unsealed}
	for {
		feed, err := byid.Follow[bson.Raw](ctx, orders, query)
		if err != nil {
			log.Fatal(err)
		}
		for _, order := range feed.Items {
			fmt.Println(order)
		}
		query.Cursor = feed.Next // Save this to go on after a restart.
	}
}
