// This program answers the GraphQL queries in its arguments.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"net/http/httptest"
	"os"
	"strings"

	"github.com/99designs/gqlgen/graphql/handler"
	"github.com/99designs/gqlgen/graphql/handler/transport"

	"example.com/app/graph"
	"example.com/app/shop"
	"github.com/objectid/objectid"
)

type resolver struct{}

func (r resolver) Query() graph.QueryResolver { return r }

func (resolver) Order(_ context.Context, id shop.OrderID, note shop.NoteID, batches []objectid.ID) (*shop.Order, error) {
	return &shop.Order{ID: id, By: shop.User{ID: shop.UserID(id)}, Payer: shop.UserID(id), Note: note, Batch: batches[0]}, nil
}

func main() {
	if err := shop.Keys.SetKeys(make([]byte, 32)); err != nil {
		log.Fatal(err)
	}
	server := handler.New(graph.NewExecutableSchema(graph.Config{Resolvers: resolver{}}))
	server.AddTransport(transport.POST{})
	for _, query := range os.Args[1:] {
		body, _ := json.Marshal(map[string]string{"query": query})
		w, r := httptest.NewRecorder(), httptest.NewRequest("POST", "/", strings.NewReader(string(body)))
		r.Header.Set("Content-Type", "application/json")
		server.ServeHTTP(w, r)
		fmt.Println(w.Body)
	}
}
