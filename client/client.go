// Package client holds what every rediskit handle shares: the [Client], the
// [Op], and the errors.
//
// # Connecting
//
// [New] wraps the go-redis client that an application already has, and [Open]
// makes one from a URL. The handles of packages bound, cache, geo, bloom, lock and
// stream take the result.
//
// # Operations
//
// Most methods X that always take one round trip have a twin XOp, which returns
// the same operation as a value for package pipeline. [Command] makes an Op of any
// go-redis command, and [Script] of your own Lua. [Client.WithInterceptor] sees each call.
//
// # Failures
//
// A miss is the bare redis.Nil, and any other failure an [Error].
//
// By default go-redis sends a command again when its reply is lost, so that an
// increment can count twice. rediskit turns that off for writes. It sends again only
// those whose second run changes nothing, and what the server certainly did not
// run, as often as the go-redis client's MaxRetries (on Cluster, MaxRedirects)
// allows. Any other write gives its true result or [ErrUnknownOutcome]. Reads keep
// go-redis's own retries, failover and client-side cache.
package client

import (
	"github.com/redis/go-redis/v9"

	"github.com/rediskit/rediskit/internal/engine"
)

// Client is a go-redis client and a key prefix. It is immutable and safe for
// concurrent use; the With methods return a copy on the same connection.
type Client engine.Client

// New returns a Client that talks through rdb, with its pool, timeouts and
// hooks. It does no I/O, and the caller keeps owning rdb.
func New(rdb redis.UniversalClient) *Client {
	return (*Client)(engine.NewClient(engine.NewConn(rdb), nameError))
}

func (c *Client) engine() *engine.Client { return (*engine.Client)(c) }

// WithPrefix returns a copy that puts prefix, after any that c has, before every
// key name. [Command], [Raw] and [Client.Redis] add no prefix.
func (c *Client) WithPrefix(prefix string) *Client {
	return (*Client)(c.engine().WithPrefix(prefix))
}

// Key returns the full key for name.
func (c *Client) Key(name string) string { return c.engine().Prefix() + name }

// Redis returns the go-redis client, for everything that rediskit does not do.
func (c *Client) Redis() redis.UniversalClient { return c.engine().Conn().Redis }

// Close makes c, and all copies of it, give [ErrClosed] from now on. It closes
// the go-redis client only if [Open] made it.
func (c *Client) Close() error { return c.engine().Conn().Close() }
