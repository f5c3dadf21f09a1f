package trait

import "context"

type spareKey struct{}

// SpareDocuments returns a context with which job.Keep refuses to pass over documents.
// The objectid command uses it to answer for many jobs at once.
func SpareDocuments(ctx context.Context) context.Context {
	return context.WithValue(ctx, spareKey{}, true)
}

// SparesDocuments reports whether ctx is from [SpareDocuments].
func SparesDocuments(ctx context.Context) bool { return ctx.Value(spareKey{}) != nil }
