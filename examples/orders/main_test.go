package main

import (
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/internal/testenv/servertest"
	"github.com/objectid/objectid/typed"
)

func TestMain(m *testing.M) {
	if err := keys.SetKeys(make([]byte, 32)); err != nil {
		panic(err)
	}
	servertest.Main(m)
}

func TestDemo(t *testing.T) {
	t.Setenv("MONGODB_URI", servertest.MongoURI(t))
	t.Setenv("OBJECTID_KEYS", "")
	var out, log strings.Builder
	require.NoError(t, run(t.Context(), "", &out, &log))
	require.Regexp(t, `200 \{"orders":\[\{"id":"ord_\w{22}","item":"teapot"`, out.String())
	require.Regexp(t, `200 \{"orders":\[\{"id":"ord_\w{22}","item":"cup","quantity":3\}\],"previous":`, out.String())
	require.Regexp(t, `"item":"cup","quantity":3,"shelf":"B2"\},\{"id":"ord_\w{22}","item":"kettle","quantity":2\}`, out.String())
	require.Regexp(t, `200 \{"items":\[\{"id":"ord_\w{22}","item":"saucer","quantity":4\}\],"next":"[\w-]+","more":false\}`, out.String())
	require.Contains(t, out.String(), `200 {"orders":4,"items":10}`)
	require.Regexp(t, `msg="order created" id=ord_\w{22} request_id=[0-9a-f]{24}`, log.String())
	require.Contains(t, log.String(), "a key was made for this run")
	require.NotRegexp(t, `[0-9a-f]{24}`, out.String())

	t.Setenv("OBJECTID_KEYS", "abc")
	require.ErrorContains(t, run(t.Context(), "", &out, &log), "OBJECTID_KEYS")
}

func TestAReplyDoesNotGiveTheRawIDAway(t *testing.T) {
	h := quietHandler(servertest.Database(t).Collection("orders"))
	w := request(h, "POST", "/orders", strings.NewReader(`{"item":"cup","quantity":1}`))
	var created order
	require.NoError(t, json.Unmarshal(w.Body.Bytes(), &created))
	raw := objectid.ID(created.ID).String()
	require.NotContains(t, fmt.Sprint(w.Header(), w.Body), raw[8:18], "the machine and process fields")
	require.Len(t, w.Header().Get("X-Request-ID"), 24)
	require.Equal(t, http.StatusOK, request(h, "GET", w.Header().Get("Location"), nil).Code)
	require.Equal(t, http.StatusBadRequest, request(h, "GET", "/orders/"+raw, nil).Code)
	require.Equal(t, http.StatusBadRequest, request(h, "GET", "/orders?after="+raw, nil).Code)
}

func quietHandler(orders *mongo.Collection) http.Handler {
	return newHandler(orders, slog.New(slog.DiscardHandler))
}

func TestAFeedOfADroppedCollectionIsGone(t *testing.T) {
	coll := servertest.Database(t).Collection("orders")
	h := quietHandler(coll)
	request(h, "POST", "/orders", strings.NewReader(`{"item":"cup","quantity":1}`))
	var feed struct{ Next string }
	require.NoError(t, json.Unmarshal(request(h, "GET", "/orders/feed", nil).Body.Bytes(), &feed))
	require.NoError(t, coll.Drop(t.Context()))
	require.Equal(t, http.StatusGone, request(h, "GET", "/orders/feed?cursor="+feed.Next, nil).Code)
}

func request(h http.Handler, method, target string, body io.Reader) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	h.ServeHTTP(w, httptest.NewRequest(method, target, body))
	return w
}

