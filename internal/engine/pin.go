package engine

import (
	"context"
	"sync/atomic"

	"github.com/redis/go-redis/v9"
)

// Pin runs talk with a client whose commands all use one connection to the
// master of key. A scan cursor and WAIT need that: go-redis may otherwise change
// node between two commands. Nothing is retried inside talk. When it fails for a
// reason that may pass, it is run again from its start, within bounds.
func Pin(ctx context.Context, c *Client, key string, talk func(*Client) error) error {
	var (
		named  *redis.Client // the node to which the last attempt was redirected
		asking bool
	)
	for attempt := 0; ; attempt++ {
		node, err := c.conn.Node(ctx, key)
		switch {
		case err != nil:
		case named != nil:
			err = pin(ctx, c, named, asking, talk)
		case node != nil:
			err = pin(ctx, c, node, false, talk)
		case c.conn.Topology == Hidden:
			err = pin(ctx, c, c.conn.Redis, false, talk, key)
		default:
			err = pin(ctx, c, c.conn.Redis, false, talk)
		}
		if err == nil || !Transient(err) || !c.conn.Backoff(ctx, attempt) {
			return err
		}
		named, asking = c.conn.redirection(ctx, err)
	}
}

// PinNode is like Pin, for one given node, and makes one attempt.
func PinNode(ctx context.Context, c *Client, node redis.UniversalClient, talk func(*Client) error) error {
	return pin(ctx, c, node, false, talk)
}

// pin borrows a connection through Watch, the one way that every kind of client
// offers. Without keys to route by, it sends no WATCH.
func pin(ctx context.Context, c *Client, rdb redis.UniversalClient, asking bool, talk func(*Client) error, route ...string) error {
	if err := c.conn.Usable(ctx); err != nil {
		return explain(&Request{}, err)
	}
	return rdb.Watch(ctx, func(tx *redis.Tx) error {
		return talk(&Client{conn: &Conn{Redis: pinned{tx: tx, asking: asking}}, prefix: c.prefix})
	}, route...)
}

// pinned is the part of a client that single commands use.
type pinned struct {
	redis.UniversalClient
	tx     *redis.Tx
	asking bool
}

func (p pinned) Process(ctx context.Context, cmd redis.Cmder) error {
	if p.asking {
		// If this fails, so does the command.
		_ = p.tx.Process(ctx, once{redis.NewCmd(ctx, "asking")})
	}
	return p.tx.Process(ctx, cmd)
}

// redirection returns the node that a MOVED or ASK error names, or nil.
func (c *Conn) redirection(ctx context.Context, err error) (node *redis.Client, ask bool) {
	addr, ask := redis.IsAskError(err)
	if !ask {
		addr, _ = redis.IsMovedError(err)
	}
	cluster, ok := c.Redis.(*redis.ClusterClient)
	if addr == "" || !ok {
		return nil, false
	}
	var found atomic.Pointer[redis.Client]
	_ = cluster.ForEachMaster(ctx, func(_ context.Context, node *redis.Client) error {
		if node.Options().Addr == addr {
			found.Store(node)
		}
		return nil
	})
	return found.Load(), ask
}
