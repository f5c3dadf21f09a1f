package storetest

import (
	"context"
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/lease"
)

// Acquire returns a lease that is closed when the test ends. It waits for a free slot.
func Acquire(t *testing.T, store lease.Store, opts ...lease.Option) (l *lease.Lease) {
	t.Helper()
	var err error
	Eventually(t, "a slot is free", func() bool {
		l, err = lease.Acquire(t.Context(), store, append([]lease.Option{lease.WithTTL(TTL)}, opts...)...)
		return !errors.Is(err, lease.ErrNoSlots)
	})
	require.NoError(t, err)
	t.Cleanup(func() { _ = l.Close() }) // the test may have broken the store
	return l
}

// Eventually waits until ok returns true, and fails the test after Patience.
func Eventually(t *testing.T, what string, ok func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Patience); !ok(); time.Sleep(20 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "waiting until %s", what)
	}
}

// A Ledger fails the test if two holders use one slot in one second. That is
// stronger than a check for duplicate IDs, which random counters would pass by luck.
type Ledger struct {
	t     *testing.T
	mu    sync.Mutex
	users map[[2]int64]string
}

// NewLedger returns an empty ledger.
func NewLedger(t *testing.T) *Ledger { return &Ledger{t: t, users: map[[2]int64]string{}} }

// Use enters that who used slot in at's second.
func (l *Ledger) Use(who string, slot uint32, at time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	key := [2]int64{int64(slot), at.Unix()}
	if other, ok := l.users[key]; ok && other != who {
		l.t.Errorf("slot %d at %v went to both %s and %s", slot, at, other, who)
	}
	l.users[key] = who
}

// Sweep enters every nearby second for which holder answers.
func (l *Ledger) Sweep(who string, holder *lease.Lease) {
	for s := -90; s < 90; s++ {
		at := time.Now().Add(time.Duration(s) * time.Second)
		if slot, ok := holder.Slot(at); ok {
			l.Use(who, slot, at)
		}
	}
}

// A Member is a holder that makes IDs.
type Member struct {
	*Ledger
	name      string
	lease     *lease.Lease
	Generator *objectid.Generator
	last      objectid.ID
}

// Join returns a member whose generator has holder as its lease and now as its clock.
func (l *Ledger) Join(name string, holder *lease.Lease, now func() time.Time) *Member {
	g, err := objectid.NewGenerator(objectid.WithLease(holder), objectid.WithClock(now))
	require.NoError(l.t, err)
	return &Member{Ledger: l, name: name, lease: holder, Generator: g}
}

// Until makes IDs until Next's error is want, and fails the test after Patience.
func (m *Member) Until(want error) {
	m.t.Helper()
	ctx, cancel := context.WithTimeout(m.t.Context(), Patience)
	defer cancel()
	for ; ; time.Sleep(20 * time.Millisecond) {
		m.Sweep(m.name, m.lease)
		id, err := m.Generator.Next(ctx)
		require.NoError(m.t, ctx.Err(), "%s's Next gives %v, want %v; its last renewal gave %v", m.name, err, want, m.lease.Err())
		if err == nil {
			m.Use(m.name, id.Machine(), id.Timestamp())
			m.rises(id)
		} else {
			require.ErrorIs(m.t, err, objectid.ErrNoLease)
		}
		if errors.Is(err, want) {
			return
		}
	}
}

func (m *Member) rises(id objectid.ID) {
	m.t.Helper()
	require.Positive(m.t, id.Compare(m.last))
	m.last = id
}
