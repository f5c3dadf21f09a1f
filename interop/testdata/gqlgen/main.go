// This program prints its URL, and serves GraphQL there until its input ends.
package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log"
	"net/http/httptest"
	"os"

	"github.com/99designs/gqlgen/graphql/handler"
	"github.com/99designs/gqlgen/graphql/handler/transport"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"example.com/app/graph"
	"example.com/app/shop"
	"github.com/objectid/objectid"
	"github.com/objectid/objectid/byid"
)

type resolver struct {
	orders  *mongo.Collection
	cursors byid.Sealer
}

func (r resolver) Query() graph.QueryResolver { return r }

func (resolver) Order(_ context.Context, id shop.OrderID, note shop.NoteID, batches []objectid.ID) (*shop.Order, error) {
	return &shop.Order{ID: id, By: shop.User{ID: shop.UserID(id)}, Payer: shop.UserID(id), Note: note, Batch: batches[0]}, nil
}

func (r resolver) Orders(ctx context.Context, first, last *int, after, before *string) (*shop.OrderConnection, error) {
	q := byid.PageQuery{Sort: bson.D{{Key: "price", Value: 1}}, Limit: 100, Sealer: r.cursors}
	c, err := byid.Relay[shop.Order](ctx, r.orders, q, byid.RelayArgs{First: first, Last: last, After: after, Before: before})
	return &c, err
}

func main() {
	client, err := mongo.Connect(options.Client().ApplyURI(os.Args[1]))
	if err = cmp.Or(err, shop.Keys.SetKeys(make([]byte, 32))); err != nil {
		log.Fatal(err)
	}
	orders := client.Database(os.Args[2]).Collection("orders")
	server := handler.New(graph.NewExecutableSchema(graph.Config{Resolvers: resolver{orders, shop.Keys.Codec("cursor")}}))
	server.AddTransport(transport.POST{})
	fmt.Println(httptest.NewServer(server).URL)
	io.Copy(io.Discard, os.Stdin)
}
