package integration

import (
	"math"
	"slices"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/rediskit/rediskit/bloom"
	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/pipeline"
)

type counted = bloom.Counted[string]

// sketchSet has a handle of each type, at the keys "cuckoo", "top" and "counts".
type sketchSet struct {
	cuckoo *bloom.Cuckoo[string]
	top    *bloom.TopK[string]
	counts *bloom.CountMin[string]
}

func newSketchSet(c *client.Client, ttl time.Duration) sketchSet {
	return sketchSet{
		bloom.NewCuckoo[string](c, "cuckoo", bloom.CuckooConfig{Capacity: 1000}).WithTTL(ttl),
		bloom.NewTopK[string](c, "top", bloom.TopKConfig{K: 2}).WithTTL(ttl),
		bloom.NewCountMin[string](c, "counts", bloom.CountMinConfig{Overcount: 0.001}).WithTTL(ttl),
	}
}

func (s sketchSet) handles() []*client.Handle {
	return []*client.Handle{&s.cuckoo.Handle, &s.top.Handle, &s.counts.Handle}
}

// sketchUse is a call on one of a set's handles.
type sketchUse struct {
	name   string
	handle *client.Handle
	run    func() error
}

func (s sketchSet) creates() []sketchUse {
	return []sketchUse{
		{"Cuckoo.Create", &s.cuckoo.Handle, func() error { return dropped(s.cuckoo.Create(ctx)) }},
		{"TopK.Create", &s.top.Handle, func() error { return dropped(s.top.Create(ctx)) }},
		{"CountMin.Create", &s.counts.Handle, func() error { return dropped(s.counts.Create(ctx)) }},
	}
}

func (s sketchSet) writes() []sketchUse {
	return []sketchUse{
		{"Cuckoo.Add", &s.cuckoo.Handle, func() error { return s.cuckoo.Add(ctx, "item") }},
		{"Cuckoo.AddMany", &s.cuckoo.Handle, func() error { return dropped(s.cuckoo.AddMany(ctx, []string{"item", "item"})) }},
		{"Cuckoo.Remove", &s.cuckoo.Handle, func() error { return dropped(s.cuckoo.Remove(ctx, "item")) }},
		{"Cuckoo.RemoveMany", &s.cuckoo.Handle, func() error { return dropped(s.cuckoo.RemoveMany(ctx, []string{"item"})) }},
		{"TopK.Add", &s.top.Handle, func() error { return s.top.Add(ctx, "item") }},
		{"TopK.AddMany", &s.top.Handle, func() error { return s.top.AddMany(ctx, []string{"item"}) }},
		{"TopK.IncrBy", &s.top.Handle, func() error { return s.top.IncrBy(ctx, "item", 2) }},
		{"CountMin.IncrBy", &s.counts.Handle, func() error { return dropped(s.counts.IncrBy(ctx, "item", 1)) }},
		{"CountMin.IncrByMany", &s.counts.Handle, func() error { return dropped(s.counts.IncrByMany(ctx, []counted{{Item: "item", Count: 2}})) }},
	}
}

func (s sketchSet) reads() []sketchUse {
	return []sketchUse{
		{"Cuckoo.Contains", &s.cuckoo.Handle, func() error { return dropped(s.cuckoo.Contains(ctx, "item")) }},
		{"Cuckoo.ContainsMany", &s.cuckoo.Handle, func() error { return dropped(s.cuckoo.ContainsMany(ctx, []string{"item"})) }},
		{"TopK.Contains", &s.top.Handle, func() error { return dropped(s.top.Contains(ctx, "item")) }},
		{"TopK.ContainsMany", &s.top.Handle, func() error { return dropped(s.top.ContainsMany(ctx, []string{"item"})) }},
		{"TopK.List", &s.top.Handle, func() error { return dropped(s.top.List(ctx)) }},
		{"CountMin.Count", &s.counts.Handle, func() error { return dropped(s.counts.Count(ctx, "item")) }},
		{"CountMin.CountMany", &s.counts.Handle, func() error { return dropped(s.counts.CountMany(ctx, []string{"item"})) }},
	}
}

// ops take another way than direct calls do.
func (s sketchSet) ops() []sketchUse {
	return []sketchUse{
		{"Cuckoo.AddOp", &s.cuckoo.Handle, func() error { return s.cuckoo.AddOp("item").Exec(ctx) }},
		{"TopK.AddOp", &s.top.Handle, func() error { return s.top.AddOp("item").Exec(ctx) }},
		{"TopK.ListOp", &s.top.Handle, func() error { return s.top.ListOp().Exec(ctx) }},
		{"CountMin.CountOp", &s.counts.Handle, func() error { return s.counts.CountOp("item").Exec(ctx) }},
	}
}

func allUsesGive(e *env, want error, uses ...[]sketchUse) {
	e.Helper()
	for _, use := range slices.Concat(uses...) {
		assert.ErrorIs(e, use.run(), want, use.name)
	}
}

