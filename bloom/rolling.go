package bloom

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/internal/binding"
	"github.com/rediskit/rediskit/internal/engine"
	"github.com/rediskit/rediskit/internal/handle"
	"github.com/rediskit/rediskit/internal/reply"
	"github.com/rediskit/rediskit/internal/slot"
)

// Rolling answers whether an item was seen in the last few periods. It keeps a
// filter for each period, makes it at the first add, and lets it expire. A lookup
// creates nothing.
//
// A period that is missing counts as one without adds. So "absent" is true only as long as
// the server evicts nothing, which needs the policy noeviction, and the clocks of the
// processes agree to within a minute, or a quarter of a period if that is less.
//
// A call for one item takes one round trip. So does a page of up to 1000 short items at a Keep
// of up to 30; beyond that, the names of the periods fill several. While its slot migrates in
// a Cluster, a call waits until that is over or its context ends. An Op, and an AddMany of
// more than 512/Keep items or more than 256, give TRYAGAIN instead.
//
// It is immutable and safe for concurrent use, and cheap enough to make for each
// user and request.
type Rolling[T any] struct {
	handle client.Handle
	coder  *handle.Coder[T]
	config Config
	window Window
}

// NewRolling binds a Rolling to the key name; its periods are keys that start with
// it. cfg.Capacity is that of one period, which grows as needed, so give the usual
// number of items and not the highest. cfg.ErrorRate holds for the whole window.
// cfg.Shards is not allowed.
func NewRolling[T any](c *client.Client, name string, cfg Config, w Window) *Rolling[T] {
	h, coder := bind[T](c, name)
	return &Rolling[T]{h, coder, cfg, w}
}

// Key returns the full name with which the keys of the periods start.
func (r *Rolling[T]) Key() string { return r.handle.Key() }

// Add adds item to the current period, and reports whether it is new in the whole window.
func (r *Rolling[T]) Add(ctx context.Context, item T) (bool, error) {
	return r.run(ctx, rollingAdd.name, func() client.Op[bool] { return r.AddOp(item) })
}

// AddOp is the Op of Add. It reads the clock when it is made.
func (r *Rolling[T]) AddOp(item T) client.Op[bool] { return r.single(rollingAdd, item) }

// Contains reports whether item may have been added in the window. See [Rolling] for what
// false depends on.
func (r *Rolling[T]) Contains(ctx context.Context, item T) (bool, error) {
	return r.run(ctx, rollingLookup.name, func() client.Op[bool] { return r.ContainsOp(item) })
}

// ContainsOp is the Op of Contains. It reads the clock when it is made.
func (r *Rolling[T]) ContainsOp(item T) client.Op[bool] { return r.single(rollingLookup, item) }

// AddMany is Add for any number of items; see [Filter.AddMany].
func (r *Rolling[T]) AddMany(ctx context.Context, items []T) ([]bool, error) {
	return r.many(ctx, rollingAdd, items)
}

// ContainsMany is Contains for any number of items, with a result for each in their order.
func (r *Rolling[T]) ContainsMany(ctx context.Context, items []T) ([]bool, error) {
	return r.many(ctx, rollingLookup, items)
}

var (
	rollingAdd    = &action{"bloom.Rolling.Add", true, engine.SameData, mergeItems(8, servesToo)}
	rollingLookup = &action{"bloom.Rolling.Contains", false, engine.Read, mergeItems(2, nil)}
)

// run is a call of one Op, which is made anew for each attempt since it reads the clock.
func (r *Rolling[T]) run(ctx context.Context, name string, op func() client.Op[bool]) (bool, error) {
	return handle.Call(ctx, &r.handle, name, func(ctx context.Context) (bool, error) {
		return patiently(ctx, func() (bool, error) { return handle.Send(ctx, op()) })
	})
}

func (r *Rolling[T]) single(a *action, item T) client.Op[bool] {
	draft, err := r.drafter(a)
	var data string
	if err == nil {
		data, err = r.coder.Encode(item)
	}
	if err != nil {
		return handle.Failed[bool](&r.handle, a.name, err)
	}
	return job{action: a, handle: &r.handle}.flagOp(draft(digestOf(data).wire(), data))
}

