// Package bloom has Bloom filters for any server, and the sketches of the RedisBloom module.
//
// A [Filter] uses the server's BF.* commands where it has them, and otherwise a
// plain string that is hashed on the client. Both back ends behave alike: they
// grow past their capacity and keep their error rate, and a filter whose key is
// gone or half loaded gives [ErrNoFilter] or [ErrLoading], never "absent".
//
// To drop repeats, call [Filter.Create] at start-up and then [Filter.Add]. To guard
// a database, call [Filter.Build] with its rows, add each new row after writing it,
// and ask the database whenever [Filter.Contains] gives true or an error. For
// "seen in the last N periods", use a [Rolling].
//
// [Filter.Snapshot] copies a bitmap filter into memory. [Cuckoo] can remove items, [TopK]
// finds the most frequent ones, and [CountMin] estimates counts; these three need RedisBloom.
package bloom

import (
	"context"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/internal/engine"
	"github.com/rediskit/rediskit/internal/handle"
)

// Filter is a Bloom filter of T. It is immutable, cheap to make and safe for
// concurrent use. The expiry that its With methods give applies to Create, Build
// and adds.
type Filter[T any] struct {
	client.Handle
	coder    *handle.Coder[T]
	config   Config
	progress func(loaded int64)
}

// New binds a Filter to the key name. It does no I/O; a bad cfg makes Create, Build,
// Info, adds and lookups ErrInvalid.
func New[T any](c *client.Client, name string, cfg Config) *Filter[T] {
	f := &Filter[T]{config: cfg}
	f.Handle, f.coder = bind[T](c, name)
	if cfg.Shards > 1 && cfg.Shards <= maxShards {
		handle.Of(&f.Handle).SetParts(cfg.Shards)
	}
	return f
}

// bind makes the handle of a filter or a sketch. Only the key's own server knows all of its items,
// so neither go-redis's cache nor another shard of a Ring may stand in.
func bind[T any](c *client.Client, name string) (client.Handle, *handle.Coder[T]) {
	h, coder := handle.OfIdentities[T](c, name)
	handle.Of(&h).SetFresh()
	return h, coder
}

// WithProgress returns a copy whose Build calls report from time to time, with the
// number of items loaded so far.
func (f Filter[T]) WithProgress(report func(loaded int64)) *Filter[T] {
	f.progress = report
	return &f
}

func (f *Filter[T]) check() error {
	if err := f.config.check(); err != nil {
		return err
	}
	if f.config.Shards > 1 && handle.Of(&f.Handle).Expiry().Mode == engine.Renew {
		return engine.Invalid("with Shards, WithTTL would let a quiet shard expire alone: use WithTTLIfNone, WithDeadline or Expire")
	}
	return handle.Of(&f.Handle).Err()
}

// Add adds item and reports whether it is new. Of several processes that add the
// same item, at most one is told so. At the error rate, a new item is called old.
// It gives ErrNoFilter if there is no filter, and ErrFull.
func (f *Filter[T]) Add(ctx context.Context, item T) (bool, error) { return f.one(ctx, adding, item) }

// AddOp is the Op of Add.
func (f *Filter[T]) AddOp(item T) client.Op[bool] { return f.op(adding, item) }

// Contains reports whether item may have been added; false is certain. It gives
// ErrNoFilter if there is no filter, and ErrLoading until a Build has finished.
func (f *Filter[T]) Contains(ctx context.Context, item T) (bool, error) {
	return f.one(ctx, looking, item)
}

// ContainsOp is the Op of Contains.
func (f *Filter[T]) ContainsOp(item T) client.Op[bool] { return f.op(looking, item) }

// jobFor encodes item, and returns the job on the key that it belongs to.
func (f *Filter[T]) jobFor(a *action, item T) (job, string, error) {
	data, err := f.coder.Encode(item)
	if err == nil {
		err = f.check()
	}
	j := job{action: a, handle: &f.Handle}
	if err == nil && f.config.Shards > 1 {
		j.handle = handle.Part(j.handle, digestOf(data).shardOf(f.config.Shards))
	}
	return j, data, err
}

func (f *Filter[T]) one(ctx context.Context, a *action, item T) (bool, error) {
	c := handle.Client(&f.Handle)
	if c.Intercepts() {
		return handle.Call(ctx, &f.Handle, a.name, func(ctx context.Context) (bool, error) { return f.send(ctx, a, item) })
	}
	// The closures of handle.Call are half of the allocations in the benchmark's auto/bloom cases.
	flag, err := f.send(ctx, a, item)
	return flag, c.Named(ctx, a.name, f.Key(), err)
}

func (f *Filter[T]) send(ctx context.Context, a *action, item T) (bool, error) {
	j, data, err := f.jobFor(a, item)
	if err != nil {
		return false, err
	}
	return j.one(ctx, data)
}

// op serves any filter at the first attempt, since a batch may not allow a second.
func (f *Filter[T]) op(a *action, item T) client.Op[bool] {
	j, data, err := f.jobFor(a, item)
	if err != nil {
		return handle.Failed[bool](&f.Handle, a.name, err)
	}
	return j.scriptOp(either, data)
}

// AddMany is Add for any number of items, with a result for each in their order;
// of an item that is given twice, only the first can be new. It is not atomic. With
// ErrFull it still returns the results, in which an item that did not fit is false.
func (f *Filter[T]) AddMany(ctx context.Context, items []T) ([]bool, error) {
	return f.many(ctx, adding, items)
}

// ContainsMany is Contains for any number of items, with a result for each in
// their order.
func (f *Filter[T]) ContainsMany(ctx context.Context, items []T) ([]bool, error) {
	return f.many(ctx, looking, items)
}

func (f *Filter[T]) many(ctx context.Context, a *action, items []T) ([]bool, error) {
	return handle.Call(ctx, &f.Handle, a.name, func(ctx context.Context) ([]bool, error) {
		if err := f.check(); err != nil {
			return nil, err
		}
		return inPasses(a, f.coder, items, f.config.shards(), func(key int, b *batch) error {
			return job{action: a, handle: f.config.key(&f.Handle, key)}.many(ctx, b)
		})
	})
}
