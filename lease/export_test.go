package lease

import "time"

// WithClock replaces the host's clock.
func WithClock(now func() time.Time) Option {
	return func(c *config) error {
		c.now = now
		return nil
	}
}
