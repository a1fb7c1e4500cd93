package bound

import (
	"context"
	"iter"
	"math"

	"github.com/redis/go-redis/v9"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/internal/engine"
	"github.com/rediskit/rediskit/internal/handle"
	"github.com/rediskit/rediskit/internal/merge"
	"github.com/rediskit/rediskit/internal/reply"
	"github.com/rediskit/rediskit/scan"
)

// SortedSet is a Redis sorted set of T. Ranks count from 0, lowest score first;
// the Rev methods count from the highest, as a leaderboard does. A score that is
// NaN is ErrInvalid.
type SortedSet[T any] struct {
	client.Handle
	coder *handle.Coder[T]
}

// Scored is a member of a sorted set and its score.
type Scored[T any] = scan.Scored[T]

// NewSortedSet binds a SortedSet to the key name.
func NewSortedSet[T any](c *client.Client, name string) *SortedSet[T] {
	h, coder := handle.OfIdentities[T](c, name)
	return &SortedSet[T]{h, coder}
}

var (
	mergeScores = merge.Lookups("zmscore")

	sortedAdd    = &handle.Variadic{Name: "SortedSet.AddMany", Command: "zadd", Width: 2, Effect: engine.SameData, Merge: merge.SortedAdds}
	sortedRemove = &handle.Variadic{Name: "SortedSet.Remove", Command: "zrem", Width: 1, Effect: engine.SameData, Merge: merge.SortedRemoves}
)

// Add sets the score of member, and reports whether it is new (ZADD).
func (z *SortedSet[T]) Add(ctx context.Context, member T, score float64) (bool, error) {
	return z.AddOp(member, score).Run(ctx)
}

// AddOp is the Op of Add.
func (z *SortedSet[T]) AddOp(member T, score float64) client.Op[bool] {
	return handle.Op(z.scoring("SortedSet.Add", engine.SameData, "zadd", member, score).Merging(merge.SortedAdds), reply.Bool)
}

// AddIfAbsent adds member unless it exists, and reports whether it did so (ZADD NX).
func (z *SortedSet[T]) AddIfAbsent(ctx context.Context, member T, score float64) (bool, error) {
	return z.AddIfAbsentOp(member, score).Run(ctx)
}

// AddIfAbsentOp is the Op of AddIfAbsent.
func (z *SortedSet[T]) AddIfAbsentOp(member T, score float64) client.Op[bool] {
	return handle.Op(z.scoring("SortedSet.AddIfAbsent", engine.SameData, "zadd", member, score, "nx"), reply.Bool)
}

// AddIfHigher adds member or raises its score, and reports whether it did either
// (ZADD GT CH).
func (z *SortedSet[T]) AddIfHigher(ctx context.Context, member T, score float64) (bool, error) {
	return z.AddIfHigherOp(member, score).Run(ctx)
}

// AddIfHigherOp is the Op of AddIfHigher.
func (z *SortedSet[T]) AddIfHigherOp(member T, score float64) client.Op[bool] {
	return handle.Op(z.scoring("SortedSet.AddIfHigher", engine.SameData, "zadd", member, score, "gt", "ch"), reply.Bool)
}

// AddIfLower adds member or lowers its score, and reports whether it did either
// (ZADD LT CH).
func (z *SortedSet[T]) AddIfLower(ctx context.Context, member T, score float64) (bool, error) {
	return z.AddIfLowerOp(member, score).Run(ctx)
}

// AddIfLowerOp is the Op of AddIfLower.
func (z *SortedSet[T]) AddIfLowerOp(member T, score float64) client.Op[bool] {
	return handle.Op(z.scoring("SortedSet.AddIfLower", engine.SameData, "zadd", member, score, "lt", "ch"), reply.Bool)
}

// ChangeScore sets the score of member only if it exists, and reports whether that changed it
// (ZADD XX CH). So false is also the result for a member that had this score.
func (z *SortedSet[T]) ChangeScore(ctx context.Context, member T, score float64) (changed bool, err error) {
	return z.ChangeScoreOp(member, score).Run(ctx)
}

