package engine

import (
	"context"
	_ "embed"
	"fmt"
	"sync/atomic"

	"github.com/redis/go-redis/v9"
)

// Pin runs talk with a client whose commands all use one connection to the master of r's
// keys, as WAIT needs. talk must send r in the form that it is given, and run no code of the
// user's. Nothing is retried inside it: when it fails for a reason that may pass, it is run
// again from its start. It takes its connection from the budget of all that blocks.
func Pin(ctx context.Context, c *Client, r *Request, talk func(pinned *Client, r *Request) error) error {
	var last error
	return c.conn.Retry(ctx, Transient, func() error {
		last = pinOnce(ctx, c, r, last, talk)
		return last
	})
}

func pinOnce(ctx context.Context, c *Client, r *Request, previous error, talk func(*Client, *Request) error) error {
	conn := c.conn
	if err := conn.Usable(ctx); err != nil {
		return err
	}
	release, err := blocking.Take(ctx, conn, r.Key)
	if err != nil {
		return err
	}
	defer release()

	// Watch is the one way to borrow a connection that every kind of client offers. Without
	// keys to route by, it sends no WATCH.
	lender, asking := conn.Redis, false
	var route []string
	switch conn.Topology {
	case Single:
	case Cluster, Ring:
		if r, err = conn.afterHooks(ctx, r); err != nil {
			return err
		}
		if lender, asking, err = conn.nodeAfter(ctx, r.Key, previous); err != nil {
			return err
		}
	default:
		route = []string{r.Key}
	}
	return lender.Watch(ctx, func(tx *redis.Tx) error {
		return talk(c.on(&Conn{Redis: pinned{tx: tx, asking: asking}}), r)
	}, route...)
}

//go:embed keys.lua
var keysLua string

var keysScript = NewScript(keysLua)

// afterHooks returns r with its keys as the hooks would have edited them. Those of a
// Cluster or Ring do not see what is sent on a node's own connection.
func (c *Conn) afterHooks(ctx context.Context, r *Request) (*Request, error) {
	edited := *r
	edited.Others = make([]string, len(r.Others))
	reply, err := c.Do(ctx, &Request{Script: keysScript, Key: r.Key, Others: r.Others, Effect: Read})
	if err != nil {
		return nil, err
	}
	keys, _ := reply.([]any)
	if len(keys) != 1+len(r.Others) {
		return nil, fmt.Errorf("unexpected reply of %d keys", len(keys))
	}
	edited.Key, _ = keys[0].(string)
	for i := range edited.Others {
		edited.Others[i], _ = keys[1+i].(string)
	}
	return &edited, nil
}

// nodeAfter returns the node of key, or the one that a previous MOVED or ASK has named.
func (c *Conn) nodeAfter(ctx context.Context, key string, previous error) (node *redis.Client, asking bool, err error) {
	addr, asking := redis.IsAskError(previous)
	if !asking {
		addr, _ = redis.IsMovedError(previous)
	}
	var named atomic.Pointer[redis.Client]
	if cluster, ok := c.Inner.(*redis.ClusterClient); ok && addr != "" {
		_ = cluster.ForEachMaster(ctx, func(_ context.Context, master *redis.Client) error {
			if master.Options().Addr == addr {
				named.Store(master)
			}
			return nil
		})
	}
	if named.Load() != nil {
		return named.Load(), asking, nil
	}
	node, err = c.Node(ctx, key)
	return node, false, err
}

// pinned is the part of a client that single commands and a [Runner] use.
type pinned struct {
	redis.UniversalClient
	tx     *redis.Tx
	asking bool
}

func (p pinned) Process(ctx context.Context, cmd redis.Cmder) error {
	if p.asking {
		// If this fails, so does the command.
		_ = p.tx.Process(ctx, &unrepeatable{Cmder: redis.NewCmd(ctx, "asking")})
	}
	return p.tx.Process(ctx, cmd)
}

// Pipeline sends no ASKING, so it is for one server only.
func (p pinned) Pipeline() redis.Pipeliner { return p.tx.Pipeline() }
