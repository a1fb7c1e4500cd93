package bloom

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/internal/engine"
	"github.com/rediskit/rediskit/internal/handle"
	"github.com/rediskit/rediskit/internal/reply"
)

// CountMin is a count-min sketch: it estimates how often each item of type T has
// occurred, in fixed memory. A count may be too high, and is never too low, until it
// stops at 2^32-1.
//
// It needs the RedisBloom module, and gives ErrUnsupported without. Only Create makes
// the key; all else gives [ErrNoSketch] if that is missing. A write is applied at most
// once. The handle is immutable, cheap to make and safe for concurrent use.
type CountMin[T any] struct {
	client.Handle
	coder  *handle.Coder[T]
	config CountMinConfig
}

// CountMinConfig describes the sketch that [CountMin.Create] makes.
type CountMinConfig struct {
	// Overcount is by how much a count may be too high, as a share of the sum of all
	// increments: from 1e-6 up to, but without, 1. At the default ErrorRate, the sketch
	// takes 80 / Overcount bytes. There is no default.
	Overcount float64
	// ErrorRate is the highest share of items whose count is off by more than that, from
	// 1e-9 up to 0.5. The default is 0.001.
	ErrorRate float64
}

// NewCountMin binds a CountMin to the key name. It does no I/O; a bad cfg makes Create
// ErrInvalid.
func NewCountMin[T any](c *client.Client, name string, cfg CountMinConfig) *CountMin[T] {
	h, coder := bind[T](c, name)
	return &CountMin[T]{h, coder, cfg}
}

var (
	countMinType = sketchType{"CMSk-TYPE", "cms.info"}

	countMinIncrBy = &sketchCommand{of: countMinType, word: "cms.incrby", effect: engine.Once, merge: mergeSketchItems(2)}
	countMinQuery  = &sketchCommand{of: countMinType, word: "cms.query", effect: engine.Read, merge: mergeSketchItems(1)}
)

// Create makes an empty sketch unless the key holds one, of whatever size, and reports
// whether it did (CMS.INITBYPROB).
func (s *CountMin[T]) Create(ctx context.Context) (created bool, err error) {
	return s.CreateOp().Run(ctx)
}

// CreateOp is the Op of Create.
func (s *CountMin[T]) CreateOp() client.Op[bool] {
	var err error
	overcount, rate := s.config.Overcount, cmp.Or(s.config.ErrorRate, 0.001)
	switch {
	case !(overcount >= 1e-6 && overcount < 1):
		err = engine.Invalid("Overcount is %v, and must be at least 1e-6 and below 1", overcount)
	case !(rate >= 1e-9 && rate <= 0.5):
		err = engine.Invalid("ErrorRate is %v, and must be from 1e-9 to 0.5", rate)
	}
	return createSketchOp(&s.Handle, "bloom.CountMin.Create", countMinType, err, "cms.initbyprob", overcount, rate)
}

const maxCountMinIncrement = math.MaxUint32 - 1

func (s *CountMin[T]) incrementing() sketchCall[Counted[T], int64] {
	add := addCounted(s.coder.Add, 0, maxCountMinIncrement)
	return sketchCall[Counted[T], int64]{&s.Handle, "bloom.CountMin.IncrBy", countMinIncrBy, add, decodeIncremented}
}

var errCountStopped = fmt.Errorf("%w: a count has reached 2^32-1, and stays there", client.ErrOverflow)

func decodeIncremented(element any) (int64, error) {
	count, err := reply.Int(element)
	if err != nil && engine.Says(err, "overflow") {
		return 0, errCountStopped
	}
	return count, err
}

// IncrBy counts n more occurrences of item, and returns its count (CMS.INCRBY). n must
// not be negative. A count that reaches 2^32-1 stays there, and gives ErrOverflow.
func (s *CountMin[T]) IncrBy(ctx context.Context, item T, n int64) (int64, error) {
	return s.incrementing().one(ctx, Counted[T]{item, n})
}

// IncrByOp is the Op of IncrBy.
func (s *CountMin[T]) IncrByOp(item T, n int64) client.Op[int64] {
	return s.incrementing().op(Counted[T]{item, n})
}

// IncrByMany is IncrBy for any number of items, with a count for each in their order. It
// checks all increments before it writes, and is atomic for each 1000. After ErrOverflow,
// other items may have been counted.
func (s *CountMin[T]) IncrByMany(ctx context.Context, increments []Counted[T]) ([]int64, error) {
	for _, increment := range increments {
		if err := checkIncrement(increment.Count, 0, maxCountMinIncrement); err != nil {
			return handle.Failed[[]int64](&s.Handle, "bloom.CountMin.IncrByMany", err).Run(ctx)
		}
	}
	return s.incrementing().many(ctx, increments)
}

func (s *CountMin[T]) asking() sketchCall[T, int64] {
	return sketchCall[T, int64]{&s.Handle, "bloom.CountMin.Count", countMinQuery, s.coder.Add, reply.Int}
}

// Count returns the estimated count of item (CMS.QUERY).
func (s *CountMin[T]) Count(ctx context.Context, item T) (int64, error) {
	return s.asking().one(ctx, item)
}

// CountOp is the Op of Count.
func (s *CountMin[T]) CountOp(item T) client.Op[int64] {
	return s.asking().op(item)
}

// CountMany is Count for any number of items, with a count for each in their order.
func (s *CountMin[T]) CountMany(ctx context.Context, items []T) ([]int64, error) {
	return s.asking().many(ctx, items)
}
