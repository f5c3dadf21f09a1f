package objectid

import (
	"io"

	"github.com/objectid/objectid/internal/invalid"
)

// UnmarshalParam lets gin bind a query, URI or form parameter.
// It reads what [ID.UnmarshalText] reads.
func (id *ID) UnmarshalParam(param string) error { return id.UnmarshalText([]byte(param)) }

// MarshalGQL writes id as a quoted string, for gqlgen.
func (id ID) MarshalGQL(w io.Writer) {
	_, _ = io.WriteString(w, `"`+id.String()+`"`) // gqlgen has no way to hear of an error
}

// UnmarshalGQL reads a string as [ID.UnmarshalText] does, for gqlgen.
func (id *ID) UnmarshalGQL(v any) error {
	if s, ok := v.(string); ok {
		return id.UnmarshalText([]byte(s))
	}
	return invalid.Type(v, "a string")
}