// ChangeScoreOp is the Op of ChangeScore.
func (z *SortedSet[T]) ChangeScoreOp(member T, score float64) client.Op[bool] {
	return handle.Op(z.scoring("SortedSet.ChangeScore", engine.SameData, "zadd", member, score, "xx", "ch"), reply.Bool)
}

// IncrBy adds delta to the score of member, 0 if it is missing, and returns the
// sum (ZINCRBY).
func (z *SortedSet[T]) IncrBy(ctx context.Context, member T, delta float64) (float64, error) {
	return z.IncrByOp(member, delta).Run(ctx)
}

// IncrByOp is the Op of IncrBy.
func (z *SortedSet[T]) IncrByOp(member T, delta float64) client.Op[float64] {
	return handle.Op(z.scoring("SortedSet.IncrBy", engine.Once, "zincrby", member, delta), reply.Float)
}

func (z *SortedSet[T]) scoring(name string, effect engine.Effect, command any, member T, score float64, options ...any) handle.Draft {
	data, err := z.coder.Encode(member)
	return handle.Write(&z.Handle, name, effect, command, append(options, score, data)...).Check(err).Check(checkScore(score))
}

func checkScore(score float64) error {
	if math.IsNaN(score) {
		return engine.Invalid("a score is NaN, and must be a number")
	}
	return nil
}

// AddMany sets the scores of members, and returns how many are new (ZADD).
func (z *SortedSet[T]) AddMany(ctx context.Context, members []Scored[T]) (int64, error) {
	for _, m := range members {
		if err := checkScore(m.Score); err != nil {
			return handle.Failed[int64](&z.Handle, sortedAdd.Name, err).Run(ctx)
		}
	}
	return handle.RunCounting(ctx, &z.Handle, sortedAdd, members, z.addScored)
}

// AddManyOp is the Op of AddMany.
func (z *SortedSet[T]) AddManyOp(members []Scored[T]) client.Op[int64] {
	return handle.VariadicOp(&z.Handle, sortedAdd, members, z.addScored, reply.Int)
}

// AddSeq is like AddMany, for an iterator over members and their scores.
func (z *SortedSet[T]) AddSeq(ctx context.Context, members iter.Seq2[T, float64]) (added int64, err error) {
	scored := handle.Zip(members, func(member T, score float64) Scored[T] { return Scored[T]{Member: member, Score: score} })
	return handle.RunSeq(ctx, &z.Handle, sortedAdd, scored, z.addScored, reply.Int, handle.Sum)
}

func (z *SortedSet[T]) addScored(args *handle.Args, m Scored[T]) error {
	if err := checkScore(m.Score); err != nil {
		return err
	}
	args.AddFloat(m.Score)
	return z.coder.Add(args, m.Member)
}

// Remove deletes members and returns how many existed (ZREM).
func (z *SortedSet[T]) Remove(ctx context.Context, members ...T) (int64, error) {
	return handle.RunCounting(ctx, &z.Handle, sortedRemove, members, z.coder.Add)
}

// RemoveOp is the Op of Remove.
func (z *SortedSet[T]) RemoveOp(members ...T) client.Op[int64] {
	return handle.VariadicOp(&z.Handle, sortedRemove, members, z.coder.Add, reply.Int)
}

// Score returns the score of member (ZSCORE), or ErrNotFound.
func (z *SortedSet[T]) Score(ctx context.Context, member T) (float64, error) {
	return z.ScoreOp(member).Run(ctx)
}

// ScoreOp is the Op of Score.
func (z *SortedSet[T]) ScoreOp(member T) client.Op[float64] {
	return handle.Op(z.about("SortedSet.Score", "zscore", member).Merging(mergeScores), reply.Float)
}

// Rank returns the rank of member (ZRANK), or ErrNotFound.
func (z *SortedSet[T]) Rank(ctx context.Context, member T) (int64, error) {
	return z.RankOp(member).Run(ctx)
}

