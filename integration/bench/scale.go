package main

import (
	"errors"
	"iter"
	"math"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rediskit/rediskit/bloom"
	"github.com/rediskit/rediskit/bound"
	"github.com/rediskit/rediskit/geo"
	"github.com/rediskit/rediskit/integration/harness"
	"github.com/rediskit/rediskit/scan"
)

// A job of n items returns how to prepare it, run it, and count what it has done.
type job = func(s *Site, n int) (prepare, run func(), done func() int64)

// scaled returns a job's cases for time, and for the client's memory beside its input.
func scaled(name string, usual int, megabytes float64, j job) []Case {
	memory := scaleCase(name, usual, j)
	memory.Name, memory.Rounds, memory.Targets = "memory/"+name, 1, []Target{{Metric: "peak MB", Limit: megabytes}}
	sides := memory.Sides
	memory.Sides = func(s *Site) []Side {
		all := sides(s)
		for i, side := range all {
			all[i].Run = func(m Metrics) {
				defer debug.SetGCPercent(debug.SetGCPercent(5)) // so that little of the heap is garbage
				peakHeap(m, func() { side.Run(m) })
			}
		}
		return all
	}
	return []Case{scaleCase(name, usual, j), memory}
}

// scaleCase compares a job at ten times its usual size with the same job at that size.
// Only the time outside the server counts, since a larger key slows the server for any client.
func scaleCase(name string, usual int, job job) Case {
	return Case{
		Name: "scale/" + name, OnRequest: true, Collect: true, Rounds: 3,
		Targets: []Target{{Metric: outsideNs, Ratio: 1 / 1.3}, {Metric: "slowest command ms", Limit: 10}},
		Sides: func(s *Site) (sides []Side) {
			for _, n := range []int{10 * usual, usual} {
				prepare, run, done := job(s, n)
				admin := s.servers[0].Admin
				sides = append(sides, Side{
					Name: round(n) + " items", Items: n,
					Reset: func() {
						check(admin.FlushAllAsync(ctx).Err())
						check(harness.Await(func() error {
							if !strings.Contains(admin.Info(ctx, "memory").Val(), "lazyfree_pending_objects:0") {
								return errors.New("the server is still freeing memory")
							}
							return nil
						}))
						prepare()
						check(admin.Do(ctx, "slowlog", "reset").Err())
					},
					Result: func() any { return math.Round(10 * float64(done()) / float64(n)) },
					Run: func(m Metrics) {
						run()
						for _, slow := range must(admin.SlowLogGet(ctx, -1).Result()) {
							m["slowest command ms"] = max(m["slowest command ms"], float64(slow.Duration)/float64(time.Millisecond))
						}
					},
				})
			}
			return sides
		},
	}
}

// counting yields n items without holding them.
func counting(n int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for i := range n {
			if !yield(i) {
				return
			}
		}
	}
}

func fillHash(h *bound.Hash[int], n int) {
	check(h.SetSeq(ctx, func(yield func(string, int) bool) {
		for i := range n {
			if !yield("field:"+strconv.Itoa(i), i) {
				return
			}
		}
	}))
}

func scaleCases() []Case {
	nothing := func() {}
	newFilter := func(s *Site, n int) (*bloom.Filter[int], []int) {
		return bloom.New[int](s.Kit, "k", bloom.Config{Capacity: int64(n), ErrorRate: 0.01}), slices.Collect(counting(n))
	}
	// The limits are what the docs state, with a quarter more for garbage: a Bloom pass and
	// the result; 16 bytes for each element of a scan; and 20 MB for other bulk calls.
	const addMB, lookupMB, scanMB, streamMB = 1.25 * (55*2.1 + 10), 1.25 * (55*1.05 + 10), 1.25 * 160, 1.25 * 20
	return slices.Concat(
		scaled("bloom-add", 1_000_000, addMB, func(s *Site, n int) (_, _ func(), _ func() int64) {
			f, items := newFilter(s, n)
			return func() { must(f.Create(ctx)) }, func() { must(f.AddMany(ctx, items)) }, func() int64 { return must(f.Info(ctx)).Items }
		}),
		scaled("bloom-lookup", 1_000_000, lookupMB, func(s *Site, n int) (_, _ func(), _ func() int64) {
			f, items := newFilter(s, n)
			var found []bool
			return func() { must(f.Create(ctx)); must(f.AddMany(ctx, items)) }, func() { found = must(f.ContainsMany(ctx, items)) }, func() int64 { return int64(count(found)) }
		}),
		scaled("bits", 1_000_000, streamMB, func(s *Site, n int) (_, _ func(), _ func() int64) {
			b, offsets := bound.NewBitSet(s.Kit, "k"), multiples(n, 3)
			return nothing, func() { check(b.SetMany(ctx, offsets, true)) }, func() int64 { return must(b.Count(ctx)) }
		}),
		scaled("hll", 1_000_000, streamMB, func(s *Site, n int) (_, _ func(), _ func() int64) {
			h := bound.NewHLL[int](s.Kit, "k")
			return nothing, func() { check(h.AddSeq(ctx, counting(n))) }, func() int64 { return must(h.Count(ctx)) }
		}),
		scaled("hash-load", 1_000_000, streamMB, func(s *Site, n int) (_, _ func(), _ func() int64) {
			h := bound.NewHash[int](s.Kit, "k")
			return nothing, func() { fillHash(h, n) }, func() int64 { return must(h.Len(ctx)) }
		}),
		scaled("hash-scan", 1_000_000, scanMB, func(s *Site, n int) (_, _ func(), _ func() int64) {
			h, seen := bound.NewHash[int](s.Kit, "k"), int64(0)
			return func() { fillHash(h, n); seen = 0 }, func() {
				for _, err := range h.Scan(ctx, scan.Options{}) {
					check(err)
					seen++
				}
			}, func() int64 { return seen }
		}),
		scaled("geo", 100_000, streamMB, func(s *Site, n int) (_, _ func(), _ func() int64) {
			g, all := geo.New[string](s.Kit, "k"), places(n)
			return nothing, func() { check(g.AddMany(ctx, all)) }, func() int64 { return must(g.Len(ctx)) }
		}),
	)
}
