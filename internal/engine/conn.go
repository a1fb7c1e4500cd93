package engine

import (
	"cmp"
	"context"
	"math/rand/v2"
	"reflect"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/rediskit/rediskit/internal/slot"
)

// Topology says how a go-redis client spreads keys.
type Topology uint8

const (
	// Single is one master, found directly or through Sentinel.
	Single Topology = iota
	// Cluster is Redis Cluster.
	Cluster
	// Ring is go-redis's client-side sharding.
	Ring
	// Hidden is a wrapper that may spread keys but does not say how.
	Hidden
)

// Conn is a go-redis client together with what the executor must know about it.
type Conn struct {
	Redis       redis.UniversalClient
	Topology    Topology
	ReadTimeout time.Duration // not positive when there is none
	// ReplicaReads says that go-redis may send a read, but not a script, to a replica.
	ReplicaReads bool
	// LockTurns has room for half of a node's pool. It bounds the connections that
	// acquiring locks takes from renewing them.
	LockTurns chan struct{}

	retries                int
	minBackoff, maxBackoff time.Duration
	owned                  bool
	closed                 atomic.Bool
}

func newConn(rdb redis.UniversalClient, owned bool) *Conn {
	c := &Conn{Redis: rdb, owned: owned}
	switch rdb := rdb.(type) {
	case *redis.Client:
		o := rdb.Options()
		c.configure(Single, o.PoolSize, o.MaxRetries, o.ReadTimeout, o.MinRetryBackoff, o.MaxRetryBackoff)
	case *redis.ClusterClient:
		o := rdb.Options()
		c.configure(Cluster, o.PoolSize, o.MaxRedirects, o.ReadTimeout, o.MinRetryBackoff, o.MaxRetryBackoff)
		c.ReplicaReads = o.ReadOnly
	case *redis.Ring:
		o := rdb.Options()
		c.configure(Ring, o.PoolSize, o.MaxRetries, o.ReadTimeout, o.MinRetryBackoff, o.MaxRetryBackoff)
	default:
		// A wrapper does not tell its options, so these are go-redis's defaults.
		c.configure(topologyBehind(rdb), 0, 3, 5*time.Second, 10*time.Millisecond, time.Second)
		c.ReplicaReads = c.Topology == Hidden
	}
	return c
}

func (c *Conn) configure(t Topology, poolSize, retries int, readTimeout, minBackoff, maxBackoff time.Duration) {
	c.Topology, c.ReadTimeout = t, readTimeout
	c.retries, c.minBackoff, c.maxBackoff = retries, minBackoff, maxBackoff
	c.LockTurns = make(chan struct{}, max(cmp.Or(poolSize, 10)/2, 1))
}

// topologyBehind looks through a wrapper. Only a client of one server accepts
// Watch without keys, and it sends nothing for it.
func topologyBehind(rdb redis.UniversalClient) Topology {
	if _, switches := rdb.(*redis.MultiDBClient); switches {
		return Hidden
	}
	if rdb.Watch(context.Background(), func(*redis.Tx) error { return nil }) != nil {
		return Hidden
	}
	return Single
}

// Close refuses further requests, and closes the go-redis client if it is owned.
func (c *Conn) Close() error {
	if c.closed.Swap(true) || !c.owned {
		return nil
	}
	return c.Redis.Close()
}

// Usable returns the reason why nothing may be sent, if there is one.
func (c *Conn) Usable(ctx context.Context) error {
	if c.closed.Load() {
		return redis.ErrClosed
	}
	return ctx.Err()
}

// Same reports whether c and other talk through one go-redis client.
func (c *Conn) Same(other *Conn) bool {
	return c == other || reflect.ValueOf(c.Redis).Comparable() && c.Redis == other.Redis
}

// Node returns the master or shard that holds key, or nil where there is only
// one or it cannot be known.
func (c *Conn) Node(ctx context.Context, key string) (*redis.Client, error) {
	switch rdb := c.Redis.(type) {
	case *redis.ClusterClient:
		return rdb.MasterForKey(ctx, key)
	case *redis.Ring:
		return rdb.GetShardClientForKey(key)
	}
	return nil, nil
}

// Together reports whether one command may name both keys.
func (c *Conn) Together(a, b string) bool {
	switch c.Topology {
	case Single:
		return true
	case Cluster:
		return slot.Of(a) == slot.Of(b)
	case Ring:
		// With no live shard the command fails by itself, with a better error.
		first, _ := c.Node(context.Background(), a)
		second, _ := c.Node(context.Background(), b)
		return first == second
	default:
		return slot.Tag(a) == slot.Tag(b)
	}
}

// Backoff waits before retry number attempt, counted from 0, and reports
// whether that retry may be made. The bounds are the go-redis client's own.
func (c *Conn) Backoff(ctx context.Context, attempt int) bool {
	if attempt >= c.retries {
		return false
	}
	// go-redis does not look for a new master after a command that it may not retry.
	if cluster, ok := c.Redis.(*redis.ClusterClient); ok {
		cluster.ReloadState(ctx)
	}
	wait := min(c.minBackoff<<min(attempt+1, 20), c.maxBackoff)
	timer := time.NewTimer(wait + rand.N(max(wait/2, 1)))
	defer timer.Stop()
	select {
	case <-timer.C:
		return true
	case <-ctx.Done():
		return false
	}
}
