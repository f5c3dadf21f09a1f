package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/prom"
	"github.com/objectid/objectid/requestid"
)

const (
	maxPage = 100
	maxBody = 1 << 16
)

// An order needs no creation time or index on one: its ID serves as both.
type order struct {
	ID       objectid.ID `bson:"_id" json:"id"`
	Item     string      `bson:"item" json:"item"`
	Quantity int         `bson:"quantity" json:"quantity"`
}

type page struct {
	Orders []order     `json:"orders"`
	Next   objectid.ID `json:"next,omitzero"` // pass as ?after= for the next page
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
	o.ID = objectid.New()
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
		return o, fmt.Errorf("body: %w", err)
	case !o.ID.IsZero():
		return o, errors.New("id: the service assigns it")
	case o.Item == "":
		return o, errors.New("item: missing")
	case o.Quantity < 1:
		return o, errors.New("quantity: want 1 or more")
	}
	return o, nil
}

func (s *service) get(w http.ResponseWriter, r *http.Request) {
	id, err := objectid.Parse(r.PathValue("id"))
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
	q, err := parseQuery(r.URL.RawQuery)
	if err != nil {
		s.fail(w, r, http.StatusBadRequest, err)
		return
	}
	filter := bson.M{"$and": bson.A{
		bson.M{"_id": q.created},
		bson.M{"_id": bson.M{"$gt": q.after}},
	}}
	// One more than a page shows whether another follows.
	opts := options.Find().SetSort(bson.M{"_id": 1}).SetLimit(int64(q.limit) + 1)
	p := page{Orders: []order{}}
	cursor, err := s.orders.Find(r.Context(), filter, opts)
	if err == nil {
		err = cursor.All(r.Context(), &p.Orders)
	}
	if err != nil {
		s.fail(w, r, http.StatusInternalServerError, err)
		return
	}
	if len(p.Orders) > q.limit {
		p.Orders = p.Orders[:q.limit]
		p.Next = p.Orders[q.limit-1].ID
	}
	s.reply(w, r, http.StatusOK, p)
}

type query struct {
	created objectid.Range
	after   objectid.ID
	limit   int
}

// parseQuery reads from, to, after and limit, which are all optional.
func parseQuery(raw string) (query, error) {
	values, err := url.ParseQuery(raw)
	if err != nil {
		return query{}, fmt.Errorf("query: %w", err)
	}
	from, err := parseTime(values, "from", time.Time{})
	if err != nil {
		return query{}, err
	}
	to, err := parseTime(values, "to", time.Date(10000, 1, 1, 0, 0, 0, 0, time.UTC))
	if err != nil {
		return query{}, err
	}
	if to.Before(from) {
		return query{}, errors.New("from is after to")
	}
	q := query{created: objectid.Between(from, to), limit: maxPage}
	if err := q.after.UnmarshalText([]byte(values.Get("after"))); err != nil {
		return query{}, fmt.Errorf("after: %w", err)
	}
	if s := values.Get("limit"); s != "" {
		if q.limit, err = strconv.Atoi(s); err != nil || q.limit < 1 || q.limit > maxPage {
			return query{}, fmt.Errorf("limit: %.40q is not from 1 to %d", s, maxPage)
		}
	}
	return q, nil
}

func parseTime(values url.Values, name string, absent time.Time) (time.Time, error) {
	s := values.Get(name)
	if s == "" {
		return absent, nil
	}
	for _, layout := range []string{time.RFC3339, time.DateOnly} {
		// An offset's + arrives as a space unless the client escaped it.
		if t, err := time.Parse(layout, strings.ReplaceAll(s, " ", "+")); err == nil {
			return t, nil
		}
	}
	return time.Time{}, fmt.Errorf("%s: %.40q is not a date like 2024-03-01 or 2024-03-01T12:00:00Z", name, s)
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
