// Package storetest is the suite that every lease.Store passes on its real server.
package storetest

import (
	"context"
	"testing"
	"time"

	"github.com/objectid/objectid/internal/testenv/devserver"
	"github.com/objectid/objectid/lease"
)

const (
	// TTL is the least that a lease may have, which keeps the tests short.
	TTL = 2 * time.Second

	// Patience is how long to wait for what must happen, on however busy a machine.
	Patience = 40 * time.Second
)

// A Place is where a store is: a server's address, and a database, path or prefix.
type Place struct{ Addr, Name string }

// A Backend is one kind of store.
type Backend struct {
	Name string

	// Shared returns a new, empty place on a server that other tests use too.
	Shared func(testing.TB) Place

	// Start starts a server that a test may kill, and At returns a place on it.
	Start func(context.Context) (*devserver.Process, error)
	At    func(hostPort, name string) Place

	// Open returns a store with a client of its own.
	Open func(testing.TB, Place) lease.Store

	// Put and Raw write and read a slot's record behind the store's back. Fields is
	// the inside of a JSON object.
	Put func(tb testing.TB, p Place, slot int, fields string)
	Raw func(tb testing.TB, p Place, slot int) []byte

	// Delete removes a slot's record, as an operator would.
	Delete func(tb testing.TB, p Place, slot int)
}

// Run runs the tests that wait for no lease to run out.
func Run(t *testing.T, b Backend) {
	runEach(t, b, map[string]func(*testing.T, Backend){
		"StoreSwapsOnce": testStoreSwapsOnce,
		"AStaleWriteFailsAfterARecordIsMadeAgain": testAStaleWriteFailsAfterARecordIsMadeAgain,
		"FormatVersion1IsRead":                    testFormatVersion1IsRead,
		"ABadRecordIsNamedAndNeverOverwritten":    testABadRecordIsNamedAndNeverOverwritten,
		"SnowflakeWorkersAreLeased":               testSnowflakeWorkersAreLeased,
	})
}

// RunSlow runs the rest. They mostly wait, so set -test.parallel above the number of
// processors.
func RunSlow(t *testing.T, b Backend) {
	t.Run("AHundredHoldersFillAHundredSlots", func(t *testing.T) { testAHundredHoldersFillAHundredSlots(t, b) })
	runEach(t, b, map[string]func(*testing.T, Backend){
		"NetworkFaults":                        testNetworkFaults,
		"StoreRestart":                         testStoreRestart,
		"AHolderPausedAndThenKilled":           testAHolderPausedAndThenKilled,
		"ALeaseRenewsUntilClosedAndIsThenFree": testALeaseRenewsUntilClosedAndIsThenFree,
		"AClaimedSlotNamesItsLiveHolder":       testAClaimedSlotNamesItsLiveHolder,
		"ADeadHoldersLastWriteIsNoSignOfLife":  testADeadHoldersLastWriteIsNoSignOfLife,
		"BadRecordsCostOnlyTheirOwnSlots":      testBadRecordsCostOnlyTheirOwnSlots,
	})
}

func runEach(t *testing.T, b Backend, tests map[string]func(*testing.T, Backend)) {
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, b)
		})
	}
}
