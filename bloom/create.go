package bloom

import (
	"context"
	"errors"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/internal/engine"
	"github.com/rediskit/rediskit/internal/handle"
	"github.com/rediskit/rediskit/internal/reply"
)

// Create makes an empty filter unless the key holds one, and reports whether it did.
// A stored filter with another number of shards, or with a rate that is known to be
// looser, is ErrInvalid. One that has lost a shard is ErrNoFilter.
// After a lost reply it asks again. A native filter does not record who made it, so
// that can end in ErrUnknownOutcome.
//
// An empty filter calls everything absent. To guard a database, use [Filter.Build].
func (f *Filter[T]) Create(ctx context.Context) (created bool, err error) {
	return handle.Call(ctx, &f.Handle, "bloom.Create", func(ctx context.Context) (bool, error) {
		blank, err := f.blank()
		if err != nil {
			return false, err
		}
		if f.config.Shards > 1 {
			return f.config.createShards(ctx, &f.Handle, blank)
		}
		created, _, err := f.config.create(ctx, &f.Handle, blank)
		return created, err
	})
}

func (f *Filter[T]) blank() (header, error) {
	if err := f.check(); err != nil {
		return header{}, err
	}
	h, err := f.config.blank()
	h.id = newID()
	return h, err
}

// spec returns the five arguments from which make.lua makes a filter at key.
func (c Config) spec(key string, h header) []any {
	capacity, rate, suits := c.reservation()
	backend := c.Backend
	if backend == "" && (!suits || readAsOption(key)) {
		backend = Bitmap
	}
	return []any{string(backend), h.encode(), rate, capacity, c.Fixed}
}

var errUnknownCreator = engine.UnknownOutcome(errors.New("the native filter exists, and a lost reply hides who made it"))

// create makes one key unless it exists, and returns what the key then holds.
func (c Config) create(ctx context.Context, h *client.Handle, blank header) (created bool, stored header, err error) {
	d := handle.Script(h, "bloom.Create", engine.Idempotent, createScript, c.spec(h.Key(), blank)...)
	if c.Backend == Native && readAsOption(h.Key()) {
		d = d.Check(engine.Invalid("RedisBloom takes this key for an option of BF.RESERVE"))
	}
	op := handle.Op(d, func(r any) (header, error) {
		pair, err := reply.Tuple(r, 2)
		if err != nil {
			return header{}, err
		}
		created = pair[0] == int64(1)
		data, err := reply.String(pair[1])
		if err != nil || data == "" {
			return header{}, err
		}
		return parseHeader(data)
	})
	stored, resent, err := engine.Op[header](op).Trace(ctx)
	switch {
	case err != nil:
	case stored.heads() != blank.heads() || stored.heads() && stored.shards != blank.shards:
		err = engine.Invalid("Shards is %d, and the stored filter has %d", c.shards(), max(stored.shards, 1))
	case stored.rate > c.ErrorRate:
		err = engine.Invalid("ErrorRate is %v, and the stored filter has %v", c.ErrorRate, stored.rate)
	case resent && !created && stored.native():
		err = errUnknownCreator
	}
	return created && err == nil, stored, err
}
