// Package engine is the one executor behind every operation. Direct calls,
// batches and shared round trips all pass through it, so that retries, script
// reloads, merging and error mapping exist once.
//
// A [Request] describes a command and an [Op] pairs it with a decoder. [Op.Run]
// sends one, [Runner] sends many, [Atomic] sends a transaction, [Stream] feeds a
// bulk call, and [Pin] keeps a conversation on one connection.
package engine

import (
	"context"

	"github.com/redis/go-redis/v9"
)

// Client is the inside of a client.Client, which has the same underlying type.
// It is immutable: the With methods return a copy.
type Client struct {
	conn       *Conn
	prefix     string
	dispatcher Dispatcher
	observer   func(context.Context, Event)
}

// A Dispatcher decides when and with which others a single request is sent. Its
// results are those of a [Call].
type Dispatcher interface {
	Do(ctx context.Context, r *Request) (reply any, err error)
}

// NewClient wraps rdb. Closing the client closes rdb only if it is owned.
func NewClient(rdb redis.UniversalClient, owned bool) *Client {
	return &Client{conn: newConn(rdb, owned)}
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

// WithObserver reports events to observe.
func (c *Client) WithObserver(observe func(context.Context, Event)) *Client {
	cp := *c
	cp.observer = observe
	return &cp
}

// Notify reports e to the observer, if there is one.
func (c *Client) Notify(ctx context.Context, e Event) {
	if c.observer != nil {
		c.observer(ctx, e)
	}
}
