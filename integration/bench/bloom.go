package main

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/rediskit/rediskit/bloom"
)

func numbered(prefix string, n int) []string {
	items := make([]string, n)
	for i := range items {
		items[i] = prefix + strconv.Itoa(i)
	}
	return items
}

func count(flags []bool) (n int) {
	for _, flag := range flags {
		if flag {
			n++
		}
	}
	return n
}

type makeFilter = func(*Site, bloom.Config) filter

// bloomCase adds items in pages, or looks them up with every other one present.
func bloomCase(name string, cfg bloom.Config, add bool, items, page int, targets []Target, filters ...makeFilter) Case {
	verb := map[bool]string{true: "add", false: "lookup"}[add]
	c := Case{Name: fmt.Sprintf("bloom/%s/%s/%s-of-%s/%v", name, verb, round(page), round(int(cfg.Capacity)), cfg.ErrorRate), Items: items, Targets: targets}
	if items >= 1_000_000 {
		c.Rounds = 3
	} else {
		c.Rounds = 41
	}
	c.Sides = func(s *Site) (sides []Side) {
		all := numbered("user:", items)
		for _, newFilter := range append([]makeFilter{kitFilter}, filters...) {
			f, yes := newFilter(s, cfg), 0
			side, call := Side{Name: f.name, Reset: f.create}, f.add
			// Filters differ in their false positives, so results agree to the nearest tenth.
			side.Result = func() any { return math.Round(10 * float64(yes) / float64(items)) }
			if !add {
				var half []string
				for pair := range slices.Chunk(all, 2) {
					half = append(half, pair[0])
				}
				f.create()
				f.add(half)
				side.Reset, call = nil, f.has
			} else if items < 1_000_000 {
				// A fresh filter would be timed for its page faults, so it stays and the items change.
				f.create()
				touch(s)
				turn := 0
				side.Reset = func() { turn++; all = numbered(strconv.Itoa(turn)+":user:", items) }
			}
			side.Run = func(Metrics) {
				yes = 0
				for items := range slices.Chunk(all, page) {
					yes += count(call(items))
				}
			}
			sides = append(sides, side)
		}
		return sides
	}
	return c
}

// touch makes the server write all pages of its string keys, as a filter in use has.
func touch(s *Site) {
	for _, key := range must(s.Redis.Keys(ctx, "*").Result()) {
		if s.Redis.Type(ctx, key).Val() == "string" {
			check(s.Redis.BitOpOr(ctx, key, key).Err())
		}
	}
}

func round(n int) string {
	switch {
	case n >= 1_000_000:
		return strconv.Itoa(n/1_000_000) + "M"
	case n >= 1000:
		return strconv.Itoa(n/1000) + "K"
	}
	return strconv.Itoa(n)
}

func withModule(c Case) Case {
	c.Module, c.NeedsModule = true, true
	return c
}

func bloomCases() (cases []Case) {
	for _, rate := range []float64{0.01, 0.0001} {
		bitmap := func(capacity int64) bloom.Config {
			return bloom.Config{Capacity: capacity, ErrorRate: rate, Backend: bloom.Bitmap}
		}
		million, native := bitmap(1_000_000), bloom.Config{Capacity: 1_000_000, ErrorRate: rate}
		for _, add := range []bool{false, true} {
			for _, cfg := range []bloom.Config{million, bitmap(100_000_000)} {
				cases = append(cases,
					bloomCase("bitmap", cfg, add, 300, 1, []Target{{Ratio: 1}}, perBitFilter, goZeroFilter),
					bloomCase("bitmap", cfg, add, 2000, 100, []Target{{Ratio: map[bool]float64{false: 4, true: 2}[add]}}, perBitFilter, goZeroFilter))
			}
			cases = append(cases,
				bloomCase("bitmap", million, add, 1_000_000, 1_000_000, []Target{{Ratio: 50}}, perBitFilter),
				withModule(bloomCase("bitmap-vs-module", million, add, 1_000_000, 1_000_000, []Target{{Ratio: 4}}, moduleFilter)),
				withModule(bloomCase("native", native, add, 300, 1, []Target{{Ratio: 1 / 1.25}}, moduleFilter)),
				withModule(bloomCase("native", native, add, 10_000, 100, []Target{{Ratio: 1 / 1.1}}, moduleFilter)))
		}
		cases = append(cases, memoryCase(million), memoryCase(bitmap(100_000_000)))
	}
	return cases
}

func memoryCase(cfg bloom.Config) Case {
	return withModule(Case{
		Name: fmt.Sprintf("bloom/memory/%s/%v", round(int(cfg.Capacity)), cfg.ErrorRate), Items: 1, Rounds: 1,
		Targets: []Target{{Metric: "bytes", Ratio: 1 / 1.25}},
		Sides: func(s *Site) (sides []Side) {
			for i, f := range []filter{kitFilter(s, cfg), moduleFilter(s, cfg)} {
				sides = append(sides, Side{Name: f.name, Reset: f.create, Result: func() any { return f.add([]string{"a", "a"}) }, Run: func(m Metrics) {
					m["bytes"] = float64(must(s.Redis.MemoryUsage(ctx, []string{"kit", "module"}[i]).Result()))
				}})
			}
			return sides
		},
	})
}
