package bound

import (
	"context"
	"math"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/internal/engine"
	"github.com/rediskit/rediskit/internal/handle"
	"github.com/rediskit/rediskit/internal/reply"
)

// StoreUnion replaces z with the union of sources, with their scores summed, and
// returns its size (ZUNIONSTORE). Keys in several slots are ErrCrossSlot.
func (z *SortedSet[T]) StoreUnion(ctx context.Context, sources ...*SortedSet[T]) (int64, error) {
	return z.StoreUnionOp(sources...).Run(ctx)
}

// StoreUnionOp is the Op of StoreUnion.
func (z *SortedSet[T]) StoreUnionOp(sources ...*SortedSet[T]) client.Op[int64] {
	return z.store("SortedSet.StoreUnion", "zunionstore", sources)
}

// StoreIntersect is like StoreUnion, for the intersection (ZINTERSTORE).
func (z *SortedSet[T]) StoreIntersect(ctx context.Context, sources ...*SortedSet[T]) (int64, error) {
	return z.StoreIntersectOp(sources...).Run(ctx)
}

// StoreIntersectOp is the Op of StoreIntersect.
func (z *SortedSet[T]) StoreIntersectOp(sources ...*SortedSet[T]) client.Op[int64] {
	return z.store("SortedSet.StoreIntersect", "zinterstore", sources)
}

// StoreDiff is like StoreUnion, for the members of the first source that are in
// none of the rest (ZDIFFSTORE).
func (z *SortedSet[T]) StoreDiff(ctx context.Context, sources ...*SortedSet[T]) (int64, error) {
	return z.StoreDiffOp(sources...).Run(ctx)
}

// StoreDiffOp is the Op of StoreDiff.
func (z *SortedSet[T]) StoreDiffOp(sources ...*SortedSet[T]) client.Op[int64] {
	return z.store("SortedSet.StoreDiff", "zdiffstore", sources)
}

func (z *SortedSet[T]) store(name string, command any, sources []*SortedSet[T]) client.Op[int64] {
	return handle.Op(z.storing(name, command, sources), reply.Int)
}

func (z *SortedSet[T]) storing(name string, command any, sources []*SortedSet[T], options ...any) handle.Draft {
	args := append(make([]any, 0, 2+len(sources)+len(options)), &z.Handle, len(sources))
	for _, source := range sources {
		args = append(args, &source.Handle)
	}
	args = append(args, options...)
	return handle.Multi(&z.Handle, name, engine.Once, command, args...).Check(checkSources(len(sources)))
}

// Aggregate says which score a member gets that is in several sources of a store.
type Aggregate string

// The aggregates. Each applies to the scores after their weights.
const (
	SumScores Aggregate = "sum"
	MinScore  Aggregate = "min"
	MaxScore  Aggregate = "max"
)

// Weighted is a source of a store, whose scores count so many times. [SortedSet.Times] makes one.
type Weighted[T any] struct {
	set    *SortedSet[T]
	weight float64
}

// Times returns z as a source whose scores are multiplied by weight. z itself does not change.
func (z *SortedSet[T]) Times(weight float64) Weighted[T] { return Weighted[T]{z, weight} }

// StoreUnionBy is like StoreUnion, with a weight for each source and a choice of how scores
// combine (ZUNIONSTORE with WEIGHTS and AGGREGATE):
//
//	trend.StoreUnionBy(ctx, bound.SumScores, today.Times(1), yesterday.Times(0.5))
func (z *SortedSet[T]) StoreUnionBy(ctx context.Context, how Aggregate, sources ...Weighted[T]) (int64, error) {
	return z.StoreUnionByOp(how, sources...).Run(ctx)
}

// StoreUnionByOp is the Op of StoreUnionBy.
func (z *SortedSet[T]) StoreUnionByOp(how Aggregate, sources ...Weighted[T]) client.Op[int64] {
	return z.storeBy("SortedSet.StoreUnionBy", "zunionstore", how, sources)
}

// StoreIntersectBy is like StoreUnionBy, for the intersection (ZINTERSTORE).
func (z *SortedSet[T]) StoreIntersectBy(ctx context.Context, how Aggregate, sources ...Weighted[T]) (int64, error) {
	return z.StoreIntersectByOp(how, sources...).Run(ctx)
}

// StoreIntersectByOp is the Op of StoreIntersectBy.
func (z *SortedSet[T]) StoreIntersectByOp(how Aggregate, sources ...Weighted[T]) client.Op[int64] {
	return z.storeBy("SortedSet.StoreIntersectBy", "zinterstore", how, sources)
}

func (z *SortedSet[T]) storeBy(name string, command any, how Aggregate, sources []Weighted[T]) client.Op[int64] {
	if how != SumScores && how != MinScore && how != MaxScore {
		return handle.Failed[int64](&z.Handle, name, engine.Invalid("the aggregate must be SumScores, MinScore or MaxScore"))
	}
	sets := make([]*SortedSet[T], len(sources))
	options := append(make([]any, 0, 3+len(sources)), "weights")
	for i, source := range sources {
		if source.set == nil || math.IsNaN(source.weight) {
			return handle.Failed[int64](&z.Handle, name, engine.Invalid("a source must come from Times, with a weight that is a number"))
		}
		sets[i] = source.set
		options = append(options, source.weight)
	}
	options = append(options, "aggregate", string(how))
	return handle.Op(z.storing(name, command, sets, options...), reply.Int)
}
