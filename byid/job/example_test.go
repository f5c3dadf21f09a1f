package job_test

import (
	"context"
	"errors"
	"log"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/byid/job"
)

var orders *mongo.Collection // from client.Database("shop").Collection("orders"), on a client for jobs alone

// This multiplies each old price once. Every replica can call it, and any of them may die.
func ExampleRun() {
	old := objectid.Before(time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC))
	_, err := job.Run(context.Background(), orders, old, job.Spec{Name: "cents"}, func(ctx context.Context, batch bson.D) error {
		_, err := orders.UpdateMany(ctx, batch, bson.M{"$mul": bson.M{"price": 100}})
		return err
	})
	if err != nil {
		log.Fatal(err)
	}
}

// This deletes one tenant's orders that are over a year old. Every replica can call it
// each night.
func ExampleRun_purge() {
	old := objectid.Before(time.Now().AddDate(-1, 0, 0))
	spec := job.Spec{Name: "purge-acme", Filter: bson.M{"tenant": "acme"}, Workers: 4, Repeat: true, Idempotent: true}
	err := job.ErrRunning
	for errors.Is(err, job.ErrRunning) { // Another replica is at work, and may yet die.
		_, err = job.Run(context.Background(), orders, old, spec, func(ctx context.Context, batch bson.D) error {
			_, err := orders.DeleteMany(ctx, batch)
			return err
		})
	}
	if err != nil {
		log.Fatal(err)
	}
}
