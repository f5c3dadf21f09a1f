//go:build !race

// The race detector changes what allocates.

package typed_test

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestOpaqueJSONAllocatesOnlyItsText(t *testing.T) {
	id, quoted := orderID, []byte(`"`+public+`"`)
	require.EqualValues(t, 1, testing.AllocsPerRun(100, func() { _, _ = id.MarshalText() }))
	require.Zero(t, testing.AllocsPerRun(100, func() { _ = id.UnmarshalJSON(quoted) }))
}
