package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/byid"
	"github.com/objectid/objectid/opaque"
	"github.com/objectid/objectid/prom"
	"github.com/objectid/objectid/requestid"
	"github.com/objectid/objectid/typed"
)

const (
	maxPage = 100
	maxBody = 1 << 16
	maxWait = 20 * time.Second // within the server's time limit for a reply
)

// These make an order's ID and a list's cursor opaque outside the service. The keys are
// loaded at start-up.
var (
	keys     opaque.Keyring
	orderIDs = keys.Codec("ord")
	cursors  = keys.Codec("cursor")
)

// An orderID is an ObjectId in MongoDB, and "ord_…" in JSON, URLs and logs.
type orderID = typed.ID[order]

func (order) IDCodec() typed.Codec { return orderIDs }

// An order needs no creation time or index on one: its ID serves as both.
type order struct {
	ID       orderID `bson:"_id" json:"id"`
	Item     string  `bson:"item" json:"item"`
	Quantity int     `bson:"quantity" json:"quantity"`
	Shelf    string  `bson:"shelf,omitempty" json:"shelf,omitzero"` // only in a sorted list, which joins it from the stock
}

// A page is part of the list of orders.
type page struct {
	Orders   []order `json:"orders"`
	Previous string  `json:"previous,omitzero"` // pass as ?before= for the previous page
	Next     string  `json:"next,omitzero"`     // pass as ?after= for the next page
}

type service struct {
	orders *mongo.Collection
	log    *slog.Logger
}

func newHandler(orders *mongo.Collection, log *slog.Logger) http.Handler {
	s := &service{orders, slog.New(requestid.NewLogHandler(log.Handler()))}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /orders", s.create)
	mux.HandleFunc("GET /orders/{id}", s.get)
	mux.HandleFunc("GET /orders", s.list)
	mux.HandleFunc("GET /orders/feed", s.feed)
	mux.HandleFunc("GET /sales", s.sales)

	// The metrics count the IDs made. A real service keeps them off its public address.
	metrics := prometheus.NewRegistry()
	metrics.MustRegister(prom.NewCollector(objectid.Default()))
	mux.Handle("GET /metrics", promhttp.HandlerFor(metrics, promhttp.HandlerOpts{}))
	return requestid.Middleware(mux)
}

func (s *service) create(w http.ResponseWriter, r *http.Request) {
	o, err := readOrder(http.MaxBytesReader(w, r.Body, maxBody))
	if err != nil {
		s.fail(w, r, http.StatusBadRequest, err)
		return
	}
	o.ID = typed.New[order]()
	if _, err := s.orders.InsertOne(r.Context(), o); err != nil {
		s.fail(w, r, http.StatusInternalServerError, err)
		return
	}
	s.log.InfoContext(r.Context(), "order created", "id", o.ID)
	w.Header().Set("Location", "/orders/"+o.ID.String())
	s.reply(w, r, http.StatusCreated, o)
}

func readOrder(body io.Reader) (o order, err error) {
	data, err := io.ReadAll(body)
	if err == nil {
		err = json.Unmarshal(data, &o)
	}
	switch {
	case err != nil:
		return o, fmt.Errorf("body: %.200s", err.Error()) // it can quote the whole body
	case !o.ID.IsZero():
		return o, errors.New("id: the service assigns it")
	case o.Shelf != "":
		return o, errors.New("shelf: the service looks it up")
	case o.Item == "":
		return o, errors.New("item: missing")
	case o.Quantity < 1:
		return o, errors.New("quantity: want 1 or more")
	}
	return o, nil
}

func (s *service) get(w http.ResponseWriter, r *http.Request) {
	id, err := typed.Parse[order](r.PathValue("id"))
	if err != nil {
		s.fail(w, r, http.StatusBadRequest, err)
		return
	}
	var o order
	switch err := s.orders.FindOne(r.Context(), bson.M{"_id": id}).Decode(&o); {
	case errors.Is(err, mongo.ErrNoDocuments):
		s.fail(w, r, http.StatusNotFound, fmt.Errorf("no order %v", id))
	case err != nil:
		s.fail(w, r, http.StatusInternalServerError, err)
	default:
		s.reply(w, r, http.StatusOK, o)
	}
}

func (s *service) list(w http.ResponseWriter, r *http.Request) {
	p, err := listOrders(r.Context(), s.orders, r.URL.RawQuery)
	s.answer(w, r, p, err)
}

// feed gives the orders that are new since ?cursor=, or without one all of them. If there
// are none, it waits for one.
func (s *service) feed(w http.ResponseWriter, r *http.Request) {
	query := byid.FeedQuery{Cursor: r.FormValue("cursor"), Limit: maxPage, Wait: maxWait, Sealer: cursors}
	feed, err := byid.Follow[order](r.Context(), s.orders, query)
	s.answer(w, r, feed, err)
}

// answer replies with the result of a query.
func (s *service) answer(w http.ResponseWriter, r *http.Request, result any, err error) {
	switch {
	case errors.Is(err, byid.ErrBadQuery):
		s.fail(w, r, http.StatusBadRequest, err)
	case errors.Is(err, byid.ErrExpired):
		s.fail(w, r, http.StatusGone, errors.New("the cursor has expired; start again without one"))
	case err != nil:
		s.fail(w, r, http.StatusInternalServerError, err)
	default:
		s.reply(w, r, http.StatusOK, result)
	}
}

func (s *service) fail(w http.ResponseWriter, r *http.Request, status int, err error) {
	message := err.Error()
	if status >= http.StatusInternalServerError {
		s.log.ErrorContext(r.Context(), "request failed", "error", err)
		message = http.StatusText(status)
	}
	s.reply(w, r, status, map[string]string{"error": message})
}

func (s *service) reply(w http.ResponseWriter, r *http.Request, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	if err := json.NewEncoder(w).Encode(body); err != nil {
		s.log.WarnContext(r.Context(), "reply not sent", "error", err)
	}
}
