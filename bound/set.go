package bound

import (
	"context"
	"iter"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/internal/engine"
	"github.com/rediskit/rediskit/internal/handle"
	"github.com/rediskit/rediskit/internal/merge"
	"github.com/rediskit/rediskit/internal/reply"
	"github.com/rediskit/rediskit/scan"
)

// Set is a Redis set of T. Methods that take other sets give ErrCrossSlot unless
// all lie in one slot or shard.
type Set[T any] struct {
	client.Handle
	coder *handle.Coder[T]
}

// NewSet binds a Set to the key name.
func NewSet[T any](c *client.Client, name string) *Set[T] {
	h, coder := handle.OfIdentities[T](c, name)
	return &Set[T]{h, coder}
}

var (
	mergeSetPops    = merge.Pops()
	mergeSetLookups = merge.Lookups("smismember")

	setAdd      = &handle.Variadic{Name: "Set.Add", Command: "sadd", Width: 1, Effect: engine.SameData, Merge: merge.SetAdds}
	setRemove   = &handle.Variadic{Name: "Set.Remove", Command: "srem", Width: 1, Effect: engine.SameData, Merge: merge.SetRemoves}
	setContains = &handle.Variadic{Name: "Set.ContainsMany", Command: "smismember", Width: 1, Effect: engine.Read}

	flags = reply.Slice(reply.Bool)
)

// Add adds members and returns how many were new (SADD).
func (s *Set[T]) Add(ctx context.Context, members ...T) (int64, error) {
	return handle.RunCounting(ctx, &s.Handle, setAdd, members, s.coder.Add)
}

// AddOp is the Op of Add.
func (s *Set[T]) AddOp(members ...T) client.Op[int64] {
	return handle.VariadicOp(&s.Handle, setAdd, members, s.coder.Add, reply.Int)
}

// AddSeq is like Add, for an iterator.
func (s *Set[T]) AddSeq(ctx context.Context, members iter.Seq[T]) (added int64, err error) {
	return handle.RunSeq(ctx, &s.Handle, setAdd, members, s.coder.Add, reply.Int, handle.Sum)
}

// Remove deletes members and returns how many existed (SREM).
func (s *Set[T]) Remove(ctx context.Context, members ...T) (int64, error) {
	return handle.RunCounting(ctx, &s.Handle, setRemove, members, s.coder.Add)
}

// RemoveOp is the Op of Remove.
func (s *Set[T]) RemoveOp(members ...T) client.Op[int64] {
	return handle.VariadicOp(&s.Handle, setRemove, members, s.coder.Add, reply.Int)
}

// Contains reports whether member is in the set (SISMEMBER).
func (s *Set[T]) Contains(ctx context.Context, member T) (bool, error) {
	return s.ContainsOp(member).Run(ctx)
}

// ContainsOp is the Op of Contains.
func (s *Set[T]) ContainsOp(member T) client.Op[bool] {
	data, err := s.coder.Encode(member)
	return handle.Op(handle.Read(&s.Handle, "Set.Contains", "sismember", data).Merging(mergeSetLookups).Check(err), reply.Bool)
}

// ContainsMany reports for each of members whether it is in the set (SMISMEMBER).
func (s *Set[T]) ContainsMany(ctx context.Context, members []T) ([]bool, error) {
	all, err := handle.RunSlice(ctx, &s.Handle, setContains, members, s.coder.Add, flags, func(all, part []bool) []bool {
		return append(all, part...)
	})
	if all == nil && err == nil {
		all = []bool{}
	}
	return all, err
}

// ContainsManyOp is the Op of ContainsMany.
func (s *Set[T]) ContainsManyOp(members []T) client.Op[[]bool] {
	return handle.VariadicOp(&s.Handle, setContains, members, s.coder.Add, flags)
}

// Len returns the number of members (SCARD).
func (s *Set[T]) Len(ctx context.Context) (int64, error) { return s.LenOp().Run(ctx) }

// LenOp is the Op of Len.
func (s *Set[T]) LenOp() client.Op[int64] {
	return handle.Op(handle.Read(&s.Handle, "Set.Len", "scard"), reply.Int)
}

// Members returns the whole set (SMEMBERS). It holds the server for as long as
// that takes: use [Set.Scan] for a large one.
func (s *Set[T]) Members(ctx context.Context) ([]T, error) { return s.MembersOp().Run(ctx) }

// MembersOp is the Op of Members.
func (s *Set[T]) MembersOp() client.Op[[]T] {
	return handle.Op(handle.Read(&s.Handle, "Set.Members", "smembers").AsStrings(), s.coder.Many)
}

// Random returns up to n different members, chosen at random (SRANDMEMBER).
func (s *Set[T]) Random(ctx context.Context, n int64) ([]T, error) { return s.RandomOp(n).Run(ctx) }

// RandomOp is the Op of Random.
func (s *Set[T]) RandomOp(n int64) client.Op[[]T] {
	return handle.Op(handle.Read(&s.Handle, "Set.Random", "srandmember", n).Merging(nil).AsStrings().Check(handle.CheckCount(n)), s.coder.Many)
}

// Pop removes and returns a random member (SPOP), or ErrNotFound.
func (s *Set[T]) Pop(ctx context.Context) (T, error) { return s.PopOp().Run(ctx) }

