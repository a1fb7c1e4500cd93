package bloom

import (
	"context"
	"errors"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/internal/engine"
	"github.com/rediskit/rediskit/internal/handle"
	"github.com/rediskit/rediskit/internal/reply"
)

// A sharded filter keeps only a header at its key, and a whole filter at each
// shard's. The shards' names hold their number, so a handle that expects another
// number finds none.

func (d digest) shardOf(shards int) int { return int(d.shard % uint32(shards)) }

// key returns the handle of the nth key that holds items.
func (c Config) key(h *client.Handle, n int) *client.Handle {
	if c.Shards <= 1 {
		return h
	}
	return handle.Part(h, n)
}

// keys returns the handles of all keys that hold items.
func (c Config) keys(h *client.Handle) []*client.Handle {
	keys := make([]*client.Handle, c.shards())
	for n := range keys {
		keys[n] = c.key(h, n)
	}
	return keys
}

// shardsAtOnce bounds the connections that one bulk call uses.
const shardsAtOnce = 8

// eachKey does work for some keys of a filter, a few at a time, until one fails.
func eachKey[K any](keys []K, work func(K) error) error {
	if len(keys) == 1 {
		return work(keys[0])
	}
	group, running := errgroup.WithContext(context.Background())
	group.SetLimit(shardsAtOnce)
	for _, key := range keys {
		if running.Err() != nil {
			break
		}
		group.Go(func() error { return engine.Recovering(func() error { return work(key) }) })
	}
	return group.Wait()
}

// createShards is Create for a sharded filter. The header is in state creating until
// all shards exist, and only then may a missing one be made.
func (c Config) createShards(ctx context.Context, h *client.Handle, blank header) (bool, error) {
	present, err := c.countShards(ctx, h)
	if err != nil {
		return false, err
	}
	head := blank
	if head.state = creating; present == c.Shards { // the header alone may be lost
		head.state = sharded
	} else if present > 0 {
		// Unless a rival is creating them, the rest have gone. A new header would
		// outlive those that are left.
		if _, _, err := inspect(ctx, h, "bloom.Create"); errors.Is(err, ErrNoFilter) {
			return false, errShardLost
		}
		head.state = sharded
	}
	created, stored, err := c.create(ctx, h, head)
	if err != nil {
		return false, err
	}

	if stored.state == sharded {
		if present, err = c.countShards(ctx, h); err == nil && present < c.Shards {
			err = errShardLost
		}
		return false, err
	}
	for _, shard := range c.keys(h) {
		_, _, err := c.create(ctx, shard, blank)
		if err != nil && !errors.Is(err, errUnknownCreator) {
			return false, err
		}
	}
	finish := handle.Script(h, "bloom.Create", engine.Idempotent, finishScript, stored.id)
	_, err = handle.Send(ctx, handle.Op(finish, reply.None))
	return created && err == nil, err
}

func (c Config) countShards(ctx context.Context, h *client.Handle) (present int, err error) {
	ops := handle.Map(slices.Values(c.keys(h)), (*client.Handle).ExistsOp)
	err = handle.RunAll(ctx, h, maxShards, ops, func(exists bool) {
		if exists {
			present++
		}
	})
	return present, err
}

// dropOtherShards deletes the shards of a filter at h's key that has another
// number of them. Its handles would otherwise go on answering from old data.
func (c Config) dropOtherShards(ctx context.Context, h *client.Handle) error {
	old, _, err := inspect(ctx, h, building.name)
	if errors.Is(err, ErrNoFilter) || errors.Is(err, ErrFormat) {
		return nil
	}
	if err != nil || old.shards == c.shards() || !old.heads() {
		return err
	}
	head := handle.WithKey(h, h.Key())
	whole := *head
	handle.Of(&whole).SetParts(old.shards)
	keys := append(Config{Shards: old.shards}.keys(&whole), head)
	return handle.RunAll(ctx, h, maxShards, handle.Map(slices.Values(keys), (*client.Handle).DeleteOp), nil)
}
