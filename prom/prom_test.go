package prom_test

import (
	"context"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil/promlint"
	"github.com/stretchr/testify/require"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/internal/testenv/servertest"
	"github.com/objectid/objectid/lease"
	"github.com/objectid/objectid/lease/mongostore"
	"github.com/objectid/objectid/prom"
)

func TestMain(m *testing.M) { servertest.Main(m) }

// scrape returns c's metrics, which must pass promlint.
func scrape(t *testing.T, c prometheus.Collector) map[string]float64 {
	t.Helper()
	registry := prometheus.NewPedanticRegistry()
	require.NoError(t, registry.Register(c))
	families, err := registry.Gather()
	require.NoError(t, err)
	problems, err := promlint.NewWithMetricFamilies(families).Lint()
	require.NoError(t, err)
	require.Empty(t, problems)
	values := map[string]float64{}
	for _, f := range families {
		m := f.GetMetric()[0]
		values[f.GetName()] = m.GetCounter().GetValue() + m.GetGauge().GetValue()
	}
	return values
}

func TestMetricsFollowStats(t *testing.T) {
	now := time.Unix(1e9, 0)
	g, err := objectid.NewGenerator(objectid.WithClock(func() time.Time { return now }), objectid.WithMachineID(1))
	require.NoError(t, err)
	c := prom.NewCollector(g)
	require.Zero(t, scrape(t, c)["objectid_generated_total"])

	ids := make([]objectid.ID, 1<<16)
	for range 1 << 8 {
		g.Fill(ids)
	}
	for _, step := range []time.Duration{-time.Second, time.Second, -time.Hour, -time.Hour} {
		now = now.Add(step)
		g.New()
	}
	require.Equal(t, map[string]float64{
		"objectid_generated_total":    1<<24 + 4,
		"objectid_overflow_total":     1,
		"objectid_rollback_total":     2,
		"objectid_spare_total":        3,
		"objectid_time_drift_seconds": 7200,
	}, scrape(t, c))
}

// A slowStore's clock is three seconds behind.
type slowStore struct{ lease.Store }

func (s slowStore) Now(ctx context.Context) (time.Time, error) {
	now, err := s.Store.Now(ctx)
	return now.Add(-3 * time.Second), err
}

func TestLeaseMetrics(t *testing.T) {
	l, err := lease.Acquire(t.Context(), slowStore{mongostore.New(servertest.Database(t).Collection("leases"))})
	require.NoError(t, err)
	c := prom.NewCollector(nil, prom.WithLease(l))
	values := scrape(t, c)
	require.EqualValues(t, 1, values["objectid_lease_held"])
	require.InDelta(t, 3, values["objectid_lease_skew_seconds"], 2)
	require.NoError(t, l.Close())
	require.Zero(t, scrape(t, c)["objectid_lease_held"])
}