// PopOp is the Op of Pop.
func (s *Set[T]) PopOp() client.Op[T] {
	return handle.Op(handle.Write(&s.Handle, "Set.Pop", engine.Once, "spop").Merging(mergeSetPops), s.coder.One)
}

// PopN removes and returns up to n random members (SPOP). If some do not decode,
// it returns the others, and a client.DecodeError for each of those.
func (s *Set[T]) PopN(ctx context.Context, n int64) ([]T, error) { return s.PopNOp(n).Run(ctx) }

// PopNOp is the Op of PopN.
func (s *Set[T]) PopNOp(n int64) client.Op[[]T] {
	return handle.Op(handle.Write(&s.Handle, "Set.PopN", engine.Once, "spop", n).AsStrings().Check(handle.CheckCount(n)), s.coder.Popped)
}

// Move moves member to the set to, whose expiry applies, and reports whether it
// was in s (SMOVE).
func (s *Set[T]) Move(ctx context.Context, member T, to *Set[T]) (bool, error) {
	return s.MoveOp(member, to).Run(ctx)
}

// MoveOp is the Op of Move.
func (s *Set[T]) MoveOp(member T, to *Set[T]) client.Op[bool] {
	data, err := s.coder.Encode(member)
	return handle.Op(handle.Multi(&to.Handle, "Set.Move", engine.Once, "smove", &s.Handle, &to.Handle, data).Check(err), reply.Bool)
}

// Union returns the members that are in s or any of others (SUNION).
func (s *Set[T]) Union(ctx context.Context, others ...*Set[T]) ([]T, error) {
	return s.UnionOp(others...).Run(ctx)
}

// UnionOp is the Op of Union.
func (s *Set[T]) UnionOp(others ...*Set[T]) client.Op[[]T] {
	return handle.Op(s.with("Set.Union", engine.Read, "sunion", others).AsStrings(), s.coder.Many)
}

// Intersect returns the members that are in s and all of others (SINTER).
func (s *Set[T]) Intersect(ctx context.Context, others ...*Set[T]) ([]T, error) {
	return s.IntersectOp(others...).Run(ctx)
}

// IntersectOp is the Op of Intersect.
func (s *Set[T]) IntersectOp(others ...*Set[T]) client.Op[[]T] {
	return handle.Op(s.with("Set.Intersect", engine.Read, "sinter", others).AsStrings(), s.coder.Many)
}

// Diff returns the members that are in s and none of others (SDIFF).
func (s *Set[T]) Diff(ctx context.Context, others ...*Set[T]) ([]T, error) {
	return s.DiffOp(others...).Run(ctx)
}

// DiffOp is the Op of Diff.
func (s *Set[T]) DiffOp(others ...*Set[T]) client.Op[[]T] {
	return handle.Op(s.with("Set.Diff", engine.Read, "sdiff", others).AsStrings(), s.coder.Many)
}

// StoreUnion replaces s with the union of sources, and returns its size (SUNIONSTORE).
func (s *Set[T]) StoreUnion(ctx context.Context, sources ...*Set[T]) (int64, error) {
	return s.StoreUnionOp(sources...).Run(ctx)
}

// StoreUnionOp is the Op of StoreUnion.
func (s *Set[T]) StoreUnionOp(sources ...*Set[T]) client.Op[int64] {
	return s.store("Set.StoreUnion", "sunionstore", sources)
}

// StoreIntersect replaces s with the intersection of sources, and returns its
// size (SINTERSTORE).
func (s *Set[T]) StoreIntersect(ctx context.Context, sources ...*Set[T]) (int64, error) {
	return s.StoreIntersectOp(sources...).Run(ctx)
}

// StoreIntersectOp is the Op of StoreIntersect.
func (s *Set[T]) StoreIntersectOp(sources ...*Set[T]) client.Op[int64] {
	return s.store("Set.StoreIntersect", "sinterstore", sources)
}

// StoreDiff replaces s with the members of the first source that are in none of
// the rest, and returns its size (SDIFFSTORE).
func (s *Set[T]) StoreDiff(ctx context.Context, sources ...*Set[T]) (int64, error) {
	return s.StoreDiffOp(sources...).Run(ctx)
}

// StoreDiffOp is the Op of StoreDiff.
func (s *Set[T]) StoreDiffOp(sources ...*Set[T]) client.Op[int64] {
	return s.store("Set.StoreDiff", "sdiffstore", sources)
}

func (s *Set[T]) store(name string, command any, sources []*Set[T]) client.Op[int64] {
	return handle.Op(s.with(name, engine.Once, command, sources).Check(checkSources(len(sources))), reply.Int)
}

func (s *Set[T]) with(name string, effect engine.Effect, command any, others []*Set[T]) handle.Draft {
	args := append(make([]any, 0, 1+len(others)), &s.Handle)
	for _, other := range others {
		args = append(args, &other.Handle)
	}
	return handle.Multi(&s.Handle, name, effect, command, args...)
}

func checkSources(n int) error {
	if n == 0 {
		return engine.Invalid("no sources were given, and at least one is needed")
	}
	return nil
}

// Scan iterates over the members; see package scan.
func (s *Set[T]) Scan(ctx context.Context, o scan.Options) iter.Seq2[T, error] {
	return scanning(ctx, &s.Handle, "Set.Scan", o, scan.Set, func(data string) (T, error) { return s.coder.Decode("", data) })
}
