package engine

import (
	"context"
	"crypto/tls"
	"net"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/redis/go-redis/v9"
)

// Before go-redis lends an idle connection, it checks whether the server has closed it, but
// not through TLS. There it relies on its retry, which a write does not have. This file has
// the two remedies: a dialer for the clients that we make, and a guard for all others.

// CheckableDialer returns a dialer whose TLS connections let go-redis check their socket.
// Without TLS it returns nil, which is go-redis's own.
func CheckableDialer(config *tls.Config, timeout time.Duration) func(ctx context.Context, network, addr string) (net.Conn, error) {
	if config == nil {
		return nil
	}
	dial := redis.NewDialer(&redis.Options{TLSConfig: config, DialTimeout: timeout})
	return func(ctx context.Context, network, addr string) (net.Conn, error) {
		conn, err := dial(ctx, network, addr)
		if err != nil {
			return nil, err
		}
		return &checkableConn{Conn: conn.(*tls.Conn)}, nil
	}
}

type checkableConn struct {
	*tls.Conn
	used atomic.Bool
}

func (c *checkableConn) Read(p []byte) (int, error) {
	c.used.Store(true)
	return c.Conn.Read(p)
}

// SyscallConn hides the socket until the first reply. Until then it may hold the server's
// session tickets, which go-redis would take for a reply and wait for without end.
func (c *checkableConn) SyscallConn() (syscall.RawConn, error) {
	if !c.used.Load() {
		return quietSocket{}, nil
	}
	return c.NetConn().(syscall.Conn).SyscallConn()
}

type quietSocket struct{ syscall.RawConn }

func (quietSocket) Read(func(uintptr) bool) error { return nil }

// idleGuard pings the idle connections of a node before a write, when they may have been
// closed: after a failure, and after a quiet time. A nil guard does nothing.
type idleGuard struct {
	trustedUntil sync.Map // a pool to an *atomic.Int64, in Unix nanoseconds
}

// pool is one of a node's two: pipelines have their own.
type pool struct {
	node      *redis.Client
	pipelines bool
}

// quietTime is shorter than any idle timeout that servers and load balancers have by default.
const quietTime = 30 * time.Second

func (g *idleGuard) beforeWrite(ctx context.Context, c *Conn, key string, pipelined bool) {
	if g == nil {
		return
	}
	node, _ := c.Node(ctx, key)
	if node == nil {
		return
	}
	p, now := pool{node, pipelined}, time.Now()
	if before := g.deadline(p).Swap(now.Add(quietTime).UnixNano()); before < now.UnixNano() {
		p.dropClosed(ctx)
	}
}

func (g *idleGuard) afterFailure(ctx context.Context, c *Conn, key string) {
	if g == nil {
		return
	}
	node, _ := c.Node(ctx, key)
	g.deadline(pool{node, false}).Store(0)
	g.deadline(pool{node, true}).Store(0)
}

func (g *idleGuard) deadline(p pool) *atomic.Int64 {
	deadline, ok := g.trustedUntil.Load(p)
	if !ok {
		trusted := new(atomic.Int64)
		trusted.Store(time.Now().Add(quietTime).UnixNano())
		deadline, _ = g.trustedUntil.LoadOrStore(p, trusted)
	}
	return deadline.(*atomic.Int64)
}

// dropClosed pings idle connections, and go-redis drops those that fail.
func (p pool) dropClosed(ctx context.Context) {
	closedByPeer := func(err error) bool { return err != nil && kindOf(err, false) == cut }
	ping := func() redis.Cmder { return &unrepeatable{Cmder: redis.NewCmd(ctx, "ping")} }
	stats := p.node.PoolStats()
	if p.pipelines && stats.PipelineStats != nil {
		// These cannot be borrowed, so it stops at the first that answers, which is lent next.
		for range stats.PipelineStats.IdleConns {
			pipe := p.node.Pipeline()
			_ = pipe.Process(ctx, ping())
			if _, err := pipe.Exec(ctx); !closedByPeer(err) {
				return
			}
		}
		return
	}
	for n := stats.IdleConns; n > 0 && p.node.PoolStats().IdleConns > 0; n-- {
		// Each is kept until the end, so that the next ping gets another.
		conn := p.node.Conn()
		defer conn.Close()
		if err := conn.Process(ctx, ping()); err != nil && !closedByPeer(err) {
			return
		}
	}
}
