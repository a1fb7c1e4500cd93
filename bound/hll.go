package bound

import (
	"context"
	_ "embed"
	"iter"
	"slices"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/internal/engine"
	"github.com/rediskit/rediskit/internal/handle"
	"github.com/rediskit/rediskit/internal/reply"
)

// HLL is a HyperLogLog: it counts distinct items in 12 KB, with a standard error
// of 0.81%.
type HLL[T any] struct {
	client.Handle
	coder *handle.Coder[T]
}

// NewHLL binds an HLL to the key name.
func NewHLL[T any](c *client.Client, name string) *HLL[T] {
	var h HLL[T]
	handle.BindIdentities(&h.Handle, &h.coder, (*engine.Client)(c), name)
	return &h
}

var (
	hllAdd     = &handle.Variadic{Name: "HLL.Add", Command: "pfadd", Width: 1, Effect: engine.Idempotent, Merge: &engine.Merge{Limit: 1000}}
	hllChanged = &handle.Variadic{Name: "HLL.AddChanged", Command: "pfadd", Width: 1, Effect: engine.Once}
)

// Add counts items (PFADD).
func (h *HLL[T]) Add(ctx context.Context, items ...T) error {
	return handle.RunSlice(ctx, &h.Handle, hllAdd, items, h.coder.Add, reply.None, nil)
}

// AddOp is the Op of Add.
func (h *HLL[T]) AddOp(items ...T) client.Op[struct{}] {
	return handle.VariadicOp(&h.Handle, hllAdd, items, h.coder.Add, reply.None)
}

// AddSeq is like Add, for an iterator.
func (h *HLL[T]) AddSeq(ctx context.Context, items iter.Seq[T]) error {
	return handle.RunSeq(ctx, &h.Handle, hllAdd, items, h.coder.Add, reply.None, nil)
}

// AddChanged is like Add, and reports whether the sketch changed. False does not
// prove that the items were counted before.
func (h *HLL[T]) AddChanged(ctx context.Context, items ...T) (bool, error) {
	changes, err := handle.RunCounting(ctx, &h.Handle, hllChanged, items, h.coder.Add)
	return changes > 0, err
}

// AddChangedOp is the Op of AddChanged.
func (h *HLL[T]) AddChangedOp(items ...T) client.Op[bool] {
	return handle.VariadicOp(&h.Handle, hllChanged, items, h.coder.Add, reply.Bool)
}

// Count estimates the number of distinct items (PFCOUNT).
func (h *HLL[T]) Count(ctx context.Context) (int64, error) { return h.CountOp().Run(ctx) }

// CountOp is the Op of Count.
func (h *HLL[T]) CountOp() client.Op[int64] {
	return handle.Op(handle.Read(&h.Handle, "HLL.Count", "pfcount"), reply.Int)
}

// CountUnion estimates the number of distinct items in h and others together. It
// works across slots and shards, and leaves no key behind.
func (h *HLL[T]) CountUnion(ctx context.Context, others ...*HLL[T]) (int64, error) {
	near, sketches, err := h.gather(ctx, "HLL.CountUnion", others)
	if err != nil {
		return 0, err
	}
	return handle.Op(h.union("HLL.CountUnion", "count", near, sketches), reply.Int).Run(ctx)
}

// CountUnionOp is the Op of CountUnion, for keys in one slot or shard.
func (h *HLL[T]) CountUnionOp(others ...*HLL[T]) client.Op[int64] {
	return handle.Op(h.union("HLL.CountUnion", "count", others, nil), reply.Int)
}

// Merge adds all that others have counted to h (PFMERGE). It works across slots
// and shards.
func (h *HLL[T]) Merge(ctx context.Context, others ...*HLL[T]) error {
	near, sketches, err := h.gather(ctx, "HLL.Merge", others)
	if err != nil {
		return err
	}
	return engine.Exec(ctx, handle.Op(h.union("HLL.Merge", "merge", near, sketches), reply.None))
}

// MergeOp is the Op of Merge, for keys in one slot or shard.
func (h *HLL[T]) MergeOp(others ...*HLL[T]) client.Op[struct{}] {
	return handle.Op(h.union("HLL.Merge", "merge", others, nil), reply.None)
}

//go:embed hll_union.lua
var hllUnionLua string

var hllUnionScript = engine.NewScript(handle.ExpireLua, tidilyLua, hllUnionLua)

func (h *HLL[T]) union(name, action string, near []*HLL[T], sketches []any) handle.Draft {
	keys := scratchKeys(&h.Handle)
	for _, other := range near {
		keys = append(keys, &other.Handle)
	}
	d := handle.Script(&h.Handle, name, engine.Idempotent, hllUnionScript, keys, append([]any{action}, sketches...)...)
	if action != "merge" {
		d.Effect = engine.Read // its temporary keys are gone when it ends
	}
	return d
}

// gather sorts others into those that h's server can read, and the stored
// sketches of the rest. It folds these until one short script can take them.
func (h *HLL[T]) gather(ctx context.Context, name string, others []*HLL[T]) (near []*HLL[T], sketches []any, err error) {
	const perScript = 8
	c := handle.Client(&h.Handle)
	var fetches []client.Op[any]
	for _, other := range others {
		if c.Conn().Together(h.Key(), other.Key()) {
			near = append(near, other)
		} else {
			fetches = append(fetches, handle.Op(handle.Read(&other.Handle, name, "get"), func(r any) (any, error) { return r, nil }))
		}
	}
	err = engine.Stream(ctx, c, 64, slices.Values(fetches), func(sketch any) {
		if sketch != nil {
			sketches = append(sketches, sketch)
		}
	})
	for err == nil && len(sketches) > perScript {
		var folded string
		folded, err = handle.Op(h.union(name, "fold", nil, sketches[:perScript]), reply.String).Run(ctx)
		sketches = append(sketches[perScript:], folded)
	}
	return near, sketches, err
}
