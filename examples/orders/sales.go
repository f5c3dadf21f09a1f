package main

import (
	"context"
	"errors"
	"log/slog"
	"net/http"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/objectid/objectid/byid/job"
)

// Sales are the totals of all orders.
type sales struct {
	Orders int `bson:"orders" json:"orders"`
	Items  int `bson:"items" json:"items"`
}

func totalsOf(orders *mongo.Collection) *mongo.Collection {
	return orders.Database().Collection("totals")
}

// countSales adds each order to the totals exactly once, however many replicas call it.
func countSales(ctx context.Context, orders *mongo.Collection, log *slog.Logger) error {
	totals := totalsOf(orders)
	return job.Follow(ctx, orders, job.Spec{Name: "sales", Logger: log}, func(ctx context.Context, o order) error {
		_, err := totals.UpdateByID(ctx, "sales", bson.M{"$inc": sales{1, o.Quantity}}, options.UpdateOne().SetUpsert(true))
		return err
	})
}

func (s *service) sales(w http.ResponseWriter, r *http.Request) {
	var sold sales
	err := totalsOf(s.orders).FindOne(r.Context(), bson.M{"_id": "sales"}).Decode(&sold)
	if errors.Is(err, mongo.ErrNoDocuments) {
		err = nil
	}
	s.answer(w, r, sold, err)
}
