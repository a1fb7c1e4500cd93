package bound

import (
	"context"
	_ "embed"
	"errors"
	"iter"
	"slices"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/internal/engine"
	"github.com/rediskit/rediskit/internal/handle"
	"github.com/rediskit/rediskit/internal/merge"
	"github.com/rediskit/rediskit/internal/reply"
	"github.com/rediskit/rediskit/internal/slot"
)

// HLL is a HyperLogLog: it counts distinct items in 12 KB, with a standard error
// of 0.81%.
type HLL[T any] struct {
	client.Handle
	coder *handle.Coder[T]
}

// NewHLL binds an HLL to the key name.
func NewHLL[T any](c *client.Client, name string) *HLL[T] {
	h, coder := handle.OfIdentities[T](c, name)
	return &HLL[T]{h, coder}
}

var (
	hllAdd     = &handle.Variadic{Name: "HLL.Add", Command: "pfadd", Width: 1, Effect: engine.Idempotent, Merge: merge.Appending(2000)}
	hllChanged = &handle.Variadic{Name: "HLL.AddChanged", Command: "pfadd", Width: 1, Effect: engine.SameData}
)

// Add counts items (PFADD).
func (h *HLL[T]) Add(ctx context.Context, items ...T) error {
	_, err := handle.RunSlice(ctx, &h.Handle, hllAdd, items, h.coder.Add, reply.None, nil)
	return err
}

// AddOp is the Op of Add.
func (h *HLL[T]) AddOp(items ...T) client.Op[struct{}] {
	return handle.VariadicOp(&h.Handle, hllAdd, items, h.coder.Add, reply.None)
}

// AddSeq is like Add, for an iterator.
func (h *HLL[T]) AddSeq(ctx context.Context, items iter.Seq[T]) error {
	_, err := handle.RunSeq(ctx, &h.Handle, hllAdd, items, h.coder.Add, reply.None, nil)
	return err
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
	return h.unite(ctx, counting, others)
}

// CountUnionOp is the Op of CountUnion, for keys in one slot or shard.
func (h *HLL[T]) CountUnionOp(others ...*HLL[T]) client.Op[int64] {
	return handle.Op(h.union(counting, others, nil), reply.Int)
}

// Merge adds all that others have counted to h (PFMERGE). It works across slots
// and shards.
func (h *HLL[T]) Merge(ctx context.Context, others ...*HLL[T]) error {
	_, err := h.unite(ctx, merging, others)
	return err
}

// MergeOp is the Op of Merge, for keys in one slot or shard.
func (h *HLL[T]) MergeOp(others ...*HLL[T]) client.Op[struct{}] {
	return handle.Op(h.union(merging, others, nil), reply.None)
}

//go:embed hll_union.lua
var hllUnionLua string

var hllUnionScript = engine.NewExpiringScript(tempKeysLua, hllUnionLua)

// unionAction is what hll_union.lua does with a union.
type unionAction struct {
	name, word string
	effect     engine.Effect
}

var (
	counting = unionAction{"HLL.CountUnion", "count", engine.Read} // its temporary keys are gone when it ends
	merging  = unionAction{"HLL.Merge", "merge", engine.Idempotent}
)

func (a unionAction) decode(r any) (int64, error) {
	if a == merging {
		return 0, nil
	}
	return reply.Int(r)
}

func (h *HLL[T]) union(a unionAction, near []*HLL[T], sketches []any) handle.Draft {
	var d handle.Draft
	// The script's temporary keys are missing, so it cannot run while their slot migrates.
	switch onCluster := handle.Client(&h.Handle).Conn().Topology == engine.Cluster; {
	case onCluster && a == merging && sketches == nil:
		d = handle.Write(&h.Handle, a.name, a.effect, "pfmerge")
	case onCluster && a == counting && sketches == nil:
		d = handle.Read(&h.Handle, a.name, "pfcount")
	default:
		d = withTempKeys(handle.Script(&h.Handle, a.name, a.effect, hllUnionScript, append([]any{a.word}, sketches...)...))
	}
	for _, other := range near {
		d.WithKeyOf(&h.Handle, &other.Handle)
	}
	return d
}

// unite does a with the union of h and others, wherever these lie.
func (h *HLL[T]) unite(ctx context.Context, a unionAction, others []*HLL[T]) (int64, error) {
	conn := handle.Client(&h.Handle).Conn()
	try := func(ctx context.Context, bySlot bool) (int64, error) {
		near, sketches, err := h.gather(ctx, a.name, others, bySlot)
		if err != nil {
			return 0, err
		}
		return handle.Send(ctx, handle.Op(h.union(a, near, sketches), a.decode))
	}
	return handle.Call(ctx, &h.Handle, a.name, func(ctx context.Context) (int64, error) {
		bySlot := conn.EnforcesSlots()
		n, err := try(ctx, bySlot)
		if !bySlot && errors.Is(err, client.ErrCrossSlot) {
			return try(ctx, true)
		}
		return n, err
	})
}

// gather sorts others into those that h's server can read, and the stored sketches of the
// rest. It folds these until one short script can take them.
func (h *HLL[T]) gather(ctx context.Context, name string, others []*HLL[T], bySlot bool) (near []*HLL[T], sketches []any, err error) {
	const perScript = 8
	conn := handle.Client(&h.Handle).Conn()
	var fetches []client.Op[string]
	for _, other := range others {
		if conn.Together(h.Key(), other.Key()) && (!bySlot || slot.Tag(h.Key()) == slot.Tag(other.Key())) {
			near = append(near, other)
			continue
		}
		fetch := handle.Read(&other.Handle, name, "get")
		fetch.Fresh = true
		fetches = append(fetches, handle.Op(fetch, reply.Text))
	}
	err = handle.RunAll(ctx, &h.Handle, 64, slices.Values(fetches), func(sketch string) {
		if sketch != "" {
			sketches = append(sketches, sketch)
		}
	})
	folding := unionAction{name, "fold", engine.Read}
	for err == nil && len(sketches) > perScript {
		var folded string
		folded, err = handle.Send(ctx, handle.Op(h.union(folding, nil, sketches[:perScript]), reply.String))
		sketches = append(sketches[perScript:], folded)
	}
	return near, sketches, err
}
