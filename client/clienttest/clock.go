package clienttest

import (
	"context"
	"sync"
	"time"

	"github.com/alicebob/miniredis/v2"
)

// FastForward moves the server's clock on by d, from where it keeps running. Keys expire, and
// whatever asks the server for the time, such as a rate limiter, sees the new time. The clock
// of the test's own process, by which leases are renewed, does not move.
func (s *Server) FastForward(d time.Duration) {
	s.clock.shift(func(ahead time.Duration) time.Duration { return ahead + d })
}

// SetTime sets the server's clock to t, from where it keeps running.
func (s *Server) SetTime(t time.Time) {
	s.clock.shift(func(time.Duration) time.Duration { return time.Until(t) })
}

// clock keeps a miniredis a fixed time ahead. On its own, miniredis either follows the real
// time or stands still at one that was set, so a shifted time must be set again and again.
type clock struct {
	server *miniredis.Miniredis

	mu      sync.Mutex
	ahead   time.Duration
	cancel  context.CancelFunc // nil until the first shift
	ticking sync.WaitGroup
}

func (c *clock) shift(change func(ahead time.Duration) time.Duration) {
	c.mu.Lock()
	c.ahead = change(c.ahead)
	if c.cancel == nil {
		ctx, cancel := context.WithCancel(context.Background())
		c.cancel = cancel
		c.ticking.Go(func() { c.run(ctx) })
	}
	c.mu.Unlock()
	c.tick()
}

// run serves miniredis's own methods. A conn ticks before each command.
func (c *clock) run(ctx context.Context) {
	ticks := time.Tick(time.Millisecond)
	for {
		select {
		case <-ticks:
			c.tick()
		case <-ctx.Done():
			return
		}
	}
}

func (c *clock) tick() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.cancel != nil {
		c.server.SetTime(time.Now().Add(c.ahead).UTC())
	}
}

func (c *clock) stop() {
	c.mu.Lock()
	if c.cancel != nil {
		c.cancel()
	}
	c.mu.Unlock()
	c.ticking.Wait()
}
