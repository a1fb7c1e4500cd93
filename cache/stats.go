package cache

import (
	"context"
	"sync/atomic"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/internal/engine"
)

// The events of a cache, which go to the client's observer. Each has an Err, and its Key is one
// of the keys concerned.
const (
	// RedisFailed reports a call that did without Redis for some of its ids, or a load that
	// could not keep its claim or store its rows.
	RedisFailed client.EventKind = "cache_redis_failed"
	// Undecodable reports stored bytes that the codec cannot read. They are loaded anew.
	Undecodable client.EventKind = "cache_undecodable"
	// LoadFailed reports a call of the loader that failed, panicked or timed out, after Duration.
	LoadFailed client.EventKind = "cache_load_failed"
	// FilterFailed reports a miss for which the filter gave no answer.
	FilterFailed client.EventKind = "cache_filter_failed"
)

// Stats are the counts of a [Cache] since it was made.
type Stats struct {
	// Hits is the number of ids whose row was already in Redis.
	Hits int64
	// Misses is the number of the other ids, including those that Redis remembered to have no row.
	Misses int64
	// Filtered is how many of the misses the filter has answered.
	Filtered int64
	// Loads is the number of calls of the loader.
	Loads int64
	// LoadFailures is the number of [LoadFailed] events.
	LoadFailures int64
	// RedisFailures is the number of [RedisFailed] events.
	RedisFailures int64
	// FilterFailures is the number of [FilterFailed] events.
	FilterFailures int64
	// Undecodable is the number of [Undecodable] events.
	Undecodable int64
}

type counters struct {
	hits, misses, filtered, loads                            atomic.Int64
	loadFailures, redisFailures, filterFailures, undecodable atomic.Int64
}

// Stats returns the counts so far.
func (c *Cache[K, V]) Stats() Stats {
	n := c.counters
	return Stats{
		Hits:           n.hits.Load(),
		Misses:         n.misses.Load(),
		Filtered:       n.filtered.Load(),
		Loads:          n.loads.Load(),
		LoadFailures:   n.loadFailures.Load(),
		RedisFailures:  n.redisFailures.Load(),
		FilterFailures: n.filterFailures.Load(),
		Undecodable:    n.undecodable.Load(),
	}
}

func (c *Cache[K, V]) redisFailed(ctx context.Context, key string, err error) {
	c.counters.redisFailures.Add(1)
	c.notify(ctx, client.Event{Kind: RedisFailed, Key: key, Err: err})
}

// notify may run on a goroutine of the library, so it drops an observer's panic.
func (c *Cache[K, V]) notify(ctx context.Context, event client.Event) {
	_ = engine.Recovering(func() error {
		c.client.Notify(ctx, event)
		return nil
	})
}
