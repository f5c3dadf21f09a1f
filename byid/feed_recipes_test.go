//go:build slow

package byid_test

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/byid"
	"github.com/objectid/objectid/internal/testenv/servertest"
)

// A service is three replicas of one of the manual's recipes, which take requests in turn.
type service struct {
	t        *testing.T
	db       *mongo.Database
	replicas []*exec.Cmd
	urls     []string
	turn     int
}

func startService(t *testing.T, text string) *service {
	t.Parallel()
	s, snippet := &service{t: t, db: servertest.Database(t)}, servertest.FindSnippet(t, "go", text)
	snippet.Code += "fmt.Println(httptest.NewServer(nil).URL)\ntime.Sleep(time.Hour)\n"
	command := snippet.Build(t)
	for range 3 {
		cmd, url := command(servertest.MongoURI(t), s.db.Name()), ""
		out, err := cmd.StdoutPipe()
		require.NoError(t, err)
		require.NoError(t, cmd.Start())
		t.Cleanup(func() { _ = cmd.Wait() }) // It is killed as the test ends.
		_, err = fmt.Fscanln(out, &url)
		require.NoError(t, err)
		s.replicas, s.urls = append(s.replicas, cmd), append(s.urls, url)
	}
	return s
}

// request asks the next replica that answers.
func (s *service) request(method, path, lastEventID string) (response *http.Response) {
	ctx, cancel := context.WithTimeout(s.t.Context(), time.Minute)
	s.t.Cleanup(cancel)
	for tries := 0; response == nil; tries++ {
		s.turn = (s.turn + 1) % len(s.urls)
		request, err := http.NewRequestWithContext(ctx, method, s.urls[s.turn]+path, nil)
		require.NoError(s.t, err)
		request.Header.Set("Last-Event-ID", lastEventID)
		if response, err = http.DefaultClient.Do(request); tries > 0 {
			require.NoError(s.t, err)
		}
	}
	return response
}

func (s *service) call(method, path string) (status int, body []byte) {
	response := s.request(method, path, "")
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(s.t, err)
	return response.StatusCode, body
}

// killLast kills the replica that answered last.
func (s *service) killLast() { require.NoError(s.t, s.replicas[s.turn].Process.Kill()) }

type note struct {
	ID      objectid.ID
	Text    string
	Deleted bool
}

func (s *service) poll(path, cursor string) (feed byid.Feed[note]) {
	status, body := s.call(http.MethodGet, path+"?cursor="+cursor)
	require.Equal(s.t, http.StatusOK, status, "%s", body)
	require.NoError(s.t, json.Unmarshal(body, &feed))
	return feed
}

// keepInserting returns the IDs of 600 documents of the tenant's. Half exist when it returns, and the
// others come one by one, each beside another tenant's.
func keepInserting(t *testing.T, coll *mongo.Collection) (ids []objectid.ID) {
	var docs []bson.M
	for range 600 {
		id := objectid.New()
		ids, docs = append(ids, id), append(docs, bson.M{"_id": id, "tenant": "acme", "text": "old"}, bson.M{"tenant": "other"})
	}
	insertRows(t, coll, docs[:600]...)
	var writer sync.WaitGroup
	t.Cleanup(writer.Wait)
	writer.Go(func() {
		for pair := range slices.Chunk(docs[600:], 2) {
			_, err := coll.InsertMany(context.Background(), pair)
			assert.NoError(t, err)
			time.Sleep(5 * time.Millisecond)
		}
	})
	return ids
}

func TestSlowTheRecipeForAnEndpointThatWaits(t *testing.T) {
	s := startService(t, `"GET /orders/feed"`)
	want := keepInserting(t, s.db.Collection("orders"))
	var got []objectid.ID
	var feed byid.Feed[note]
	for calls := 1; len(got) < len(want); calls++ {
		feed = s.poll("/orders/feed", feed.Next)
		for _, order := range feed.Items {
			got = append(got, order.ID)
		}
		if calls == 2 {
			s.killLast()
		}
	}
	require.ElementsMatch(t, want, got)

	status, _ := s.call(http.MethodGet, "/orders/feed?cursor=junk")
	require.Equal(t, http.StatusBadRequest, status)
	require.NoError(t, s.db.Collection("orders").Drop(t.Context()))
	status, _ = s.call(http.MethodGet, "/orders/feed?cursor="+feed.Next)
	require.Equal(t, http.StatusGone, status)
}

func TestSlowTheRecipeForServerSentEvents(t *testing.T) {
	s, lastID := startService(t, "Last-Event-ID"), ""
	// listen reads n events as a browser does, and hangs up.
	listen := func(n int) (events []string) {
		response := s.request(http.MethodGet, "/orders/events", lastID)
		defer response.Body.Close()
		fields := map[string]string{"id": lastID}
		for lines := bufio.NewScanner(response.Body); len(events) < n; {
			require.True(t, lines.Scan(), lines.Err())
			if name, value, isField := strings.Cut(lines.Text(), ":"); isField {
				fields[name] = strings.TrimPrefix(value, " ")
				continue
			}
			if fields["data"] != "" {
				events = append(events, fields["event"]+fields["data"])
			}
			lastID, fields = fields["id"], map[string]string{"id": fields["id"]}
		}
		return events
	}
	var want, got []string
	for _, id := range keepInserting(t, s.db.Collection("orders")) {
		want = append(want, fmt.Sprintf(`{"ID":%q}`, id))
	}
	for calls := 1; len(got) < len(want); calls++ {
		got = append(got, listen(30)...)
		if calls == 5 {
			s.killLast()
		}
	}
	require.ElementsMatch(t, want, got)

	require.NoError(t, s.db.Collection("orders").Drop(t.Context()))
	require.Equal(t, []string{"reset{}"}, listen(1))
	require.Empty(t, lastID)
}

func TestSlowTheRecipeForASyncEndpoint(t *testing.T) {
	s := startService(t, `"GET /notes/sync"`)
	notes := s.db.Collection("notes")
	ids := keepInserting(t, notes)
	want, got := map[objectid.ID]string{}, map[objectid.ID]string{}
	for _, id := range ids {
		want[id] = "old"
	}
	var feed byid.Feed[note]
	for i := 0; !maps.Equal(want, got); i++ {
		if i < 50 { // Some of these have been given, and some not yet.
			edited, deleted := ids[6*i], ids[299-6*i]
			_, err := notes.UpdateByID(t.Context(), edited, bson.M{"$set": bson.M{"text": "new"}})
			require.NoError(t, err)
			status, _ := s.call(http.MethodDelete, "/notes/"+deleted.Hex())
			require.Equal(t, http.StatusOK, status)
			want[edited] = "new"
			delete(want, deleted)
		}
		if i == 25 {
			s.killLast()
		}
		feed = s.poll("/notes/sync", feed.Next)
		require.True(t, len(feed.Items) > 0 || feed.More, "the copy is stale")
		for _, n := range feed.Items {
			if got[n.ID] = n.Text; n.Deleted {
				delete(got, n.ID)
			}
		}
	}
}
