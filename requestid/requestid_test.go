package requestid_test

import (
	"bytes"
	"encoding/json"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"testing/slogtest"

	"github.com/stretchr/testify/require"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/requestid"
)

const sample = "65f1a2b3c4d5e6f708192a3b"

func noTime(_ []string, a slog.Attr) slog.Attr {
	if a.Key == slog.TimeKey {
		return slog.Attr{}
	}
	return a
}

func Example() {
	log := slog.New(requestid.NewLogHandler(slog.NewTextHandler(os.Stdout, &slog.HandlerOptions{ReplaceAttr: noTime})))
	handler := requestid.Middleware(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		log.InfoContext(r.Context(), "hello")
	}))

	r := httptest.NewRequest("GET", "/", nil)
	r.Header.Set(requestid.Header, "65f1a2b3c4d5e6f708192a3b")
	handler.ServeHTTP(httptest.NewRecorder(), r)
	// Output: level=INFO msg=hello request_id=65f1a2b3c4d5e6f708192a3b
}

func TestAnIncomingIDIsKeptOnlyIfItParses(t *testing.T) {
	for incoming, kept := range map[string]bool{
		sample: true, strings.ToUpper(sample): true,
		"": false, "hello-world!": false, sample + "\nlevel=ERROR": false, objectid.ID{}.String(): false,
	} {
		var id objectid.ID
		var seen string
		r, w := httptest.NewRequest("GET", "/", nil), httptest.NewRecorder()
		r.Header.Set(requestid.Header, incoming)
		requestid.Middleware(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			id, _ = requestid.FromContext(r.Context())
			seen = r.Header.Get(requestid.Header)
		})).ServeHTTP(w, r)

		require.NotZero(t, id)
		require.Equal(t, kept, id.String() == sample)
		require.Equal(t, id.String(), seen)
		require.Equal(t, id.String(), w.Header().Get(requestid.Header))
		require.Equal(t, incoming, r.Header.Get(requestid.Header))
	}
}

func TestTheHeaderTellsNothingOfOtherIDs(t *testing.T) {
	ids := []objectid.ID{objectid.New()}
	for range 2 {
		w := httptest.NewRecorder()
		requestid.Middleware(http.NotFoundHandler()).ServeHTTP(w, httptest.NewRequest("GET", "/", nil))
		id := objectid.MustParse(w.Header().Get(requestid.Header))
		for _, other := range ids {
			require.NotEqual(t, other[4:9], id[4:9])
		}
		ids = append(ids, id)
	}
}

func TestTheIDStaysOutsideGroups(t *testing.T) {
	var buf bytes.Buffer
	log := slog.New(requestid.NewLogHandler(slog.NewTextHandler(&buf, &slog.HandlerOptions{ReplaceAttr: noTime})))
	log = log.With("a", 1).WithGroup("g").With("b", 2)
	log.InfoContext(requestid.NewContext(t.Context(), objectid.MustParse(sample)), "m", "c", 3)
	log.InfoContext(t.Context(), "m")
	require.Equal(t, "level=INFO msg=m a=1 request_id="+sample+" g.b=2 g.c=3\nlevel=INFO msg=m a=1 g.b=2\n", buf.String())
}

func TestLogHandlerConforms(t *testing.T) {
	var buf bytes.Buffer
	slogtest.Run(t, func(*testing.T) slog.Handler {
		buf.Reset()
		return requestid.NewLogHandler(slog.NewJSONHandler(&buf, nil))
	}, func(t *testing.T) (record map[string]any) {
		require.NoError(t, json.Unmarshal(buf.Bytes(), &record))
		return record
	})
}