func (r *Rolling[T]) many(ctx context.Context, a *action, items []T) ([]bool, error) {
	attempt := func(ctx context.Context) ([]bool, error) {
		draft, err := r.drafter(a)
		if err != nil {
			return nil, err
		}
		j, size := job{action: a, handle: &r.handle}, r.scriptItems()
		return inPasses(a, r.coder, items, 1, func(_ int, b *batch) error {
			return j.inScripts(ctx, either, b, size, 1+tripItems/size, draft)
		})
	}
	return handle.Call(ctx, &r.handle, a.name, func(ctx context.Context) ([]bool, error) {
		if a.add && len(items) > r.scriptItems() {
			return attempt(ctx) // some scripts may have run, and a repeat would call their items old
		}
		return patiently(ctx, func() ([]bool, error) { return attempt(ctx) })
	})
}

// scriptItems returns the most items in one script, each of which visits every period.
func (r *Rolling[T]) scriptItems() int { return min(max(512/max(r.window.Keep, 1), 4), scriptItems) }

// drafter returns a function that calls rolling.lua for the window of this moment.
func (r *Rolling[T]) drafter(a *action) (func(digests any, items ...any) handle.Draft, error) {
	if err := r.check(); err != nil {
		return nil, err
	}
	now := r.window.now()
	keys, former := r.keys(now)
	argv := []any{a.add, former}
	if a.add {
		cfg := r.config
		cfg.ErrorRate /= float64(r.window.Keep)
		blank, err := cfg.blank()
		if err != nil {
			return nil, err
		}
		blank.id = newID()
		argv = slices.Concat(argv, []any{binding.Millis(r.window.lifetime(now))}, cfg.spec(keys[0], blank))
	}
	return func(digests any, items ...any) handle.Draft {
		d := handle.Script(&r.handle, a.name, a.effect, rollingScript, slices.Concat(argv, []any{digests}, items)...)
		d.Others = keys
		return d
	}, nil
}

func (r *Rolling[T]) check() error {
	if r.config.Shards > 1 {
		return engine.Invalid("Shards is %d, and a Rolling has none", r.config.Shards)
	}
	return cmp.Or(r.config.check(), r.window.check(), handle.Of(&r.handle).Err())
}

// keys returns the keys of [Window.periods].
func (r *Rolling[T]) keys(now time.Time) (keys []string, former int) {
	starts, former := r.window.periods(now)
	keys = make([]string, len(starts))
	for n, start := range starts {
		keys[n] = slot.Helper(r.Key(), strconv.FormatInt(start, 10))
	}
	return keys, former
}

const rollingDelete = "bloom.Rolling.Delete"

// Delete removes all periods of the window, and reports whether there was any.
func (r *Rolling[T]) Delete(ctx context.Context) (bool, error) {
	return r.run(ctx, rollingDelete, r.DeleteOp)
}

// DeleteOp is the Op of Delete.
func (r *Rolling[T]) DeleteOp() client.Op[bool] {
	if err := r.check(); err != nil {
		return handle.Failed[bool](&r.handle, rollingDelete, err)
	}
	keys, _ := r.keys(r.window.now())
	topology := handle.Client(&r.handle).Conn().Topology
	if topology != engine.Single && topology != engine.Cluster {
		// It may be a Ring, where the periods live with the name. Only a script can be routed by
		// a key that it leaves alone.
		d := handle.Script(&r.handle, rollingDelete, engine.SameData, forgetScript)
		d.Others = keys
		return handle.Op(d, reply.Bool)
	}
	refs := make([]any, len(keys))
	for n := range refs {
		refs[n] = engine.KeyRef(1 + n)
	}
	d := handle.Command(&r.handle, rollingDelete, engine.SameData, "unlink", refs...)
	d.Others = keys
	d.KeysInArgs = true
	return handle.Op(d, reply.Bool)
}
