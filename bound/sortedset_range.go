package bound

import (
	"cmp"
	"context"
	"math"
	"strconv"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/internal/engine"
	"github.com/rediskit/rediskit/internal/handle"
	"github.com/rediskit/rediskit/internal/reply"
)

// Scores is a range of scores. [AtLeast], [AtMost] and [Between] make the usual ones. An end
// that is left out is 0, so a range that is empty only for that reason is ErrInvalid.
type Scores struct {
	First, Last               float64 // the lowest and the highest
	ExcludeFirst, ExcludeLast bool    // by default both ends are included
}

// AtLeast is the scores from lowest up.
func AtLeast(lowest float64) Scores { return Scores{First: lowest, Last: math.Inf(1)} }

// AtMost is the scores up to highest.
func AtMost(highest float64) Scores { return Scores{First: math.Inf(-1), Last: highest} }

// Between is the scores from lowest to highest, both included. If lowest is above highest,
// there are none.
func Between(lowest, highest float64) Scores {
	if lowest > highest {
		return Scores{First: lowest, Last: lowest, ExcludeFirst: true}
	}
	return Scores{First: lowest, Last: highest}
}

func (s Scores) bounds() (first, last any, err error) {
	format := func(score float64, exclude bool) any {
		if exclude {
			return "(" + strconv.FormatFloat(score, 'g', -1, 64)
		}
		return score
	}
	return format(s.First, s.ExcludeFirst), format(s.Last, s.ExcludeLast), s.check()
}

func (s Scores) check() error {
	switch {
	case s.First > 0 && s.Last == 0:
		return engine.Invalid("Scores.Last is 0, which is below First; for a range with no upper end, use bound.AtLeast")
	case s.Last < 0 && s.First == 0:
		return engine.Invalid("Scores.First is 0, which is above Last; for a range with no lower end, use bound.AtMost")
	}
	return cmp.Or(checkScore(s.First), checkScore(s.Last))
}

// Page picks part of a range. Its zero value is all of it, lowest first.
type Page struct {
	Reverse bool  // highest first
	Offset  int64 // how many to skip
	Limit   int64 // the most to return; 0 for all
}

// draft builds a ZRANGEBYSCORE or ZRANGEBYLEX, or their reverse.
func (p Page) draft(h *client.Handle, name string, command, reverse, first, last any, options ...any) handle.Draft {
	if p.Reverse {
		command, first, last = reverse, last, first
	}
	args := append(make([]any, 0, 6), first, last, "limit", p.Offset, cmp.Or(p.Limit, -1))
	d := handle.Read(h, name, command, append(args, options...)...)
	if p.Offset < 0 || p.Limit < 0 {
		return d.Check(engine.Invalid("Offset is %d and Limit %d, and neither may be negative", p.Offset, p.Limit))
	}
	return d
}

// Range returns the members of ranks first to last (ZRANGE). A negative rank
// counts from the end.
func (z *SortedSet[T]) Range(ctx context.Context, first, last int64) ([]Scored[T], error) {
	return z.RangeOp(first, last).Run(ctx)
}

// RangeOp is the Op of Range.
func (z *SortedSet[T]) RangeOp(first, last int64) client.Op[[]Scored[T]] {
	return handle.Op(handle.Read(&z.Handle, "SortedSet.Range", "zrange", first, last, "withscores").AsScored(), z.scored)
}

// RevRange is like Range, from the highest score: 0 to 9 is the top ten (ZREVRANGE).
func (z *SortedSet[T]) RevRange(ctx context.Context, first, last int64) ([]Scored[T], error) {
	return z.RevRangeOp(first, last).Run(ctx)
}

// RevRangeOp is the Op of RevRange.
func (z *SortedSet[T]) RevRangeOp(first, last int64) client.Op[[]Scored[T]] {
	return handle.Op(handle.Read(&z.Handle, "SortedSet.RevRange", "zrevrange", first, last, "withscores").AsScored(), z.scored)
}

// RangeByScore returns the members with a score in s (ZRANGEBYSCORE).
func (z *SortedSet[T]) RangeByScore(ctx context.Context, s Scores, p Page) ([]Scored[T], error) {
	return z.RangeByScoreOp(s, p).Run(ctx)
}

// RangeByScoreOp is the Op of RangeByScore.
func (z *SortedSet[T]) RangeByScoreOp(s Scores, p Page) client.Op[[]Scored[T]] {
	first, last, err := s.bounds()
	return handle.Op(p.draft(&z.Handle, "SortedSet.RangeByScore", "zrangebyscore", "zrevrangebyscore", first, last, "withscores").AsScored().Check(err), z.scored)
}

// RangeByLex returns the members whose bytes lie from those of first to those of
// last (ZRANGEBYLEX). All members must have the same score.
func (z *SortedSet[T]) RangeByLex(ctx context.Context, first, last T, p Page) ([]T, error) {
	return z.RangeByLexOp(first, last, p).Run(ctx)
}

// RangeByLexOp is the Op of RangeByLex.
func (z *SortedSet[T]) RangeByLexOp(first, last T, p Page) client.Op[[]T] {
	from, errFirst := z.coder.Encode(first)
	to, errLast := z.coder.Encode(last)
	d := p.draft(&z.Handle, "SortedSet.RangeByLex", "zrangebylex", "zrevrangebylex", "["+from, "["+to)
	return handle.Op(d.AsStrings().Check(errFirst).Check(errLast), z.coder.Many)
}

// CountByScore returns how many members have a score in s (ZCOUNT).
func (z *SortedSet[T]) CountByScore(ctx context.Context, s Scores) (int64, error) {
	return z.CountByScoreOp(s).Run(ctx)
}

// CountByScoreOp is the Op of CountByScore.
func (z *SortedSet[T]) CountByScoreOp(s Scores) client.Op[int64] {
	first, last, err := s.bounds()
	return handle.Op(handle.Read(&z.Handle, "SortedSet.CountByScore", "zcount", first, last).Check(err), reply.Int)
}

// RemoveRange deletes the members of ranks first to last, and returns how many
// there were (ZREMRANGEBYRANK).
func (z *SortedSet[T]) RemoveRange(ctx context.Context, first, last int64) (int64, error) {
	return z.RemoveRangeOp(first, last).Run(ctx)
}

// RemoveRangeOp is the Op of RemoveRange.
func (z *SortedSet[T]) RemoveRangeOp(first, last int64) client.Op[int64] {
	return handle.Op(handle.Write(&z.Handle, "SortedSet.RemoveRange", engine.Once, "zremrangebyrank", first, last), reply.Int)
}

// RemoveByScore deletes the members with a score in s, and returns how many there
// were (ZREMRANGEBYSCORE).
func (z *SortedSet[T]) RemoveByScore(ctx context.Context, s Scores) (int64, error) {
	return z.RemoveByScoreOp(s).Run(ctx)
}

// RemoveByScoreOp is the Op of RemoveByScore.
func (z *SortedSet[T]) RemoveByScoreOp(s Scores) client.Op[int64] {
	first, last, err := s.bounds()
	return handle.Op(handle.Write(&z.Handle, "SortedSet.RemoveByScore", engine.SameData, "zremrangebyscore", first, last).Check(err), reply.Int)
}
