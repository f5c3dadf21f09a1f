package interop

import (
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/oapi-codegen/nullable"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/internal/testenv/servertest"
	"github.com/objectid/objectid/mongov2"
	"github.com/objectid/objectid/typed"
)

type orderPatch struct {
	Coupon   nullable.Nullable[objectid.ID]         `json:"coupon"`
	Invoice  nullable.Nullable[typed.ID[invoice]]   `json:"invoice"`
	Reminded nullable.Nullable[[]typed.ID[invoice]] `json:"reminded"`
}

// patchID sets a reference, clears it for null or "", and leaves it if it is absent.
func patchID[T interface{ IsZero() bool }](set bson.M, name string, field nullable.Nullable[T]) {
	if id, _ := field.Get(); !id.IsZero() {
		set[name] = id
	} else if field.IsSpecified() {
		set[name] = nil
	}
}

func readPatch(w http.ResponseWriter, r *http.Request) (set bson.M, err error) {
	var patch orderPatch
	if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, 1<<16)).Decode(&patch); err != nil {
		return nil, err
	}
	set = bson.M{}
	patchID(set, "coupon", patch.Coupon)
	patchID(set, "invoice", patch.Invoice)
	if ids, _ := patch.Reminded.Get(); slices.ContainsFunc(ids, typed.ID[invoice].IsZero) {
		return nil, errors.New("reminded: an ID in the list is empty")
	} else if patch.Reminded.IsSpecified() {
		set["reminded"] = append([]typed.ID[invoice]{}, ids...) // so that null empties the list
	}
	if len(set) == 0 {
		return nil, errors.New("the patch changes nothing")
	}
	return set, nil
}

func patchOrder(orders *mongo.Collection) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		id, idErr := objectid.Parse(r.PathValue("id"))
		set, err := readPatch(w, r)
		if err := errors.Join(idErr, err); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		switch result, err := orders.UpdateByID(r.Context(), id, bson.M{"$set": set}); {
		case err != nil:
			slog.Error("patching an order", "error", err)
			http.Error(w, "internal error", http.StatusInternalServerError)
		case result.MatchedCount == 0:
			http.NotFound(w, r)
		}
	}
}

func TestThePatchRecipeTellsAbsentClearedAndSetApart(t *testing.T) {
	orders := servertest.Database(t, mongov2.StrictOptions()).Collection("orders")
	mux := http.NewServeMux()
	mux.Handle("PATCH /orders/{id}", patchOrder(orders))
	patch := func(id, body string) int {
		w := httptest.NewRecorder()
		mux.ServeHTTP(w, httptest.NewRequest(http.MethodPatch, "/orders/"+id, strings.NewReader(body)))
		return w.Code
	}
	old, fresh := bson.NewObjectID(), bson.NewObjectID()
	texts := strings.NewReplacer("HEX", fresh.Hex(), "TEXT", typed.ID[invoice](fresh).String())

	// A body that changes nothing must be refused.
	for body, changes := range map[string]bson.M{
		`{"coupon": "HEX"}`:                    {"coupon": fresh},
		`{"coupon": null}`:                     {"coupon": nil},
		`{"coupon": ""}`:                       {"coupon": nil},
		`{"invoice": "TEXT", "coupon": null}`:  {"invoice": fresh, "coupon": nil},
		`{"invoice": null}`:                    {"invoice": nil},
		`{"invoice": ""}`:                      {"invoice": nil},
		`{"reminded": ["TEXT"]}`:               {"reminded": bson.A{fresh}},
		`{"reminded": []}`:                     {"reminded": bson.A{}},
		`{"reminded": null}`:                   {"reminded": bson.A{}},
		`{"reminded": ["TEXT", ""]}`:           nil,
		`{"reminded": [null], "coupon": null}`: nil,
		`{"coupon": "junk"}`:                   nil,
		`{"invoice": "HEX"}`:                   nil,
		`{}`:                                   nil,
	} {
		id := bson.NewObjectID()
		want := bson.M{"_id": id, "coupon": old, "invoice": old, "reminded": bson.A{old}}
		_, err := orders.InsertOne(t.Context(), want)
		require.NoError(t, err)
		status := http.StatusBadRequest
		for name, value := range changes {
			want[name], status = value, http.StatusOK
		}
		require.Equal(t, status, patch(id.Hex(), texts.Replace(body)), body)
		var got bson.M
		require.NoError(t, orders.FindOne(t.Context(), bson.M{"_id": id}).Decode(&got))
		require.Equal(t, want, got, body)
	}
	require.Equal(t, http.StatusNotFound, patch(old.Hex(), `{"coupon": null}`))
	require.Equal(t, http.StatusBadRequest, patch("junk", `{"coupon": null}`))
}
