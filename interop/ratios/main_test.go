package main

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestRatiosAreTakenWithinARound(t *testing.T) {
	var rounds []string
	for _, ns := range [][2]float64{{10, 5}, {40, 20}, {30, 6}} {
		rounds = append(rounds, fmt.Sprintf("BenchmarkW/a-2 \t9\t %v ns/op\nBenchmarkW/b-16shards-2 \t9\t %v ns/op\n", ns[0], ns[1]))
	}
	require.Equal(t, "| W | a | 30.0 | 1.00 |\n|  | b-16shards | 6.0 | 2.00 |\n", rows("W", rounds))
}
