// Package requestid gives each HTTP request an ObjectId, and puts it in the
// request's log records. Unlike a random ID, it tells when the request began.
package requestid

import (
	"context"
	"net/http"

	"github.com/objectid/objectid"
)

// Header is the HTTP header that carries the ID.
const Header = "X-Request-ID"

type contextKey struct{}

// NewContext returns a copy of ctx that carries id.
func NewContext(ctx context.Context, id objectid.ID) context.Context {
	return context.WithValue(ctx, contextKey{}, id)
}

// FromContext returns the ID that ctx carries, if any.
func FromContext(ctx context.Context) (id objectid.ID, ok bool) {
	id, ok = ctx.Value(contextKey{}).(objectid.ID)
	return id, ok
}

// Middleware puts an ID in each request's context, and in the [Header] of the
// request and its response. It keeps an incoming ID if [objectid.Parse] reads it
// and it is not zero; otherwise it calls [objectid.NewSecure], which tells
// nothing of the process's other IDs. A client can send any ID, so do not rely on one
// being unique.
func Middleware(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var id objectid.ID
		if id.UnmarshalText([]byte(r.Header.Get(Header))) != nil || id.IsZero() {
			id = objectid.NewSecure()
		}
		// A handler must not modify the request that it was given.
		r = r.WithContext(NewContext(r.Context(), id))
		r.Header = r.Header.Clone()
		if r.Header == nil {
			r.Header = http.Header{}
		}
		r.Header.Set(Header, id.String())
		w.Header().Set(Header, id.String())
		next.ServeHTTP(w, r)
	})
}