func TestPagesCoverTheRange(t *testing.T) {
	coll := servertest.Database(t).Collection("orders")
	h := quietHandler(coll)
	var all []order
	for day := range 10 {
		id, err := objectid.NewAt(time.Date(2024, 3, 1+day, 0, 0, 0, 0, time.UTC))
		require.NoError(t, err)
		all = append(all, order{ID: orderID(id), Item: "cup", Quantity: day + 1})
	}
	_, err := coll.InsertMany(t.Context(), all)
	require.NoError(t, err)

	want := all[1:7]
	for _, direction := range []string{"order=oldest", "order=newest", "sort=quantity", "sort=-quantity", "sort=item"} {
		get := func(cursor string) (p page) {
			w := request(h, "GET", "/orders?from=2024-03-02&to=2024-03-07&limit=2&"+direction+"&"+cursor, nil)
			require.Equal(t, http.StatusOK, w.Code, w.Body)
			require.NoError(t, json.Unmarshal(w.Body.Bytes(), &p))
			return p
		}
		pages := []page{get("")}
		for last := pages[0]; last.Next != ""; pages = append(pages, last) {
			last = get("after=" + last.Next)
		}
		require.Len(t, pages, 3)
		require.Zero(t, pages[0].Previous)
		require.Equal(t, strings.HasPrefix(direction, "order"), pages[0].Next == want[1].ID.String())
		for i, p := range pages {
			require.Equal(t, want[2*i:2*i+2], p.Orders)
			if i > 0 {
				require.Equal(t, pages[i-1], get("before="+p.Previous))
			}
		}
		slices.Reverse(want)
	}
	require.JSONEq(t, `{"orders":[]}`, request(h, "GET", "/orders?to=1960-01-01", nil).Body.String())
}

func TestBadRequestsNameTheCause(t *testing.T) {
	h := quietHandler(servertest.Database(t).Collection("orders"))
	for _, tt := range []struct{ method, target, body, want string }{
		{"GET", "/orders/hello-world!", "", "does not have that prefix"},
		{"GET", "/orders?after=65f1", "", "after: objectid: invalid ID"},
		{"GET", "/orders?from=2024-02-30", "", "the first day is"},
		{"GET", "/orders?to=soon", "", "the last day is"},
		{"GET", "/orders?from=%zz", "", "query: "},
		{"GET", "/orders?from=2024-03-02&to=2024-03-01", "", "is before the first"},
		{"GET", "/orders?limit=0", "", "limit: "},
		{"GET", "/orders?limit=101", "", "limit: "},
		{"GET", "/orders?sort=secret", "", "sort: "},
		{"GET", "/orders?sort=item&order=newest", "", "sort: "},
		{"GET", "/orders?sort=item&after=abc", "", "the cursor is altered"},
		{"GET", "/orders/feed?cursor=abc", "", "the cursor is altered"},
		{"GET", "/orders?after=a&before=b", "", "not both"},
		{"GET", "/orders?order=up", "", "order: "},
		{"POST", "/orders", `{"quantity":` + strings.Repeat("9", 60_000) + `}`, "cannot unmarshal number"},
		{"POST", "/orders", `{"item":"cup"}`, "quantity: "},
		{"POST", "/orders", `{"quantity":1}`, "item: "},
		{"POST", "/orders", `{"shelf":"A1"}`, "shelf: "},
		{"POST", "/orders", `{"id":123456789012}`, "want a JSON string"},
		{"POST", "/orders", `{"id":"` + typed.New[order]().String() + `"}`, "id: the service"},
		{"POST", "/orders", strings.Repeat(" ", maxBody+1), "too large"},
	} {
		w := request(h, tt.method, tt.target, strings.NewReader(tt.body))
		require.Equal(t, http.StatusBadRequest, w.Code, tt.target)
		require.Contains(t, w.Body.String(), tt.want)
		require.Less(t, w.Body.Len(), 500)
	}
	require.Equal(t, http.StatusNotFound, request(h, "GET", "/orders/"+typed.New[order]().String(), nil).Code)
	require.JSONEq(t, `{"orders":[]}`, request(h, "GET", "/orders", nil).Body.String())
}

func TestMetrics(t *testing.T) {
	objectid.New()
	w := request(quietHandler(nil), "GET", "/metrics", nil)
	require.Regexp(t, `\nobjectid_generated_total [1-9]`, w.Body.String())
}

func TestAStalledClientIsCutOff(t *testing.T) {
	server := httptest.NewUnstartedServer(nil)
	server.Config = newServer(quietHandler(nil), 50*time.Millisecond)
	server.Start()
	defer server.Close()
	for _, sent := range []string{
		"", "GET /metrics HTTP/1.1\r\nHost: a\r\n\r\n", "POST /orders HTTP/1.1\r\nHost: a\r\nContent-Length: 9\r\n\r\n{",
	} {
		conn, err := net.Dial("tcp", server.Listener.Addr().String())
		require.NoError(t, err)
		defer conn.Close()
		require.NoError(t, conn.SetDeadline(time.Now().Add(30*time.Second)))
		_, err = io.WriteString(conn, sent)
		require.NoError(t, err)
		_, err = io.ReadAll(conn)
		require.NoError(t, err, "the server closes the connection")
	}
}
