//go:build slow && unix

package job_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/objectid/objectid/byid/job"
)

func TestSlowTheRecipeForAnExactTotal(t *testing.T) {
	r := newRecipe(t, `Name: "revenue"`)
	sell := func(n int) { insert(t, r.orders, n, func(int) bson.M { return bson.M{"cents": 3} }) }
	revenue := func() (cents int) {
		for _, total := range all[struct{ Cents int }](t, r.orders.Database().Collection("totals")) {
			cents += total.Cents
		}
		return cents
	}
	replicas := r.startThree()
	sell(3000)
	r.await(func() bool { return revenue() > 0 })
	r.killOwner(replicas)
	require.Less(t, revenue(), 3*3000)
	sell(1000)
	r.await(func() bool { return status(t, r.orders).Done >= 4000 })
	require.Equal(t, 3*4000, revenue())
}

func TestSlowTheRecipeForAnOutbox(t *testing.T) {
	r := newRecipe(t, "WEBHOOK_URL")
	outbox := r.orders.Database().Collection("outbox")

	// The receiver gives some events other answers first, and never answers the first try of one.
	const hangs = 350
	answers := map[int][]int{160: {503}, 170: {429, 302}, 180: {422}}
	var mu sync.Mutex
	var got []int
	received := func() []int {
		mu.Lock()
		defer mu.Unlock()
		return slices.Clone(got)
	}
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		var e entry
		assert.NoError(t, json.NewDecoder(request.Body).Decode(&e))
		if e.N == hangs && !slices.Contains(received(), hangs) {
			defer func() { <-request.Context().Done() }()
		}
		mu.Lock()
		defer mu.Unlock()
		got = append(got, e.N)
		if codes := answers[e.N]; len(codes) > 0 {
			answers[e.N] = codes[1:]
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(codes[0])
		}
	}))
	t.Cleanup(receiver.Close)
	r.env = []string{"WEBHOOK_URL=" + receiver.URL}
	send := func(from, to int) {
		addEntries(t, outbox, from, to)
		r.await(func() bool { return count(t, outbox, bson.M{"outcome": nil}) == 0 })
	}

	replicas := r.startThree()
	send(0, 100)
	require.Equal(t, sequence(0, 100), received())
	send(100, 200)
	require.Equal(t, 1, count(t, outbox, bson.M{"outcome": "refused"}))

	addEntries(t, outbox, 200, 400)
	r.await(func() bool { return slices.Contains(received(), hangs) })
	r.killOwner(replicas)
	send(400, 410)

	spec := job.Spec{Name: "webhooks"}
	require.NoError(t, job.Suspend(t.Context(), outbox, spec))
	r.await(func() bool { return !status(t, outbox).Owned })
	require.NoError(t, job.Forget(t.Context(), outbox, spec))
	send(410, 420)
	require.Equal(t, slices.Sorted(slices.Values(append(sequence(0, 420), 160, 170, 170, hangs))), received())
}
