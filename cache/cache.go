// Package cache keeps the rows of a database in Redis, and guards the database.
//
// Give [New] a family of keys and a function that loads rows. Read with [Cache.Get] or
// [Cache.GetMany], and call [Cache.Invalidate] after each committed change to a row.
//
// A hit is one GET of the bytes that bound.Values stores. On a miss, one caller among all
// processes claims the key and loads its row, and the others wait. The row is stored only if
// the claim still stands, and Invalidate removes both the row and the claim. So no Get that
// begins after Invalidate has returned nil gives a row that was loaded before that Invalidate.
// Where go-redis answers reads from its client-side cache or from replicas, a hit is as old as
// those are.
//
// When Redis fails, the loader answers and an event says so. docs/cache.md has the details.
package cache

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/rediskit/rediskit/bloom"
	"github.com/rediskit/rediskit/bound"
	"github.com/rediskit/rediskit/internal/binding"
	"github.com/rediskit/rediskit/internal/engine"
	"github.com/rediskit/rediskit/internal/family"
	"github.com/rediskit/rediskit/internal/handle"
	"github.com/rediskit/rediskit/internal/merge"
	"github.com/rediskit/rediskit/internal/reply"
)

// Options are the settings of a [Cache]. A duration below 1 ms, other than 0, is ErrInvalid.
type Options struct {
	// TTL is the longest that a row is kept. Each is kept for between 90% and all of it, so
	// that rows which were loaded together do not expire together. The default is the WithTTL
	// of the family; one of the two must be set.
	TTL time.Duration
	// MissingTTL is the longest that an id is remembered to have no row. The default is 30 s,
	// or the TTL if that is shorter.
	MissingTTL time.Duration
	// LoadTimeout is how long a call of the loader may take. The default is 30 s.
	LoadTimeout time.Duration
}

// maxLoad is the most ids in one call of the loader, which fits the limits of SQL databases.
const maxLoad = 1000

// Cache is cache-aside over a family of keys. It is safe for concurrent use. Make one for the
// life of the program, because its callers share loads and what is known about outages.
type Cache[K comparable, V any] struct {
	values  *family.Family[K, V]
	client  *engine.Client
	loader  func(context.Context, []K) (map[K]V, error)
	options Options
	err     error // why it cannot be used

	filter       *bloom.Filter[K]
	filterHealth *health

	// The copies that WithFilter makes share these.
	loads        *loads
	readHealth   *health
	scriptHealth *health
	recent       *recent
	counters     *counters
}

// New returns a cache that keeps in values what load gives. It does no I/O; bad arguments make
// every call ErrInvalid.
//
// load gets up to 1000 different ids, and leaves out of its result those that have no row. It
// runs on a goroutine of its own, and may serve many callers: its context has the values of the
// first one's, and ends after LoadTimeout or when the client is closed.
func New[K comparable, V any](values *bound.Values[K, V], load func(ctx context.Context, ids []K) (map[K]V, error), o Options) *Cache[K, V] {
	c := &Cache[K, V]{values: (*family.Family[K, V])(values), loader: load, loads: newLoads(), counters: new(counters)}
	c.client = handle.Client(c.values.Handle())
	c.readHealth, c.scriptHealth = newHealth(c.client)
	c.recent = newRecent(c.client.Conn())

	own := handle.Of(c.values.Handle())
	if o.TTL == 0 && own.Expiry().Mode == engine.Renew {
		o.TTL = time.Duration(own.Expiry().Millis) * time.Millisecond
	}
	o.MissingTTL = cmp.Or(o.MissingTTL, min(o.TTL, 30*time.Second))
	o.LoadTimeout = cmp.Or(o.LoadTimeout, 30*time.Second)
	c.options = o
	c.err = cmp.Or(own.Err(), binding.CheckTTL(o.TTL), binding.CheckTTL(o.MissingTTL))
	switch {
	case load == nil:
		c.err = engine.Invalid("the loader is nil")
	case o.LoadTimeout < time.Millisecond:
		c.err = engine.Invalid("the LoadTimeout is %v, and must be at least 1ms", o.LoadTimeout)
	}
	return c
}

// Get returns the row of id, from Redis or else from the loader, and ErrNotFound if there is
// none. If the loader fails or panics, that is the error of the callers that shared the load.
// A failure of Redis is no error: see [RedisFailed]. Each caller gets a V of its own.
func (c *Cache[K, V]) Get(ctx context.Context, id K) (V, error) {
	const name = "Cache.Get"
	key, err := c.key(id)
	return engine.Intercepted(ctx, c.client, name, key, func(ctx context.Context) (zero V, _ error) {
		if err != nil {
			return zero, err
		}
		l := lookup[K, V]{Cache: c, name: name, began: c.loads.clock.Load()}
		w := want[K]{id: id, key: key}
		if l.mayRead(ctx, &w) {
			get := handle.Read(c.values.Handle(), name, "get").AsString().Merging(merge.Gets)
			get.Key = key
			answered := c.readHealth.sample(key)
			data, err := handle.Send(ctx, handle.Op(get, reply.String))
			answered()
			value, hit := l.examine(ctx, &w, data, err)
			if hit {
				c.counters.hits.Add(1)
				return value, nil
			}
		}
		return l.fetchOne(ctx, w)
	})
}

// GetMany is like Get, for any number of ids. It leaves out those that have no row. The ids
// that Redis lacks go to the loader together, up to 1000 in a call.
func (c *Cache[K, V]) GetMany(ctx context.Context, ids []K) (map[K]V, error) {
	const name = "Cache.GetMany"
	return handle.Call(ctx, c.values.Handle(), name, func(ctx context.Context) (map[K]V, error) {
		l := lookup[K, V]{Cache: c, name: name, began: c.loads.clock.Load(), found: make(map[K]V, min(len(ids), family.TripKeys))}
		var missed []want[K]
		for part := range slices.Chunk(ids, family.TripKeys) {
			more, err := l.read(ctx, part)
			if err != nil {
				return nil, err
			}
			for missed = append(missed, more...); len(missed) >= maxLoad; missed = missed[maxLoad:] {
				if err := l.fetch(ctx, missed[:maxLoad]); err != nil {
					return nil, err
				}
			}
		}
		err := cmp.Or(c.err, l.fetch(ctx, missed))
		return handle.ZeroOnError(l.found, err)
	})
}

// key returns the full key of id.
func (c *Cache[K, V]) key(id K) (string, error) {
	if c.err != nil {
		return "", c.err
	}
	key, err := c.values.Key(id)
	if strings.Contains(key, ":"+claimRole) {
		return "", engine.Invalid("the key contains %q, which is reserved for the cache's helper keys", ":"+claimRole)
	}
	return key, err
}
