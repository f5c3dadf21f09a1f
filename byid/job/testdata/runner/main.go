// Runner increments orders in a job. Its arguments are a URI, a database, and what to do
// after two batches: fail, die or finish. It prints the last of these once it has.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/byid/job"
)

func main() {
	client, err := mongo.Connect(options.Client().ApplyURI(os.Args[1]))
	if err != nil {
		log.Fatal(err)
	}
	coll, ending, calls, errFail := client.Database(os.Args[2]).Collection("orders"), os.Args[3], 0, errors.New("fail")
	filter := bson.M{"tenant": bson.M{"$in": bson.A{0, int64(1), 0.5, "x", time.Unix(1, 0)}}, "gone": nil}
	spec := job.Spec{Name: "j", Filter: filter, Size: 10, TTL: 2 * time.Second, Transaction: true, Report: func(job.Progress) {}}
	_, err = job.Run(context.Background(), coll, objectid.All(), spec, func(ctx context.Context, batch bson.D) error {
		if calls++; calls == 3 && ending == "die" {
			fmt.Println(ending)
			os.Exit(1)
		} else if calls == 3 && ending == "fail" {
			return errFail
		}
		_, err := coll.UpdateMany(ctx, batch, bson.M{"$inc": bson.M{"n": 1}})
		return err
	})
	if err != nil && !errors.Is(err, errFail) {
		log.Fatal(err)
	}
	fmt.Println(ending)
}
