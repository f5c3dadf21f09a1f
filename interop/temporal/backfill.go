// Package temporal is an example of a backfill that has outgrown one process. Any
// number of Temporal workers share it, each of which registers [Backfill] and the
// [Activities].
//
// Each batch is done at least once, so its update must be safe to repeat.
package temporal

import (
	"context"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/workflow"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/byid"
)

// Backfill is the workflow. It cuts r into parts, and walks them all at once.
func Backfill(ctx workflow.Context, r objectid.Range) error {
	ctx = workflow.WithStartToCloseTimeout(ctx, time.Hour)
	var a *Activities
	var parts []objectid.Range
	if err := workflow.ExecuteActivity(ctx, a.Partition, r).Get(ctx, &parts); err != nil {
		return err
	}
	ctx = workflow.WithHeartbeatTimeout(ctx, 5*time.Second) // well above the time of one batch
	var walks []workflow.Future
	for _, part := range parts {
		walks = append(walks, workflow.ExecuteActivity(ctx, a.Walk, part))
	}
	for _, walk := range walks {
		if err := walk.Get(ctx, nil); err != nil {
			return err
		}
	}
	return nil
}

// Activities are the steps that touch the database.
type Activities struct{ Orders *mongo.Collection }

// Partition returns four parts of r with equal numbers of orders.
func (a *Activities) Partition(ctx context.Context, r objectid.Range) ([]objectid.Range, error) {
	return byid.Partition(ctx, a.Orders, r, 4)
}

// Walk backfills the orders in a range. After a failure, it goes on from the range
// that its last heartbeat said was left.
func (a *Activities) Walk(ctx context.Context, left objectid.Range) error {
	if activity.HasHeartbeatDetails(ctx) {
		if err := activity.GetHeartbeatDetails(ctx, &left); err != nil {
			return err
		}
	}
	for batch, err := range byid.Batches(ctx, a.Orders, left, 500) {
		if err != nil {
			return err
		}
		unset := bson.M{"_id": batch, "currency": bson.M{"$exists": false}}
		if _, err := a.Orders.UpdateMany(ctx, unset, bson.M{"$set": bson.M{"currency": "EUR"}}); err != nil {
			return err
		}
		left = left.Above(batch.Max())
		activity.RecordHeartbeat(ctx, left)
	}
	return nil
}
