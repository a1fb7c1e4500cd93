package engine

import (
	"context"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/rediskit/rediskit/internal/slot"
)

// Topology says how a go-redis client spreads keys.
type Topology uint8

const (
	// Single is one endpoint: a master, found directly or through Sentinel, or a proxy.
	Single Topology = iota
	// Cluster is Redis Cluster.
	Cluster
	// Ring is go-redis's client-side sharding.
	Ring
	// Switching is a client that moves between independent databases.
	Switching
	// Unknown is a wrapper that does not show what it wraps.
	Unknown
)

// Conn is a go-redis client together with what the engine must know about it.
type Conn struct {
	// Redis is the application's client. Commands go through it, and so through its hooks.
	Redis redis.UniversalClient
	// Inner is the client that Redis is or wraps, and nil unless the topology is Single,
	// Cluster or Ring.
	Inner        redis.UniversalClient
	Topology     Topology
	ReadTimeout  time.Duration // not positive when there is none
	ReplicaReads bool          // go-redis may send a read, but not a script, to a replica

	policy retryPolicy
	owned  bool
	caches bool       // go-redis's client-side cache is on
	queues bool       // Redis may put a single command into a pipeline of its own
	idle   *idleGuard // nil if go-redis notices closed connections by itself
	ring   *ringWatch // nil unless the topology is Ring

	life            context.Context // it ends at Close
	end             context.CancelFunc
	closed          atomic.Bool
	enforcesSlots   atomic.Bool  // the one endpoint has answered CROSSSLOT
	facts           sync.Map     // the *Fact values that are true
	hooks           atomic.Int32 // what they do to keys
	forbiddenMerges sync.Map     // a *Merge to the time.Time at which the server forbade it
	passedTrials    sync.Map     // a trial to true
	needlessCheck   atomic.Int32 // merged commands in a row that did not need their Check
}

// NewConn examines a client that belongs to the application. It does no I/O.
func NewConn(rdb redis.UniversalClient) *Conn {
	found := unwrap(rdb)
	c := &Conn{Redis: rdb, Inner: found.client, Topology: found.topology, queues: found.queues}
	c.life, c.end = context.WithCancel(context.Background())
	var usesTLS bool
	switch inner := found.client.(type) {
	case *redis.Client:
		o := inner.Options()
		c.policy = retryPolicy{o.MaxRetries, o.MinRetryBackoff, o.MaxRetryBackoff}
		c.ReadTimeout, c.caches, usesTLS = o.ReadTimeout, hasCache(o), o.TLSConfig != nil
	case *redis.ClusterClient:
		o := inner.Options()
		c.policy = retryPolicy{o.MaxRedirects, o.MinRetryBackoff, o.MaxRetryBackoff}
		c.ReadTimeout, c.caches, usesTLS = o.ReadTimeout, hasCache(o), o.TLSConfig != nil
		c.ReplicaReads = o.ReadOnly
	case *redis.Ring:
		o := inner.Options()
		c.policy = retryPolicy{o.MaxRetries, o.MinRetryBackoff, o.MaxRetryBackoff}
		c.ReadTimeout, c.caches, usesTLS = o.ReadTimeout, hasCache(o), o.TLSConfig != nil
		c.ring = watchRing(inner)
	default: // its options are hidden, so these are go-redis's defaults
		c.policy = retryPolicy{3, 10 * time.Millisecond, time.Second}
		c.ReadTimeout, c.ReplicaReads = 5*time.Second, true
	}
	if usesTLS {
		c.idle = new(idleGuard)
	}
	return c
}

// NewOwnedConn is like NewConn, for a client that the Conn closes, and whose TLS
// connections come from [CheckableDialer].
func NewOwnedConn(rdb redis.UniversalClient) *Conn {
	c := NewConn(rdb)
	c.owned = true
	c.idle = nil
	return c
}

// Close refuses further requests, and closes the go-redis client if it is owned.
func (c *Conn) Close() error {
	if c.closed.Swap(true) {
		return nil
	}
	c.end()
	if !c.owned {
		return nil
	}
	return c.Redis.Close()
}

// AfterClose calls f on a goroutine of its own when c is closed, unless stop comes first.
func (c *Conn) AfterClose(f func()) (stop func() bool) { return context.AfterFunc(c.life, f) }

// Usable returns the reason why nothing may be sent, if there is one.
func (c *Conn) Usable(ctx context.Context) error {
	if c.closed.Load() {
		return errClosed
	}
	return ctx.Err()
}

// Same reports whether c and other talk through one go-redis client.
func (c *Conn) Same(other *Conn) bool {
	return c == other || reflect.ValueOf(c.Redis).Comparable() && c.Redis == other.Redis
}

// Node returns the master or shard that holds key, or nil where that is hidden.
func (c *Conn) Node(ctx context.Context, key string) (*redis.Client, error) {
	switch inner := c.Inner.(type) {
	case *redis.Client:
		return inner, nil
	case *redis.ClusterClient:
		return inner.MasterForKey(ctx, key)
	case *redis.Ring:
		return inner.GetShardClientForKey(key)
	}
	return nil, nil
}

// Together reports whether a command that names both keys may be sent. One endpoint
// may still refuse it: see [Conn.EnforcesSlots].
func (c *Conn) Together(a, b string) bool {
	switch c.Topology {
	case Single:
		return true
	case Cluster: // after a hook, only the server can tell
		return slot.Of(a) == slot.Of(b) || c.EditsKeys()
	case Ring:
		if c.EditsKeys() { // a Ring checks nothing, and only a hash tag outlasts a prefix
			return a == b || slot.Tag(a) == slot.Tag(b) && slot.Tag(a) != a && slot.Tag(b) != b
		}
		// With no live shard the command fails by itself, with a better error.
		first, _ := c.Node(context.Background(), a)
		second, _ := c.Node(context.Background(), b)
		return first == second
	default:
		return slot.Tag(a) == slot.Tag(b)
	}
}

// EnforcesSlots reports whether c's one endpoint has been seen to refuse keys of several
// slots in one command, as the proxies of managed services do.
func (c *Conn) EnforcesSlots() bool { return c.enforcesSlots.Load() }
