//go:build slow

package byid_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/byid"
	"github.com/objectid/objectid/internal/testenv/servertest"
)

// The manual's recipes are built from its own text, and run as programs.
func TestSlowRecipes(t *testing.T) {
	db := servertest.Database(t)
	var orderIDs []objectid.ID
	order := func(created, tenant, note string, latitude float64) bson.M {
		when, err := time.Parse(time.RFC3339, created)
		require.NoError(t, err)
		orderIDs = append(orderIDs, objectid.MinAt(when))
		return bson.M{"_id": objectid.MinAt(when), "tenant": tenant, "note": note, "place": bson.A{13.40, latitude}, "buyer": 7}
	}
	// Berlin's clocks go forward on 31 March.
	coll := insertRows(t, db.Collection("orders"),
		order("2024-02-29T22:59:59Z", "acme", "a blue cup", 52.54),
		order("2024-02-29T23:00:00Z", "acme", "a kettle", 52.52),
		order("2024-03-30T23:00:00Z", "other", "a blue teapot", 52.52),
		order("2024-03-31T21:59:59Z", "acme", "a blue teapot", 52.53),
		order("2024-03-31T22:00:00Z", "acme", "a spoon", 53))
	insertRows(t, db.Collection("users"), bson.M{"_id": 7, "name": "Acme Ltd"})
	addIndex(t, coll, bson.D{{Key: "note", Value: "text"}}, nil)
	addIndex(t, coll, bson.D{{Key: "place", Value: "2dsphere"}}, nil)

	run := func(text string) string {
		out, err := servertest.FindSnippet(t, "go", text).Build(t)(servertest.MongoURI(t), db.Name()).CombinedOutput()
		require.NoError(t, err, "%s", out)
		printed, ok := strings.CutSuffix(string(out), " <nil>\n")
		require.True(t, ok, "%s", out)
		return printed
	}
	ids := func(orders ...int) string {
		var all []struct{ ID objectid.ID }
		for _, i := range orders {
			all = append(all, struct{ ID objectid.ID }{orderIDs[i]})
		}
		return fmt.Sprint(all)
	}
	require.Equal(t, "[{a blue cup Acme Ltd} {a kettle Acme Ltd} {a blue teapot Acme Ltd} {a spoon Acme Ltd}]", run(`"$buyer.name"`))
	require.Equal(t, ids(3, 0), run("textScore"))
	require.Equal(t, ids(1, 3, 0), run("$geoNear"))
	require.Equal(t, "4", run("1,000 or more"))
	require.Equal(t, "[{2024-03-01 1} {2024-03-31 2}]", run("$dateToString"))

	// serve gives requests to a recipe's handler, one after the other.
	serve := func(text string, targets ...string) string {
		handler := servertest.FindSnippet(t, "go", text)
		handler.Code += fmt.Sprintf(`for _, target := range %#v {
			w := httptest.NewRecorder()
			http.DefaultServeMux.ServeHTTP(w, httptest.NewRequest("GET", target, nil))
			fmt.Print(w.Code, " ", w.Body)
		}
		`, targets)
		out, err := handler.Build(t)(servertest.MongoURI(t), db.Name()).Output()
		require.NoError(t, err)
		return string(out)
	}
	const count = "/orders/count?"
	require.Regexp(t, `^200 5\n200 3\n200 2\n200 1\n400 .*the last day is "soon"`,
		serve("optional bounds", count, count+"from=2024-03-01&to=", count+"to=2024-02-29", count+"from=2024-03-01&to=2024-03-30", count+"to=soon"))

	out := serve(`"GET /orders"`, "/orders?page=last", "/orders?cursor=junk")
	good, bad, _ := strings.Cut(strings.TrimPrefix(out, "200 "), "\n")
	var page byid.Page[struct{}]
	require.NoError(t, json.Unmarshal([]byte(good), &page))
	require.Len(t, page.Items, 4)
	require.Contains(t, bad, "400 byid: the cursor is altered")
}

func TestSlowScoresAndDistancesCanBeWalked(t *testing.T) {
	docs := make([]bson.M, 30)
	for i := range docs {
		docs[i] = bson.M{"_id": i, "note": "teapot" + strings.Repeat(" lid", i/3), "place": bson.A{0, i / 3}}
	}
	coll := insertRows(t, plainCollection(t), docs...)
	addIndex(t, coll, bson.D{{Key: "note", Value: "text"}}, nil)
	addIndex(t, coll, bson.D{{Key: "place", Value: "2dsphere"}}, nil)
	near := bson.M{"near": bson.M{"type": "Point", "coordinates": bson.A{0, 0}}, "distanceField": "a"}
	for _, q := range []byid.PageQuery{
		{Sort: sortBy("a"), Stages: []bson.D{stage("$geoNear", near)}},
		{Sort: sortBy("-a", "_id"), Stages: []bson.D{stage("$set", bson.M{"a": bson.M{"$meta": "textScore"}})}, Filter: bson.M{"$text": bson.M{"$search": "teapot"}}},
	} {
		q.Limit, q.Sealer, q.At, q.Join = 4, byid.Unsealed, 5, messyJoin
		pages, err := walk(t, coll, q)
		require.NoError(t, err)
		var want []row
		for n := 5; n < len(docs); n++ {
			want = append(want, row{n})
		}
		require.Equal(t, joined(want), rowsOf(pages))
	}
}
