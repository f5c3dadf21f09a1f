package storetest

import (
	"context"
	"errors"
	"math"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/objectid/objectid/lease"
)

// version1 is a record as format version 1 stores it. It must stay readable.
const version1 = `"v":1,"start":1709251200,"end":1709251230,"released":false,"token":"T","host":"web-1","pid":42,"skewMs":-250`

// Version1Record is what version1 holds, as the record of slot 3.
var Version1Record = lease.Record{
	Slot: 3, Revision: 1, Start: time.Unix(1709251200, 0).UTC(), End: time.Unix(1709251230, 0).UTC(),
	Token: "T", Host: "web-1", PID: 42, Skew: -250 * time.Millisecond,
}

func testStoreSwapsOnce(t *testing.T, b Backend) {
	store := b.Open(t, b.Shared(t))
	ctx := t.Context()
	var want []lease.Record
	for _, slot := range []uint32{2, 10, math.MaxUint32} {
		old, err := store.Get(ctx, slot)
		require.NoError(t, err)
		require.Equal(t, lease.Record{Slot: slot}, old)
		for range 3 {
			next := Version1Record
			next.Slot, next.Revision, next.Host = slot, old.Revision+1, `$host"`
			var wins atomic.Int32
			var wg sync.WaitGroup
			for range 8 {
				wg.Go(func() {
					if err := store.CompareAndSwap(ctx, old, next); err == nil {
						wins.Add(1)
					} else if !errors.Is(err, lease.ErrConflict) {
						t.Error(err)
					}
				})
			}
			wg.Wait()
			require.EqualValues(t, 1, wins.Load())
			old = next
		}
		want = append(want, old)
	}
	got, err := store.List(ctx)
	require.NoError(t, err)
	require.Equal(t, want, got)

	now, err := store.Now(ctx)
	require.NoError(t, err)
	require.WithinDuration(t, time.Now(), now, 5*time.Second)

	ended, cancel := context.WithCancel(ctx)
	cancel()
	_, err = store.Get(ended, 2)
	require.ErrorIs(t, err, context.Canceled)
}

func testAStaleWriteFailsAfterARecordIsMadeAgain(t *testing.T, b Backend) {
	ctx, p := t.Context(), b.Shared(t)
	store, stale, theirs := b.Open(t, p), Version1Record, Version1Record
	require.NoError(t, store.CompareAndSwap(ctx, lease.Record{Slot: 3}, stale))
	b.Delete(t, p, 3)
	renewal := stale
	renewal.Revision, theirs.Token = 2, "U"
	require.ErrorIs(t, store.CompareAndSwap(ctx, stale, renewal), lease.ErrConflict)
	require.NoError(t, store.CompareAndSwap(ctx, lease.Record{Slot: 3}, theirs))
	require.ErrorIs(t, store.CompareAndSwap(ctx, stale, renewal), lease.ErrConflict)
	got, err := store.Get(ctx, 3)
	require.NoError(t, err)
	require.Equal(t, theirs, got)

	// The same record, spelled another way, is no conflict.
	b.Delete(t, p, 3)
	b.Put(t, p, 3, strings.ReplaceAll(version1, ",", ", "))
	require.NoError(t, store.CompareAndSwap(ctx, stale, renewal))
}

func testFormatVersion1IsRead(t *testing.T, b Backend) {
	p := b.Shared(t)
	b.Put(t, p, 3, version1)
	store := b.Open(t, p)
	got, err := store.Get(t.Context(), 3)
	require.NoError(t, err)
	require.Equal(t, Version1Record, got)
	Acquire(t, store, lease.WithSlot(3))
}

func testABadRecordIsNamedAndNeverOverwritten(t *testing.T, b Backend) {
	p := b.Shared(t)
	store := b.Open(t, p)
	b.Put(t, p, 3, version1)
	holder := Acquire(t, store, lease.WithSlot(0))
	for fields, cause := range map[string]string{
		`"v":2,"end":{"new":"shape"}`:                               "format version 2 is newer",
		strings.Replace(version1, `"v":1`, `"v":2`, 1):              "format version 2 is newer",
		`"something":"else"`:                                        "missing",
		strings.Replace(version1, `"end"`, `"dne"`, 1):              "missing",
		strings.Replace(version1, `1709251230`, `null`, 1):          "missing",
		strings.Replace(version1, `1709251230`, `"soon"`, 1):        "corrupt",
		strings.Replace(version1, `1709251230`, `5`, 1):             "window",
		strings.Replace(version1, `1709251230`, `9999999999999`, 1): "window",
	} {
		b.Put(t, p, 0, fields)
		want := b.Raw(t, p, 0)
		for _, opt := range []lease.Option{lease.WithSlot(0), lease.WithSlots(1)} {
			_, err := lease.Acquire(t.Context(), store, opt)
			require.ErrorIs(t, err, lease.ErrBadRecord)
			require.ErrorContains(t, err, "slot 0 ")
			require.ErrorContains(t, err, p.Name)
			require.ErrorContains(t, err, cause)
		}
		good, err := store.List(t.Context())
		require.ErrorIs(t, err, lease.ErrBadRecord)
		require.Equal(t, []lease.Record{Version1Record}, good)
		Eventually(t, "the holder sees it", func() bool { return errors.Is(holder.Err(), lease.ErrBadRecord) })
		require.Equal(t, want, b.Raw(t, p, 0))
	}
	want := b.Raw(t, p, 0)
	require.ErrorIs(t, holder.Close(), lease.ErrBadRecord)
	require.Equal(t, want, b.Raw(t, p, 0))
}

func testBadRecordsCostOnlyTheirOwnSlots(t *testing.T, b Backend) {
	const bad = 11
	p := b.Shared(t)
	store := b.Open(t, p)
	holder := NewLedger(t).Join("a", Acquire(t, store, lease.WithSlots(bad+1)), time.Now)
	holder.Until(nil)
	// Spoil all slots but one, the holder's own among them.
	good := (int(holder.last.Machine()) + 1) % (bad + 1)
	for slot := range bad + 1 {
		if slot != good {
			b.Put(t, p, slot, `"v":2`)
		}
	}
	Eventually(t, "the holder moves to the good slot", func() bool {
		slot, ok := holder.lease.Slot(time.Now())
		return ok && int(slot) == good
	})
	records, err := store.List(t.Context())
	require.ErrorIs(t, err, lease.ErrBadRecord)
	require.Len(t, records, 1)

	require.NoError(t, holder.lease.Close())
	Acquire(t, store, lease.WithSlots(bad+1), lease.WithTTL(time.Minute))
	_, err = lease.Acquire(t.Context(), store, lease.WithSlots(bad+1))
	require.ErrorIs(t, err, lease.ErrNoSlots)
	require.ErrorIs(t, err, lease.ErrBadRecord)
}