// RankOp is the Op of Rank.
func (z *SortedSet[T]) RankOp(member T) client.Op[int64] {
	return handle.Op(z.about("SortedSet.Rank", "zrank", member), reply.Int)
}

// RevRank is like Rank, from the highest score (ZREVRANK).
func (z *SortedSet[T]) RevRank(ctx context.Context, member T) (int64, error) {
	return z.RevRankOp(member).Run(ctx)
}

// RevRankOp is the Op of RevRank.
func (z *SortedSet[T]) RevRankOp(member T) client.Op[int64] {
	return handle.Op(z.about("SortedSet.RevRank", "zrevrank", member), reply.Int)
}

func (z *SortedSet[T]) about(name string, command any, member T) handle.Draft {
	data, err := z.coder.Encode(member)
	return handle.Read(&z.Handle, name, command, data).Check(err)
}

// Len returns the number of members (ZCARD).
func (z *SortedSet[T]) Len(ctx context.Context) (int64, error) { return z.LenOp().Run(ctx) }

// LenOp is the Op of Len.
func (z *SortedSet[T]) LenOp() client.Op[int64] {
	return handle.Op(handle.Read(&z.Handle, "SortedSet.Len", "zcard"), reply.Int)
}

// Random returns up to n different members, chosen at random (ZRANDMEMBER).
func (z *SortedSet[T]) Random(ctx context.Context, n int64) ([]T, error) {
	return z.RandomOp(n).Run(ctx)
}

// RandomOp is the Op of Random.
func (z *SortedSet[T]) RandomOp(n int64) client.Op[[]T] {
	return handle.Op(handle.Read(&z.Handle, "SortedSet.Random", "zrandmember", n).Merging(nil).AsStrings().Check(handle.CheckCount(n)), z.coder.Many)
}

// PopMin removes and returns up to n members with the lowest scores (ZPOPMIN). If
// some do not decode, it returns the others, and a client.DecodeError for each of those.
func (z *SortedSet[T]) PopMin(ctx context.Context, n int64) ([]Scored[T], error) {
	return z.PopMinOp(n).Run(ctx)
}

// PopMinOp is the Op of PopMin.
func (z *SortedSet[T]) PopMinOp(n int64) client.Op[[]Scored[T]] {
	return handle.Op(handle.Write(&z.Handle, "SortedSet.PopMin", engine.Once, "zpopmin", n).AsScored().Check(handle.CheckCount(n)), z.popped)
}

// PopMax is like PopMin, for the highest scores (ZPOPMAX).
func (z *SortedSet[T]) PopMax(ctx context.Context, n int64) ([]Scored[T], error) {
	return z.PopMaxOp(n).Run(ctx)
}

// PopMaxOp is the Op of PopMax.
func (z *SortedSet[T]) PopMaxOp(n int64) client.Op[[]Scored[T]] {
	return handle.Op(handle.Write(&z.Handle, "SortedSet.PopMax", engine.Once, "zpopmax", n).AsScored().Check(handle.CheckCount(n)), z.popped)
}

// popped decodes members with their scores, and keeps what it can.
func (z *SortedSet[T]) popped(r any) ([]Scored[T], error) {
	return handle.DecodeEach(r.(*redis.ZSliceCmd).Val(), func(s redis.Z) (Scored[T], error) {
		member, err := z.coder.One(s.Member)
		return Scored[T]{Member: member, Score: s.Score}, err
	})
}

func (z *SortedSet[T]) scored(r any) ([]Scored[T], error) { return handle.ZeroOnError(z.popped(r)) }

// Scan iterates over the members and their scores, in no order; see package scan.
func (z *SortedSet[T]) Scan(ctx context.Context, o scan.Options) iter.Seq2[Scored[T], error] {
	return scanning(ctx, &z.Handle, "SortedSet.Scan", o, scan.SortedSet, func(s scan.Scored[string]) (Scored[T], error) {
		member, err := z.coder.Decode("", s.Member)
		return Scored[T]{Member: member, Score: s.Score}, err
	})
}
