package cache

import (
	"context"
	"hash/maphash"
	"slices"
	"sync/atomic"
	"time"

	"github.com/rediskit/rediskit/internal/engine"
	"github.com/rediskit/rediskit/internal/family"
	"github.com/rediskit/rediskit/internal/handle"
	"github.com/rediskit/rediskit/internal/slot"
)

const invalidateName = "Cache.Invalidate"

// Invalidate forgets the rows of any number of ids, or that they have none, and keeps the loads
// that are under way from storing theirs. Call it after the change is committed. If it gives an
// error, the old rows may be served until their TTL ends, so call it again.
func (c *Cache[K, V]) Invalidate(ctx context.Context, ids ...K) error {
	return handle.Do(ctx, c.values.Handle(), invalidateName, func(ctx context.Context) error {
		for part := range slices.Chunk(ids, family.TripKeys) {
			keys := make([]string, len(part))
			for i, id := range part {
				key, err := c.key(id)
				if err != nil {
					return err
				}
				keys[i] = key
			}
			err := c.remove(ctx, keys)
			c.loads.forget(keys)
			c.recent.add(keys)
			if err != nil {
				return err
			}
		}
		return c.err
	})
}

// remove deletes keys and their helper keys.
func (c *Cache[K, V]) remove(ctx context.Context, keys []string) (failure error) {
	var apart, helpers []string
	family.Spread{
		Keys:  keys,
		Limit: scriptIDs,
		Request: func(group []int) *engine.Request {
			both := withHelpers(keys, group)
			// A copy that arrives late costs only a load.
			return fresh(&engine.Request{Name: invalidateName, Effect: engine.Guarded, Command: "unlink", Key: both[0], Others: both[1:]})
		},
		Result: func(group []int, _ any, err error) {
			if !family.KeysApart(err) {
				failure = engine.Graver(failure, err)
				return
			}
			for _, i := range group {
				apart = append(apart, keys[i])
				helpers = append(helpers, slot.Helper(keys[i], claimRole))
			}
		},
	}.Send(ctx, c.client)

	// A migrating slot takes one key at a time. The claim goes first, so that no load can store
	// its row behind the removal of the value.
	err := family.UnlinkKeys(ctx, c.client, invalidateName, helpers)
	if err == nil {
		err = family.UnlinkKeys(ctx, c.client, invalidateName, apart)
	}
	return engine.Graver(failure, err)
}

// recent remembers which keys this process has just invalidated, where a plain read may be
// answered by go-redis's client-side cache or by a replica, which hear of it later. Those keys
// are read from their master. Keys that collide only cost each other a script in place of a GET.
type recent struct {
	seed  maphash.Seed
	start time.Time
	until [4096]atomic.Int64 // since start
}

// catchUp is how long the client-side cache and replicas get to hear of an Invalidate.
const catchUp = time.Second

// newRecent returns nil, which remembers nothing, where plain reads are fresh.
func newRecent(conn *engine.Conn) *recent {
	if !conn.ReplicaReads && !conn.MayCache(&engine.Request{Effect: engine.Read}) {
		return nil
	}
	return &recent{seed: maphash.MakeSeed(), start: time.Now()}
}

func (r *recent) bucket(key string) *atomic.Int64 {
	return &r.until[maphash.String(r.seed, key)%uint64(len(r.until))]
}

func (r *recent) add(keys []string) {
	if r == nil {
		return
	}
	for _, key := range keys {
		r.bucket(key).Store(int64(time.Since(r.start) + catchUp))
	}
}

func (r *recent) has(key string) bool {
	if r == nil {
		return false
	}
	until := time.Duration(r.bucket(key).Load())
	return until != 0 && time.Since(r.start) < until
}