// sketchTour meets every kind of reply that the module has for the three types.
func sketchTour(e *env, ttl time.Duration) {
	s := newSketchSet(e.c, ttl)
	allUsesGive(e, bloom.ErrNoSketch, s.writes(), s.reads(), s.ops())
	for _, create := range []client.Op[bool]{s.cuckoo.CreateOp(), s.top.CreateOp(), s.counts.CreateOp()} {
		e.is(true)(create.Run(ctx)) // so nothing has made the key
		e.is(false)(create.Run(ctx))
	}

	e.ok(s.cuckoo.Add(ctx, "a"))
	e.is([]bool{true, true})(s.cuckoo.AddMany(ctx, []string{"a", "nocreate"}))
	e.is([]bool{true, false, true})(s.cuckoo.ContainsMany(ctx, []string{"a", "b", "nocreate"}))
	e.is(true)(s.cuckoo.Remove(ctx, "a"))
	e.is(true)(s.cuckoo.Contains(ctx, "a"))
	e.is([]bool{true, false})(s.cuckoo.RemoveMany(ctx, []string{"a", "a"}))
	e.is(false)(s.cuckoo.Contains(ctx, "a"))
	stored, err := s.cuckoo.AddMany(ctx, append(slices.Repeat([]string{"same"}, 9), "other"))
	assert.ErrorIs(e, err, bloom.ErrFull)
	assert.Equal(e, append(slices.Repeat([]bool{true}, 8), false, true), stored)
	assert.ErrorIs(e, s.cuckoo.Add(ctx, "same"), bloom.ErrFull)

	e.has()(s.top.List(ctx))
	e.ok(s.top.AddMany(ctx, []string{"rare", "b", "b"}))
	e.ok(s.top.IncrBy(ctx, "a", 5))
	e.ok(s.top.Add(ctx, "b"))
	e.is([]counted{{Item: "a", Count: 5}, {Item: "b", Count: 3}})(s.top.List(ctx))
	e.is(true)(s.top.Contains(ctx, "a"))
	e.is([]bool{false, true})(s.top.ContainsMany(ctx, []string{"rare", "b"}))

	e.is(3)(s.counts.IncrBy(ctx, "a", 3))
	e.is([]int64{4, math.MaxUint32 - 1})(s.counts.IncrByMany(ctx, []counted{{Item: "a", Count: 1}, {Item: "big", Count: math.MaxUint32 - 1}}))
	e.fails(client.ErrOverflow)(s.counts.IncrBy(ctx, "big", 5))
	e.is(4)(s.counts.Count(ctx, "a"))
	e.is([]int64{math.MaxUint32, 0})(s.counts.CountMany(ctx, []string{"big", "none"}))
	mergedSketchOps(e, s)

	for _, h := range s.handles() {
		e.ok(e.rdb.Set(ctx, h.Key(), "text", 0).Err())
	}
	allUsesGive(e, client.ErrWrongType, s.creates(), s.writes(), s.reads(), s.ops())
}

// inOneBatch returns the result of each Op, or its error.
func inOneBatch[R any](c *client.Client, ops ...client.Op[R]) (outcomes []any) {
	b := pipeline.NewBatch(c)
	var results []func() (R, error)
	for _, op := range ops {
		results = append(results, pipeline.Queue(b, op).Result)
	}
	_ = b.Exec(ctx) // its error is among the outcomes
	for _, result := range results {
		value, err := result()
		if err != nil {
			outcomes = append(outcomes, err)
		} else {
			outcomes = append(outcomes, value)
		}
	}
	return outcomes
}

// mergedSketchOps goes on from the tour's state, with Ops that share a command.
func mergedSketchOps(e *env, s sketchSet) {
	done := struct{}{}
	added := inOneBatch(e.c, s.cuckoo.AddOp("x"), s.cuckoo.AddOp("same"), s.cuckoo.AddOp("y"))
	assert.Equal(e, []any{done, done}, []any{added[0], added[2]})
	assert.ErrorIs(e, added[1].(error), bloom.ErrFull)
	assert.Equal(e, []any{true, false}, inOneBatch(e.c, s.cuckoo.RemoveOp("x"), s.cuckoo.RemoveOp("x")))
	assert.Equal(e, []any{false, true}, inOneBatch(e.c, s.cuckoo.ContainsOp("x"), s.cuckoo.ContainsOp("y")))

	assert.Equal(e, []any{done, done, done, done}, inOneBatch(e.c, s.top.IncrByOp("a", 2), s.top.IncrByOp("b", 7), s.top.AddOp("b"), s.top.AddOp("b")))
	e.is([]counted{{Item: "b", Count: 12}, {Item: "a", Count: 7}})(s.top.ListOp().Run(ctx))
	assert.Equal(e, []any{false, true}, inOneBatch(e.c, s.top.ContainsOp("rare"), s.top.ContainsOp("a")))

	counts := inOneBatch(e.c, s.counts.IncrByOp("a", 1), s.counts.IncrByOp("big", 1), s.counts.IncrByOp("a", 2))
	assert.Equal(e, []any{int64(5), int64(7)}, []any{counts[0], counts[2]})
	assert.ErrorIs(e, counts[1].(error), client.ErrOverflow)
	assert.Equal(e, []any{int64(7), int64(0)}, inOneBatch(e.c, s.counts.CountOp("a"), s.counts.CountOp("none")))
}
