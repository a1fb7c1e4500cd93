// Package engine is the one executor behind every operation. Direct calls, batches
// and shared round trips all pass through it, so that retries, script reloads,
// merging and error mapping exist once. It knows Redis and go-redis, and no feature.
//
// A [Request] describes a command, and an [Op] pairs it with a decoder. [Op.Run]
// sends one, a [Runner] sends many, and [RunAll] feeds a bulk call. What blocks on
// the server takes its connection from a [Budget].
package engine

import (
	"context"

	"github.com/redis/go-redis/v9"
)

// Client is the inside of a client.Client, which has the same underlying type.
// It is immutable: the With methods return a copy.
type Client struct {
	conn        *Conn
	prefix      string
	dispatcher  Dispatcher
	namer       Namer
	observer    func(ctx context.Context, event any)
	monitor     func(ctx context.Context, event any)
	interceptor Interceptor
}

// A Dispatcher decides when and with which others a single request is sent. Its
// results are those of a [Call].
type Dispatcher interface {
	Do(ctx context.Context, r *Request) (reply any, err error)
}

// A Namer turns the failure of an operation into the error that users see. Package
// client supplies it, because the types of errors and events are defined there.
type Namer func(ctx context.Context, c *Client, op, key string, err error) error

// NewClient returns a client that talks through conn.
func NewClient(conn *Conn, namer Namer) *Client {
	return &Client{conn: conn, namer: namer}
}

// Conn returns the connection, which all copies of c share.
func (c *Client) Conn() *Conn { return c.conn }

// Prefix returns what c puts before every key name.
func (c *Client) Prefix() string { return c.prefix }

// WithPrefix adds to the prefix.
func (c *Client) WithPrefix(prefix string) *Client {
	cp := *c
	cp.prefix += prefix
	return &cp
}

// WithDispatcher sends single requests through d, or directly if d is nil.
func (c *Client) WithDispatcher(d Dispatcher) *Client {
	cp := *c
	cp.dispatcher = d
	return &cp
}

// Dispatches reports whether c's single requests may share round trips.
func (c *Client) Dispatches() bool { return c.dispatcher != nil }

// PastClose returns a copy that sends directly, and for as long as go-redis is open. It is
// for giving back what was taken on the server before c was closed.
func (c *Client) PastClose() *Client { return c.on(NewConn(c.conn.Redis)) }

// OnNode returns a copy that talks to one node of c's Cluster or Ring.
func (c *Client) OnNode(node *redis.Client) *Client {
	return c.on(NewConn(node))
}

func (c *Client) on(conn *Conn) *Client {
	cp := *c
	cp.conn = conn
	cp.dispatcher = nil
	return &cp
}

// WithObserver reports events to observe.
func (c *Client) WithObserver(observe func(ctx context.Context, event any)) *Client {
	cp := *c
	cp.observer = observe
	return &cp
}

// WithMonitor adds a listener to events that WithObserver does not replace.
func (c *Client) WithMonitor(monitor func(ctx context.Context, event any)) *Client {
	cp := *c
	cp.monitor = func(ctx context.Context, event any) {
		if c.monitor != nil {
			c.monitor(ctx, event)
		}
		monitor(ctx, event)
	}
	return &cp
}

// Unobserved returns a copy that reports its events to nobody.
func (c *Client) Unobserved() *Client {
	cp := *c
	cp.observer = nil
	cp.monitor = nil
	return &cp
}

// Notify reports a client.Event to the monitors and the observer, if there are any.
func (c *Client) Notify(ctx context.Context, event any) {
	if c.monitor != nil {
		c.monitor(ctx, event)
	}
	if c.observer != nil {
		c.observer(ctx, event)
	}
}

// Named adds the operation and key to err. It leaves alone nil, a miss, and an error
// that names them already.
func (c *Client) Named(ctx context.Context, op, key string, err error) error {
	if err == nil || err == redis.Nil { //nolint:errorlint // only the bare miss stays bare
		return err
	}
	return c.namer(ctx, c, op, key, err)
}
