package lease_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/objectid/objectid/lease"
)

func TestInvalidOptionsAreErrors(t *testing.T) {
	for want, opts := range map[string][]lease.Option{
		"too short":       {lease.WithTTL(time.Second)},
		"WithSlots(0)":    {lease.WithSlots(0)},
		"WithMaxSkew(0s)": {lease.WithMaxSkew(0)},
		"not below":       {lease.WithSlots(4), lease.WithSlot(4)},
		"option is nil":   {nil},
		"store is nil":    {},
	} {
		_, err := lease.Acquire(t.Context(), nil, opts...)
		require.ErrorContains(t, err, want)
	}
}
