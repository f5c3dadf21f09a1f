package main

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/objectid/objectid"
)

func TestCount(t *testing.T) {
	total, duplicates, breaks := count([][]objectid.ID{{{1}, {3}, {2}}, {{3}, {4}}, {{3}}})
	require.Equal(t, []int{6, 2, 1}, []int{total, duplicates, breaks})
}
