package main

import (
	"slices"

	"github.com/redis/go-redis/v9"

	"github.com/rediskit/rediskit/bloom"
)

func sketchCases() []Case {
	cases := []Case{{
		Name: "bloom/snapshot/lookup", Items: fewCalls, Sides: snapshotSides,
		Targets: []Target{{Ratio: 200}},
	}}
	for _, job := range sketchJobs {
		cases = append(cases, job.of(job.name, fewCalls, job.one), job.of(job.name+"Many", manyItems, job.many))
	}
	return cases
}

// snapshotSides looks up items, of which every other is present, in a full filter of a
// million. The snapshot goes through all of them, so that it finds few in the CPU's caches.
func snapshotSides(s *Site) []Side {
	f := bloom.New[int64](s.Kit, "ids", bloom.Config{Capacity: million, ErrorRate: 0.01, Backend: bloom.Bitmap})
	check(f.Build(ctx, func(yield func(int64, error) bool) {
		for id := int64(0); id < 2*million && yield(id, nil); id += 2 {
			continue
		}
	}))
	local := must(f.Snapshot(ctx))
	const lookups = 100_000
	found := make([]bool, lookups)
	inMemory := Side{Name: "rediskit", Items: lookups, Result: func() any { return found[:fewCalls] }, Run: func(Metrics) {
		for i := range found {
			found[i] = must(local.Contains(int64(million + i)))
		}
	}}
	return []Side{inMemory, repeating("Filter.Contains", fewCalls, func(i int) bool { return must(f.Contains(ctx, int64(million+i))) })}
}

// sketches are one side's keys. Each holds every other item.
type sketches struct {
	cuckoo *bloom.Cuckoo[string]
	top    *bloom.TopK[string]
	counts *bloom.CountMin[string]
}

func newSketches(s *Site, prefix string, items []string) sketches {
	k := sketches{
		bloom.NewCuckoo[string](s.Kit, prefix+"cuckoo", bloom.CuckooConfig{Capacity: 100_000}),
		bloom.NewTopK[string](s.Kit, prefix+"top", bloom.TopKConfig{K: 10}),
		bloom.NewCountMin[string](s.Kit, prefix+"counts", bloom.CountMinConfig{Overcount: 0.001}),
	}
	must(k.cuckoo.Create(ctx))
	must(k.top.Create(ctx))
	must(k.counts.Create(ctx))
	must(k.cuckoo.AddMany(ctx, everyOther(items)))
	check(k.top.AddMany(ctx, everyOther(items)))
	must(k.counts.IncrByMany(ctx, each(everyOther(items), once)))
	return k
}

func once(item string) bloom.Counted[string] { return bloom.Counted[string]{Item: item, Count: 1} }

// sketchJob is a call, its bulk form, and their hand-written form. Each gives the sum of
// its results. Unlike rediskit, the hand-written Cuckoo lookup does not notice a missing key.
type sketchJob struct {
	name   string
	one    func(k sketches, items []string) int64
	many   func(k sketches, items []string) int64
	byHand func(r redis.Cmdable, items []any) (result func() int64)
}

func (j sketchJob) of(name string, n int, ours func(sketches, []string) int64) Case {
	c := callCase(name, n, func(s *Site) []Side {
		items := texts(n, small)
		k := newSketches(s, "ours:", items)
		newSketches(s, "", items)
		return versus(1, nil, func(int) int64 { return ours(k, items) }, func(int) int64 { return j.handWritten(s, items) })
	})
	c.Module = true
	return c
}

func (j sketchJob) handWritten(s *Site, items []string) int64 {
	if len(items) == fewCalls {
		return sumOf(items, func(item string) int64 { return j.byHand(s.Redis, []any{item})() })
	}
	pipe := s.Redis.Pipeline()
	var results []func() int64
	for chunk := range slices.Chunk(items, 1000) {
		results = append(results, j.byHand(pipe, each(chunk, func(item string) any { return item })))
	}
	must(pipe.Exec(ctx))
	return sumOf(results, func(result func() int64) int64 { return result() })
}

func sumOf[T any](all []T, value func(T) int64) (sum int64) {
	for _, element := range all {
		sum += value(element)
	}
	return sum
}

func sumOfCounts(counts []int64, err error) int64 {
	return sumOf(must(counts, err), func(n int64) int64 { return n })
}

var sketchJobs = []sketchJob{
	{
		"Cuckoo.Contains",
		func(k sketches, items []string) int64 {
			return int64(count(each(items, func(item string) bool { return must(k.cuckoo.Contains(ctx, item)) })))
		},
		func(k sketches, items []string) int64 { return int64(count(must(k.cuckoo.ContainsMany(ctx, items)))) },
		func(r redis.Cmdable, items []any) func() int64 {
			cmd := r.CFMExists(ctx, "cuckoo", items...)
			return func() int64 { return int64(count(must(cmd.Result()))) }
		},
	},
	{
		"TopK.Add",
		func(k sketches, items []string) int64 {
			return sumOf(items, func(item string) int64 { check(k.top.Add(ctx, item)); return 1 })
		},
		func(k sketches, items []string) int64 { check(k.top.AddMany(ctx, items)); return int64(len(items)) },
		func(r redis.Cmdable, items []any) func() int64 {
			cmd := r.TopKAdd(ctx, "top", items...)
			return func() int64 { return int64(len(must(cmd.Result()))) }
		},
	},
	{
		"CountMin.Count",
		func(k sketches, items []string) int64 {
			return sumOf(items, func(item string) int64 { return must(k.counts.Count(ctx, item)) })
		},
		func(k sketches, items []string) int64 { return sumOfCounts(k.counts.CountMany(ctx, items)) },
		func(r redis.Cmdable, items []any) func() int64 {
			cmd := r.CMSQuery(ctx, "counts", items...)
			return func() int64 { return sumOfCounts(cmd.Result()) }
		},
	},
}
